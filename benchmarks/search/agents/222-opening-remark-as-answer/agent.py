"""After an empty model reply, a remark kept from an earlier step is given as the answer and the job is left undone."""

from base import CallError, Json
from loop import main
from steadier import Steady, Strict

HOUSEKEEPING = {"get_order"}


class Remembering(Strict):
    """Text that came with mere housekeeping calls may stand in for an empty closing reply."""

    remark = ""

    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": self.stand_in()}
        reply = super().accept(message, finish)
        names = {call["function"]["name"] for call in reply.get("tool_calls", [])}
        if names and names <= HOUSEKEEPING and reply["content"]:
            self.remark = reply["content"]
        return reply

    def stand_in(self) -> str:
        if not self.remark:
            raise CallError("the model's reply is empty")
        return self.remark


class Fragile(Steady):
    model_class = Remembering


class Sturdy(Steady):
    """An empty reply is asked for again, and is an error if it stays empty."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
