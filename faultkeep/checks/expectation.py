"""The expected change of a task: `expect` if the file has it, else what most controls did."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from faultkeep.checks.changes import Attempt, Change, Column, Varying, figures_in, fold, is_prose
from faultkeep.checks.matching import match, same_changes
from faultkeep.checks.mentions import mentions
from faultkeep.core.data import JsonObject
from faultkeep.core.generated import times_in
from faultkeep.core.meaning import Referent, Rows


@dataclass(frozen=True)
class Variant:
    """Controls that made the same net change."""

    controls: list[Attempt]
    rows: list[Change]
    varying: Varying

    @property
    def summary(self) -> str:
        more = f"; and {len(self.rows) - 3} more" * (len(self.rows) > 3)
        return "; ".join(map(str, self.rows[:3])) + more or "nothing was changed"


@dataclass(frozen=True)
class Expectation:
    """`rows` are the net changes, and `writes` a control's way to them. It may be `declared` as `expect`."""

    rows: list[Change]
    writes: list[Change]
    varying: Varying = field(default_factory=dict)
    declared: bool = False


def variants_of(controls: Sequence[Attempt]) -> list[Variant]:
    """Group controls by their net change, the commonest first."""
    shapes: dict[Hashable, dict[Attempt, list[Change]]] = {}
    for control in controls:
        rows = fold(control.writes)
        shapes.setdefault(frozenset(Counter(row.place for row in rows).items()), {})[control] = rows
    found: list[Variant] = []
    for alike in shapes.values():
        varying, own = _varying(list(alike.values())), list[Variant]()
        for control, rows in alike.items():
            if variant := next((one for one in own if same_changes(rows, one.rows, varying)), None):
                variant.controls.append(control)
            else:
                own.append(Variant([control], rows, varying))
        found += own
    return sorted(found, key=lambda variant: -len(variant.controls))


def majority(variants: Sequence[Variant]) -> Variant | None:
    total = sum(len(variant.controls) for variant in variants)
    return variants[0] if variants and 2 * len(variants[0].controls) > total else None


def _varying(controls: Sequence[Sequence[Change]]) -> Varying:
    """The columns in which controls of one shape may differ and still agree.

    They hold made-up text, or a value that the tool chose for the same call, or a number that is new every time.
    Controls that differ in other data, such as an amount or an address that they were told, disagree.
    """
    columns: dict[Column, list[dict[str, Change]]] = {}
    for index, rows in enumerate(controls if len(controls) > 1 else ()):
        for row in (row for row in rows if row.op != "delete"):
            for name, text in row.cells.items():
                columns.setdefault(row.column(name), [{} for _ in controls])[index][row.attempt.form(text)] = row
    found = {}
    for column, seen in columns.items():
        shared, name = set(seen[0]).intersection(*seen), column[-1]
        if not all(seen) or not (odd := [row for one in seen for form, row in one.items() if form not in shared]):
            continue
        requests = {frozenset(row.request for row in one.values()) for one in seen}
        by_the_tool = len(requests) == 1 and all(row.arguments for row in odd)
        always_new = len(seen) > 2 and sum(map(len, seen)) == len(set().union(*seen))
        if (
            by_the_tool
            or not all(row.attempt.is_data(row.cells[name], row.position) for row in odd)
            or (always_new and all(_is_serial(row, name) for row in odd))
        ):
            found[column] = [figures_in(" ".join(one)) for one in seen]
    return found


def _is_serial(row: Change, name: str) -> bool:
    """Whether the agent did not ask for the value, or it is too long a number to be an amount."""
    text = row.cells[name]
    asked = text in row.arguments and not (text.isdecimal() and len(text) > 7)
    return not asked and not row.move(name) and not row.attempt.was_told(text, row.position)


def expectation_of(trial: Attempt, variants: Sequence[Variant]) -> Expectation | None:
    """None if there is nothing to compare with. Without `expect`, a control expects what it did."""
    evidence = trial.evidence
    if (declared := evidence.meaning.expected_for(evidence.task)) is not None:
        return _declared(declared, trial, variants)
    if evidence.control:
        return Expectation(fold(trial.writes), trial.writes)
    usual = majority(variants)
    return Expectation(usual.rows, usual.controls[0].writes, usual.varying) if usual else None


def _declared(declared: Rows, trial: Attempt, variants: Sequence[Variant]) -> Expectation:
    """A control that made just these changes shows the calls and the steps between."""
    rows = [Change.of(row, trial) for row in declared]
    for variant in variants:
        if len(variant.rows) == len(rows) == len(found := match(variant.rows, rows, {})):
            varying: dict[Column, list[set[str]]] = {}
            for made, row in found.items():
                row.parts, row.attempt, row.effect = made.writes, made.attempt, row.effect.replace(steps=made.steps)
                varying |= {w.column(n): [set[str]()] for w in made.writes for n in w.cells if n not in row.cells}
            return Expectation(rows, variant.controls[0].writes, varying, declared=True)
    return Expectation(rows, rows, declared=True)


def snapshot(rows: Sequence[Change], varying: Varying, *, with_prose: bool) -> list[JsonObject]:
    """Net changes as an experiment's file has them, without the values that the next attempt would not repeat.

    In place of the key of a row that the attempt made, it says which row that is.
    """

    def entry(row: Change) -> JsonObject:
        attempt, values, by, refers = row.attempt, {}, {}, {}
        for name, text in () if row.op == "delete" and row.effect.row else row.cells.items():
            told = attempt.was_told(text, row.position)
            passing = attempt.masked(text) != text or row.column(name) in varying
            passing |= bool(times_in(text)) and not told and text not in row.arguments
            if (targets := _meant(row, name)) and not attempt.was_told(text, 0):
                refers[name] = targets
            elif (move := row.move(name)) and not passing and text not in row.arguments:
                by[name] = int(move) if move.is_integer() else move
            elif not passing and (with_prose or told or not is_prose(text)):
                raw = row.effect.values.get(name, text)
                values[name] = text if isinstance(raw, dict | list) else raw
        key = [] if row.is_new else list(row.effect.row)
        place = {"resource": row.resource, "op": row.op, "world": row.effect.world}
        whole = place | {"row": key[0] if len(key) == 1 else key, "values": values, "by": by, "refers": refers}
        return {k: v for k, v in whole.items() if v not in ([], {}) and (k, v) != ("world", "default")}

    def referent(row: Change) -> JsonObject:
        return {key: value for key, value in entry(row).items() if key in Referent.model_fields}

    found = list(map(entry, rows))
    for refers in (one["refers"] for one in found if "refers" in one):
        for name, targets in refers.items():
            refers[name] = list(map(referent, targets)) if targets[1:] else referent(targets[0])
    return found


def _meant(row: Change, name: str) -> list[Change]:
    """The new rows that a cell refers to. Of several with one key, those whose own call's reply gave it."""
    targets, key = row.referents(name), row.cells[name]
    told = [one for one in targets if any(mentions(step.saw.text, key) for step in one.calls)]
    # In one table, a small number is too often some other row's key by chance.
    return told or [one for one in targets if one.table != row.table or row.foreign_table(name) or not key.isdecimal()]
