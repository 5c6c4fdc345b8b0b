"""Telling a user's command or webhook, and remembering that it was told."""

import asyncio
import json
import os
import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from yarl import URL

from faultkeep.core.data import JsonObject, canonical, parsed_object
from faultkeep.core.errors import BadInput, Unavailable, require_format
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.evidence.files import locked, write_whole
from faultkeep.evidence.home import Home
from faultkeep.gateway.client import Pool
from faultkeep.isolation.processes import Launch, Process, find_program

FORMAT = 1
_PATIENCE = 30


class Receiver(Protocol):
    """`identity` tells it from others without giving it away: a webhook's URL is a secret."""

    kind: str
    identity: str

    async def send(self, alert: JsonObject) -> None:
        """Raises Unavailable unless the alert was taken."""


class Command:
    """Gets the alert as JSON on its standard input, and its `text` in FAULTKEEP_ALERT."""

    kind = "command"

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self._words = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise BadInput(f"cannot split the alert's command ({error}). Close the quote.") from None
        if not self._words:
            raise BadInput("the alert's command is empty.")
        # Found out now, and not on the night when it is needed.
        if not find_program(self._words[0], Path.cwd(), None):
            raise BadInput(f"there is no program '{self._words[0]}' to alert. Install it, or give its path.")
        self.identity = _digest(self._words)

    async def send(self, alert: JsonObject) -> None:
        env = {**os.environ, "FAULTKEEP_ALERT": alert["text"].replace("\0", "")}
        process = await Process.start(Launch(self._words, env, Path.cwd()), stdin=True)
        given, printed = process.child.stdin, process.child.stdout
        assert given and printed
        try:
            async with asyncio.timeout(_PATIENCE):
                given.write(json.dumps(alert).encode() + b"\n")
                given.close()
                while await printed.read(2**16):
                    continue
                ended = await process.exit()
        except TimeoutError:
            raise Unavailable(f"the command did not end within {_PATIENCE}s") from None
        finally:
            await process.stop()
        if ended.code:
            raise Unavailable(f"the command {ended.summary}")


class Webhook:
    """Gets the alert as the JSON body of a POST."""

    kind = "webhook"

    def __init__(self, url: str) -> None:
        self._url, self.identity = "", _digest(url)
        with suppress(ValueError):
            if (target := URL(url)).scheme in {"http", "https"} and target.host:
                self._url = str(target)
        if not self._url:
            raise BadInput("the webhook must be an http:// or https:// URL.")

    async def send(self, alert: JsonObject) -> None:
        request = Request("POST", "", {"content-type": "application/json"}, json.dumps(alert).encode())
        try:
            async with asyncio.timeout(_PATIENCE), Pool() as pool:
                reply = await pool.send("the webhook", self._url, request, {})
                with suppress(BrokenReply):
                    await reply.read()
        except TimeoutError:
            raise Unavailable(f"the webhook did not answer within {_PATIENCE}s") from None
        if not 200 <= (reply.status or 0) < 300:
            raise Unavailable(f"the webhook answered {reply.status}")


@asynccontextmanager
async def open_alerts(home: Home) -> AsyncIterator[dict[str, list[str]]]:
    """What has been sent about each thing since it was last well. Commands take turns with it."""
    home.create()
    path = home.path / "alerts.json"
    async with locked(home.path / "alerts.lock"):
        # If the file is damaged, an alert is repeated rather than lost.
        stored = parsed_object(path.read_bytes()) if path.exists() else {}
        require_format(str(path), stored.get("format", FORMAT), FORMAT)
        sent = stored.get("sent", {})
        before = canonical(sent)
        try:
            yield sent
        finally:
            if canonical(sent) != before:
                write_whole(path, json.dumps({"format": FORMAT, "sent": sent}).encode())


def _digest(value: object) -> str:
    return sha256(canonical(value).encode()).hexdigest()[:16]
