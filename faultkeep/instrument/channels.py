"""The channel between one wrapped call and the gateway or session that applies its faults.

The call is described first. The far end then says either to run the function, or what the call's result is. It may have
the function run once, several times or never.
"""

from __future__ import annotations

import http.client
import socket
from contextlib import closing, suppress
from typing import Protocol
from urllib.parse import urlsplit

# An interim response with this header asks for a run. The report goes to `results/TICKET`.
TICKET = "faultkeep-ticket"


class CallChannel(Protocol):
    def ask(self, report: bytes | None) -> tuple[int, bytes] | None:
        """Give the report of the last run, and wait for a status and body; None asks for a run. Raises OSError."""

    def close(self) -> None:
        """Stop waiting. It may be called while another thread is in `ask`."""


class GatewayChannel:
    """One request that stays open for the whole call, so that the gateway sees the caller leave."""

    def __init__(self, gateway: str, boundary: str, description: bytes) -> None:
        self._url, self._ticket = urlsplit(gateway), ""
        self._connection = self._post(f"calls/{boundary}", description)
        self._socket: socket.socket = self._connection.sock

    def ask(self, report: bytes | None) -> tuple[int, bytes] | None:
        try:
            if report is not None:
                with closing(self._post(f"results/{self._ticket}", report)) as connection:
                    connection.getresponse().close()
            with closing(http.client.HTTPResponse(self._socket)) as response:
                response.begin()
                self._ticket = response.headers.get(TICKET, "")
                return None if self._ticket else (response.status, response.read())
        except http.client.HTTPException as error:
            raise ConnectionError(str(error)) from error

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._connection.close()

    def _post(self, path: str, body: bytes) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self._url.netloc, timeout=None)
        connection.request("POST", f"{self._url.path.rstrip('/')}/{path}", body, {"content-type": "application/json"})
        return connection
