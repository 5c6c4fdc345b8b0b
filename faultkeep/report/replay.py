"""The result of a replay. Its JSON is a public contract: add to it, and change nothing."""

import shlex
from pathlib import Path

from rich.console import Console

from faultkeep.core.data import Record
from faultkeep.core.evidence import Divergence, Playback
from faultkeep.core.verdict import Remedy, Verdict
from faultkeep.evidence.cases import Case
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.results import FORMAT, TrialDetail
from faultkeep.report.terminal import print_trial
from faultkeep.report.text import badge, plain, say


class ReplayResult(Record):
    """`recorded_verdict` is what the trial had. `not_offline` says why the replay may have used the network.

    `recorded_calls` are the model calls that the record answered, and `live_calls` those that it did not.
    """

    format: int = FORMAT
    source: str
    verdict: Verdict
    reason: str
    recorded_verdict: Verdict
    diverged_at: int | None
    divergence: Divergence | None
    changed_results: list[str]
    live_calls: int
    recorded_calls: int
    not_offline: list[str]
    trial: TrialDetail

    @classmethod
    def of(cls, source: str, case: Case, trial: TrialDetail, record: TrialRecord, playback: Playback) -> "ReplayResult":
        closing = record.evidence.closing
        divergence = closing.divergence if closing else None
        replayed = [step.replayed for step in trial.steps if step.call.paid and step.forwarded]
        replayed += [call.replayed for call in record.evidence.passthrough]
        undrawn = not trial.exposed and trial.verdict == "pass"
        return cls(
            source=source,
            verdict="unknown" if undrawn else trial.verdict,
            reason="no fault was drawn" if undrawn else trial.reason,
            recorded_verdict=case.verdict,
            diverged_at=divergence.step if divergence else None,
            divergence=divergence,
            changed_results=list(closing.changed_results if closing else ()),
            live_calls=replayed.count(False) if playback.live else 0,
            recorded_calls=replayed.count(True),
            not_offline=[] if playback.live else case.online_reasons(tools=playback.tools),
            trial=_accepting_into(source, trial) if Path(source).is_file() else trial,
        )


def _accepting_into(case: str, trial: TrialDetail) -> TrialDetail:
    """A replay is judged by its case, so that is the file for `faultkeep accept` to edit."""

    def aimed(remedy: Remedy) -> Remedy:
        accepts = remedy.command.startswith("faultkeep accept ")
        return remedy.replace(command=f"{remedy.command} {shlex.quote(case)}") if accepts else remedy

    return trial.replace(checks=[one.replace(remedies=tuple(map(aimed, one.remedies))) for one in trial.checks])


def print_replay(out: Console, result: ReplayResult) -> None:
    print_trial(out, result.trial)
    out.print()
    for change in result.changed_results:
        say(out, plain(f"note: {change}", "dim"))
    if result.changed_results and not result.live_calls:
        say(out, plain("note: the recorded replies answer the old results, so the checks on the ledger decide.", "dim"))
    if divergence := result.divergence:
        say(out, plain(f"diverged at step {divergence.step}: {divergence.what}", "yellow"))
        for line in divergence.diff.splitlines():
            say(out, plain(f"  {line}", {"-": "red", "+": "green"}.get(line[0], "dim")))
        if not result.live_calls:
            say(out, "next: add --live to go on with the real model, and export that trial as the new case")
    for reason in result.not_offline:
        say(out, plain(f"not offline: {reason}.", "yellow"))
    sources = ["the record"] * bool(result.recorded_calls)
    sources += [f"{result.live_calls} live calls"] * bool(result.live_calls)
    model = f"the model's replies from {' and '.join(sources)}" if sources else "no recorded model reply"
    say(out, "verdict: ", badge(result.verdict), f", with {model} (was {result.recorded_verdict})")
