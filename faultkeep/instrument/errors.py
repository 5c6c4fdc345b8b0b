"""What a wrapped function raises under a fault."""

from __future__ import annotations


class InjectedError(Exception):
    """The failure that a fault injects into a wrapped call, described by `message`.

    `status` is the HTTP status that it stands for, and `retry_after` the seconds that it asks the caller to wait.
    """

    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class InjectedTimeout(InjectedError, TimeoutError):
    """An `InjectedError` for a call that timed out. It is also a `TimeoutError`."""


class InjectedDisconnect(InjectedError, ConnectionError):
    """An `InjectedError` for a lost connection. It is also a `ConnectionError`."""
