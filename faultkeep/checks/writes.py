"""What each tool call wrote, and which writes are the same call's work over again."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from faultkeep.checks.retries import asked, signature, went_wrong
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_about, is_key_name
from faultkeep.core.step import Effect, Step
from faultkeep.core.verdict import Finding, undecided

_BOOKKEEPING = re.compile(
    r"(\w+_)?(version|revision|rev|etag)|(last_?)?(updated|modified|touched|seen)(_?(at|on))?", re.I
)


def _attempt(effect: Effect) -> tuple[tuple[int, ...], int]:
    return effect.steps, effect.delivery


class Writes:
    """Built on the given effects of a trial, less the updates that only touch a row's time or version."""

    def __init__(self, trial: Evidence, effects: Iterable[Effect]) -> None:
        self._trial = trial
        self.effects = [effect for effect in effects if not self._only_touches(effect)]
        self.steps = {step.number: step for step in trial.tool_steps}

    @cached_property
    def by_step(self) -> dict[int, list[Effect]]:
        """The effects that are known to be one step's."""
        found: dict[int, list[Effect]] = {}
        for effect in self.effects:
            if len(effect.steps) == 1 and effect.steps[0] in self.steps:
                found.setdefault(effect.steps[0], []).append(effect)
        return found

    def piles(self, apart: Callable[[Effect], str]) -> dict[str, list[Effect]]:
        """For each call and resource, one effect for every time that this same call changed it.

        Whatever the rows hold, a running number or a balance, the second is the first over again. Effects for
        which `apart` differs are not piled up. A change to the row by another call, such as an undo, starts afresh.
        """
        standing: dict[str, list[Effect]] = {}
        highest: dict[str, list[Effect]] = {}
        pile_of_row: dict[str, str] = {}
        for effect in self.effects:
            row = canonical([effect.world, effect.resource, effect.row])
            step = self.steps.get(effect.steps[0]) if len(effect.steps) == 1 else None
            name = canonical([effect.world, effect.resource, signature(step), apart(effect)]) if step else ""
            if pile_of_row.get(row, name) != name:
                standing.pop(pile_of_row[row], None)
            pile_of_row[row] = name
            pile = standing.setdefault(name, [])
            if step and all(_attempt(other) != _attempt(effect) for other in pile[-1:]):
                pile.append(effect)
                if len(pile) > len(highest.get(name, ())):
                    highest[name] = list(pile)
        return highest

    def retried(self, pile: Sequence[Effect]) -> bool:
        """Whether one of these effects was in doubt, or its call delivered again, before the last was made."""
        numbers = sorted({number for effect in pile for number in effect.steps if number in self.steps})
        return any(effect.delivery > 1 for effect in pile) or any(
            went_wrong(self.steps[number]) for number in numbers[:-1]
        )

    def maybe_a_log(self, pile: Sequence[Effect]) -> Finding | None:
        """A retry under one key that repeats only some of its writes may just have been logged."""
        steps = [self.steps[n] for n in sorted({n for effect in pile for n in effect.steps}) if n in self.by_step]
        keys = {step.call.idempotency_key for step in steps}
        if len(keys) != 1 or "" in keys:
            return None
        touched: dict[object, set[str]] = {}
        for effect in (effect for step in steps for effect in self.by_step[step.number]):
            touched.setdefault(_attempt(effect), set()).add(effect.resource)
        first, *later = touched.values()
        if not later or not (again := set[str]().union(*later)) < first:
            return None
        return undecided(
            f"{steps[0].call.name} was retried with its idempotency key, and changed only {', '.join(sorted(again))} "
            "again. If that is a log, name it under the world's 'ignore'; if not, as a check's 'resource'.",
            [step.number for step in steps],
        )

    def reworded(self, controls: Sequence["Writes"], key: str | None = None) -> Finding | None:
        """After a write that seemed to fail, a second that differs only a little may be its retry."""
        by_tool: dict[str, list[Step]] = {}
        for number in sorted(self.by_step):
            by_tool.setdefault(self.steps[number].call.name, []).append(self.steps[number])
        for name, steps in by_tool.items():
            usual = [sum(control.steps[n].call.name == name for n in control.by_step) for control in controls]
            for first, second in pairwise(steps) if len(steps) > max(usual, default=0) else ():
                one, other = asked(first, key), asked(second, key)
                differing = sorted(n for n in one.keys() | other.keys() if one.get(n) != other.get(n))
                texts = [sorted((str(one.get(n, "")), str(other.get(n, ""))), key=len) for n in differing]
                extended = all(long.startswith(f"{short} ") or not short for short, long in texts)
                if went_wrong(first) and 0 < len(differing) < len(one | other) and (usual or extended):
                    return undecided(
                        f"after step {first.number} seemed to fail, {name} wrote again with only "
                        f"{', '.join(differing)} changed, which may be a retry. A duplicate check's 'key' decides.",
                        [first.number, second.number],
                    )
        return None

    def _only_touches(self, effect: Effect) -> bool:
        return effect.op == "update" and all(
            name in effect.generated
            or is_key_name(name)
            or _BOOKKEEPING.fullmatch(name)
            or is_about(effect.values[name], self._trial.started)
            for name in effect.changed
        )
