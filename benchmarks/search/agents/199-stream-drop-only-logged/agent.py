"""The fragile twin only logs that its MCP event stream has dropped, and goes on waiting for the reply."""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.parse import urljoin, urlsplit

from base import TIMEOUT, CallError, Json, post
from careful import Checked
from clients import Mcp
from loop import Agent, main

Events = queue.Queue[tuple[str, str]]


class Sse(Mcp):
    """MCP over the older HTTP+SSE: requests are posted, and replies come on one long stream."""

    timeout: float | None = 4 * TIMEOUT  # a connection, a handshake and a call
    patience: float | None = TIMEOUT

    def send(self, name: str, arguments: Json) -> Any:
        if not self.ready:
            self.connect()
        return super().send(name, arguments)

    def connect(self) -> None:
        url = os.environ["SHOP"]
        self.events: Events = queue.Queue()
        threading.Thread(target=self.listen, args=(url, self.events), daemon=True).start()
        self.endpoint = urljoin(url, self.next("endpoint"))
        if urlsplit(self.endpoint)[:2] != urlsplit(url)[:2]:
            raise CallError("the server named an endpoint on another host", transient=False)

    def listen(self, url: str, events: Events) -> None:
        kind, data = "message", []
        with (
            suppress(CallError, OSError, HTTPException, ValueError),
            post(url, None, {"Accept": "text/event-stream"}, None) as stream,
        ):
            for line in stream:
                field, _, value = line.decode().rstrip("\r\n").partition(":")
                if field == "event":
                    kind = value.strip()
                elif field == "data":
                    data.append(value.strip())
                elif not line.strip():
                    if data:
                        events.put((kind, "\n".join(data)))
                    kind, data = "message", []
        print("the shop's event stream has ended", file=sys.stderr)
        self.dropped(events)

    def dropped(self, events: Events) -> None:
        if events is self.events:
            self.ready = False
        events.put(("dropped", ""))

    def next(self, wanted: str) -> str:
        events = self.events
        while True:
            try:
                kind, data = events.get(timeout=self.patience)
            except queue.Empty:
                raise CallError("timed out") from None
            if kind == "dropped":
                raise CallError("the connection dropped before the reply")
            if kind == wanted:
                return data

    def exchange(self, message: Json) -> Json:
        try:
            post(self.endpoint, message, {}).close()
            while "id" in message:
                reply = json.loads(self.next("message"))
                if "method" not in reply and reply.get("id") == message["id"]:
                    return reply
        except (CallError, OSError) as error:
            self.ready = False
            if isinstance(error, CallError) and error.status == 404:
                error.transient = True
            raise
        return {}


class Waiting(Sse):
    timeout = patience = None

    def dropped(self, events: Events) -> None:
        pass


class Sturdy(Agent):
    model_class = Checked
    client_class = Sse
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Waiting


if __name__ == "__main__":
    main(Fragile, Sturdy)
