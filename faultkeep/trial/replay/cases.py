"""Loading a case as an experiment to replay, with its credentials as variables."""

import re
from pathlib import Path

from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.evidence import Recording
from faultkeep.core.placeholders import map_text, names_in
from faultkeep.core.secret_rules import is_credential
from faultkeep.evidence.redaction import Masks, marks_in
from faultkeep.isolation.environment import read_dotenv
from faultkeep.loader.credentials import extract_credentials
from faultkeep.loader.document import Document
from faultkeep.loader.load import Loaded, load_document
from faultkeep.loader.templates import blocks, variables_used

SECRET = "FAULTKEEP_SECRET_"
_NOWHERE = "http://127.0.0.1:1"


def with_secrets_as_variables(data: JsonObject, masks: Masks | None = None) -> tuple[JsonObject, dict[str, str]]:
    """The experiment with a variable for each credential that was written out, and the values that it still held."""
    data, values = extract_credentials(data, masks)
    data = dict(map_text(data, lambda text: re.sub(r"(?<!\$)\$\{file\.(\d+)\}", rf"${{env.{SECRET}\1}}", text)))
    return data, as_variables(values)


def as_variables(credentials: dict[str, str]) -> dict[str, str]:
    """The `credentials` that were taken out of a file, by the names of their environment variables."""
    return {name.replace("file.", SECRET): value for name, value in credentials.items()}


def load_case(name: str, data: JsonObject, folder: Path, *, offline: bool) -> Loaded:
    """Load the experiment `data` of the case `name`, with paths from `folder`. Raises BadFile.

    An `offline` replay reaches no provider, so it needs none of their variables.
    """
    document = Document.of(name, data)
    if offline:
        for one, many in (("model", "models"), ("judge", ""), ("user", "")):
            for _, block in blocks(document.data, one, many):
                block.pop("headers", None)
                if names_in(block.get("upstream") or ""):
                    block["upstream"] = _NOWHERE
    return load_document(document, folder / Path(name).name)


def dummies(data: JsonObject, recording: Recording, folder: Path) -> dict[str, str]:
    """A value for each credential that the experiment takes from a variable, or that is masked in `recording`.

    One that is masked there is long enough to get the same mark. The others are too short to be masked.
    """
    found = {name: "none" for name in variables_used(data) if is_credential(name) or name.startswith(SECRET)}
    given, written = dotenv_of(data, folder), canonical(data)
    for kind, _, name in (mark.partition(".") for mark in marks_in(recording)):
        is_variable = kind in {"env", "dotenv"} and name.isidentifier() and is_credential(name)
        if is_variable and name not in given and (name in found or f'"{name}":' not in written):
            found[name] = f"dummy-for-{name}"
    return found


def dotenv_of(data: JsonObject, folder: Path) -> dict[str, str]:
    """The variables in the `.env` files of the experiment `data`."""
    agent = data.get("agent")
    return read_dotenv(folder, folder / str((isinstance(agent, dict) and agent.get("cwd")) or "."))
