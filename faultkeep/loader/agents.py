"""Checking that a coding agent or a sandbox can be had."""

from collections.abc import Iterator
from pathlib import Path

from faultkeep.agents.coding import CLIENTS
from faultkeep.core.data import JsonObject
from faultkeep.core.settings import FieldError, Place
from faultkeep.isolation.processes import find_program
from faultkeep.isolation.sandbox import sandbox_error
from faultkeep.loader.document import missing
from faultkeep.loader.templates import blocks


def agent_errors(
    place: Place, agent: JsonObject, data: JsonObject, folder: Path, *, here: bool
) -> Iterator[FieldError]:
    if here and agent.get("sandbox") and (why := sandbox_error()):
        yield (*place, "sandbox"), f"{why}."
    readable = agent.get("readable", [])
    for path in map(str, readable if isinstance(readable, list) else [readable]):
        if here and "${" not in path and not (full := folder / Path(path).expanduser()).exists():
            yield (*place, "readable"), f"there is no '{path}'. {missing(full)}"
    if (client := CLIENTS.get(name := str(agent.get("coding_agent")))) is None:
        return
    search = agent["env"].get("PATH") if isinstance(agent.get("env"), dict) else None
    if here and "${" not in str(search) and not find_program(client.program, folder, str(search) if search else None):
        yield (*place, "coding_agent"), client.missing
    models = [model for _, model in blocks(data, "model", "models")]
    if not models:
        yield place, f"{name} reaches its model only through the gateway. Add 'model', with an upstream or a script."
    elif "upstream" in models[0] and not agent.get("model") and not client.has_default_model:
        yield place, f"{name} has no default model for a provider of your own. Under 'agent', add model: NAME."
