"""A wrapped call inside a trial or a session, from its description to what the caller gets."""

from __future__ import annotations

import asyncio
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import nodes
from .channels import CallChannel
from .errors import InjectedDisconnect, InjectedError, InjectedTimeout
from .values import from_json, to_json

_NOTHING: Any = object()


class ChannelCall:
    """One call's dialogue over its channel.

    `value` is what the caller gets if no fault changes it: an edge's message, or what the function returned.
    """

    def __init__(
        self,
        opener: Callable[[str, bytes], CallChannel],
        boundary: str,
        description: dict[str, Any],
        raises: Callable[[InjectedError], BaseException] | None = None,
        value: Any = _NOTHING,
    ) -> None:
        self._open = partial(opener, boundary, json.dumps(description).encode())
        self._raises, self._value = raises, value
        self._error: Exception | None = None

    def run(self, function: Callable[[], Any]) -> Any:
        with closing(self._open()) as channel:
            report = None
            while (answer := _ask(channel, report)) is None:
                try:
                    report = self._returned(value := function())
                except Exception as error:
                    report = self._raised(error)
                else:
                    _refuse_coroutine(value)
        return self._conclude(*answer)

    async def run_async(self, function: Callable[[], Awaitable[Any]]) -> Any:
        with closing(self._open()) as channel:
            report = None
            while (answer := await _ask_on_a_thread(channel, report)) is None:
                try:
                    report = self._returned(await function())
                except Exception as error:
                    report = self._raised(error)
        return self._conclude(*answer)

    def _returned(self, value: Any) -> bytes:
        self._value, self._error = value, None
        return json.dumps({"own": True, "value": to_json(value)}).encode()

    def _raised(self, error: Exception) -> bytes:
        self._error = error
        return json.dumps({"own": True, "error": {"message": f"{type(error).__name__}: {error}"}}).encode()

    def _conclude(self, status: int, body: bytes) -> Any:
        try:
            answer = json.loads(body)
        except ValueError:
            answer = {"value": body.decode(errors="replace")}
        if answer.get("own"):
            if self._error is not None:
                raise self._error
            return self._value
        if status != 200:
            details = answer.get("error", {})
            kind = InjectedDisconnect if not status else InjectedTimeout if status == 504 else InjectedError
            error = kind(details.get("message", "The connection was lost."), status or None, details.get("retry_after"))
            raise self._raises(error) if self._raises else error
        if "text" not in answer:
            return answer.get("value", answer)
        if isinstance(self._value, str):
            return answer["text"]
        try:
            return from_json(self._value, json.loads(answer["text"]))
        except ValueError:
            return answer["text"]


def _named_arguments(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments by name, without `self`."""
    try:
        signature = inspect.signature(function)
        bound = signature.bind(*args, **kwargs).arguments
    except (TypeError, ValueError):
        return {**({"args": args} if args else {}), **kwargs}
    named: dict[str, Any] = {}
    for name, value in bound.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in {"self", "cls"}:
            named[name] = value
    return named


def _refuse_coroutine(value: Any) -> None:
    """Refuse a plain function that returns a coroutine: no fault could tell whether its work was done."""
    if inspect.iscoroutine(value):
        value.close()
        raise TypeError(f"a plain function returned the coroutine {value.__name__}(). Give Faultkeep an async def.")


def _ask(channel: CallChannel, report: bytes | None) -> tuple[int, bytes] | None:
    try:
        return channel.ask(report)
    except OSError:
        return 0, b"{}"


def _ask_on_a_thread(channel: CallChannel, report: bytes | None) -> Awaitable[tuple[int, bytes] | None]:
    """Ask on a new thread. The loop's small pool would queue parallel calls behind a slow one."""
    answer: Future[tuple[int, bytes] | None] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        try:
            answer.set_result(_ask(channel, report))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return asyncio.wrap_future(answer)


@dataclass
class WrappedCall:
    """One call to a wrapped function."""

    opener: Callable[[str, bytes], CallChannel]
    boundary: str
    name: str
    raises: Callable[[InjectedError], BaseException] | None
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def call(self) -> Any:
        if self.boundary != "edge":
            return self._channel_call().run(self._run)
        self._receive(self._edge().run(lambda: None))
        with nodes.histories[-1].running(self.name):
            return self._run()

    async def call_async(self) -> Any:
        if self.boundary != "edge":
            return await self._channel_call().run_async(self._run)
        self._receive(await self._edge().run_async(self._run))
        with nodes.histories[-1].running(self.name):
            return await self._run()

    def _run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def _channel_call(self) -> ChannelCall:
        arguments = to_json(_named_arguments(self.function, self.args, self.kwargs))
        return ChannelCall(self.opener, self.boundary, {"name": self.name, "arguments": arguments}, self.raises)

    def _message(self) -> Any:
        """A node's message is its first argument."""
        first = next(iter(_named_arguments(self.function, self.args, self.kwargs).items()), ("", None))
        return first[1][0] if first[0] == "args" and isinstance(first[1], tuple) else first[1]

    def _edge(self) -> ChannelCall:
        message = self._message()
        description = {"name": self.name, "sources": nodes.histories[-1].sources(), "message": to_json(message)}
        return ChannelCall(self.opener, "edge", description, self.raises, message)

    def _receive(self, message: Any) -> None:
        sent = self._message()
        if (place := next((n for n, value in enumerate(self.args) if value is sent), None)) is not None:
            self.args = (*self.args[:place], message, *self.args[place + 1 :])
        elif name := next((name for name, value in self.kwargs.items() if value is sent), None):
            self.kwargs[name] = message
