"""The rest of a batch of tool calls still runs after one fails, so a customer hears of a refund that was not made."""

import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from base import Json, refusal
from loop import failure, main
from service import Served
from steadier import Steady


class Dates(urllib.request.BaseHandler):
    """For both twins: a Retry-After that is a date is turned into seconds."""

    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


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
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    main(Fragile, Sturdy)
