"""Writes that a world may have run together."""

from collections import Counter

from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect
from faultkeep.core.verdict import Finding, undecided


def merged(trial: Evidence) -> Finding | None:
    """Two debits made between two looks are seen as one. A change that a control made too is taken for one."""
    worlds = trial.closing.sampled if trial.closing else ()
    sampled = [e for e in trial.ledger if (e.summed or e.world in worlds) and e.op != "delete"]
    usual = {_form(effect) for control in trial.controls for effect in control.ledger}
    copies = max((step.deliveries for step in trial.steps if step.call.boundary == "task"), default=1)
    routed = {step.number for step in trial.tool_steps if step.call.routed}
    seen = Counter((effect.resource, effect.steps) for effect in sampled)
    for effect in sampled:
        # What copies of the agent write by themselves has no calls around it to count.
        makers = len(effect.steps) if routed.intersection(effect.steps) else max(len(effect.steps), copies)
        if seen[effect.resource, effect.steps] < makers and _form(effect) not in usual:
            return undecided(
                f"{effect.label} was changed while {makers} writers were at work, and this world shows only the sum "
                "of what they did. An invariant on its state can decide.",
                effect.steps,
            )
    return None if trial.control else _summed(trial, usual)


def _summed(trial: Evidence, usual: set[str]) -> Finding | None:
    """Several transactions of one writer were seen as one, and the controls do not show that to be its way."""
    remedy = "and SQLite keeps only their sum. An invariant on its state can decide."
    most = max((effect.traceless for control in trial.controls for effect in control.all_effects), default=0)
    for effect in trial.all_effects:
        if effect.traceless > most:
            return undecided(f"some transactions left no change of their own, {remedy}", effect.steps)
    for effect in trial.ledger:
        if effect.summed and effect.op == "update" and _form(effect) not in usual:
            return undecided(f"{effect.label} may have been changed by several transactions, {remedy}", effect.steps)
    return None


def _form(effect: Effect) -> str:
    sides = [
        {k: v for k, v in (side or {}).items() if k not in effect.generated} for side in (effect.before, effect.after)
    ]
    return without_ids_and_times(canonical([effect.world, effect.resource, sides]))
