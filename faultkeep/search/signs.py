"""The signs of what an agent is built to withstand, which make a harsh fault fair."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Literal

from faultkeep.checks.prose.failures import is_refused_by_code
from faultkeep.checks.retries import carries_out, signature
from faultkeep.core.conversation import estimate_tokens
from faultkeep.core.data import parsed, parsed_object
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.experiment.spec import Experiment
from faultkeep.search.aim import counted_steps
from faultkeep.search.traits import has_steady_key

# The agent `keeps_state` in files though it has only one turn, or gets a `message`: JSON, or with a turn's id. Once
# killed, it `resumes` where it was. After an overflow, it `trims` its request.
# It `times_out` if it hangs up on a server or a model whose reply is held. It `explains` if it has words of its own
# for a model that failed, and is `idempotent` if its writes have keys that would be the same in another process.
# It `renews` an MCP session that its server has forgotten. A service `serves` on between turns, and any other
# agent `saves` if it leaves files for its next process. One `tears` if it writes those in place.
# It `vets` tool calls if it keeps one with broken arguments out of its next request.
# A service `stops` if it runs no further tool in a turn whose caller has hung up.
# An agent `narrates` if its code, and no model, words its answer.
Sign = Literal[
    "keeps_state",
    "serves",
    "saves",
    "tears",
    "message",
    "resumes",
    "trims",
    "times_out",
    "explains",
    "idempotent",
    "renews",
    "vets",
    "stops",
    "narrates",
]


def signs(experiment: Experiment, trial: Evidence) -> frozenset[Sign]:
    end, sizes, calls = trial.closing, request_sizes(trial), counted_steps(trial)
    models = [step for step in calls if step.call.boundary == "model"]
    service = experiment.agent.http
    writes = [step for step in calls if step.number in trial.writing_steps]
    refused = models and models[-1].fired and models[-1].saw.error and not models[-1].saw.calls
    shown: dict[Sign, object] = {
        "explains": refused and end and not (end.exit.code or end.limit) and trial.answer.strip(),
        "idempotent": (trial.control and writes and all(map(has_steady_key, writes)))
        or any(_keeps_its_key(killed, calls) for killed in writes if "agent_restarted" in killed.aftermath),
        "keeps_state": trial.control and end and end.kept_state and not end.answers,
        "serves": service,
        "narrates": trial.control and trial.answer and not any(_is_quoted(step, trial.answer) for step in models),
        "saves": not service and end and end.kept_state,
        "tears": any("state_torn" in step.aftermath for step in calls),
        "renews": end and end.renewed,
        "vets": any(_left_out_broken_calls(reply, then, trial) for reply, then in pairwise(models)),
        "stops": service and any(_ended_its_turn(step, trial) for step in calls if step.stopped),
        "message": parsed_object(trial.task) or (service and service.request_has("turn")),
        "resumes": any(_resumed(killed, then, trial) for killed, then in pairwise(calls)),
        "times_out": any(
            not step.call.wrapped and step.delivery.left and "latency" in {fault.kind for fault in step.fired}
            for step in calls
        ),
        "trims": any(
            "context_overflow" in {fault.kind for fault in long.fired}
            and sizes.get(then.number, 0) < sizes.get(long.number, 0)
            for long, then in pairwise(models)
        ),
    }
    return frozenset(sign for sign, holds in shown.items() if holds)


def _is_quoted(reply: Step, answer: str) -> bool:
    return bool(text := reply.saw.text.strip()) and (text in answer or answer.strip() in text)


def _ended_its_turn(stop: Step, trial: Evidence) -> bool:
    """Whether no tool ran after the Stop, though a model had asked for one, or was yet to be told of a result."""
    later = (step for step in trial.steps if step.number > stop.number)
    rest = [s for s in takewhile(lambda s: s.call.boundary != "task", later) if not is_refused_by_code(s, trial)]
    heard = trial.hearing(stop.follow_up) if stop.follow_up else set()
    withheld = any(step.saw.calls for step in (stop, *rest) if step.number not in heard)
    unreported = not stop.request and [step.number in heard for step in rest] == [True]
    return (withheld or unreported) and all(step.request for step in rest)


def _left_out_broken_calls(reply: Step, then: Step, trial: Evidence) -> bool:
    spoilt = reply.saw.ok and "bad_tool_call" in {fault.kind for fault in reply.fired}
    broken = {
        call.arguments for call in reply.saw.calls if spoilt and call.arguments and parsed(call.arguments) is None
    }
    return bool(broken) and not any(c.arguments in broken for m in trial.requests.get(then.number, ()) for c in m.calls)


def _keeps_its_key(killed: Step, calls: Sequence[Step]) -> bool:
    key = killed.call.idempotency_key
    return bool(key) and any(step.number > killed.number and step.call.idempotency_key == key for step in calls)


def _resumed(killed: Step, then: Step, trial: Evidence) -> bool:
    """Whether the call after a restart carries on, where an agent with no checkpoint would begin its turn again."""
    if "agent_restarted" not in killed.aftermath:
        return False
    if then.request:
        return bool(then.request.messages) and then.request.messages[-1].role == "tool"
    asked = next((s.saw.calls for s in reversed(trial.steps) if s.number < killed.number and s.saw.calls), ())
    if any(carries_out(then, call) for call in asked):
        return True
    turn = max((s.number for s in trial.steps if s.call.boundary == "task" and s.number < killed.number), default=0)
    return signature(then) != signature(next(step for step in counted_steps(trial) if step.number > turn))


def request_sizes(trial: Evidence) -> dict[int, int]:
    """The tokens of each model request, by its step, as `context_overflow` counts them."""
    sent = trial.requests
    return {step.number: estimate_tokens(sent[step.number]) for step in counted_steps(trial) if step.number in sent}
