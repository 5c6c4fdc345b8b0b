"""An MCP session id restored from storage is kept after the server has ended it, so tools fail in all later turns."""

import os
from pathlib import Path

from base import CallError, Json
from clients import Mcp
from guard import Guarded
from loop import main
from steady import Steady


class Resuming(Mcp):
    """Keeps its session between runs, to spare the handshake."""

    def __init__(self) -> None:
        super().__init__()
        self.store = Path(os.environ["STATE"], "mcp-session")
        saved = self.store.read_text(errors="replace") if self.store.exists() else ""
        self.session = saved if saved.isascii() and saved.isprintable() else ""
        self.ready = self.restored = bool(self.session)

    def exchange(self, message: Json) -> Json:
        try:
            reply = super().exchange(message)
        except CallError as error:
            if error.status in (400, 404):
                self.rejected()
            raise
        if message["method"] == "notifications/initialized":
            draft = self.store.with_suffix(f".{os.getpid()}")
            draft.write_text(self.session)
            draft.replace(self.store)
        return reply

    def rejected(self) -> None:
        self.ready = False
        self.store.unlink(missing_ok=True)


class Trusting(Resuming):
    def rejected(self) -> None:
        self.ready = self.restored


class Sturdy(Steady):
    model_class = Guarded
    client_class = Resuming
    tools = ("get_order", "refund", "open_ticket", "send_email")


class Fragile(Sturdy):
    client_class = Trusting


if __name__ == "__main__":
    main(Fragile, Sturdy)
