"""A reply's calls run side by side. The fragile twin answers them all with the first error."""

from concurrent.futures import ThreadPoolExecutor

from base import Json
from loop import Agent, main


class Sturdy(Agent):
    tools = ("send_email",)

    def key(self, name: str, arguments: Json) -> str:
        """A call in a later step is a new request."""
        step = sum(message["role"] == "assistant" for message in self.history)
        return super().key(f"{step}/{name}", arguments)

    def run_calls(self, calls: list[Json]) -> None:
        for call, result in zip(calls, self.gather(calls), strict=True):
            self.record(call, result)

    def gather(self, calls: list[Json]) -> list[str]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self.outcome, calls))


class Fragile(Sturdy):
    def gather(self, calls: list[Json]) -> list[str]:
        results = super().gather(calls)
        errors = [result for result in results if result.startswith('{"error"')]
        return errors[:1] * len(calls) or results


if __name__ == "__main__":
    main(Fragile, Sturdy)
