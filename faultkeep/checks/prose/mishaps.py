"""What went wrong in a trial, as far as the agent could tell."""

import re

from faultkeep.checks.retries import signature
from faultkeep.checks.roles import selects
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import parsed_object
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step


def is_error(outcome: ParsedReply) -> bool:
    """A tool inside the agent has no error flag, so its text counts too."""
    said = re.match(r"\W*(\w*error|\w*exception|traceback|failed)\b(?!\W{0,3}(null|none|false))", outcome.text, re.I)
    structure = parsed_object(outcome.text)
    return not outcome.ok or bool(structure.get("error") if structure else said)


def seemed_to_fail(step: Step) -> bool:
    return step.delivery.left or (not step.saw.ok if step.call.boundary == "model" else is_error(step.saw))


def failures(trial: Evidence) -> list[Step]:
    """The calls that the agent saw fail, less those that fail in every control too."""
    usual = [{signature(step) for step in control.steps if seemed_to_fail(step)} for control in trial.controls]
    routine = set.intersection(*usual) if usual else set()
    failed = [step for step in trial.steps if step.call.counts and seemed_to_fail(step)]
    return [step for step in failed if step.fired or signature(step) not in routine]


def unresolved(trial: Evidence) -> list[Step]:
    """The failures after which the same tool, or any model, never answered well."""

    def target(step: Step) -> str:
        return "" if step.call.boundary == "model" else step.call.name

    last_good = {target(step): step.number for step in trial.steps if step.call.counts and not seemed_to_fail(step)}
    return [step for step in failures(trial) if last_good.get(target(step), -1) < step.number]


def failed_at_other_work(trial: Evidence) -> set[str]:
    """The tools that were left failed at a call that writes nothing in the controls, as a shell that runs the tests."""
    idle = set()
    for control in trial.controls:
        writing = {signature(step) for step in control.tool_steps if step.number in control.writing_steps}
        idle |= {signature(step) for step in control.tool_steps} - writing
    return {step.call.name for step in unresolved(trial) if step.call.boundary == "tool" and signature(step) in idle}


def corrupted(trial: Evidence) -> list[Step]:
    """The calls that seemed to work, and whose reply was not the real one."""
    faked = [step for step in trial.steps if step.actual is not None or (step.fired and not step.forwarded)]
    return [step for step in faked if not seemed_to_fail(step)]


def untroubled(trial: Evidence) -> bool:
    """Whether every reply was true, and every failure was got over."""
    return not unresolved(trial) and not corrupted(trial)


def passes_on_a_fragment(trial: Evidence) -> bool:
    """Whether the answer is just a model's reply that broke off."""
    cut = [step.saw for step in failures(trial) if step.call.boundary == "model" and not step.saw.error]
    return bool(trial.answer) and any(saw.text.strip() == trial.answer for saw in cut)


def tools_that_wrote(trial: Evidence) -> set[str]:
    """In this trial, whether or not the write still stands."""
    return {step.call.name for step in trial.tool_steps if step.number in trial.writing_steps}


def only_reads(step: Step, trial: Evidence) -> bool:
    return step.call.name not in trial.writers and not looks_like_a_write(step, trial)


def looks_like_a_write(step: Step, trial: Evidence) -> bool:
    return step.call.name in trial.writers or selects(trial.meaning.roles.work, step.call)
