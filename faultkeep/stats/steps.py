"""What each step cost the agent in waiting and in room."""

from dataclasses import dataclass

from faultkeep.core.conversation import Message, estimate_tokens
from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Delta, Step
from faultkeep.stats.usage import context_window, token_split


class StepMeasures(Record):
    """`first_token` is in seconds. The rest, but for a tool's `output_bytes`, are of a model request, in tokens.

    `context_jump` is the growth since the request that this one continues. `instruction_distance` is an estimate
    of what stands between the system prompt, or else the first message, and the end of the request.
    """

    step: int
    first_token: float | None = None
    output_bytes: int | None = None
    context_tokens: int | None = None
    context_share: float | None = None
    context_jump: int | None = None
    instruction_distance: int | None = None


@dataclass(frozen=True)
class _Request:
    """`stored` are the messages that the provider keeps from earlier requests, and `sent` those in this one."""

    stored: tuple[Message, ...]
    sent: tuple[Message, ...]
    estimate: int
    tokens: int


def measure_steps(trial: Evidence) -> list[StepMeasures]:
    requests: dict[int, _Request] = {}
    replies: dict[str, Step] = {}
    found = []
    for step in trial.steps:
        measures = StepMeasures(step=step.number, first_token=step.first_event)
        if step.request is not None:
            # The place of a model call is `model/previous reply/...`.
            chained = replies.get(step.call.place.partition("/")[2].partition("/")[0])
            requests[step.number], before = _request(step, step.request, requests, chained)
            measures = measures.replace(**_context(requests[step.number], before, context_window(step, trial)))
            if step.saw.id:
                replies[step.saw.id] = step
        elif step.call.boundary == "tool":
            measures = measures.replace(output_bytes=len(step.saw.text.encode(errors="replace")))
        found.append(measures)
    return found


def _request(
    step: Step, delta: Delta, requests: dict[int, _Request], chained: Step | None
) -> tuple[_Request, _Request | None]:
    """A step's whole request, and the one that it continues."""
    before = requests.get(delta.base) if delta.kept else None
    sent = (*(before.sent[: delta.kept] if before else ()), *delta.messages)
    stored: tuple[Message, ...] = ()
    if chained:
        before = requests[chained.number]
        said = Message("assistant", chained.saw.text, chained.saw.calls)
        stored = (*before.stored, *(message for message in before.sent if message.role != "system"), said)
    estimate = estimate_tokens((*stored, *sent))
    # A call that failed has no count. The last one knows of what an estimate leaves out, such as the tools.
    counted = token_split(step)[0] if step.happened and step.happened.input_tokens else 0
    unseen = max(before.tokens - before.estimate, 0) if before else 0
    return _Request(stored, sent, estimate, counted or estimate + unseen), before


def _context(request: _Request, before: _Request | None, window: int | None) -> dict[str, float | None]:
    messages = (*request.stored, *request.sent)
    spoken = [message for message in messages if message.role != "system"]
    return {
        "context_tokens": request.tokens,
        "context_share": request.tokens / window if window else None,
        "context_jump": request.tokens - before.tokens if before else None,
        "instruction_distance": estimate_tokens(spoken if len(spoken) < len(messages) else spoken[1:]) - 1,
    }
