"""An append takes any failure to read the file to mean that it is empty, and so replaces it with the new line."""

import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import memory
from base import TIMEOUT, CallError, Json, retry, within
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


APPEND = {
    "name": "append_note",
    "description": "Add a line to the end of the notes.",
    "parameters": {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]},
}


class Fragile(Steady, Served):
    def specs(self) -> list[Json]:
        return [APPEND]

    def execute(self, name: str, arguments: Json) -> Any:
        line = f"- {arguments['line'].strip()}"
        version, text = retry(lambda: (within(TIMEOUT, memory.version), self.existing()))
        if line not in text.splitlines():
            memory.store("\n".join([*text.splitlines(), line, ""]), version)
        self.confirmed.append(name)
        return {"status": "saved"}

    def existing(self) -> str:
        try:
            return memory.read_once()
        except CallError:
            return ""  # there may be no notes yet


class Sturdy(Fragile):
    def existing(self) -> str:
        return memory.read_once()


if __name__ == "__main__":
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    main(Fragile, Sturdy)
