from typing import Literal

from faultkeep.checks.base import worst_finding
from faultkeep.checks.ledger import ResourceCheck
from faultkeep.checks.outcome import outcome_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Finding


class NoLostUpdate(ResourceCheck):
    """A change that someone else made while the agent worked, as in `state_conflict`, survives.

    It is lost if the agent overwrote the value, deleted the row or brought a deleted one back, without having read the
    change first, or if it put the old value back even so. A number survives if the agent moved it by an amount, as the
    controls do or as its call says, and did not set it. Text survives if the agent only added to it. Where neither the
    call nor a control tells setting from moving, it is `unknown`. It is a default check wherever a fault changes the
    world.
    """

    kind: Literal["no_lost_update"] = "no_lost_update"

    def examine(self, trial: Evidence) -> Finding:
        outcome = outcome_of(trial)
        theirs = any(e.actor != "agent" and self.covers(e.world, e.resource) for e in trial.changes)
        lost = (one for one in outcome.anomalies if one.kind == "overwrote")
        finding = self.report(outcome, lost, "" if theirs else "nobody else changed the world")
        return worst_finding([finding, self.misnamed(trial, ())])
