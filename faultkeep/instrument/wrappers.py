"""The wrappers themselves. Outside an experiment or a session, each calls straight through."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    from .channels import CallChannel
    from .errors import InjectedError

    F = TypeVar("F", bound=Callable[..., Any])
    Raises = Callable[[InjectedError], BaseException]

GATEWAY = "FAULTKEEP_GATEWAY"
# Not a context variable, since frameworks run tools on threads that do not inherit one.
sessions: list[Callable[[str, bytes], CallChannel]] = []
_USAGE = """

Use it bare, or with arguments. `name`, also accepted as the first argument, replaces the function's own name.
`raises` converts an `InjectedError` into the exception that your code expects.

Returns a function with the same signature. Raises TypeError for a class or a generator.
"""


class Wrapper:
    def __init__(self, boundary: str, doc: str) -> None:
        self._boundary, self.__doc__ = boundary, doc + _USAGE

    if TYPE_CHECKING:

        @overload
        def __call__(self, function: F, /, *, name: str | None = None, raises: Raises | None = None) -> F: ...

        @overload
        def __call__(
            self, function: str | None = None, /, *, name: str | None = None, raises: Raises | None = None
        ) -> Callable[[F], F]: ...

        def __call__(
            self, function: Any = None, /, *, name: str | None = None, raises: Raises | None = None
        ) -> Any: ...

    else:

        def __call__(self, function: Any = None, /, *, name: str | None = None, raises: Raises | None = None) -> Any:
            if function is None or isinstance(function, str):
                return lambda given: _wrap(given, self._boundary, name or function, raises)
            return _wrap(function, self._boundary, name, raises)


tool = Wrapper("tool", "Mark a function as a tool. A fault can change its result, skip it, or run it twice.")
memory = Wrapper("memory", "Mark a function that recalls from the agent's memory, and returns the entries.")
node = Wrapper("edge", "Mark one agent of several. Its first argument is the message that it is handed.")


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call `function` with `args` and `kwargs` as a tool, with no decorator: `call(pay, 7)`.

    A string before the function names the tool: `call("pay", client.post, url)`. Returns the function's result as
    faults leave it. Raises what the function raises, or `InjectedError`.
    """
    name, function, args = (function, args[0], args[1:]) if isinstance(function, str) else (None, function, args)
    return (_wrap(function, "tool", name, None) if channel_opener() else function)(*args, **kwargs)


def _wrap(function: Callable[..., Any], boundary: str, name: str | None, raises: Raises | None) -> Any:
    import functools
    import inspect

    if not callable(function) or isinstance(function, type):
        raise TypeError(f"Faultkeep wraps a function, not {function!r}. Put its decorator below any other.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} is a generator, and has no one result. Wrap a function that returns.")
    inner = function.func if isinstance(function, functools.partial) else function
    label = name or getattr(inner, "__name__", type(inner).__name__)

    def wrapped(opener: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from .calls import WrappedCall

        return WrappedCall(opener, boundary, label, raises, function, args, kwargs)

    def plain_wrapper(*args: Any, **kwargs: Any) -> Any:
        return wrapped(opener, args, kwargs).call() if (opener := channel_opener()) else function(*args, **kwargs)

    async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
        return await (
            wrapped(opener, args, kwargs).call_async() if (opener := channel_opener()) else function(*args, **kwargs)
        )

    # The provider SDKs hide their coroutines behind plain decorators.
    waits = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(inner), type(inner).__call__)))
    return functools.wraps(function)(async_wrapper if waits else plain_wrapper)


def channel_opener() -> Callable[[str, bytes], CallChannel] | None:
    """What opens a call's channel: the innermost session, else the trial's gateway. None means to call directly."""
    if sessions:
        return sessions[-1]
    if not (gateway := os.environ.get(GATEWAY)):
        return None
    from .channels import GatewayChannel

    return lambda boundary, description: GatewayChannel(gateway, boundary, description)
