"""Running coroutines for callers that block. Each gets a thread, since the caller's may have a loop already."""

import asyncio
import threading
import warnings
from collections.abc import Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """On Ctrl-C the work is cancelled, and given time to stop what it started."""
    with warnings.catch_warnings(), _running(work) as result:
        # The SDK warns of what is routine when a trial is stopped.
        warnings.filterwarnings("ignore", "Cannot find activity to cancel")
        return result.result()


@contextmanager
def holding(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    entered = Future[T]()

    async def hold() -> None:
        async with manager as value:
            entered.set_result(value)
            await asyncio.Event().wait()

    with _running(hold()) as ended:
        either: list[Future[Any]] = [entered, ended]
        wait(either, return_when=FIRST_COMPLETED)
        if not entered.done():
            ended.result()
        yield entered.result()


@contextmanager
def _running(work: Coroutine[Any, Any, T]) -> Iterator[Future[T]]:
    started, result = Future[asyncio.Task[T]](), Future[T]()

    async def main() -> T:
        started.set_result(task := asyncio.ensure_future(work))
        return await task

    def run() -> None:
        try:
            result.set_result(asyncio.run(main()))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, name="faultkeep", daemon=True)
    thread.start()
    task = started.result()
    try:
        yield result
    finally:
        # Its loop has closed if it is done.
        with suppress(RuntimeError):
            task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
