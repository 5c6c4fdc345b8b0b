"""Loading a case as an experiment to replay, with its credentials as variables."""

import re
from pathlib import Path

from faultkeep.core.data import JsonObject
from faultkeep.core.placeholders import map_text, names_in
from faultkeep.core.secret_rules import is_credential
from faultkeep.evidence.redaction import Masks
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
        for one, many in (("model", "models"), ("judge", "")):
            for _, block in blocks(document.data, one, many):
                block.pop("headers", None)
                if names_in(block.get("upstream") or ""):
                    block["upstream"] = _NOWHERE
    return load_document(document, folder / Path(name).name)


def dummies(data: JsonObject) -> dict[str, str]:
    """A value for each credential that the experiment takes from a variable. It is too short to be masked."""
    return {name: "none" for name in variables_used(data) if is_credential(name) or name.startswith(SECRET)}
