"""Simpler forms of a plan."""

from collections.abc import Callable, Iterator

from faultkeep.core.data import JsonObject
from faultkeep.faults.plan import Rule
from faultkeep.payloads.search import Plan

# Gives None for a rule that the experiment would refuse.
Parse = Callable[[JsonObject], Rule | None]
# Keys for which less is milder, with the least that is worth trying. Their defaults may be more than was written.
_AMOUNTS = {"delay": 0.01, "retry_after": 0.01, "keep_alive": 0.01, "rate": 0.01, "size": 1, "copies": 2, "after": 1}


def without(plan: Plan, start: int, count: int) -> Plan:
    return (*plan[:start], *plan[start + count :])


def closed_up(plan: Plan, parse: Parse) -> Iterator[Plan]:
    """The plan less one rule, with later ones moved up: they may have aimed at the retries that it brought about."""
    rules = [rule for written in plan if (rule := parse(written))]
    for index, gone in enumerate(rules):
        shift, aim = gone.when.times, (gone.when.boundary, gone.when.target)
        moved = tuple(
            _with_when(written, nth=max(rule.when.nth - shift, gone.when.nth))
            if shift != "always" and (rule.when.boundary, rule.when.target) == aim and rule.when.nth > gone.when.nth
            else written
            for written, rule in zip(plan, rules, strict=True)
        )
        if moved != plan:
            yield without(moved, index, 1)


def milder(plan: Plan, parse: Parse) -> Iterator[Plan]:
    """The plan with one count or parameter made simpler, the boldest change first."""
    for index, written in enumerate(plan):
        if rule := parse(written):
            for changed in (*_counts(written, rule), *_parameters(written, rule)):
                if (other := parse(changed)) and _says(other) != _says(rule):
                    yield (*plan[:index], changed, *plan[index + 1 :])


def _says(rule: Rule) -> tuple[JsonObject, JsonObject]:
    return rule.fault.model_dump(), rule.when.model_dump()


def _counts(written: JsonObject, rule: Rule) -> Iterator[JsonObject]:
    when = rule.when
    if when.probability is not None:
        yield _with_when(written, probability=None)
    for times in (1, 2, 4, 8) if when.times == "always" else _fewer(when.times):
        yield _with_when(written, times=None if times == rule.fault.usual_times() else times)
    for nth in _fewer(when.nth):
        yield _with_when(written, nth=nth)


def _fewer(number: int) -> list[int]:
    return sorted({1, number // 2, number - 1} - {0, number})


def _parameters(written: JsonObject, rule: Rule) -> Iterator[JsonObject]:
    values = rule.fault.model_dump()
    for key in (key for key in written if key not in {"kind", "when"}):
        if key in _AMOUNTS and isinstance(value := values.get(key), int | float):
            least = _AMOUNTS[key]
            for less in (least, value / 10, value / 2):
                if least <= (less := int(less) if isinstance(least, int) else round(less, 2)) < value:
                    yield {**written, key: less}
        else:
            yield {name: value for name, value in written.items() if name != key}


def _with_when(written: JsonObject, **changes: object) -> JsonObject:
    """None takes a key out."""
    when = written.get("when")
    changed = {**(when if isinstance(when, dict) else {"task": True}), **changes}
    return {**written, "when": {key: value for key, value in changed.items() if value is not None}}
