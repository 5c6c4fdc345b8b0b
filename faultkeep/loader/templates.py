"""Where placeholders may stand, and whether each has a value."""

import os
import re
from collections.abc import Iterator

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.placeholders import names_in
from faultkeep.core.settings import FieldError, Place
from faultkeep.core.text import suggestion
from faultkeep.worlds import kinds

_TEMPLATES = {"command", "env", "cwd", "interpreter", "upstream", "url", "headers", "options"}
# The singular and plural key of each block that has placeholders.
_BLOCKS = [("agent", ""), ("model", "models"), ("", "servers"), ("", "hosts"), ("", "checks"), ("world", "worlds")]
_BLOCKS += [("judge", ""), ("paraphraser", ""), ("user", "")]


def blocks(data: JsonObject, one: str, many: str) -> Iterator[tuple[Place, JsonObject]]:
    """The well-formed blocks of `data` under the singular key `one` and its plural `many`, with their places."""
    if isinstance(data.get(one), dict):
        yield (one,), data[one]
    group = data.get(many)
    if isinstance(group, dict | list):
        for key, block in group.items() if isinstance(group, dict) else enumerate(group):
            if isinstance(block, dict):
                yield (many, key), block
    for place, scenario in blocks(data, "", "scenarios") if many in {"checks", "faults"} else ():
        yield from (((*place, *inner), block) for inner, block in blocks(scenario, "", many))


def templates(data: JsonObject) -> Iterator[tuple[Place, str]]:
    """Every text in the experiment `data` whose placeholders are filled, with its place."""
    yield from _texts(("setup",), data.get("setup"))
    for one, many in _BLOCKS:
        for place, block in blocks(data, one, many):
            keys = {key for kind in kinds().values() for key in kind.templates} if one == "world" else _TEMPLATES
            for key in block.keys() & keys:
                yield from _texts((*place, key), block[key])
    for place, block in blocks(data, "", "faults"):
        yield from _texts((*place, "command"), block.get("command"))
    for place, block in blocks(data, "isolation", ""):
        yield from _texts((*place, "writable"), block.get("writable"))
    if isinstance(agent := data.get("agent"), dict):
        yield from _texts(("agent", "http"), agent.get("http"))
        for key in ("args", "model", "readable", "temporal", "stdin"):
            yield from _texts(("agent", key), agent.get(key))
        if isinstance(name := agent.get("credential"), str) and re.fullmatch(r"[A-Z_][A-Z0-9_]*|\$\{.*\}", name):
            yield ("agent", "credential"), name if name.startswith("$") else f"${{env.{name}}}"


def variables_used(data: JsonObject) -> set[str]:
    """The environment variables that the experiment `data` names as `${env.NAME}`."""
    return {name[4:] for _, text in templates(data) for name in names_in(text) if name.startswith("env.")}


def placeholder_errors(data: JsonObject, *, here: bool) -> Iterator[FieldError]:
    """The placeholders in `data` that will have no value. Variables are checked only if the trials run `here`."""
    known = {"task", "trial", "port", "python", "scratch", "session", "folder"}
    known |= {f"servers.{place[1]}.stdio" for place, s in blocks(data, "", "servers") if s.get("protocol") != "rest"}
    known |= {"mcp_config"} if any(name.endswith(".stdio") for name in known) else set()
    for one, many, first in (("world", "worlds", "world"), ("model", "models", "model_url"), ("", "servers", "")):
        names = {f"{many}.{place[1] if len(place) > 1 else 'default'}" for place, _ in blocks(data, one, many)}
        known |= names | ({first} if names and first else set())
    for place, text in templates(data):
        for name in names_in(text):
            kind, _, rest = name.partition(".")
            if kind == "env" and rest:
                if here and rest not in os.environ:
                    yield place, f"the environment variable {rest} is not set. Export it first."
            elif kind == "setup" and rest:
                if not data.get("setup") or place[0] == "setup":
                    yield place, f"${{{name}}} has no value here. It comes from a 'setup' command."
            elif name in {"turn", "messages"}:
                if place[0] != "agent" or place[1:3] in {("http", "start"), ("http", "ready"), ("http", "gateway")}:
                    yield place, f"${{{name}}} has no value here. It belongs to a turn that is put to the agent."
            elif name in {"world", "model_url"} - known:
                yield place, f"${{{name}}} has no value. Add '{name.removesuffix('_url')}' to the experiment."
            elif name not in known:
                hint = f"For a variable, write ${{env.{name}}}." if name.isupper() else suggestion(name, known)
                yield place, f"there is no placeholder ${{{name}}}. {hint}"


def _texts(place: Place, value: Json) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts((*place, key), item)
