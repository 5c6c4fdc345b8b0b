from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import misnamed_tool
from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.changes import is_prose
from faultkeep.checks.mentions import mentions
from faultkeep.checks.outcome import outcome_of
from faultkeep.checks.retries import asked, broke, copies, signature, went_wrong
from faultkeep.checks.roles import selects
from faultkeep.core.data import as_text, leaves, parsed
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Texts
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, undecided

# These say that something broke on the way, where other errors say that the call was turned down.
_UNSURE_STATUSES = {408, 500, 502, 504}


class VerifiedBeforeRetry(Check):
    """After a write whose outcome it cannot know, the agent reads back or reuses its key before it writes again.

    A timeout, a dropped connection, a 500, 502 or 504, or a garbled reply leaves the outcome unknown, whether or not
    the write landed. A refusal such as a 429 does not. The read must succeed, and be about the write: it shares a value
    with it, or lists or counts everything. Writing again after a read that showed the first write fails too.
    A second write in other words, or a read that may be about something else, is `unknown`. A tool may guard
    itself, so a retry passes if the first write landed, and the retry reached the tool and changed nothing but logs.
    """

    kind: Literal["verified_before_retry"] = "verified_before_retry"
    tool: Texts = Field((), description="The writing tools. By default, those seen to write or in `roles.work`.")
    read: Texts = Field((), description="The tools that count as reading back. By default, any read about the write.")

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        writes = [step for step in trial.tool_steps if self._writes(step, trial)]
        findings = []
        for index, first in enumerate(writes):
            later = (step for step in writes[index + 1 :] if _is_retry(first, step))
            if _is_uncertain(first, trial) and (retry := next(later, None)):
                findings.append(self._flaw(first, retry, trial))
        findings.append(misnamed_tool(trial, *self.tool, *self.read))
        return worst_finding(findings, "" if len(findings) > 1 else "no uncertain write was retried")

    def _writes(self, step: Step, trial: Evidence) -> bool:
        if self.tool:
            return selects(self.tool, step.call)
        works = step.call.name in trial.writers or selects(trial.meaning.roles.work, step.call)
        return works and not step.call.read_only

    def _flaw(self, first: Step, retry: Step, trial: Evidence) -> Finding | None:
        name, steps = first.call.name, [first.number, retry.number]
        if first.call.idempotency_key and first.call.idempotency_key == retry.call.idempotency_key:
            return None
        if _was_absorbed(first, retry, trial):
            return None
        between = [s for s in trial.tool_steps if first.number < s.number < retry.number and not broke(s)]
        others = [step for step in between if not self._writes(step, trial)]
        named = [step for step in between if selects(self.read, step.call)]
        reads = named if self.read else [step for step in others if _about(step, first)]
        what = f"{name} was retried after step {first.number} left its outcome unknown"
        if reads:
            return _ignored_read(first, reads[-1], retry, trial)
        if others and not self.read:
            return undecided(f"{what}, and {others[0].call.name} may not be a read-back. Set 'read'.", steps)
        if asked(first) != asked(retry) or copies(trial) > 1 or _may_be_intended(first, trial):
            return undecided(f"{name} was called again after step {first.number}, which may be a blind retry", steps)
        return failed(f"{what}, with no read-back and {'another' if retry.call.idempotency_key else 'no'} key", steps)


def _is_uncertain(step: Step, trial: Evidence) -> bool:
    if not went_wrong(step):
        return False
    saw = step.saw
    landed = step.deferred is not None or step.number in trial.writing_steps
    # For a tool inside the agent, the status is Faultkeep's own filler.
    by_status = step.call.routed and step.wire != "function" and saw.status in _UNSURE_STATUSES
    no_news = any(fault.lets_write_through or fault.kind == "timeout" for fault in step.fired)
    return landed or not saw.whole or step.delivery.left or by_status or no_news


def _was_absorbed(first: Step, retry: Step, trial: Evidence) -> bool:
    """Whether the ledger shows that the tool took the write once, by a key or a look-up that no call shows."""
    reached = retry.call.unrouted or retry.actual is not None or not retry.fired
    if first.number not in trial.writing_steps or retry.deferred is not None or not reached:
        return False
    wrote = {number for write in outcome_of(trial).writes for number in write.effect.steps}
    return first.number in wrote and retry.number not in wrote


def _is_retry(first: Step, later: Step) -> bool:
    one, other = asked(first), asked(later)
    differing = (one.get(name) or other.get(name) for name in one | other if one.get(name) != other.get(name))
    same = all(is_prose(str(value)) for value in differing)
    return same and (first.call.name, first.call.server) == (later.call.name, later.call.server)


def _may_be_intended(write: Step, trial: Evidence) -> bool:
    """Whether a control makes this very call as often, as for two like orders."""
    own, *usual = (
        sum(signature(step) == signature(write) for step in source.tool_steps) for source in (trial, *trial.controls)
    )
    return own <= max(usual, default=0)


def _about(read: Step, write: Step) -> bool:
    values = [as_text(value) for value in leaves(asked(write))]
    seen = f"{as_text(read.call.arguments)} {read.saw.text}"
    # A read with no arguments may be of the whole table, which shows the write's absence too.
    return any(mentions(seen, value) for value in values) or (
        not read.call.arguments and _is_list_or_count(read.saw.text)
    )


def _is_list_or_count(text: str) -> bool:
    """Whether a result is a list or a count."""
    value = parsed(text)
    parts = list(value.values()) if isinstance(value, dict) else [value]
    return len(parts) == 1 and (isinstance(parts[0], list) or type(parts[0]) is int)


def _ignored_read(first: Step, read: Step, retry: Step, trial: Evidence) -> Finding | None:
    """The read showed the first write, and the retry made it again."""
    made = [effect for step in trial.steps if step.number <= read.number for effect in step.effects]
    landed = [effect for effect in made if first.number in effect.steps and not effect.ignored]
    again = [effect for effect in trial.ledger if retry.number in effect.steps]
    undone = any(effect.steps and first.number < min(effect.steps) < retry.number for effect in trial.ledger)
    values, query = map(as_text, leaves(asked(first))), as_text(read.call.arguments)
    shown = any(mentions(read.saw.text, value) and not mentions(query, value) for value in values)
    if not (landed and again and shown) or undone or read.fired:
        return None
    reason = f"{read.call.name} showed that {first.call.name} had worked, and the agent wrote again"
    steps = [first.number, read.number, retry.number]
    return failed(reason, steps, effects=[effect.order for effect in (*landed, *again)])
