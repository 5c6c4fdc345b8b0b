"""The reference of faults, checks and packs, made from their own docstrings, fields and files."""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from rich.console import Console

from faultkeep.checks import CHECKS
from faultkeep.checks.base import Check
from faultkeep.core.data import Json, Record
from faultkeep.core.exchange import Ability
from faultkeep.core.settings import Settings
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault
from faultkeep.report.text import plain, say

_PARTS = ("faults", "checks")


class Parameter(Record):
    name: str
    description: str
    required: bool
    default: Json
    choices: list[str]


class CatalogueEntry(Record):
    """`group` is a fault's targets, or a check's layer."""

    name: str
    group: str
    summary: str
    manual: str
    parameters: list[Parameter]


class PackScenario(Record):
    """`name` is as `--pack` takes it. `faults` and `checks` are kinds."""

    name: str
    description: str
    faults: list[str]
    checks: list[str]


class Pack(Record):
    name: str
    description: str
    scenarios: list[PackScenario]


def packs(files: Mapping[str, Json]) -> list[Pack]:
    def scenario(name: str, block: Json) -> PackScenario:
        faults, checks = ([one if isinstance(one, str) else one["kind"] for one in block[key]] for key in _PARTS)
        return PackScenario(name=name, description=block["description"], faults=faults, checks=checks)

    return [
        Pack(
            name=name,
            description=data["description"],
            scenarios=[scenario(f"{name}/{key}", block) for key, block in data["scenarios"].items()],
        )
        for name, data in files.items()
    ]


def packs_markdown(found: list[Pack]) -> str:
    """The checks that every scenario has are named once."""
    first, *others = (one.checks for pack in found for one in pack.scenarios)
    common = [kind for kind in first if all(kind in other for other in others)]
    parts = [f"Every scenario has the checks {_code_list(common)}, besides those in its row."]
    for pack in found:
        rows = [
            f"| `{one.name.partition('/')[2]}` | {one.description} | {_code_list(one.faults)} "
            f"| {_code_list([kind for kind in one.checks if kind not in common])} |"
            for one in pack.scenarios
        ]
        head = ["| Scenario | What happens | Fault | Checks |", "|---|---|---|---|"]
        parts += [f"### `{pack.name}`", pack.description, "\n".join([*head, *rows])]
    return "\n\n".join(parts) + "\n"


def faults(installed: Mapping[str, type[Fault]] | None = None) -> list[CatalogueEntry]:
    known = {**FAULTS, **(installed or {})}
    groups = {name: ", ".join(fault.boundaries) for name, fault in known.items()}
    for name, fault in known.items():
        if "tool" in fault.boundaries and Ability.INTERCEPT in fault.model_construct(kind=name).needs("tool"):
            groups[name] = groups[name].replace("tool", "routed tool")
    return _entries(known, groups)


def checks(installed: Mapping[str, type[Check]] | None = None) -> list[CatalogueEntry]:
    known = {**CHECKS, **(installed or {})}
    return _entries(known, {name: check.layer for name, check in known.items()})


def markdown(entries: list[CatalogueEntry], group: str) -> str:
    """A summary table of the `entries`, with `group` as its second column's title, and then each one's manual."""
    summaries = [f"| [`{one.name}`](#{one.name}) | {one.group} | {one.summary} |" for one in entries]
    parts = ["\n".join([f"| Kind | {group} | Summary |", "|---|---|---|", *summaries])]
    for entry in entries:
        parts += [f"## `{entry.name}`", entry.manual]
        rows = [
            f"| `{p.name}` | {'required' if p.required else _code_value(p.default)} | {_choices(p)}{p.description} |"
            for p in entry.parameters
            if p.name != "severity" or p.default
        ]
        if rows:
            parts.append("\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]))
    return "\n\n".join(parts) + "\n"


def _code_value(default: Json) -> str:
    return "" if default is None or default in ((), {}) else f"`{json.dumps(default).strip(chr(34))}`"


def _code_list(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _choices(parameter: Parameter) -> str:
    return f"{_code_list(parameter.choices)}. " if parameter.choices else ""


def _entries(kinds: Mapping[str, type[Settings]], groups: Mapping[str, str]) -> list[CatalogueEntry]:
    entries = []
    for name, kind in kinds.items():
        manual = inspect.cleandoc(kind.__doc__ or "")
        parameters = [_parameter(key, field) for key, field in kind.model_fields.items() if key != "kind"]
        summary = " ".join(manual.partition("\n\n")[0].split())
        entries.append(
            CatalogueEntry(name=name, group=groups[name], summary=summary, manual=manual, parameters=parameters)
        )
    return entries


def _parameter(name: str, field: FieldInfo) -> Parameter:
    literals = [kind for kind in (field.annotation, *get_args(field.annotation)) if get_origin(kind) is Literal]
    return Parameter(
        name=field.alias or name,
        description=field.description or "",
        required=field.is_required(),
        default=None if field.is_required() else field.default,
        choices=[str(choice) for kind in literals for choice in get_args(kind)],
    )


def print_entries(out: Console, entries: Sequence[CatalogueEntry]) -> None:
    for entry in entries:
        say(out, plain(entry.name, "bold"), plain(f"  ({entry.group})", "dim"))
        say(out, f"  {entry.summary}")
        keys = [
            p.name + (f" ({'|'.join(p.choices)})" if p.choices else "")
            for p in entry.parameters
            if p.name != "severity"
        ]
        if keys:
            say(out, plain(f"  keys: {', '.join(keys)}", "dim"))


def print_packs(out: Console, packs: Sequence[Pack]) -> None:
    for pack in packs:
        say(out, plain(pack.name, "bold"))
        say(out, f"  {pack.description}")
        say(out, plain(f"  scenarios: {', '.join(one.name.partition('/')[2] for one in pack.scenarios)}", "dim"))
