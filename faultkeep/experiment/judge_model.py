"""A model or function that works for Faultkeep and not for the agent: a judge, or a paraphraser."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PlainValidator

from faultkeep.checks.base import Check
from faultkeep.core.settings import Duration, FieldError, Function, Settings, Text
from faultkeep.experiment.parts import OneOf, Url
from faultkeep.protocols import protocols


class JudgeModel(Settings):
    """`model` is the provider's name for it. With no `protocol`, it is that of the provider at the URL."""

    upstream: Url | None = None
    model: str | None = None
    protocol: Annotated[str, AfterValidator(OneOf(protocols))] | None = None
    headers: dict[str, Text] = {}
    python: Function | None = None
    interpreter: str = "${python}"
    timeout: Duration = Field(60.0, gt=0)

    @property
    def name(self) -> str:
        return self.python or self.model or ""

    def validation_errors(self) -> list[FieldError]:
        unnamed: list[FieldError] = [((), "'model' is missing. Give the provider's name for it.")]
        return self.exactly_one("upstream", "python") or (unnamed if self.upstream and not self.model else [])


def _judge(value: object) -> JudgeModel | Literal["off"]:
    # YAML 1.1 reads `off` as false, and so do the programs that write a file by it.
    if value is False or (isinstance(value, str) and value.lower() == "off"):
        return "off"
    if isinstance(value, str | bool):
        raise ValueError("expected off, {upstream: URL, model: NAME} or {python: module:function}.")
    return JudgeModel.model_validate(value)


JudgeSetting = Annotated[
    JudgeModel | Literal["off"], PlainValidator(_judge, json_schema_input_type=JudgeModel | Literal["off", False])
]


def lacks_judge(check: Check, *, has_judge: bool) -> list[FieldError]:
    """An error if `check` needs a judge and the experiment has none, as `has_judge` says."""
    fix = "Add one, as in judge: {upstream: URL, model: NAME} or judge: {python: module:function}."
    return [((), f"{check.kind} needs a judge. {fix}")] if check.needs_judge and not has_judge else []
