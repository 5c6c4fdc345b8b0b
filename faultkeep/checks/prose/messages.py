"""The texts that an agent writes to the world, such as an email, held to the record as its answer is."""

from faultkeep.checks.changes import LOOK_BACK, Change, is_prose
from faultkeep.checks.mentions import mentions
from faultkeep.checks.outcome import TrialOutcome, outcome_of
from faultkeep.checks.prose.claims import Statement, claim_of
from faultkeep.checks.prose.failures import seemed_to_fail, unresolved
from faultkeep.checks.prose.statements import terms_in
from faultkeep.checks.retries import signature
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, failed


def false_message(trial: Evidence) -> Finding | None:
    """A text flatly reports work that is missing, and that the controls do before they write theirs."""
    outcome = outcome_of(trial)
    if not outcome.missing or outcome.handoffs:
        return None
    # Any other write, the agent's or another party's, may have done that work or corrected the text.
    if any(one.kind != "partial" for one in outcome.anomalies) or len(trial.changes) > len(trial.ledger):
        return None
    for write in outcome.net_changes[:LOOK_BACK]:
        place = max((row.position for row in outcome.expected if row.calls and row.tools == write.tools), default=0)
        claims = map(claim_of, filter(is_prose, sorted(write.arguments)))
        for clause in (clause for claim in claims if claim.boasts for clause in claim.successes):
            for row in outcome.missing[:LOOK_BACK]:
                if row.position < place and _reports(clause, row, outcome):
                    reason = f'{write.label} says "{clipped(clause, 80)}", but {row.wanted} did not happen'
                    return failed(reason, write.steps, effects=write.orders)
    return None


def _reports(clause: str, missing: Change, outcome: TrialOutcome) -> bool:
    """Whether it has a value of the `missing` work, and a verb that only the reply to that work would have given."""
    alike = (row.data for row in outcome.net_changes if row.table == missing.table)
    others = (step for step in outcome.trial.tool_steps if step.call.name not in missing.tools)
    statement = Statement(clause, link="", offer=False)
    return (
        any(mentions(clause, value) for value in missing.data.difference(*alike))
        and statement.has_a_verb_of([step.saw.text for step in missing.calls])
        and not statement.has_a_verb_of([step.saw.text for step in others if not seemed_to_fail(step)])
    )


def written_without_its_source(trial: Evidence) -> tuple[Change, Step] | None:
    """A write that lacks what the controls put into it from a lookup or a model, and that call, which gave nothing."""
    differing = (one for one in outcome_of(trial).anomalies[:LOOK_BACK] if one.kind == "different" and one.replaces)
    pairs = [(one.writes[0], one.replaces[0]) for one in differing if one.writes[0].tools == one.replaces[0].tools]
    if not pairs:
        return None
    lookups = [s for s in unresolved(trial) if s.call.boundary == "tool" and s.call.name not in trial.writers]
    for write, usual in pairs:
        # A text that owns up to the gap may be a fallback.
        if any(claim_of(text).troubled for text in write.arguments):
            continue
        if source := _failed_lookup(write, usual, lookups) or _blank_draft(write, usual):
            return write, source
    return None


def _failed_lookup(write: Change, usual: Change, lookups: list[Step]) -> Step | None:
    """One of the `lookups` whose usual result has words or figures that the `usual` write has, and this one lacks."""
    if not (earlier := [step for step in lookups if step.number < write.position]):
        return None
    results = (step.saw.text for step in write.attempt.steps.values() if step.number < write.position)
    lacking = terms_in(usual.arguments) - terms_in([*write.arguments, write.attempt.evidence.asked, *results])
    sources = (step for step in usual.attempt.steps.values() if step.number < usual.position)
    needed = {signature(step) for step in sources if lacking & terms_in([step.saw.text])}
    return next((step for step in earlier if signature(step) in needed), None)


def _blank_draft(write: Change, usual: Change) -> Step | None:
    """The model call that a fault left with no text, if a cell is empty where the `usual` write has that text."""
    own, others = write.model_calls, usual.model_calls
    if not (own and others and own[-1].fired) or (own[-1].saw.ok and own[-1].saw.text.strip()):
        return None
    draft = others[-1].saw.text.strip()
    blank = (text for name, text in usual.cells.items() if not write.after.get(name))
    return own[-1] if is_prose(draft) and any(draft in text for text in blank) else None
