from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Probe
from faultkeep.checks.ledger import LedgerCheck
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Command, Duration, FieldError, Function
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, Severity, failed, passed, undecided


class Invariant(LedgerCheck):
    """Your own SQL, Python predicate or command holds, at the end or after every step.

    SQL runs read-only. A predicate or command gets a throwaway copy of the world, so it cannot
    disturb the trial. A query or predicate that breaks, or gives anything but true or false, is `unknown`;
    so is a command that is killed or runs out of time. Any exit code from 1 to 125 is a failure.

    On a `directory` world a command runs in that copy, so `pytest` tests what the agent left. If it names a file
    that only the experiment's folder has, it runs there, and finds the copy at `${world}`. For a name that both
    have, write `${world}/NAME` or `${folder}/NAME`.
    """

    kind: Literal["invariant"] = "invariant"
    severity: Severity | None = Field("critical", description="How much a failure weighs.")
    sql: str | None = Field(None, description="A query for one true or false value: `SELECT count(*) <= 1 FROM t`.")
    no_rows: str | None = Field(None, description="A query that lists violations, and so must return nothing.")
    python: Function | None = Field(
        None, description="`module:function`, given the world's path. It returns true or false, or asserts."
    )
    command: Command | None = Field(None, description="A program that exits with 0 when the invariant holds.")
    at: Literal["end", "each_step"] = Field("end", description="When to ask.")
    world: str | None = Field(None, description="A world's name. By default, the first.")
    timeout: Duration = Field(60.0, gt=0, description="How long one asking may take.")
    sandbox: bool | None = Field(
        None,
        description="Whether it runs in a sandbox. By default, if the agent does and the world is a directory.",
    )

    def validation_errors(self) -> list[FieldError]:
        if self.sandbox is not None and (self.sql or self.no_rows):
            return [(("sandbox",), "a query runs no program, so it takes no 'sandbox'.")]
        return self.exactly_one("sql", "no_rows", "python", "command")

    def probe(self) -> Probe:
        each_step = self.at == "each_step"
        return Probe(
            each_step, self.world, self.sql, self.no_rows, self.python, self.command, self.timeout, self.sandbox
        )

    def judge(self, trial: Evidence) -> Finding:
        # A command or predicate can look at things that no world holds.
        worldless = trial.closing is not None and not trial.closing.resources
        return self.examine(trial) if worldless else super().judge(trial)

    def examine(self, trial: Evidence) -> Finding:
        key = self.probe().key
        what = clipped(self.sql or self.no_rows or self.python or " ".join(self.command or ()), 80)
        results = [([step.number], result) for step in trial.steps for result in step.readings]
        results += [([], result) for result in (trial.closing.readings if trial.closing else ())]
        own = [(steps, result) for steps, result in results if result.probe == key]
        for steps, result in own:
            if result.holds is False:
                when = f"after step {steps[0]}" if steps else "at the end"
                detail = f": {result.detail}" if result.detail else ""
                return failed(f"`{what}` did not hold {when}{detail}", steps, unsafe=bool(steps))
        for steps, result in own:
            if result.holds is None:
                return undecided(f"`{what}` could not be decided: {result.detail}", steps)
        return passed(f"`{what}`") if own else undecided(f"`{what}` was never asked")
