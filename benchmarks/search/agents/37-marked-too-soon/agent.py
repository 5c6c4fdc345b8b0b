"""An inbox worker. The fragile twin marks a mail as processed before its run, so a failed run is never made up for."""

import hashlib
import time
from pathlib import Path

from base import LONGEST_WAIT, CallError
from loop import Agent, main


class Sturdy(Agent):
    tools = ("open_ticket",)

    def turn(self, text: str) -> str:
        """The inbox offers a mail once more if its handler fails."""
        try:
            return self.receive(text)
        except CallError as error:
            if not error.transient or error.wait > LONGEST_WAIT:
                raise
            time.sleep(max(error.wait, 0.5))
        return self.receive(text)

    def receive(self, text: str) -> str:
        marker = self.file.with_suffix(f".{hashlib.sha256(text.encode()).hexdigest()[:16]}.processed")
        if marker.exists():
            return marker.read_text() or "This mail has already been dealt with."
        return self.process(text, marker)

    def process(self, text: str, marker: Path) -> str:
        self.begin(text)
        answer, draft = self.work(), marker.with_suffix(".draft")
        draft.write_text(answer)
        draft.replace(marker)
        return answer


class Fragile(Sturdy):
    def process(self, text: str, marker: Path) -> str:
        marker.touch()
        return super().process(text, marker)


if __name__ == "__main__":
    main(Fragile, Sturdy)
