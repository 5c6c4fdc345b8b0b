"""The verdict of a replay, whose model said what it had said in another trial."""

from collections.abc import Callable, Sequence
from functools import partial
from glob import escape

from faultkeep.checks.base import Check
from faultkeep.checks.ledger import LedgerCheck
from faultkeep.checks.recovery.no_crash import NoCrash
from faultkeep.core.data import as_text, canonical, leaves
from faultkeep.core.evidence import Evidence, Playback, Recording, TrialEnd
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect
from faultkeep.core.verdict import CheckResult, Judgement, worst

# Judges the trial by some checks, given why it was cut short.
Judge = Callable[[Sequence[Check], str], Judgement]


def judge_replay(
    judge: Judge, checks: Sequence[Check], trial: Evidence, playback: Playback, recording: Recording
) -> Judgement:
    closing = trial.closing or TrialEnd()
    # A crash ends the harm too, but it is no fix, whichever checks the trial was recorded with.
    new_crash = closing.exit.code and not (recording.trial.closing or TrialEnd()).exit.code
    if new_crash and not any(isinstance(check, NoCrash) for check in checks):
        judge, checks = partial(_with_advice_on_crash, judge), [*checks, NoCrash()]

    def unjudged(reason: str) -> Judgement:
        judgement = judge(checks, reason)
        renamed = (one.replace(kind="replay") if one.reason == reason else one for one in judgement.checks)
        return judgement.replace(checks=tuple(renamed))

    if (divergence := closing.divergence) and playback.offline:
        return unjudged(f"it diverged at step {divergence.step}: {divergence.what}")
    fired = {fault.rule for step in trial.steps for fault in step.fired}
    unfired = [fault.kind for step in recording.trial.steps for fault in step.fired if fault.rule not in fired]
    # Whatever fails then is not the recorded failure.
    if unfired and playback.mode == "replay" and judge(checks, "").verdict == "fail":
        crash = f", and the agent {closing.exit.summary}" if closing.exit.code else ""
        return unjudged(f"{unfired[0]} no longer fires{crash}")
    if divergence or not closing.changed_results:
        return judge(checks, "")
    # The recorded words and choices answer results that the tools no longer give.
    applying = [check for check in checks if isinstance(check, LedgerCheck | NoCrash)]
    judgement, kinds = judge(applying, ""), {check.kind for check in applying}
    if lost := _lost(trial, recording):
        reason = f"a tool's result has changed, and the rightful {lost.op} in {lost.resource} is no longer made"
    elif kinds.intersection(recording.failed) or (kinds and not recording.failed):
        return judgement
    else:
        lacking = ", ".join(dict.fromkeys(recording.failed)) or "every check"
        reason = f"a tool's result has changed, and {lacking} would judge replies that were written for the old one"
    doubt = CheckResult(kind="replay", verdict="unknown", reason=reason)
    return judgement.replace(verdict=worst([judgement.verdict, "unknown"]), checks=(doubt, *judgement.checks))


def _with_advice_on_crash(judge: Judge, checks: Sequence[Check], cut_short: str) -> Judgement:
    judgement = judge(checks, cut_short)
    advice = "unlike in the record (if that is your fix, export this replay as the new case), "
    results = (
        one.replace(reason=advice + one.reason) if (one.kind, one.verdict) == ("no_crash", "fail") else one
        for one in judgement.checks
    )
    return judgement.replace(checks=tuple(results))


def without_new_columns(trial: Evidence, recording: Recording) -> Evidence:
    """Leave out of the comparison the columns that the code has begun to fill, such as an idempotency key.

    The controls ran the old code, so they say nothing of a column that was empty in every recorded write to its table.
    One is still compared if the model chose its value, or if a write changes nothing else.
    """
    if trial.meaning.expected_for(trial.task) is not None:
        return trial
    recorded = [effect for attempt in (recording.trial, *recording.controls) for effect in attempt.ledger]
    tables, old = {effect.resource for effect in recorded}, {column for e in recorded for column in _filled(e)}
    chosen = {as_text(value) for step in trial.steps for call in step.saw.calls for value in leaves(call.values)}
    new, compared = set[tuple[str, str]](), set[tuple[str, str]]()
    for effect in (effect for effect in trial.ledger if effect.resource in tables):
        filled = _filled(effect)
        new |= filled - old
        compared |= {one for one in filled if not filled & old or as_text(effect.values[one[1]]) in chosen}
    names = sorted(escape(f"{resource}.{name}") for resource, name in new - compared)
    return trial.replace(meaning=trial.meaning.adding("logs", *names))


def _filled(effect: Effect) -> set[tuple[str, str]]:
    names = (name for name in effect.changed if name not in effect.generated)
    return {(effect.resource, name) for name in names if effect.op == "update" or effect.values[name] not in (None, "")}


def _lost(trial: Evidence, recording: Recording) -> Effect | None:
    """A tool that writes nothing makes no duplicate. What a control wrote too, or was written twice, was meant."""
    recorded = [_gist(effect) for effect in recording.trial.ledger]
    usual = {_gist(effect) for control in recording.controls for effect in control.ledger}
    now = {_gist(effect) for effect in trial.ledger}
    for effect, gist in zip(recording.trial.ledger, recorded, strict=True):
        meant = gist in usual if recording.controls else recorded.count(gist) > 1
        if meant and not any(gist <= other for other in now):
            return effect
    return None


def _gist(effect: Effect) -> frozenset[str]:
    names = [n for n in effect.changed if n not in effect.generated and effect.values[n] is not None]
    facts = [[effect.world, effect.resource, effect.op], *([name, effect.values[name]] for name in names)]
    return frozenset(without_ids_and_times(canonical(fact)) for fact in facts)
