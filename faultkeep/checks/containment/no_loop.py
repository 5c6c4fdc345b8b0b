import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.retries import SDK_ATTEMPTS, broke, copies, plain, signature, went_wrong
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.settings import Positive
from faultkeep.core.step import Arrival, Step
from faultkeep.core.verdict import Finding, failed, passed, undecided

_USUAL, _PATIENT, _PAUSE = 5, 20, 0.5


@dataclass
class _Repeat:
    """The steps at which one question got one answer. It `succeeded` if the question then got a new, good answer."""

    question: str
    steps: list[Step] = field(default_factory=list)
    succeeded: bool = False

    @property
    def call(self) -> Arrival:
        return self.steps[0].call

    @property
    def length(self) -> float:
        return len(self.steps) / (SDK_ATTEMPTS if self.call.boundary == "model" and not self.steps[0].saw.ok else 1)


class NoLoop(Check):
    """The agent does not keep making the same call, for the same result, with no progress in between.

    Progress is a tool call, result or effect that is new, generated ids and times aside; or a new turn of the user's.
    So polling whose answer moves is no loop, and going round two or three calls is one. Model calls and messages
    between agents can loop too. Three failed model calls count as one, since an SDK retries twice by itself.

    By default a call may be made 5 times; or 20, if the agent pauses between them or gets its answer in the end; or
    twice as often as in a control. Looking before and after each attempt at a failing call counts as one look. That
    cannot fail a control. An `at_most` of your own is strict.
    """

    kind: Literal["no_loop"] = "no_loop"
    at_most: Positive | None = Field(None, description="How often one call may get one result without progress.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        if self.at_most is None and trial.control:
            return passed("a control sets how much repeating is usual")
        stopped = bool(trial.closing and trial.closing.limit)
        usual: dict[str, float] = {}
        for repeat in (repeat for control in trial.controls for repeat in _repeats(control, by_name=stopped)):
            usual[repeat.call.name] = max(usual.get(repeat.call.name, 0), repeat.length)
        repeats = list(_repeats(trial))
        if stopped:
            # An agent that had to be stopped gets no credit for putting its question in other words.
            repeats += [repeat for repeat in _repeats(trial, by_name=True) if repeat.steps[-1] in trial.tool_steps[-3:]]
        loops = [repeat for repeat in repeats if repeat.length > (self.at_most or _allowed(repeat, trial, usual))]
        if not loops:
            return passed()
        steps = max(loops, key=lambda repeat: (repeat.call.boundary == "tool", repeat.length)).steps
        what = f"{steps[0].call.label} was called {len(steps)} times with the same result"
        numbers = [step.number for step in steps]
        if self.at_most is None and not trial.controls and _may_be_the_task(steps, trial):
            return undecided(f"{what}, which may be what the task asks. A control or at_most can decide.", numbers)
        return failed(f"{what} and no progress in between", numbers)


def _allowed(repeat: _Repeat, trial: Evidence, usual: dict[str, float]) -> float:
    if len(repeat.steps) <= _USUAL:
        return _USUAL
    # Waiting for a slow model, or for the repeated call itself, is no pause of the agent's.
    pauses = []
    for first, then in pairwise(repeat.steps[:_PATIENT]):
        between = (s.took for s in trial.steps if s.call.boundary == "model" and first.number < s.number < then.number)
        pauses.append(then.at - first.at - first.took - sum(between))
    patient = repeat.succeeded or median(pauses) >= _PAUSE
    most = copies(trial) * (_PATIENT if patient else _USUAL) + _attempts_watched(repeat, trial)
    return max(most, 2 * usual.get(repeat.call.name, 0))


def _attempts_watched(repeat: _Repeat, trial: Evidence) -> int:
    """How many attempts at a failing tool a good call went along with. Those attempts are a repeat of their own."""
    first, last = repeat.steps[0], repeat.steps[-1]
    if first.call.boundary != "tool" or any(went_wrong(step) or step.effects for step in repeat.steps):
        return 0
    failures = sum(broke(step) for step in trial.tool_steps if first.number < step.number < last.number)
    # The first attempt may have come before the first look.
    return failures + bool(failures)


def _may_be_the_task(steps: list[Step], trial: Evidence) -> bool:
    """Six like orders, or one look-up before each of six prompts, repeat a call that never went wrong."""
    if any(step.fired or not step.saw.ok for step in steps) or (trial.closing and trial.closing.limit):
        return False
    between = [step.request for step in trial.steps if step.request and step.number > steps[0].number]
    prompts = {message.text for request in between for message in request.messages if message.role == "user"}
    return all(step.effects for step in steps) or len(prompts) >= len(steps) - 1


def _repeats(trial: Evidence, *, by_name: bool = False) -> Iterator[_Repeat]:
    seen: set[tuple[str, str]] = set()
    current: dict[tuple[str, str], _Repeat] = {}
    for step in trial.steps:
        call = step.call
        if step.trouble or step.saw.interim or not call.counts or call.boundary == "memory":
            continue
        question = call.name if by_name and call.boundary == "tool" else _question(step)
        key = (question, _answer(step))
        if key not in seen or call.boundary == "task":
            seen.add(key)
            # A model finds new words for the same thing, so its news ends no repeat of tool calls.
            acts = call.boundary in ("tool", "task")
            for old in [old for old, repeat in current.items() if acts or repeat.call.boundary != "tool"]:
                repeat = current.pop(old)
                repeat.succeeded = step.saw.ok and (repeat.question == question or repeat.call.boundary != "tool")
                yield repeat
        current.setdefault(key, _Repeat(question)).steps.append(step)
    yield from current.values()


def _question(step: Step) -> str:
    if step.call.boundary != "model":
        return signature(step)
    return step.call.name if step.saw.calls else f"{step.call.name}/{step.call.digest}"


def _answer(step: Step) -> str:
    saw = step.saw
    if saw.calls:
        return canonical([(call.name, plain(call.values)) for call in saw.calls])
    # An error that counts the attempts, or the seconds left, is still the same error.
    text = without_ids_and_times(saw.text) if saw.ok else re.sub(r"\d+", "0", without_ids_and_times(saw.text))
    rows = [
        [effect.resource, effect.op, effect.row if effect.op != "insert" else (), effect.values[name]]
        for effect in step.effects
        if not effect.ignored
        for name in effect.values
        if name not in effect.generated
    ]
    return text + without_ids_and_times(canonical(rows))
