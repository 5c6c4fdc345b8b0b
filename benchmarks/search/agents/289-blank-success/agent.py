"""An empty model reply counts as a clean finish, so a job that did nothing is reported as a success."""

import steadier
import steady
from base import Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Trusting(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Fragile(Base):
    model_class = Trusting

    def work(self) -> str:
        return super().work() or "The job completed successfully."


class Sturdy(Base):
    """An empty reply is asked for again, and then reported as a failure."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
