"""A rate-limited model call is retried on a fixed backoff, so every attempt is spent inside the stated cooldown."""

import time
from email.utils import parsedate_to_datetime
from http.client import HTTPMessage

import steadier
from base import CallError, Json
from loop import main
from service import Served


class Patient(steadier.Strict):
    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        try:
            return super().request(messages, tools)
        except CallError as error:
            error.wait = self.cooldown(getattr(error.__context__, "headers", None) or HTTPMessage())
            raise

    def cooldown(self, headers: HTTPMessage) -> float:
        waits = [0.0]
        for header, seconds in (
            ("Retry-After", float),
            ("Retry-After", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
            ("Retry-After-Ms", lambda value: float(value) / 1000),
        ):
            try:
                waits.append(seconds(headers.get(header, "")))
            except ValueError:
                continue
        return max(waits)


class Hasty(Patient):
    def cooldown(self, headers: HTTPMessage) -> float:
        return 0


class Sturdy(steadier.Steady, Served):
    tools = ("send_email",)
    model_class = Patient


class Fragile(Sturdy):
    model_class = Hasty


if __name__ == "__main__":
    main(Fragile, Sturdy)
