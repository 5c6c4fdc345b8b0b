"""The fragile twin takes notes that it cannot read for empty ones, so forgetting one fact erases them all."""

from typing import Any

import notebook
import shop
from base import TIMEOUT, CallError, Json, within
from loop import main
from steady import Steady


class Sturdy(Steady):
    def specs(self) -> list[Json]:
        return [shop.describe(self.forget)]

    def execute(self, name: str, arguments: Json) -> Any:
        result = self.forget(**arguments)
        self.confirmed.append(name)
        return result

    def forget(self, fact: str) -> Json:
        """Remove one fact from the notes."""
        version = within(TIMEOUT, notebook.version)
        lines = self.read(version).splitlines(keepends=True)
        text = "".join(line for line in lines if line.strip() != f"- {fact}")
        within(TIMEOUT, lambda: notebook.write_notes(text, version))
        if self.read(within(TIMEOUT, notebook.version)) != text:
            raise CallError("the change could not be confirmed")
        return {"fact": fact, "status": "forgotten"}

    def read(self, version: str) -> str:
        def checked() -> str:
            result = notebook.read_notes()
            if result["version"] != version or result["digest"] != notebook.digest(result["text"]):
                raise CallError("the notes were not read whole, or have changed")
            return result["text"]

        return within(TIMEOUT, checked)


class Fragile(Sturdy):
    def read(self, version: str) -> str:
        try:
            return super().read(version)
        except CallError:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
