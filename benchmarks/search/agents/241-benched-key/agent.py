"""One 429 benches the only API key for an hour, so later messages fail although the provider has recovered."""

import os
import time
from pathlib import Path

import steadier
import steady
from base import CallError, Json
from loop import serve


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Pooled(steadier.Strict):
    """Rests the key after a rate limit, for all sessions."""

    def rest(self, error: CallError) -> float:
        return error.wait

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        mark = Path(os.environ["STATE"], "key-rests-until")
        left = mark.stat().st_mtime - time.time() if mark.exists() else 0
        if left > 0:
            raise CallError("no API key is available", refused=True, wait=left)
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if error.status == 429:
                until = time.time() + self.rest(error)
                mark.touch()
                os.utime(mark, (until, until))
            raise


class Benching(Pooled):
    def rest(self, error: CallError) -> float:
        return 3600


class Fragile(Assistant):
    model_class = Benching


class Sturdy(Assistant):
    model_class = Pooled


if __name__ == "__main__":
    serve(Fragile, Sturdy)
