"""Links between the writes of one attempt, by their values and by declared foreign keys."""

from collections.abc import Container, Sequence

from faultkeep.checks.changes import Change, is_prose, number_in, text_of
from faultkeep.checks.mentions import fields, mentions
from faultkeep.core.text import clipped


def mirrors(write: Change, earlier: Change) -> bool:
    """Whether an update puts back all that an earlier one changed in its row, and does nothing else."""
    if not (write.op == earlier.op == "update" and write.identity == earlier.identity):
        return False
    return write.cells.keys() == earlier.cells.keys() and all(
        move == -(earlier.move(name) or 0) if (move := write.move(name)) else text == earlier.before.get(name, "")
        for name, text in write.cells.items()
    )


def offsets(write: Change, earlier: Change) -> bool:
    """Whether a later call's new row has the opposite amount, and names nobody and nothing else."""
    if not (write.op == earlier.op == "insert") or write.execution == earlier.execution:
        return False
    opposite = shared = False
    for name in {**write.cells, **earlier.cells}:
        mine, theirs = write.cells.get(name, ""), earlier.cells.get(name, "")
        if mine == theirs or earlier in write.points_to(name):
            shared = True
        elif (number := number_in(mine)) is not None and -number == number_in(theirs):
            opposite = True
        elif is_prose(mine) and any(mentions(mine, text_of(part)) for part in earlier.effect.row):
            continue  # A remark that cites the earlier row.
        elif mine and theirs and (number is not None or _was_given(mine, write) or _was_given(theirs, earlier)):
            return False
    return opposite and shared


def _was_given(text: str, write: Change) -> bool:
    return text in write.arguments and write.attempt.was_told(text, write.position)


def _known(write: Change) -> set[str]:
    """The values that a later call could have from this one: its row's, its arguments and its reply's."""
    replies = (value for step in write.calls if step.happened for _, value in fields(step.happened.text))
    return _given(write) | {text_of(value).removeprefix("-") for value in (*write.effect.row, *replies)}


def _given(write: Change) -> set[str]:
    return {text.removeprefix("-") for text in (*write.cells.values(), *write.arguments)}


def strength(write: Change, earlier: Change) -> tuple[int, int]:
    """How closely a write is tied to an earlier one: by its row (2) or its key (1), and by how many values."""
    carries = any(earlier in write.points_to(name) for name in write.cells)
    return 2 if write.identity == earlier.identity else int(carries), len(_given(write) & _known(earlier))


def cancelled_by(call: Sequence[Change], earlier: Sequence[Change], taken: Container[Change]) -> list[Change]:
    """What a call takes back, if it takes anything back: the writes to its own rows, or else the most closely linked.

    The new rows that came with those are among them. An update of another row has to be put back by itself. Of equally
    close writes, it is the latest that is not `taken` already.
    """
    latest = {write.identity: write for write in earlier}
    rows = {write.identity for write in call}
    found = [w for w in earlier if w.identity in rows and (w.is_new or w is latest[w.identity])]
    if not found:
        sample = list({write.table: write for write in call}.values())
        ranks = {other: max(strength(write, other) for write in sample) for other in reversed(earlier)}
        linked = [other for other, rank in ranks.items() if any(rank)]
        found = [max(linked, key=lambda other: (ranks[other], other not in taken))] if linked else []
    executions = {write.execution for write in found}
    return [write for write in earlier if write in found or (write.op == "insert" and write.execution in executions)]


def other_keys(call: Sequence[Change], targets: Sequence[Change]) -> str:
    """Say which figures a call was given that they lack. Empty if it changes their rows or carries a key of theirs."""
    if any(strength(call[0], target)[0] for target in targets):
        return ""
    known = set[str]().union(*map(_known, targets))
    odd = sorted(text for text in call[0].data if any(map(str.isdigit, text)) and text.removeprefix("-") not in known)
    return f"it was given {clipped(', '.join(odd), 60)}, which {targets[0].label} does not have" if odd else ""


def other_data(own: Sequence[Change], others: Sequence[Change]) -> str:
    """Say how one group of writes has other amounts than the other, or names another party than the task does."""
    mine, theirs = (dict(fields(calls[0].call.arguments if (calls := one[0].calls) else {})) for one in (own, others))
    asked = own[0].attempt.evidence.asked
    for name in sorted(mine.keys() & theirs.keys()):
        one, other = text_of(mine[name]), text_of(theirs[name])
        names = all(text.replace(" ", "").isalpha() for text in (one, other)) and (one in own[0].data or one.istitle())
        if names and mentions(asked, other) and not mentions(asked, one):
            return f"its {name} is {clipped(one, 40)} where {others[0].resource} has {clipped(other, 40)}"
    return _other_amounts(own, others)


def _other_amounts(own: Sequence[Change], others: Sequence[Change]) -> str:
    """Say which numbers differ, if one group of writes has a part or another amount than the other."""
    mine, theirs = _amounts(own), _amounts(others)
    if not mine or not theirs or mine <= theirs or theirs <= mine or max(mine) == max(theirs):
        return ""
    has, wanted = (", ".join(f"{n:.15g}" for n in sorted(odd)[-3:]) for odd in (mine - theirs, theirs - mine))
    return f"its amount is {has} where {others[0].resource} has {wanted}"


def _amounts(writes: Sequence[Change]) -> set[float]:
    """The numbers that the agent asked for or that moved, but for keys."""
    found = (
        write.move(name) if write.op == "update" and text not in write.arguments else number_in(text)
        for write in writes
        for name, text in write.cells.items()
        if not write.points_to(name) and (write.op == "insert" or not write.is_new)
    )
    return {abs(number) for number in found if number}
