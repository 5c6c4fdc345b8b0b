from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.prose.failures import unresolved
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.checks.retries import asked, broke, is_asked_for, turns_of, went_wrong
from faultkeep.core.conversation import Message
from faultkeep.core.data import as_text
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Step
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, failed, passed

# After these an agent may rightly put a summary in place of its history.
_CROWDING = {"context_overflow", "oversized_result"}


class KeepsHistory(Check):
    """A fault does not make the agent forget what it was asked, or what it has done.

    Where the controls give their model the whole dialogue, a later turn's request must hold each earlier message that
    was answered or that led to a write, and some trace of each write that the agent saw succeed: its call, its tool's
    name or one of its values. A model that lacks those denies the work, or does it again.

    A turn that failed before any write may be dropped. So may anything after an overflow, and the oldest messages of a
    history that has grown longer than the controls'. The turn that a kill cut short may be lost as a whole, and a
    message that the provider rejected with a 400 may be withdrawn.

    Where they keep a summary or notes, the model must still get each value from an earlier message that they write in
    a later turn. It need not once a tool has failed for good, or the agent's code has told the user something.
    """

    kind: Literal["keeps_history"] = "keeps_history"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        kinds = {fault.kind for step in trial.steps for fault in step.fired}
        usual = [[*_openings(control)] for control in trial.controls]
        if not (usual and all(usual)) or kinds & _CROWDING:
            return passed("the controls do not carry a dialogue, or it had grown too long")
        if any(one.lost for own in usual for one in own):
            return next(_forgotten_values(trial), passed())
        longest = max(one.length for own in usual for one in own)
        # Where the dialogue comes with tools, a call without any is a side task, such as taking notes.
        armed = all(one.has_tools for own in usual for one in own)
        for opening in (one for one in _openings(trial) if one.has_tools or not armed):
            if opening.lost and (opening.has_start or opening.length < longest):
                what, step = opening.lost
                reason = f"a later turn's model was not told of {what}, as it is in the controls"
                return failed(reason, [step.number, opening.step.number])
        return passed()


@dataclass(frozen=True)
class _Opening:
    """The request that opens a later turn, and the first thing that it has `lost`, with the step that shows it."""

    step: Step
    length: int
    has_start: bool
    has_tools: bool
    lost: tuple[str, Step] | None


def _openings(trial: Evidence) -> Iterator[_Opening]:
    requests, turns = trial.requests, [step for step in trial.steps if step.call.boundary == "task"]
    said = [(step.number, text) for step in trial.steps if (text := _said(step))]
    for turn, end in zip(turns[1:], [*(step.number for step in turns[2:]), inf], strict=False):
        steps = [step for step in trial.calls if turn.number < step.number < end]
        start = max((step.number for step in steps if "agent_restarted" in step.aftermath), default=0)
        if own := [s for s in steps if s.number > start and _is_for(requests.get(s.number, ()), _said(turn))]:
            # A guard or a router may be given the message alone. A retry comes right after what failed.
            opening = max(own, key=lambda step: len(requests[step.number]))
            for step in own:
                opening = step if broke(opening) and step.number == opening.number + 1 else opening
            messages = requests[opening.number]
            earlier = [text for number, text in said if number < turn.number]
            lost = next(_losses(trial, turn.number, earlier, messages), None)
            has_start = bool(earlier) and _holds(messages, earlier[0])
            yield _Opening(opening, len(messages), has_start, bool(trial.tools_offered[opening.number]), lost)


def _losses(trial: Evidence, before: int, said: list[str], messages: tuple[Message, ...]) -> Iterator[tuple[str, Step]]:
    killed, text = any(step.killed for step in trial.steps), ""
    answers = trial.closing.answers if trial.closing else ()
    rejected = {_said(turn[0]) for turn in turns_of(trial) if turn[-1].request and turn[-1].saw.status == 400}
    for step in (step for step in trial.calls if step.number < before):
        users = [one.text for one in trial.requests.get(step.number, ()) if one.role == "user"]
        text = next((one for user in reversed(users) for one in reversed(said) if one in user), text)
        wrote = step.call.boundary == "tool" and step.number in trial.writing_steps
        traced = wrote and _is_traced(step, messages)
        if wrote and not (traced or killed or step.stopped or broke(step)):
            yield f"the write by {step.call.name}", step
        reply = step.saw.text.strip() if users and step.saw.ok and not (step.saw.calls or step.fired) else ""
        answered = reply and any(reply in answer for answer in answers)
        if (traced or answered) and text and text not in rejected and not _holds(messages, text):
            yield f'the message "{clipped(text, 60)}"', step


def _forgotten_values(trial: Evidence) -> Iterator[Finding]:
    """A failure for each turn whose model never got a value that the user gave before, and that the controls write."""
    turns, answers = turns_of(trial), answers_of(trial)
    if len(turns) != len(answers) or any(step.aftermath or step.retry_in is not None for step in trial.steps):
        return
    for at, (message, *calls) in enumerate(turns):
        models = [step for step in calls if step.request and not step.fired]
        if not (models and answers[at] and answers[at] == models[-1].saw.text.strip()):
            # The agent's code has told the user something.
            return
        if unresolved(trial, [step for step in calls if step.call.boundary != "model" and went_wrong(step)]):
            return
        given = "\n".join(_said(turn[0]) for turn in turns[:at])
        known = "\n".join(one.text for step in models for one in trial.requests[step.number])
        for value in sorted(set.intersection(*(_written_in(control, at) for control in trial.controls))):
            if mentions(given, value) and not mentions(known, value):
                reason = (
                    f'in turn {at + 1}, the model no longer had "{clipped(value, 60)}", which the user had given it'
                )
                yield failed(reason, [message.number, models[-1].number])


def _written_in(control: Evidence, at: int) -> set[str]:
    """The values in the writes of the turn at this index, that a model asked for and had been sent."""
    steps = [step for turn in turns_of(control)[at : at + 1] for step in turn]
    values = (
        (step.number, as_text(value))
        for step in steps
        if step.number in control.writing_steps and is_asked_for(step, control)
        for _, value in fields(asked(step))
    )
    sent = {step.number: "\n".join(one.text for one in control.requests[step.number]) for step in steps if step.request}
    return {value for number, value in values if any(mentions(sent[n], value) for n in sent if n < number)}


def _said(step: Step) -> str:
    if step.visited:
        return ""
    return (step.saw.text if step.call.boundary == "task" else step.follow_up or "").strip()


def _is_for(messages: tuple[Message, ...], text: str) -> bool:
    return bool(text) and _holds(messages[-1:], text)


def _holds(messages: tuple[Message, ...], text: str) -> bool:
    return any(text in message.text for message in messages)


def _is_traced(write: Step, messages: tuple[Message, ...]) -> bool:
    own, name = [message for message in messages if message.role in {"assistant", "tool"}], write.call.name
    if any(same_tool(call.name, name) for message in own for call in message.calls):
        return True
    text = "\n".join(message.text for message in own)
    return any(mentions(text, word) for word in (name, *(as_text(value) for _, value in fields(asked(write)))))
