"""A model request that fails is retried from the user's message, on a new branch, so finished tool calls run again."""

import dates
import steadier
import steady
from base import Json, retry
from loop import main


class Once(steadier.Strict):
    """The agent does the retrying."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Once

    def prompt_index(self) -> int:
        return max(index for index, message in enumerate(self.history) if message["role"] == "user")

    def branch(self) -> int:
        return self.history[self.prompt_index()].get("branch", 0)

    def key(self, name: str, arguments: Json) -> str:
        return super().key(f"{self.branch()}/{name}", arguments)

    def transcript(self) -> list[Json]:
        return [{k: v for k, v in message.items() if k != "branch"} for message in super().transcript()]

    def ask(self) -> Json:
        request, again = super().ask, False

        def attempt() -> Json:
            nonlocal again
            if again:
                self.before_retry()
            again = True
            return request()

        return retry(attempt)

    def before_retry(self) -> None:
        """The same request is sent again."""


class Fragile(Sturdy):
    def before_retry(self) -> None:
        start = self.prompt_index()
        prompt = {**self.history[start], "branch": self.branch() + 1}
        del self.history[start:]
        self.add(prompt)


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
