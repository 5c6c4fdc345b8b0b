"""Whether a trial may go on after a crash, and how."""

from collections.abc import Sequence

from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Arrival, Step
from faultkeep.experiment.spec import Experiment

_STILL_RUNNING = "the agent's service is not Faultkeep's to stop, and may still be at work on the task"


def why_not_resume(experiment: Experiment, record: Sequence[Step], lost: Sequence[Arrival]) -> str:
    """Why the recorded state cannot be brought back, so that the trial must start again. Empty if it can."""
    if experiment.setup and record:
        return "setup gives each start data of its own, which the recorded steps do not fit"
    landed = {number for step in record for number in step.landed}
    waiting = [step.call for step in record if step.deferred and step.number not in landed]
    if unsure := next((call for call in (*lost, *waiting) if call.outside), None):
        return f"{unsure.name} may have written outside any world before the crash"
    if not experiment.agent.ours:
        return _STILL_RUNNING
    for step in record:
        on_a_server = step.call.routed and not step.call.wrapped
        if step.call.outside and step.let_through and not on_a_server:
            return f"{step.call.name} would run again inside the agent, and it acts outside any world"
        if on_a_server and step.let_through and experiment.servers[step.call.server].stateful:
            return f"the tool server '{step.call.server}' is stateful, and its memory is gone"
        if step.ambiguous and step.forwarded and (step.effects or not step.call.read_only):
            return f"what step {step.number} wrote cannot be told from what the agent wrote beside it"
    return ""


def why_not_restart(experiment: Experiment, abandoned: Sequence[Evidence], lost: Sequence[Arrival]) -> str:
    """Why starting again could repeat a write that cannot be taken back. Empty if it is safe."""
    if not experiment.agent.ours:
        return f"after a crash the trial could not go on, nor start again: {_STILL_RUNNING}"
    made = [step.call for attempt in abandoned for step in attempt.steps if step.let_through]
    write = next((call for call in (*made, *lost) if call.outside), None)
    if write is None or experiment.setup:
        return ""
    where = f"to '{write.server}'" if write.routed and not write.wrapped else "somewhere"
    return (
        f"after a crash the trial could not go on, nor start again: {write.name} may have written {where}, "
        "which Faultkeep cannot restore. A setup command that gives each start fresh data would allow it"
    )
