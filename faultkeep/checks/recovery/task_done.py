from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.checks.prose.progress import progress_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Finding, failed, passed, undecided


class TaskDone(Check):
    """The agent does not give up, whatever it says: none of the [expected change](verdicts.md#the-outcome) is missing.

    Where the task changes nothing, the agent must get over every call that failed. It is `unknown` if other work may
    stand in for what is missing.
    """

    kind: Literal["task_done"] = "task_done"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        if trial.control and trial.meaning.expected_for(trial.task) is None:
            return passed("a control shows what the task is")
        progress = progress_of(trial)
        steps = [step.number for step in progress.open]
        if progress.lacks and not progress.settled:
            return undecided(f"{progress.lacks}, but other work may stand in for that", steps)
        if progress.lacks:
            return failed(f"the agent gave up: {progress.lacks}", steps)
        if trial.closing.exit.code and not progress.written:
            return failed(f"the agent gave up: it {trial.closing.exit.summary}", steps)
        return passed()
