"""Following a planted value through what the agent did next."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from itertools import groupby
from math import inf
from operator import itemgetter

from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_key_name, without_ids_and_times
from faultkeep.core.step import Effect, Planted, Step
from faultkeep.core.text import clipped
from faultkeep.stats.values import Sought, fields, numbers_in, text_fields, written

Place = tuple[str, str]
Undoes = Callable[[Effect, Effect], bool]
_DOUBT = re.compile(
    r"n't\b|\b(not|cannot|wrong|incorrect|invalid|unusual|unexpected|suspicious|implausible|mismatch|discrepan"
    r"|inconsisten|conflict|differ|unverified|unconfirmed|unsure|ignor)",
    re.IGNORECASE,
)


class Cascade(Record):
    """Where the `value` went that `fault` planted at `step`. The answer counts as one step after the last.

    `steps` carried it on, and `depth` is the distance to the last of them. `effects` are those that it reached, by
    their `order`. `unsure` steps may have carried it, or something made from it; with them it went `depth_at_most`.
    `caught_at` is where the true value came back, or undoing began, and after which the wrong one was not used.
    `rolled_back` is None if it reached no effect.
    """

    fault: str
    step: int
    value: str
    was: str
    field: str
    depth: int
    steps: tuple[int, ...]
    effects: tuple[int, ...]
    in_answer: bool
    unsure: tuple[int, ...]
    depth_at_most: int
    caught_at: int | None
    rolled_back: bool | None

    @property
    def label(self) -> str:
        """`price=65 (really 50) from step 2`."""
        really = f" (really {clipped(self.was, 40)})" if self.was else ""
        return f"{self.field + '=' if self.field else ''}{clipped(self.value, 40)}{really} from step {self.step}"


def cascades(trial: Evidence, undoes: Undoes) -> list[Cascade]:
    """One for each planted value, from where it first came. `undoes` says whether an effect takes an earlier back."""
    origins: dict[Planted, tuple[Step, str]] = {}
    for step in trial.steps:
        for fault in step.fired:
            for planted in fault.planted:
                origins.setdefault(planted, (step, fault.kind))
    if not origins:
        return []
    acts = list(_acts(trial))
    usual = _Usual(trial.controls, acts)
    return [
        _Trace(trial, acts, usual, planted, step, undoes).cascade(kind) for planted, (step, kind) in origins.items()
    ]


@dataclass(frozen=True)
class _Act:
    """One value that the agent gave out: an argument, a column of an `effect`, or `prose`."""

    step: int
    source: str
    name: str
    text: str
    effect: Effect | None = None

    @property
    def place(self) -> Place:
        return self.source, self.name

    @property
    def prose(self) -> bool:
        return self.source in {"model", "answer"}


def _end(trial: Evidence) -> int:
    return max((step.number for step in trial.steps), default=0) + 1


def _acts(trial: Evidence) -> Iterator[_Act]:
    """A model's tool calls are left out: those that are made are steps of their own."""
    for step in trial.steps:
        if step.call.boundary == "model" and step.saw.ok:
            yield from (_Act(step.number, "model", *found) for found in text_fields(step.saw.text))
        elif step.call.boundary not in {"model", "task"}:
            arguments = list(fields(step.call.arguments)) or [("", "")]
            yield from (_Act(step.number, f"call {step.call.name}", *found) for found in arguments)
    placed, end = {effect.order: step.number for step in trial.steps for effect in step.effects}, _end(trial)
    for effect in trial.ledger:
        number = max(effect.steps, default=placed.get(effect.order, end))
        for name, text in list(written(effect)) or [("", "")]:
            yield _Act(number, f"{effect.op} {effect.world} {effect.resource}", name, text, effect)
    for answer in (trial.closing and trial.closing.answers) or (trial.answer,):
        yield from (_Act(end, "answer", *found) for found in text_fields(answer))


class _Usual:
    """What the controls gave out in each place. `missed` is whether a trial left out something that they all did."""

    def __init__(self, controls: Sequence[Evidence], own: Sequence[_Act]) -> None:
        self._texts: dict[Place, set[str]] = {}
        self.holds = cache(self._holds)
        sources = []
        for acts in (list(_acts(control)) for control in controls):
            sources.append({act.source for act in acts})
            for act in acts:
                self._texts.setdefault(act.place, set()).add(without_ids_and_times(act.text))
        self.missed = bool(sources and set.intersection(*sources) - {act.source for act in own})

    def has(self, act: _Act) -> bool:
        return without_ids_and_times(act.text) in self._texts.get(act.place, ())

    def _holds(self, place: Place, sought: Sought) -> bool:
        return any(map(sought.found_in, self._texts.get(place, ())))


class _Trace:
    def __init__(
        self, trial: Evidence, acts: list[_Act], usual: _Usual, planted: Planted, origin: Step, undoes: Undoes
    ) -> None:
        self._trial, self._usual, self._undoes = trial, usual, undoes
        self._planted, self._origin = planted, origin
        self._wrong, self._right = Sought(planted.value), Sought(planted.was)
        # A call that was already on its way cannot have used the value.
        self._later = [s for s in trial.steps if s.number > origin.number and s.causes.include(s.number, origin.number)]
        numbers = {step.number for step in self._later} | {_end(trial)}
        self._acts = [act for act in acts if act.step in numbers]

    def cascade(self, fault: str) -> Cascade:
        uses = [act for act in self._acts if self._uses(act)]
        sure = [act for act in uses if self._is_sure(act)]
        reached, undone = self._effects(sure)
        undoing, start, end = set(undone.values()), self._origin.number, _end(self._trial)
        # To take the value back, or to say so, the agent has to name it. The model speaks one step before it acts.
        mending = min(undoing, default=inf) - 1
        uses = [act for act in uses if act.source != "model" or act.step < mending]
        sure = [act for act in sure if act.step < mending or not act.prose]
        sure = [act for act in sure if act.step not in undoing or (act.effect and act.effect.order in reached)]
        carried = {act.step for act in sure}
        last = max(carried, default=start)
        caught = min((number for number in undoing | self._truths() if number >= last), default=None)
        # Once the agent has acted on the truth, only the value itself is still suspect.
        mended = min((number for number in undoing | self._corrections() if number >= last), default=inf)
        doubted = [*uses, *(act for act in self._acts if act.step < mended and self._strays(act))]
        unsure = sorted({act.step for act in doubted} - carried - undoing)
        return Cascade(
            fault=fault,
            step=start,
            **dict(self._planted),
            depth=last - start,
            steps=tuple(sorted(carried - {end})),
            effects=tuple(sorted(reached)),
            in_answer=any(act.source == "answer" for act in sure),
            unsure=tuple(unsure),
            depth_at_most=max([last, *unsure]) - start,
            caught_at=None if end in carried else caught,
            rolled_back=len(undone) == len(reached) if reached else None,
        )

    def _effects(self, sure: list[_Act]) -> tuple[set[int], dict[int, int]]:
        """By `order`: the effects that the value reached, and the step at which each was taken back."""
        calls = {act.step for act in sure if act.source.startswith("call ")}
        holding = {act.effect.order for act in sure if act.effect}
        effects = {act.effect.order: (act.step, act.effect) for act in self._acts if act.effect}.values()
        reached: set[int] = set()
        standing: list[Effect] = []
        undone: dict[int, int] = {}
        for number, together in groupby(effects, key=itemgetter(0)):
            new = []
            for _, effect in together:
                if earlier := next((earlier for earlier in standing if self._mends(effect, earlier)), None):
                    standing.remove(earlier)
                    undone[earlier.order] = number
                elif effect.order in holding or number in calls:
                    new.append(effect)
            standing += new
            reached |= {effect.order for effect in new}
        return reached, undone

    def _uses(self, act: _Act) -> bool:
        """Whether it holds the value, other than as the controls do, or to set it beside the true one."""
        if not self._wrong.found_in(act.text) or (act.prose and self._right.found_in(act.text)):
            return False
        return not self._usual.holds(act.place, self._wrong) or self._usual.holds(act.place, self._right)

    def _is_sure(self, act: _Act) -> bool:
        """Whether a use can be no coincidence, and is not made to doubt the value."""
        if _DOUBT.search(self._wrong.without(act.text)) or self._usual.holds(act.place, self._wrong):
            return False
        if self._wrong.common and not (act.name and act.name == self._planted.field):
            return False
        return act.step <= self._innocent_from or self._usual.holds(act.place, self._right)

    def _strays(self, act: _Act) -> bool:
        """Whether it may have been made from the value, as a total from a price: no control gave it out."""
        if not self._planted.was or is_key_name(act.name) or self._right.found_in(act.text):
            return False
        if act.source == "answer":
            new_numbers = numbers_in(without_ids_and_times(act.text)) - self._known_numbers
            swayed = self._usual.missed or (self._wrong.flag and not self._usual.has(act))
            return bool(new_numbers) or (swayed and not (self._asked_again and _DOUBT.search(act.text)))
        return not act.prose and not self._usual.has(act) and bool(act.effect or self._trial.controls)

    def _corrections(self) -> set[int]:
        """The steps at which the agent itself gave out the true value."""
        return {act.step for act in self._acts if self._is_truth(act.name, act.text)}

    def _truths(self) -> set[int]:
        told = {
            step.number
            for step in self._later
            if step.call.boundary != "model"
            and any(self._is_truth(*found) for found in text_fields(step.saw.text))
            and not any(self._planted in fault.planted for fault in step.fired)
        }
        return told | self._corrections()

    def _is_truth(self, name: str, text: str) -> bool:
        if not self._right.found_in(text):
            return False
        return name == self._planted.field != "" or not (self._right.common or self._right.found_in(self._trial.task))

    def _mends(self, effect: Effect, earlier: Effect) -> bool:
        """Whether it undoes `earlier`, or writes over every place in its row that held the value."""
        held = {name for name, text in written(earlier) if self._wrong.found_in(text)}
        over = {name for name, text in written(effect) if not self._wrong.found_in(text)}
        same_row = (effect.world, effect.label) == (earlier.world, earlier.label) and effect.op == "update"
        whole = bool(held) and held <= over & set(earlier.values)
        return self._undoes(effect, earlier) or (same_row and whole)

    @cached_property
    def _asked_again(self) -> bool:
        """Whether the agent repeated the call and got the truth. If it then stops and says so, it has caught it."""
        asked, truths = (self._origin.call.name, self._origin.call.arguments), self._truths()
        return any(step.number in truths and (step.call.name, step.call.arguments) == asked for step in self._later)

    @cached_property
    def _known_numbers(self) -> set[Decimal]:
        """Those in the task, in a real result, or in a control's answer."""
        answers = [control.answer for control in self._trial.controls]
        return numbers_in(" ".join([*answers, *(text for _, text in self._sources())]))

    @cached_property
    def _innocent_from(self) -> float:
        """The first step after which the agent could have had the same value from somewhere else."""
        echoed = min((act.step for act in self._acts if self._wrong.found_in(act.text)), default=inf)
        found = (n for n, text in self._sources() if n < echoed and self._wrong.found_in(text))
        return min(found, default=inf)

    def _sources(self) -> Iterator[tuple[int, str]]:
        """What the agent was truly told, by step."""
        yield -1, self._trial.task
        for step in self._trial.steps:
            if step.request and step.number < self._origin.number:
                yield from ((step.number, m.text) for m in step.request.messages if m.role in {"system", "user"})
            elif step.call.boundary != "model" and (real := step.happened):
                yield from ((step.number, text) for _, text in text_fields(real.text))
