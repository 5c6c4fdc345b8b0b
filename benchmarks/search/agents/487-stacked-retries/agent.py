"""The agent's retries wrap the model client's hidden ones, so an outage multiplies both the requests and the wait."""

import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from base import LONGEST_WAIT, CallError, Json
from loop import main
from service import Served
from steadier import Steady, Strict


class Dates(urllib.request.BaseHandler):
    """For both twins: a Retry-After that is a date is turned into seconds."""

    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


TRIES = 4


class Once(Strict):
    """The model client with its own retries turned off."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Fragile(Steady, Served):
    tools = ("get_order", "refund")

    def ask(self) -> Json:
        for attempt in range(1, TRIES):
            try:
                return super().ask()
            except CallError as error:
                if not error.transient or error.wait > LONGEST_WAIT:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))
        return super().ask()


class Sturdy(Fragile):
    model_class = Once


if __name__ == "__main__":
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    main(Fragile, Sturdy)
