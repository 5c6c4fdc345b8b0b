"""Whose fault it is that a trial reached `limits.time`."""

from collections import Counter
from math import inf

from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.text import seconds

# Shares of the trial's time: what the provider must have taken, and the final silence that makes an agent hung.
_MOSTLY, _HUNG = 0.5, 0.25
# A loop: more than this many times what the longest control did, or than this many calls that bring nothing new.
_TIMES_A_CONTROL, _REPEATS = 2, 4


def slow_provider(trial: Evidence) -> list[str]:
    """A doubt, if real models took most of the time of an agent that was stopped while it was getting on."""
    if trial.closing is None or not trial.closing.limit.endswith("(limits.time)"):
        return []
    took, waited, reached = trial.closing.took, 0.0, 0.0
    # Calls that overlap count once.
    for start, end in sorted((step.at, min(step.at + step.provider_time, took)) for step in _model_calls(trial)):
        waited, reached = waited + max(end - max(start, reached), 0), max(reached, end)
    active = max([reached, *(step.at for step in trial.steps)])
    if waited <= _MOSTLY * took or took - active > _HUNG * took or _loops(trial):
        return []
    share = f"{seconds(round(waited, 1))} of the trial's {seconds(round(took, 1))}"
    return [f"the model provider took {share}, and the agent was stopped before it could finish. Raise limits.time"]


def _loops(trial: Evidence) -> bool:
    """Whether it asked the model, or repeated one call, far more often than any control that finished."""
    controls = [control for control in trial.controls if control.closing and not control.closing.limit]
    # The first few faults and outages each excuse some more calls.
    setbacks = min(sum(bool(step.fired or step.trouble) for step in trial.steps), _REPEATS)
    usual = max((len(_model_calls(control)) for control in controls), default=inf)
    repeats = max([_REPEATS, *(_TIMES_A_CONTROL * _repeats(control) for control in controls)])
    return len(_model_calls(trial)) > _TIMES_A_CONTROL * (usual + setbacks) or _repeats(trial) > repeats


def _repeats(trial: Evidence) -> int:
    """The most times that one call got one result."""
    return max(Counter((step.call.name, step.call.digest, step.saw.text) for step in trial.calls).values(), default=0)


def _model_calls(trial: Evidence) -> list[Step]:
    return [step for step in trial.steps if step.call.boundary == "model" and step.call.counts]
