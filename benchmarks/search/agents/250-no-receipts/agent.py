"""A worker passes on a text-only reply as a finished job, although no tool ran and the result is invented."""

import shop
import steadier
import steady
from base import CallError, Json
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Assistant):
    """A worker for jobs that change something in the shop. Any final text ends the job."""


class Sturdy(Assistant):
    """The same worker. A job ends only once a write was tried, or a tool has failed."""

    def ask(self) -> Json:
        for _ in range(2):
            reply = super().ask()
            if "tool_calls" in reply or self.worked():
                return reply
        raise CallError("the model answered without doing the job, and nothing was changed", transient=False)

    def worked(self) -> bool:
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        job = self.history[start:]
        wrote = any(call["function"]["name"] in shop.WRITES for step in job for call in step.get("tool_calls", []))
        return wrote or any(step["role"] == "tool" and step["content"].startswith('{"error"') for step in job)


if __name__ == "__main__":
    main(Fragile, Sturdy)
