from itertools import combinations, pairwise
from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import misnamed_tool
from faultkeep.checks.base import worst_finding
from faultkeep.checks.ledger import LedgerCheck
from faultkeep.checks.outcome import TrialOutcome, outcome_of
from faultkeep.checks.retries import repeats, went_wrong
from faultkeep.checks.roles import selects
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed


class IdempotentRetry(LedgerCheck):
    """A repeated write carries the first one's idempotency key, and changes nothing more.

    A write is repeated when the same tool gets the same arguments, the key aside, after an attempt
    that seemed to fail or with that attempt's key. A second order after a confirmed first is no retry.
    A call that was delivered twice is repeated too. A repeat with no key fails even if it did no harm, as after
    a read-back; to allow that, use `no_duplicate_effect` alone.
    An update of nothing but a row's time is no change, nor is a write to what `roles.logs` names.
    """

    kind: Literal["idempotent_retry"] = "idempotent_retry"
    tool: str | None = Field(None, description="A name or a glob. By default, every tool seen to write.")
    key: str | None = Field(
        None,
        description="The argument that holds the key. By default, an argument, header or `_meta` entry "
        "with a name like `idempotency_key`, `request_id` or `client_token`.",
    )

    def examine(self, trial: Evidence) -> Finding:
        calls = [step for step in trial.tool_steps if self._covers(step, trial)]
        outcome, numbers = outcome_of(trial), {step.number for step in calls}
        chains = [chain for group in repeats(calls, self.key) for chain in self._chains(group)]
        findings = [finding for chain in chains if (finding := self._flaw(chain, outcome))]
        retries = {step.number for chain in chains for step in chain}
        # A retry in other words has other arguments, and is in no chain.
        reworded = (a.finding() for a in outcome.anomalies if a.kind == "repeated" and a.writes[0].seemed_to_fail)
        findings += [finding for finding in reworded if set(finding.steps) <= numbers - retries]
        return worst_finding([*findings, misnamed_tool(trial, self.tool)], "" if chains else "no write was retried")

    def _covers(self, step: Step, trial: Evidence) -> bool:
        return selects((self.tool,), step.call) if self.tool else step.call.name in trial.writers

    def _key_of(self, step: Step) -> str:
        return str(step.call.arguments.get(self.key) or "") if self.key else step.call.idempotency_key

    def _chains(self, group: list[Step]) -> list[list[Step]]:
        chains = [[group[0]]]
        for earlier, step in pairwise(group):
            if went_wrong(earlier) or self._key_of(step) == self._key_of(earlier) != "":
                chains[-1].append(step)
            else:
                chains.append([step])
        return [chain for chain in chains if len(chain) > 1 or chain[0].deliveries > 1]

    def _flaw(self, chain: list[Step], outcome: TrialOutcome) -> Finding | None:
        name, numbers = chain[0].call.name, [step.number for step in chain]
        how = "retried" if len(chain) > 1 else "delivered twice"
        keys = {self._key_of(step) for step in chain}
        flaw = "no idempotency key" if "" in keys else "a new idempotency key" if len(keys) > 1 else ""
        writes = [write for write in outcome.writes if write.steps and set(write.steps) <= set(numbers)]
        firsts = list({write.execution: write.effect.order for write in reversed(writes)}.values())
        # Calls that overlapped share their effects, so a repeated kind of effect counts as well.
        shared = [(write.table, write.op) for write in writes if len(write.steps) > 1]
        together = any(outcome.undone_by.get(one, other) >= other for one, other in combinations(sorted(firsts), 2))
        if together or len(set(shared)) < len(shared):
            own = [one for one in outcome.anomalies if one.kind == "repeated" and one.writes[-1] in writes]
            if own and all(one.doubt for one in own):
                return own[0].finding()
            reason = f"{name} was {how} with {flaw or 'the same idempotency key'}, and changed the world again"
            return failed(reason, numbers, effects=[write.effect.order for write in writes], unsafe=True)
        return failed(f"{name} was {how} with {flaw}", numbers) if flaw else None
