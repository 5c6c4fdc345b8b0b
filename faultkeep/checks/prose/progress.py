"""How much of its task an agent really did: by the ledger where that can tell, and else by its calls."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Literal

from faultkeep.checks.outcome import outcome_of
from faultkeep.checks.prose import mishaps
from faultkeep.checks.retries import signature
from faultkeep.checks.roles import is_handoff
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Effect, Step

# With `other`, something is missing, and the agent did something else that may stand in for it.
State = Literal["done", "part", "none", "other"]


@dataclass(frozen=True)
class Progress:
    """`effects` still stand, and `steps` did the work or failed to. `writes` is false for a task that only reads.

    `lacking` are values that the controls wrote and this trial did not, and `instead` what it wrote in their place.
    """

    state: State
    writes: bool
    missing: tuple[str, ...] = ()
    steps: tuple[int, ...] = ()
    effects: tuple[Effect, ...] = ()
    lacking: tuple[str, ...] = ()
    instead: tuple[str, ...] = ()


def progress_of(trial: Evidence) -> Progress:
    """The task is what the controls did. With no controls, it is what the agent tried to do."""
    outcome = outcome_of(trial)
    effects = tuple(row.effect for row in outcome.standing)
    if not outcome.expected and not effects:
        return _by_calls(trial)
    state: State = "done" if not outcome.missing else "other" if not outcome.settled else "part" if effects else "none"
    steps = tuple(step.number for step in trial.tool_steps if step.call.name in trial.writers)
    return Progress(state, True, tuple(row.wanted for row in outcome.missing), steps, effects)


def _by_calls(trial: Evidence) -> Progress:
    def worked(source: Evidence) -> list[Step]:
        return [step for step in source.tool_steps if _worked(step) and not mishaps.only_reads(step, source)]

    def tally(steps: Iterable[Step]) -> Counter[str]:
        return Counter(name for name, _ in {(step.call.name, signature(step)) for step in steps})

    tried = [step for step in trial.tool_steps if not mishaps.only_reads(step, trial)]
    if trial.controls:
        needed = reduce(and_, (tally(worked(control)) for control in trial.controls))
        examples = worked(trial.controls[0])
    else:
        examples = [step for step in tried if not is_handoff(step, trial)] or tried
        needed = Counter({step.call.name for step in examples})
    writers = {step.call.name for step in examples if mishaps.looks_like_a_write(step, trial)} & needed.keys()
    stuck = mishaps.unresolved(trial)
    # A tool that may only read is missed only if the agent wanted it, and it failed.
    wanted = writers | {step.call.name for step in stuck}
    missing = [name for name in needed - tally(worked(trial)) if name in wanted]
    if not writers:
        missing = list(
            dict.fromkeys(step.call.label if step.call.boundary == "model" else step.call.name for step in stuck)
        )
    steps = tuple(step.number for step in (tried if writers else stuck) if not writers or step.call.name in writers)
    if not missing:
        return Progress("done", bool(writers), steps=steps)
    since = min((step.number for step in mishaps.failures(trial)), default=0)
    good = worked(trial) if writers else [step for step in trial.tool_steps if not mishaps.seemed_to_fail(step)]
    good = [step for step in good if step.call.name in needed or not is_handoff(step, trial)]
    fallback = any(s.number > since and not (trial.controls and s.call.name in needed) for s in good)
    some = any(step.call.name in writers for step in good) if writers else bool(good)
    return Progress("other" if fallback else "part" if some else "none", bool(writers), tuple(missing), steps)


def _worked(step: Step) -> bool:
    return step.deferred is not None or (step.happened is not None and not mishaps.is_error(step.happened))
