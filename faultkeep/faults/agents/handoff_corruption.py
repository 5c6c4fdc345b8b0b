import json
from functools import partial
from random import Random
from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json, JsonObject, as_text, is_number, parsed, parsed_object
from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.core.settings import Duration
from faultkeep.faults.base import Context, Fault
from faultkeep.faults.context.base import forward_edited
from faultkeep.faults.corruption import garbled, map_content, other_number, with_other_number
from faultkeep.protocols.function import Function
from faultkeep.protocols.history import History
from faultkeep.protocols.model import ModelProtocol


class HandoffCorruption(Fault):
    """The message on an edge between agents is corrupted, dropped or delayed, from here on.

    At a `faultkeep.node` the message is the node's first argument, and keeps its shape. At a handoff that shows in the
    conversation, it is all that the receiving agent's model is told of what came before.
    """

    kind: Literal["handoff_corruption"] = "handoff_corruption"
    mode: Literal["corrupt", "drop", "delay"] = Field(
        "corrupt", description="Numbers are wrong and texts without one are garbled, all is empty, or it comes late."
    )
    field: str | None = Field(None, description="For a node: the one field to corrupt or drop. By default, all.")
    delay: Duration = Field(1.0, gt=0, description="For `delay`: how late.")

    boundaries = ("edge",)
    fires_without_reply = True

    def usual_times(self) -> int | Literal["always"]:
        return 1 if self.mode == "delay" else "always"

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.mode == "delay":
            await context.sleep(self.delay)
            return await forward(call)
        reason = "the message had nothing for it to change"
        if isinstance(call.wire, ModelProtocol):
            return await forward_edited(call, partial(self._history, context), forward, context, reason)
        sent = parsed_object(call.request.body).get("message")
        if (message := self._spoilt(sent, context, self.field)) != sent:
            await forward(call)
            return Function().success(call.request, as_text(message))
        context.miss(reason)
        return await forward(call)

    def _history(self, context: Context, body: JsonObject, wire: ModelProtocol) -> JsonObject:
        history = History(wire, body)
        handed, own = history.entries[: history.handed_over], history.entries[history.handed_over :]
        kept = [] if self.mode == "drop" else history.with_texts(handed, lambda text: self._wrong(text, "", context))
        return history.request([*kept, *own]) if kept != handed else history.body

    def _spoilt(self, message: Json, context: Context, field: str | None) -> Json:
        if field:
            known = isinstance(message, dict) and field in message
            return {**message, **self._spoilt({field: message[field]}, context, None)} if known else message
        if self.mode == "corrupt":
            return map_content(message, lambda value, name: self._wrong(value, name, context))
        return (
            {name: _emptied(item) for name, item in message.items()} if isinstance(message, dict) else _emptied(message)
        )

    def _wrong(self, value: Json, name: str, context: Context) -> Json:
        # Seeded by the value, so that every later request tells the same lie.
        chance = Random(as_text(value))
        if is_number(value):
            context.plant(str(wrong := other_number(value, chance)), str(value), name)
            return wrong
        if not isinstance(value, str):
            return value
        if isinstance(inner := parsed(value), dict | list):
            altered = map_content(inner, lambda item, key: self._wrong(item, key, context))
            return value if altered == inner else json.dumps(altered, ensure_ascii=False)
        changed = with_other_number(value, chance, context.plant)
        return garbled(value) if changed == value else changed


def _emptied(value: Json) -> Json:
    return type(value)() if isinstance(value, str | list | dict) else None
