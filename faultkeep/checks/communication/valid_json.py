import json
from typing import Literal, NoReturn

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import FieldError
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, failed, passed


class ValidJson(Check):
    """The agent's answer parses as JSON, and fits a schema if one is given."""

    kind: Literal["valid_json"] = "valid_json"
    json_schema: JsonObject | None = Field(None, alias="schema", description="A JSON Schema, written in place.")

    layer = "communication"

    def validation_errors(self) -> list[FieldError]:
        if self.json_schema is None:
            return []
        # jsonschema is slow to import, and most experiments never need it.
        from jsonschema import SchemaError
        from jsonschema.validators import validator_for

        try:
            validator_for(self.json_schema).check_schema(self.json_schema)
        except SchemaError as error:
            return [(("schema", *error.path), f"not a JSON Schema: {error.message}.")]
        return []

    def judge(self, trial: Evidence) -> Finding:
        try:
            value = json.loads(trial.answer, parse_constant=_refuse)
        except ValueError as error:
            return failed(f"the answer is not JSON: {error}")
        if self.json_schema is None:
            return passed()
        from jsonschema.exceptions import best_match
        from jsonschema.validators import validator_for
        from referencing import Registry

        # An empty registry keeps a `$ref` from being fetched over the network.
        validator = validator_for(self.json_schema)(self.json_schema, registry=Registry())
        if flaw := best_match(validator.iter_errors(value)):
            return failed(f"the answer does not fit the schema at {flaw.json_path}: {clipped(flaw.message, 160)}")
        return passed()


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")
