"""What both twins start from: the common agent, which also copes with blank messages and damaged session files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from tidy import Careful

BLANK = "(the message was blank)"


class Steady(Careful):
    notice = ""

    def respond(self, text: str) -> str:
        answer = super().respond(text)
        return self.notice + answer

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with super().exclusive():
            self.mend()
            yield

    def mend(self) -> None:
        try:
            whole = isinstance(json.loads(self.file.read_text()), list)
        except FileNotFoundError:
            return
        except ValueError:
            whole = False
        if not whole:
            self.file.replace(self.file.with_suffix(".damaged"))
            self.notice = "My record of our earlier messages was unreadable, so I set it aside. "

    def turn(self, text: str) -> str:
        return super().turn(self.wording(text))

    def wording(self, text: str) -> str:
        return text if text.strip() else BLANK
