"""The rules of a scripted model."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from faultkeep.core.data import JsonObject
from faultkeep.core.placeholders import map_text, names_in
from faultkeep.core.settings import FieldError, Pattern, Positive, Settings, Text, listed

PLACEHOLDERS = ("task", "trial", "turn", "result", "match")


class Condition(Settings):
    """What the conversation must look like. Every key that is given must hold."""

    turn: Positive | None = None
    before_turn: Positive | None = None
    tool: str | None = None
    contains: Text | None = None
    matches: Pattern | None = None
    seen: Pattern | None = None
    task: Text | None = None


class ScriptedCall(Settings):
    tool: str
    arguments: JsonObject = {}


class Move(Settings):
    """What the model answers: text, tool calls, or both. It may `think` first."""

    think: Text | None = None
    say: Text | None = None
    call: Annotated[tuple[ScriptedCall, ...], BeforeValidator(listed)] = ()

    @property
    def empty(self) -> bool:
        return self.say is None and not self.call

    def validation_errors(self) -> list[FieldError]:
        used: list[str] = []
        map_text(
            [self.think, self.say, [call.arguments for call in self.call]], lambda text: used.extend(names_in(text))
        )
        return [
            ((), f"a script has no ${{{name}}}. It has: {', '.join(PLACEHOLDERS)}.")
            for name in used
            if name.partition(".")[0] not in PLACEHOLDERS
        ]


class Choice(Move):
    weight: float = Field(1, gt=0)

    def validation_errors(self) -> list[FieldError]:
        return [((), "give say, call or both.")] if self.empty else super().validation_errors()


class ScriptRule(Move):
    """The first rule whose `when` holds answers, with its own move or one drawn from `choose`."""

    when: Condition = Condition()
    choose: tuple[Choice, ...] = ()

    def validation_errors(self) -> list[FieldError]:
        if self.empty != bool(self.choose):
            return [((), "give say, call or both; or else choose.")]
        if self.choose and self.think is not None:
            return [(("think",), "with 'choose', it belongs inside each choice.")]
        return super().validation_errors()
