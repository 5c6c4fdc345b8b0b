"""The model client drops the provider's Retry-After, and spends all its retries inside the time it was told to wait."""

import time
from email.utils import parsedate_to_datetime
from urllib.error import HTTPError

import steadier
import steady
from base import CallError, Json
from loop import main


class Patient(steadier.Strict):
    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        try:
            return super().request(messages, tools)
        except CallError as error:
            error.wait = self.pause(error)
            raise

    def pause(self, error: CallError) -> float:
        """The least time before the next try. The header holds either seconds or a date."""
        if error.wait or not isinstance(error.__context__, HTTPError):
            return error.wait
        try:
            until = parsedate_to_datetime(error.__context__.headers.get("Retry-After", ""))
        except ValueError:
            return 0
        return max(0, until.timestamp() - time.time())


class Hasty(Patient):
    def pause(self, error: CallError) -> float:
        return 0


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Patient


class Fragile(Sturdy):
    model_class = Hasty


if __name__ == "__main__":
    main(Fragile, Sturdy)
