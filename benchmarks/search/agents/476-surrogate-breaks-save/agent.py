"""A lone surrogate in a message makes the save fail halfway through the session file, and the conversation is lost."""

import json

import steadier
import steady
from base import Json
from loop import main


def encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("read_log", "send_email")

    def respond(self, text: str) -> str:
        return self.clean(super().respond(self.clean(text)))

    def add(self, message: Json) -> None:
        super().add(json.loads(self.clean(json.dumps(message, ensure_ascii=False))))

    def clean(self, text: str) -> str:
        return encodable(text)


class Fragile(Sturdy):
    def clean(self, text: str) -> str:
        return text

    def save(self) -> None:
        with self.file.open("w", encoding="utf-8") as file:
            json.dump(self.history, file, ensure_ascii=False)


if __name__ == "__main__":
    main(Fragile, Sturdy)
