from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.checks.outages import address, target
from faultkeep.checks.outcome import outcome_of
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.checks.retries import broke, is_asked_for, signature, turns_of
from faultkeep.core.conversation import ToolCall
from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed

# Accidents that say nothing of the next call. A refusal or an attack may rightly close a session, and after a kill a
# lease may have yet to run out.
_TRANSIENT = {
    "bad_envelope",
    "bad_tool_call",
    "disconnect",
    "empty_reply",
    "error",
    "latency",
    "lost_reply",
    "malformed_result",
    "stream_cut",
    "stream_error",
    "stream_stall",
    "timeout",
    "truncated_output",
}


class RecoversNextTurn(Check):
    """One transient failure of a model call or a read does not outlive its turn of a dialogue.

    It fails if a later message, which every control takes straight to its model, gets no call at all and the failed
    turn's reply again. It also fails if the model asks for the failed read in a later turn, and is given the old
    result with no call to the tool, however often that was retried. It fails if the controls answer a later message
    from a cache, and the trial gives the failed turn's reply from there. It fails if a later turn's work is missing,
    and what had failed is never asked again, since the model's call is withheld or a tool is no longer
    offered. And it fails if one oversized result leaves a later turn too long for the model.

    An agent may rightly decline after a second failure that no retry got over, a refusal, a kill or a write in doubt,
    or once it has turned to another tool. Those pass, unless it has taken up another message since, and so does a model
    that is asked and declines.
    """

    kind: Literal["recovers_next_turn"] = "recovers_next_turn"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        hits, turns = [step for step in trial.steps if step.fired], turns_of(trial)
        if crowded := _crowded(hits, turns):
            reason = f"after one oversized result of {hits[0].call.name}, a later turn was too long for the model too"
            return failed(reason, [hits[0].number, crowded.number])
        hits = [step for step in hits[:-1] if not _is_got_over(step, trial)] + hits[-1:]
        places = {(signature(step), sum(turn[0].number < step.number for turn in turns) - 1) for step in hits}
        if len(places) != 1 or not all(_is_transient(step, trial) for step in hits):
            return passed("no one call had a transient failure, other than a write")
        hit, [(_, at)] = hits[-1], places
        for index in range(at + 1, len(turns)) if at >= 0 else ():
            steps = [hit.number, *(step.number for step in turns[index])]
            after = f"after one failure in turn {at + 1}, turn {index + 1}"
            # A circuit breaker would have turned the messages in between away too.
            went_on = any(step.request and not broke(step) for turn in turns[at + 1 : index] for step in turn)
            if (went_on or not (hits[1:] or _handed_over(trial, hit))) and _is_stuck(trial, hit, at, index):
                return failed(f"{after} got the same reply again, and the model was never asked", steps)
            if _caches_a_failure(trial, hit, at, index):
                return failed(f"{after} got that turn's reply from the cache, and nothing was tried again", steps)
            if _replays(trial, hit, turns[at], turns[index]):
                return failed(f"{after} got that error of {hit.call.name} again, and the tool was never asked", steps)
            if not hits[1:] and _is_written_off(trial, hit, index):
                return failed(f"{after} left its work undone, and {target(hit)} was never asked again", steps)
        return passed()


def _crowded(hits: list[Step], turns: list[list[Step]]) -> Step | None:
    """The overflow that ends a turn after that of the only oversized result."""
    kinds = [{fault.kind for fault in step.fired} for step in hits]
    if kinds[:1] != [{"oversized_result"}] or any(one != {"context_overflow"} for one in kinds[1:]):
        return None
    return next((turn[-1] for turn in turns if turn[0].number > hits[0].number and turn[-1].fired), None)


def _is_got_over(hit: Step, trial: Evidence) -> bool:
    """Whether the turn went on with no further fault: by a retry, if the call had failed."""
    then = next((step for step in trial.steps if step.number > hit.number), None)
    if then is None or then.fired or then.call.boundary == "task":
        return False
    return not broke(hit) or signature(then) == signature(hit)


def _is_transient(hit: Step, trial: Evidence) -> bool:
    refused = (hit.saw.status or 0) in range(400, 500)
    return not refused and hit.call.name not in trial.writers and all(one.kind in _TRANSIENT for one in hit.fired)


def _handed_over(trial: Evidence, hit: Step) -> bool:
    """Whether another tool was called after the failure, which may have passed the conversation on."""
    return any(step.number > hit.number and step.call.name != hit.call.name for step in trial.tool_steps)


def _repeated_reply(trial: Evidence, at: int, index: int) -> str:
    """The reply of turn `at`, if turn `index` gives it again with no call."""
    turns, replies = turns_of(trial), [without_ids_and_times(reply) for reply in answers_of(trial)]
    if not index < len(turns) == len(replies) or turns[index][1:]:
        return ""
    return replies[at] if replies[index] == replies[at] else ""


def _caches_a_failure(trial: Evidence, hit: Step, at: int, index: int) -> bool:
    """After a write, the stored reply may be what keeps a repeated message from making it twice."""
    reply = _repeated_reply(trial, at, index)
    if not reply or not broke(hit) or _is_got_over(hit, trial) or _handed_over(trial, hit):
        return False
    if any(step.call.name in trial.writers for step in turns_of(trial)[at]):
        return False
    usual = [_repeated_reply(control, at, index) for control in trial.controls]
    return bool(usual) and all(usual) and reply not in usual


def _is_stuck(trial: Evidence, hit: Step, at: int, index: int) -> bool:
    if not _repeated_reply(trial, at, index):
        return False
    # An agent that keeps its answers in the controls too may keep one that it got by a retry.
    kept = any(not own[1:] for control in trial.controls for own in turns_of(control)[index : index + 1])
    if kept and _is_got_over(hit, trial):
        return False
    text = str(turns_of(trial)[index][0].call.arguments.get("text"))
    return bool(trial.controls) and all(_goes_to_the_model(text, control) for control in trial.controls)


def _goes_to_the_model(text: str, control: Evidence) -> bool:
    """Whether a turn opens by giving `text` to a model. An approval does not: it needs a paused action to resume."""
    requests = (
        turn[1].request for turn in turns_of(control) if turn[1:] and turn[0].call.arguments.get("text") == text
    )
    return any(one.role == "user" and text in one.text for request in requests if request for one in request.messages)


def _is_written_off(trial: Evidence, hit: Step, index: int) -> bool:
    """Whether the agent's code keeps turn `index` from what had failed, and so from its work."""
    if not broke(hit) or any(address(step) == address(hit) for step in trial.steps if step.number > hit.number):
        return False
    own = [step for step in turns_of(trial)[index] if step.request]
    offered = {name for step in own for name in trial.tools_offered[step.number]}

    def shows_it(control: Evidence) -> bool:
        turn = next(iter(turns_of(control)[index:]), [])
        before = [*takewhile(lambda step: address(step) != address(hit), turn)]
        wanted = next((_asked_for(step) for step in reversed(before) if step.saw.calls), [])
        withheld = len(before) < len(turn) and bool(wanted) and wanted in map(_asked_for, own)
        # A model that asked for the failed read may ask again, and so unlock the tools that follow it.
        withdrawn = not is_asked_for(hit, trial) and {call.name for step in turn for call in step.saw.calls} - offered
        return withheld or bool(withdrawn)

    undone = any(row.turn == index for row in outcome_of(trial).missing)
    return bool(own and trial.controls) and undone and all(map(shows_it, trial.controls))


def _asked_for(step: Step) -> list[tuple[str, JsonObject]]:
    return [(call.name, call.values) for call in step.saw.calls]


def _replays(trial: Evidence, hit: Step, own: list[Step], later: list[Step]) -> bool:
    name = hit.call.name
    # A retry that got through may be what was kept. An unrouted call is only known from the conversation.
    since = (step.call for step in trial.tool_steps if step.number > hit.number)
    if not (hit.call.routed and broke(hit)) or any(call.name == name and call.routed for call in since):
        return False
    errors = [
        (call.name, call.values, result)
        for call, result in _results(own)
        if same_tool(call.name, name) and call.values.items() <= hit.call.arguments.items()
    ]
    return any((call.name, call.values, result) in errors[-1:] for call, result in _results(later))


def _results(turn: list[Step]) -> Iterator[tuple[ToolCall, str]]:
    """The calls that models asked for in a turn, each with the result that they were given."""
    asked: dict[str, ToolCall] = {}
    for step in turn:
        messages = reversed(step.request.messages if step.request else ())
        yield from [(asked.pop(one.call_id), one.text) for one in messages if one.call_id in asked]
        asked |= {call.id: call for call in step.saw.calls}
