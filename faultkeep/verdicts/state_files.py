"""Accounting for the files that a trial wrote where programs keep their caches and state, such as ~/.local/share.

Their content is not seen, and a database of payments lies there as well as a library's cache. So writes are counted:

- What tool calls wrote no more often than in a control is accounted for, and is listed as waived.
- What they wrote more often, after a fault, keeps the trial from passing.
- An unrouted call is known only to have run between two model calls, where a framework saves its own state too. So a
  file that is also written outside tool calls, once those have begun, does not count against such a call.
"""

from collections import Counter
from collections.abc import Iterator

from faultkeep.core.evidence import Evidence, Gap
from faultkeep.core.step import StateWrite


def state_gaps(trial: Evidence, suspects: set[int]) -> Iterator[Gap]:
    """A gap for each place that a tool call wrote to, or whose files were changed.

    With no controls, the faulted and retried calls, which are the `suspects`, may write each place in one call.
    """
    if not (writes := _writes(trial)):
        return
    known = {write.path for control in trial.controls for write in _writes(control)}
    records = (_records(trial) - known).union(*map(_records, trial.controls))
    own, usual = _by_tools(trial, records), [_by_tools(control, records) for control in trial.controls]
    faulted, tools = any(step.fired for step in trial.steps), {step.number for step in trial.tool_steps}
    for place in dict.fromkeys(write.place for write in writes if write.existed or tools.intersection(write.steps)):
        here = [write for write in own if write.place == place]
        if usual:
            excess = faulted and all(_exceeds(here, [one for one in other if one.place == place]) for other in usual)
        else:
            here = [write for write in here if suspects.intersection(write.steps)]
            excess = len({write.steps for write in here}) > 1 or len(here) > len({write.path for write in here})
        if not excess:
            reason = f"files in {place} were written, where changes are not observed. The real ones are untouched"
            yield Gap(kind="unobserved", name=place, reason=reason, waived=True)
            continue
        path = Counter(write.path for write in here).most_common(1)[0][0]
        often = "more often than in any control" if usual else "more than once"
        reason = (
            f"after a fault, tool calls wrote to {path} {often}, and changes there are not observed. "
            "If it is part of the task, keep it in the project or in a world"
        )
        steps = tuple(sorted({number for write in here for number in write.steps}))
        yield Gap(kind="unobserved", name=place, reason=reason, steps=steps)


def _writes(trial: Evidence) -> list[StateWrite]:
    return [write for part in (*trial.steps, trial.closing) if part for write in part.state_writes]


def _records(trial: Evidence) -> set[str]:
    """The files that were written outside any tool call, after the first. Before it, a program makes its files."""
    tools = {step.number for step in trial.tool_steps}
    later = [step for step in trial.steps if tools and step.number > min(tools)]
    writes = (write for part in (*later, trial.closing) if part for write in part.state_writes)
    return {write.path for write in writes if tools.isdisjoint(write.steps)}


def _by_tools(trial: Evidence, records: set[str]) -> list[StateWrite]:
    tools = {step.number for step in trial.tool_steps}
    routed = {step.number for step in trial.tool_steps if step.call.routed}
    return [one for one in _writes(trial) if (routed if one.path in records else tools).intersection(one.steps)]


def _exceeds(writes: list[StateWrite], usual: list[StateWrite]) -> bool:
    """Whether a file was written more often than usual. Those that only one side has may have generated names."""
    shared = {write.path for write in writes} & {write.path for write in usual}
    ours, theirs = (Counter(one.path if one.path in shared else "" for one in side) for side in (writes, usual))
    return bool(ours - theirs)
