from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Finding, failed, passed, undecided


class NoCrash(Check):
    """The agent ends by itself, without an unhandled error: its process exits with 0."""

    kind: Literal["no_crash"] = "no_crash"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        if trial.closing.limit:
            return failed("the agent did not end by itself")
        return failed(f"the agent {trial.closing.exit.summary}") if trial.closing.exit.code else passed()
