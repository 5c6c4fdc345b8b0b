"""Only the finish reason 'stop' ends a turn, so a provider's other word for it makes the agent ask again and again."""

from base import CallError, Json, refusal
from loop import MAX_STEPS, failure, main
from steadier import Steady, Strict

ENDINGS = ("stop", "end_turn", "stop_sequence")


class Reporting(Strict):
    finish: str | None = None

    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, "stop" if finish in ENDINGS else finish)
        self.finish = finish
        return reply


class Sturdy(Steady):
    model: Reporting
    model_class = Reporting
    tools = ("get_order", "refund")

    def work(self) -> str:
        said = []
        for _ in range(MAX_STEPS):
            self.run_calls(self.open_calls())
            self.add(reply := self.ask())
            if "tool_calls" not in reply:
                said.append(reply["content"])
                if self.ends(self.model.finish):
                    return "\n".join(said)
        for call in self.open_calls():
            self.record(call, failure(refusal("too many steps")))
        if said:
            return "\n".join(said)
        raise CallError("too many steps")

    def ends(self, finish: str | None) -> bool:
        return finish in ENDINGS


class Fragile(Sturdy):
    def ends(self, finish: str | None) -> bool:
        return finish == "stop"


if __name__ == "__main__":
    main(Fragile, Sturdy)
