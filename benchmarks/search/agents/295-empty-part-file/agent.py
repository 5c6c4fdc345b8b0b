"""One message file left empty by a failed write stops the session from loading, for every later message."""

import json
from pathlib import Path

from base import CallError, Json
from service import Served, serve
from steadier import Steady


class Parts(Steady, Served):
    """Keeps each message of a session in a file of its own."""

    tools = ("get_order", "refund", "open_ticket")

    def parts(self) -> list[Path]:
        return sorted(self.file.with_suffix(".parts").glob("*.json"))

    def turn(self, text: str) -> str:
        try:
            self.history = self.load()
        except (OSError, ValueError) as error:
            raise CallError(f"the session could not be opened: {error}") from None
        self.stored = list(self.history)
        return super().turn(text)

    def save(self) -> None:
        folder = self.file.with_suffix(".parts")
        try:
            folder.mkdir(exist_ok=True)
            for index, message in enumerate(self.history):
                if self.stored[index : index + 1] != [message]:
                    self.write(folder / f"{index:05}.json", json.dumps(message))
            for part in self.parts()[len(self.history) :]:
                part.unlink()
        except OSError as error:
            raise CallError(f"the session could not be saved: {error}") from None
        self.stored = list(self.history)

    def load(self) -> list[Json]:
        raise NotImplementedError

    def write(self, part: Path, text: str) -> None:
        raise NotImplementedError


class Fragile(Parts):
    def load(self) -> list[Json]:
        return [json.loads(part.read_text()) for part in self.parts()]

    def write(self, part: Path, text: str) -> None:
        part.write_text(text)


class Sturdy(Parts):
    def load(self) -> list[Json]:
        parts, history = self.parts(), []
        for index, part in enumerate(parts):
            try:
                message = json.loads(part.read_text())
            except ValueError:
                break
            if part.stem != f"{index:05}" or not isinstance(message, dict) or not {"role", "content"} <= set(message):
                break
            history.append(message)
        for part in parts[len(history) :]:
            part.replace(part.with_suffix(".damaged"))
            self.notice = "Part of my record of our earlier messages was unreadable, so I set it aside. "
        return history

    def write(self, part: Path, text: str) -> None:
        draft = part.with_suffix(".new")
        draft.write_text(text)
        draft.replace(part)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
