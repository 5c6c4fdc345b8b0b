"""The simulated user, who answers the agent once the task's own turns are used up."""

from typing import Annotated

from pydantic import AfterValidator, Field

from faultkeep.core.data import JsonObject
from faultkeep.core.settings import Duration, FieldError, Positive, Settings, Text
from faultkeep.experiment.parts import OneOf, Url
from faultkeep.experiment.script import Condition, Move
from faultkeep.protocols import protocols

_USUAL_TURNS = 8
_MODEL_KEYS = {"upstream", "model", "protocol", "headers", "timeout"}


class UserRule(Settings):
    """What the user does when the agent's reply, or a tool server's question, fits `when`.

    `approve` and `again` say what the words mean, for the checks. `content` fills in an elicitation's form.
    """

    when: Condition = Condition()
    say: Text | None = None
    approve: bool | None = None
    again: bool = False
    content: JsonObject | None = None

    def validation_errors(self) -> list[FieldError]:
        if self.say is None and self.approve is None and self.content is None:
            return [((), "give say; or, for an MCP elicitation, approve or content.")]
        if self.approve is False and (self.again or self.content is not None):
            return [(("approve",), "a denial neither asks for more nor fills in a form. Remove one of them.")]
        return Move.model_construct(say=self.say).validation_errors()


class User(Settings):
    """A `script`, or a model with a `goal`. That is the agent's own, unless `model` or `upstream` names another."""

    goal: Annotated[Text, Field(min_length=1)] | None = None
    script: Annotated[tuple[UserRule, ...], Field(min_length=1)] | None = None
    max_turns: Positive | None = None
    upstream: Url | None = None
    model: str | None = None
    protocol: Annotated[str, AfterValidator(OneOf(protocols))] | None = None
    headers: dict[str, Text] = {}
    timeout: Duration = Field(60.0, gt=0)

    def most_turns(self, written: int) -> int:
        """How long a dialogue may get, with the turns that are `written` in the task."""
        return max(self.max_turns or written - 1 + _USUAL_TURNS + len(self.script or ()), written)

    def validation_errors(self) -> list[FieldError]:
        if found := self.exactly_one("goal", "script"):
            return found
        given = {key for key in _MODEL_KEYS if getattr(self, key) != User.model_fields[key].default}
        if self.script:
            return [((key,), f"'{key}' is for a user that a model plays. Remove it.") for key in sorted(given)]
        if self.upstream:
            return [] if self.model else [((), "'model' is missing. Give the provider's name for it.")]
        return [((key,), f"'{key}' needs an 'upstream'.") for key in sorted(given & {"protocol", "headers"})]
