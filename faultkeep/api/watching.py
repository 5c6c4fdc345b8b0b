"""The rolling pass rate of stored runs, and alerts to a command or webhook when it falls."""

import asyncio
import json
import os
import shlex
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path

from yarl import URL

from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import JsonObject, canonical, parsed_object
from faultkeep.core.errors import BadInput, Unavailable, require_format
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.core.verdict import worst
from faultkeep.evidence.files import locked, write_whole
from faultkeep.evidence.home import Home
from faultkeep.evidence.signatures import ActiveSchedules
from faultkeep.gateway.client import Pool
from faultkeep.isolation.processes import Launch, Process, find_program
from faultkeep.stats.snapshot import Counts
from faultkeep.stats.window import THRESHOLD, Alert, Rate, Window, rate

FORMAT = 1
_TIMEOUT = 30


class CommandReceiver:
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
            async with asyncio.timeout(_TIMEOUT):
                given.write(json.dumps(alert).encode() + b"\n")
                given.close()
                while await printed.read(2**16):
                    continue
                ended = await process.exit()
        except TimeoutError:
            raise Unavailable(f"the command did not end within {_TIMEOUT}s") from None
        finally:
            await process.stop()
        if ended.code:
            raise Unavailable(f"the command {ended.summary}")


class WebhookReceiver:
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
            async with asyncio.timeout(_TIMEOUT), Pool() as pool:
                reply = await pool.send("the webhook", self._url, request, {})
                with suppress(BrokenReply):
                    await reply.read()
        except TimeoutError:
            raise Unavailable(f"the webhook did not answer within {_TIMEOUT}s") from None
        if not 200 <= (reply.status or 0) < 300:
            raise Unavailable(f"the webhook answered {reply.status}")


# Its `identity` is a digest, since a webhook's URL is a secret. `send` raises Unavailable unless the alert was taken.
AlertReceiver = CommandReceiver | WebhookReceiver


@asynccontextmanager
async def _sent_alerts(home: Home) -> AsyncIterator[dict[str, list[str]]]:
    """Lock, load and save the record of alerts sent since each experiment last passed."""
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


async def window(
    seconds: float,
    watcher: Watcher,
    *,
    threshold: float = THRESHOLD,
    experiments: Collection[str] = (),
    command: str | Sequence[str] | None = None,
    webhook: str | None = None,
) -> Window:
    """Compute each experiment's pass rate over the ended runs that started in the last `seconds`.

    `threshold` is the least rate that passes. `experiments` default to those that have such runs or a schedule.
    `command` and `webhook` get an alert for each that does not pass: once, until it has passed again. `watcher`
    receives warnings.

    Returns the rates, and the status of each alert. Raises BadInput for a bad argument.
    """
    if not seconds > 0:
        raise BadInput("the window must be longer than nothing, as in 24h.")
    if not 0 <= threshold <= 1:
        raise BadInput("the threshold must be a share from 0 to 1, as in 0.9.")
    receivers: list[AlertReceiver] = [] if command is None else [CommandReceiver(command)]
    receivers += [] if webhook is None else [WebhookReceiver(webhook)]
    library = Library.open()
    rates = _rates(library, time.time() - seconds, threshold, experiments, watcher)
    verdict = worst(one.verdict for one in rates)
    result = Window(verdict=verdict, seconds=seconds, threshold=threshold, experiments=rates)
    if not receivers and not library.home.path.is_dir():
        return result
    alerts: list[Alert] = []
    async with _sent_alerts(library.home) as sent:
        # "No runs at all" is over as soon as there is an experiment to speak of.
        recovered = [one.experiment for one in rates if one.verdict == "pass"]
        recovered += [] if rates[0].experiment is None else [None]
        for experiment in recovered:
            sent.pop(canonical([experiment, float(seconds), float(threshold)]), None)
        for one in rates:
            for receiver in receivers if one.verdict != "pass" else ():
                sent_marks = sent.setdefault(canonical([one.experiment, float(seconds), float(threshold)]), [])
                alerts.append(await _alert(receiver, one, result, sent_marks))
    return result.replace(alerts=alerts)


def _rates(library: Library, since: float, threshold: float, wanted: Collection[str], watcher: Watcher) -> list[Rate]:
    # A search picks the trials that are likeliest to fail, so they say nothing of a rate.
    ended = (row for row in library.runs(watcher.say) if row.status != "unfinished" and not row.search)
    recent = [row for row in ended if row.started >= since]
    runs: dict[str, list[tuple[str, Counts]]] = {}
    for row in recent:
        counts = Counts(passed=row.passed, failed=row.failed, unknown=row.unknown)
        runs.setdefault(row.experiment, []).append((row.name, counts))
    # An experiment may have been renamed since it was scheduled.
    schedules = ActiveSchedules(library.archive.store).all()
    silent = [schedule.experiment for schedule in schedules if not any(schedule.made(row.name) for row in recent)]
    names = sorted(set(wanted) or {*runs, *silent})
    return [rate(name, runs.get(name, []), threshold) for name in names] or [rate(None, [], threshold)]


async def _alert(receiver: AlertReceiver, one: Rate, result: Window, sent_marks: list[str]) -> Alert:
    alert = Alert(experiment=one.experiment, to=receiver.kind, status="earlier")
    if (mark := f"{one.verdict} {receiver.identity}") in sent_marks:
        return alert
    text = ": ".join(filter(None, ["faultkeep", one.experiment, one.reason]))
    facts = result.model_dump(include={"format", "seconds", "threshold"}) | one.model_dump(mode="json")
    try:
        await receiver.send({"text": text, **facts})
    except Unavailable as error:
        return alert.replace(status="failed", error=str(error))
    sent_marks.append(mark)
    return alert.replace(status="sent")
