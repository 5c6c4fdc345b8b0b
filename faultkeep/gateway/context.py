"""The little that faults can be lent where there is no trial."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NoReturn

from faultkeep.core.errors import BadInput


def _lacking(*_: object, **__: object) -> NoReturn:
    raise BadInput("this fault needs more than there is outside a trial. Run it in an experiment.")


class Bare:
    """Faults that need more are refused before they get here. A sleep is over once `ended` is set."""

    def __init__(
        self,
        seed: str,
        firings: Counter[int],
        ended: asyncio.Event,
        tokens: int = 0,
        forget_session: Callable[[], None] = _lacking,
    ) -> None:
        self._seed, self._firings, self._ended = seed, firings, ended
        self.tokens, self.forget_session = tokens, forget_session

    def firings(self, rule: int) -> int:
        return self._firings[rule]

    def chance(self, kind: str) -> Random:
        return Random(f"{self._seed}/{kind}")

    async def sleep(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), seconds)
        return not self._ended.is_set()

    def wrote(self) -> bool:
        return False

    interfere = write_to_a_copy = defer = before_latest_write = restart_agent = paraphrase = staticmethod(_lacking)
