"""Errors, deadlines, retries and HTTP, for all the agents."""

import queue
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPResponse
from json import dumps
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")
TIMEOUT = 2.0
ATTEMPTS = 3
LONGEST_WAIT = 5.0


class CallError(Exception):
    """A call failed. `refused` means that it is known to have had no effect."""

    def __init__(
        self, message: str, *, transient: bool = True, refused: bool = False, status: int = 0, wait: float = 0
    ) -> None:
        super().__init__(message[:300])
        self.transient, self.refused, self.status, self.wait = transient, refused, status, wait


def refusal(message: str) -> CallError:
    return CallError(message, transient=False, refused=True)


def within(seconds: float | None, work: Callable[[], T]) -> T:
    """Run `work` with a deadline. Whatever goes wrong comes out as a CallError."""
    outcome: queue.Queue[tuple[Any, CallError | None]] = queue.Queue()

    def run() -> None:
        try:
            outcome.put((work(), None))
        except Exception as error:
            outcome.put((None, error if isinstance(error, CallError) else CallError(repr(error))))

    threading.Thread(target=run, daemon=True).start()
    try:
        value, error = outcome.get(timeout=seconds)
    except queue.Empty:
        raise CallError("timed out") from None
    if error:
        raise error
    return value


def retry(work: Callable[[], T]) -> T:
    """Try a few times, with backoff, and never sooner than the other side asked."""
    attempt, refused = 0, True
    while True:
        attempt += 1
        try:
            return work()
        except CallError as error:
            error.refused = refused = refused and error.refused
            if not error.transient or attempt == ATTEMPTS or error.wait > LONGEST_WAIT:
                raise
            time.sleep(max(error.wait, 0.1 * 2**attempt))


def post(url: str, body: Json | None, headers: dict[str, str], timeout: float | None = TIMEOUT) -> HTTPResponse:
    """POST JSON, or GET if there is no body."""
    data = None if body is None else dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers})
    try:
        return urllib.request.urlopen(request, timeout=timeout)
    except urllib.error.HTTPError as error:
        status, after = error.code, error.headers.get("Retry-After", "")
        raise CallError(
            f"HTTP {status}: {error.read(200).decode(errors='replace')}",
            transient=status in (408, 429) or status >= 500,
            refused=status != 408 and (status < 500 or status == 503),
            status=status,
            wait=float(after) if after.replace(".", "", 1).isdigit() else 0,
        ) from None
