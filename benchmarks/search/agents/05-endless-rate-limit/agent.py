"""The fragile twin waits out a rate limit however long it lasts."""

import time

from base import CallError, Json
from clients import Functions
from llm import Model
from loop import Agent, main


class Patient(Model):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        while True:
            try:
                return super().attempt(messages, tools)
            except CallError as error:
                if error.status != 429:
                    raise
                time.sleep(error.wait or 1)


class Sturdy(Agent):
    client_class = Functions


class Fragile(Sturdy):
    model_class = Patient


if __name__ == "__main__":
    main(Fragile, Sturdy)
