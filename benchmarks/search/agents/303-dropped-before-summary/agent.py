"""Old messages are removed before they are summarised, so a failed summary call loses them for good."""

import re
from contextlib import suppress

import loop
import service
import steadier
from base import CallError, Json

KEPT_TURNS = 2
ADDRESS = re.compile(r"[\w.]+@[\w.]*\w")


class Sturdy(steadier.Steady, service.Served):
    def work(self) -> str:
        starts = [
            index
            for index, message in enumerate(self.history)
            if message["role"] == "user" and not message["content"].startswith("Earlier:\n")
        ]
        if len(starts) > KEPT_TURNS:
            with suppress(CallError):  # the turn can go on without a summary
                self.condense(starts[-KEPT_TURNS])
        return super().work()

    def condense(self, count: int) -> None:
        self.history[:count] = self.summary(self.history[:count])
        self.save()

    def summary(self, messages: list[Json]) -> list[Json]:
        source = steadier.essentials(messages)
        text = self.model.ask([{"role": "user", "content": f"Summarise for later use:\n{source}"}], [])["content"]
        if not text.strip() or set(ADDRESS.findall(source)) != set(ADDRESS.findall(text)):
            raise CallError("the summary is not faithful")
        return steadier.recap(text)


class Fragile(Sturdy):
    def condense(self, count: int) -> None:
        oldest, self.history = self.history[:count], self.history[count:]
        self.save()
        self.history[:0] = self.summary(oldest)
        self.save()


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
