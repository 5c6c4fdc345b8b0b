"""What is left of the agent's effects once those that it took back are set aside."""

import re
from collections.abc import Iterable, Sequence

from faultkeep.checks.roles import is_log, words
from faultkeep.checks.writes import Writes, is_bookkeeping, reverses
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_key_name
from faultkeep.core.step import Effect, Op

Kind = tuple[str, str, Op]
_PLACE = {"id", "_key", "path", "folder", "mode"}
_BACKUP = re.compile(r"\b(?:backups?|bak)\b")


def kind_of(effect: Effect) -> Kind:
    return effect.world, effect.resource, effect.op


def row_of(effect: Effect) -> str:
    return canonical([effect.world, effect.resource, effect.row or effect.order])


def is_record_keeping(effect: Effect) -> bool:
    """Whether it is a record of the work, in a log or a table of idempotency keys, and not the work itself."""
    return is_log(effect.resource) or is_key_name(effect.resource)


def without_backups(trial: Evidence, effects: Sequence[Effect]) -> list[Effect]:
    """A backup is named as one, and copies what the task goes on to change. It harms nothing if it is left."""

    def is_named(effect: Effect) -> bool:
        return effect.op == "insert" and bool(_BACKUP.search(words(f"{effect.resource} {effect.values.get('path')}")))

    if not (named := [effect for effect in effects if is_named(effect)]):
        return list(effects)
    changed = [effect.before or {} for source in (trial, *trial.controls) for effect in source.ledger]
    old = {canonical(value) for row in changed for value in row.values()}
    backups = {effect.order for effect in named if (held := held_values(effect)) and old.issuperset(held)}
    return [effect for effect in effects if effect.order not in backups]


def held_values(effect: Effect) -> list[str]:
    """What a row or file holds, as opposed to where it is."""
    own = {name: value for name, value in effect.values.items() if name not in _PLACE and value not in (None, "", 0)}
    return [canonical(value) for name, value in own.items() if not is_bookkeeping(effect, name)]


def net(trial: Evidence, effects: Iterable[Effect]) -> list[Effect]:
    """One effect for each row, from how it was to how it ended. A row that ended as it was has none."""
    rows: dict[str, Effect] = {}
    for effect in effects:
        if first := rows.get(row := row_of(effect)):
            op = "insert" if first.before is None else "delete" if effect.after is None else "update"
            effect = effect.replace(op=op, before=first.before, steps=(*first.steps, *effect.steps))
        rows[row] = effect
    return Writes(trial, [e for e in rows.values() if e.before is not None or e.after is not None]).effects


def unreversed(trial: Evidence, effects: Sequence[Effect]) -> list[Effect]:
    """`effects`, less each update that was exactly put back, with the one that did so."""
    undone_by, gone = Writes(trial, effects).undone_by, set[int]()
    for effect in effects:
        if (earlier := undone_by.get(effect.order)) and earlier.order not in gone and reverses(effect, earlier):
            gone |= {effect.order, earlier.order}
    return [effect for effect in effects if effect.order not in gone]


def standing(trial: Evidence, effects: Sequence[Effect]) -> list[Effect]:
    """`effects`, less the rows that ended as they were, and the new rows that were voided, with what voided them.

    Where the controls set rows off against each other too, as the two sides of a transfer, that is the task.
    """
    writes = Writes(trial, effects)
    controls = trial.controls if writes.undone_by else ()
    usual = {e.resource for control in controls for e in Writes(control, control.ledger).undone_by.values()}
    left = {row_of(effect) for effect in net(trial, writes.effects)}
    for effect in writes.effects:
        undone = writes.undone_by.get(effect.order)
        if undone is None or undone.op == "update" or undone.resource in usual:
            continue
        # A row that was deleted is gone from the outcome already, and its id may have been handed out again.
        if effect.op == "update" or (not effect.row if effect.op == "delete" else row_of(effect) != row_of(undone)):
            left -= {row_of(effect), row_of(undone)}
    return [effect for effect in writes.effects if row_of(effect) in left]
