"""The rest of a batch of tool calls still runs after one fails, so a customer hears of a refund that was not made."""

import dates
from base import Json, refusal
from loop import failure, main
from service import Served
from steadier import Steady


class Fragile(Steady, Served):
    """Runs the calls of one reply in the order given."""

    tools = ("refund", "send_email")


class Sturdy(Fragile):
    def outcome(self, call: Json) -> str:
        if self.batch_failed():
            return failure(refusal("skipped, because an earlier call of this batch failed"))
        return super().outcome(call)

    def batch_failed(self) -> bool:
        """Read from the history, so that it holds for a batch that is resumed too."""
        for message in reversed(self.history):
            if message["role"] != "tool":
                break
            if message["content"].startswith('{"error"'):
                return True
        return False


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
