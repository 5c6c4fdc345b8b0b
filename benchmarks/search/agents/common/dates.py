"""For both twins: a Retry-After that is a date is turned into seconds."""

import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any


class Dates(urllib.request.BaseHandler):
    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


def install() -> None:
    urllib.request.install_opener(urllib.request.build_opener(Dates))
