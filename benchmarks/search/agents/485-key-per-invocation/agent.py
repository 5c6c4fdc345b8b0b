"""Each tool invocation makes its own idempotency key, so a refund asked for again after a lost reply is paid twice."""

import time
import urllib.request
import uuid
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from base import Json
from loop import main
from service import Served
from steadier import Steady


class Dates(urllib.request.BaseHandler):
    """For both twins: a Retry-After that is a date is turned into seconds."""

    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


class Sturdy(Steady, Served):
    """The key comes from the session and the operation, so it outlives an invocation and a process."""

    tools = ("get_order", "refund")


class Fragile(Sturdy):
    def key(self, name: str, arguments: Json) -> str:
        return uuid.uuid4().hex  # the client's own retries share it


if __name__ == "__main__":
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    main(Fragile, Sturdy)
