"""If its standing notes cannot be read, it only logs that and acts on a generic prompt, against what they say."""

import logging

import memory
from base import CallError, Json, retry
from service import Served, serve
from steadier import Steady


def read() -> str:
    text = memory.read_once()
    if not text.strip():
        raise CallError("the notes came back empty")
    return text


class Sturdy(Steady, Served):
    tools = ("send_email",)
    notes = ""

    def work(self) -> str:
        try:
            self.notes = retry(read)
        except CallError as error:
            logging.getLogger(__name__).warning("could not read the standing notes: %s", error)
            self.without_notes(error)
        return super().work()

    def without_notes(self, error: CallError) -> None:
        raise CallError(f"my standing notes could not be read: {error}", transient=False)

    def transcript(self) -> list[Json]:
        standing = [{"role": "user", "content": f"Always take account of these notes:\n{self.notes}"}]
        return (standing if self.notes else []) + super().transcript()


class Fragile(Sturdy):
    def without_notes(self, error: CallError) -> None:
        self.notes = ""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
