"""A completion with neither text nor a tool call ends the task, which is then reported as completed."""

import steadier
import steady
from base import Json
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Lenient(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": "The task is complete. There was nothing to report."}
        return super().accept(message, finish)


class Fragile(Assistant):
    model_class = Lenient


class Sturdy(Assistant):
    """An empty completion is asked for again, and then counts as a failure."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
