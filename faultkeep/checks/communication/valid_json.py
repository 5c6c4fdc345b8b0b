import json
from typing import Literal, NoReturn

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.core.data import Json, JsonObject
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
        violation = self.json_schema is not None and schema_violation(self.json_schema, value)
        return failed(f"the answer does not fit the schema {violation}") if violation else passed()


def schema_violation(schema: JsonObject, value: Json) -> str:
    """Where and how `value` breaks `schema`, or an empty string. Raises SchemaError or Unresolvable."""
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    (validator := validator_for(schema)).check_schema(schema)
    # An empty registry keeps a `$ref` from being fetched over the network.
    error = best_match(validator(schema, registry=Registry()).iter_errors(value))
    return f"at {error.json_path}: {clipped(error.message, 160)}" if error else ""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")
