"""The rolling pass rate of stored runs, and alerts when it falls."""

import time
from collections.abc import Collection, Sequence

from faultkeep.api.alerts import Command, Receiver, Webhook, open_alerts
from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import canonical
from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.core.verdict import worst
from faultkeep.evidence.grants import Grants
from faultkeep.stats.snapshot import Counts
from faultkeep.stats.window import THRESHOLD, Alert, Rate, Window, rate


async def window(
    seconds: float,
    watcher: Watcher,
    *,
    threshold: float = THRESHOLD,
    experiments: Collection[str] = (),
    command: str | Sequence[str] | None = None,
    webhook: str | None = None,
) -> Window:
    """The pass rate of each experiment over the runs that started in the last `seconds` and have ended.

    By default, the experiments are those that have such runs or a schedule. The `command` and the `webhook`
    are told of each that does not pass: once, until it has passed again.
    """
    if not seconds > 0:
        raise BadInput("the window must be longer than nothing, as in 24h.")
    if not 0 <= threshold <= 1:
        raise BadInput("the threshold must be a share from 0 to 1, as in 0.9.")
    receivers: list[Receiver] = [] if command is None else [Command(command)]
    receivers += [] if webhook is None else [Webhook(webhook)]
    library = Library.open()
    rates = _rates(library, time.time() - seconds, threshold, experiments, watcher)
    result = Window(
        verdict=worst(one.verdict for one in rates), seconds=seconds, threshold=threshold, experiments=rates
    )
    if not receivers and not library.home.path.is_dir():
        return result
    alerts: list[Alert] = []
    async with open_alerts(library.home) as sent:
        # "No runs at all" is over as soon as there is an experiment to speak of.
        well = [one.experiment for one in rates if one.verdict == "pass"] + [None] * (rates[0].experiment is not None)
        for experiment in well:
            sent.pop(canonical([experiment, float(seconds), float(threshold)]), None)
        for one in rates:
            for receiver in receivers if one.verdict != "pass" else ():
                told = sent.setdefault(canonical([one.experiment, float(seconds), float(threshold)]), [])
                alerts.append(await _alert(receiver, one, result, told))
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
    silent = [
        order.experiment
        for order in Grants(library.archive.store).all()
        if not any(order.made(row.name) for row in recent)
    ]
    names = sorted(set(wanted) or {*runs, *silent})
    return [rate(name, runs.get(name, []), threshold) for name in names] or [rate(None, [], threshold)]


async def _alert(receiver: Receiver, one: Rate, result: Window, told: list[str]) -> Alert:
    alert = Alert(experiment=one.experiment, to=receiver.kind, status="earlier")
    if (mark := f"{one.verdict} {receiver.identity}") in told:
        return alert
    text = ": ".join(filter(None, ["faultkeep", one.experiment, one.reason]))
    facts = result.model_dump(include={"format", "seconds", "threshold"}) | one.model_dump(mode="json")
    try:
        await receiver.send({"text": text, **facts})
    except Unavailable as error:
        return alert.replace(status="failed", error=str(error))
    told.append(mark)
    return alert.replace(status="sent")
