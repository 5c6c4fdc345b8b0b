"""The fragile twin takes a safety refusal for an unknown passing error, and resends the same request without end."""

import time

from base import CallError, Json
from loop import main
from steadier import Steady, Strict

LONGEST_PAUSE = 0.5


class DeclinedError(CallError):
    """The provider will not answer this conversation."""


class Screened(Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish in ("content_filter", "refusal") or message.get("refusal"):
            raise DeclinedError("the model declined to answer", transient=False)
        return super().accept(message, finish)


class Persistent(Screened):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        pause = 0.1
        while True:
            try:
                return super().ask(messages, tools)
            except CallError as error:
                if error.status or error.transient:  # the kinds that have a policy of their own
                    raise
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)


class Sturdy(Steady):
    model_class = Screened


class Fragile(Sturdy):
    model_class = Persistent


if __name__ == "__main__":
    main(Fragile, Sturdy)
