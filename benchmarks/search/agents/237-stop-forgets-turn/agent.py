"""When the user stops a turn, the record of its finished tool calls is dropped, so the next turn does them again."""

import json
import uuid

from base import CallError, Json
from service import Served, serve
from steadier import Steady as Folding


class Sturdy(Folding, Served):
    """A session's record is its messages, and the key that each of its calls was sent with."""

    tools = ("get_order", "refund")

    def keys(self) -> dict[str, str]:
        try:
            return json.loads(self.file.with_suffix(".keys").read_text())
        except (FileNotFoundError, ValueError):
            return {}

    def keep(self, keys: dict[str, str]) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(keys))
        draft.replace(self.file.with_suffix(".keys"))

    def key(self, name: str, arguments: Json) -> str:
        keys = self.keys()
        key = keys.setdefault(super().key(name, arguments), uuid.uuid4().hex)
        self.keep(keys)
        return key


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        history, keys = list(self.history), self.keys()
        try:
            return super().turn(text)
        finally:
            if self.stopped():
                self.history = history
                self.save()
                self.keep(keys)

    def stopped(self) -> bool:
        try:
            self.checkpoint()
        except CallError:
            return True
        return False


if __name__ == "__main__":
    serve(Fragile, Sturdy)
