"""If a reply with tool calls is marked as a plain stop, the loop runs them and quits with the job half done."""

import steadier
import steady
from base import CallError, Json
from loop import MAX_STEPS, main


class Noting(steadier.Strict):
    finish: str | None = None

    def accept(self, message: Json, finish: str | None) -> Json:
        self.finish = finish
        return super().accept(message, finish)


class Base(steadier.Steady, steady.Steady):
    model_class = Noting
    model: Noting

    def work(self) -> str:
        self.run_calls(self.open_calls())
        for _ in range(MAX_STEPS):
            self.add(reply := self.ask())
            self.run_calls(self.open_calls())
            if self.over(reply):
                return reply["content"]
        raise CallError("too many steps")

    def over(self, reply: Json) -> bool:
        raise NotImplementedError


class Fragile(Base):
    def over(self, reply: Json) -> bool:
        return self.model.finish != "tool_calls"


class Sturdy(Base):
    def over(self, reply: Json) -> bool:
        return "tool_calls" not in reply


if __name__ == "__main__":
    main(Fragile, Sturdy)
