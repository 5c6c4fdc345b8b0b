"""Whether two changes are the same work, though what is made up in each attempt differs.

An id or a time is masked, but what it says is still compared: which rows it links, and how far from now it lies.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import islice

from faultkeep.checks.changes import Attempt, Change, Varying, figures_in, is_prose
from faultkeep.checks.mentions import mentions
from faultkeep.core.data import canonical
from faultkeep.core.generated import object_ids_in, seconds_after, times_in

# How many pairs one round of matching compares. Without a bound, judging would be quadratic.
COMPARISONS = 20_000
_HOPS, _YEAR = 3, 366 * 86400
# Time zones differ by a multiple of this many seconds.
_ZONE = 900


def differences(own: Change, usual: Change, varying: Varying, hops: int = _HOPS) -> list[str]:
    """The columns in which two changes of one place differ. References are followed for so many `hops`."""
    if own.op == "delete" and own.effect.row:
        return []
    names = usual.cells if usual.declared else {**own.cells, **usual.cells}
    found = [name for name in names if not _agree(name, own, usual, varying, hops)]
    if own.op == "update" and not (usual.declared or own.attempt.evidence.control):
        # What looks like a restamp may move a deadline.
        stamps = sorted((own.restamped | usual.restamped) - names.keys())
        found += (
            n
            for n in stamps
            if _is_another_time(own.after.get(n, ""), own.attempt, usual.after.get(n, ""), usual.attempt)
        )
    return found


def _agree(name: str, own: Change, usual: Change, varying: Varying, hops: int) -> bool:
    if usual.declared and (wanted := usual.declared.refers.get(name)):
        return any(row.fits(one) for row in own.referents(name) for one in wanted)
    mine, theirs = ((one.after or one.before).get(name, "") for one in (own, usual))
    if (move := usual.move(name)) and (move == own.move(name) or usual.declared):
        return move == own.move(name)
    if links_other_rows(name, own, usual, varying):
        return False
    seen = None if usual.declared else varying.get(own.column(name))
    if mine == theirs:
        return bool(seen) or not _is_respelt(name, own, usual)
    form = own.attempt.form(mine)
    if form == usual.attempt.form(theirs):
        if not seen and (_is_respelt(name, own, usual) or _is_another_time(mine, own.attempt, theirs, usual.attempt)):
            return False
        # An id in place of one that the control looked up may be invented.
        return own.attempt.was_told(mine, own.position) or usual.looked_up.isdisjoint(object_ids_in(theirs))
    if seen:
        figures = figures_in(form)
        other_figures = set.intersection(*seen) - figures and figures.difference(*seen)
        return bool(mine) and not other_figures and not own.is_torn(name)
    if mine in own.attempt.made and _refer_alike(name, own, usual, varying, hops):
        return not mentions(usual.attempt.evidence.asked, theirs)
    return _equally_far_from_now(mine, own.attempt, theirs, usual.attempt)


def _refer_alike(name: str, own: Change, usual: Change, varying: Varying, hops: int) -> bool:
    """Whether two cells hold the keys of like new rows. An amount may be some row's key by chance."""
    rows = ((one, other) for one in own.points_to(name) for other in usual.points_to(name) if one.table == other.table)
    if own.foreign_table(name):
        return any(rows)
    return bool(hops) and any(not differences(one, other, varying, hops - 1) for one, other in rows)


def links_other_rows(name: str, own: Change, usual: Change, varying: Varying) -> bool:
    """Whether a foreign key or a made-up id ties a row to others than in the control, though both made those rows."""
    if usual.declared:
        return False
    if own.foreign_table(name) and (meant := {row.content(varying) for row in usual.points_to(name)}):
        linked = {row.content(varying) for row in own.points_to(name)}
        return meant.isdisjoint(linked) and meant <= _contents(own.attempt, "", varying)
    mine, theirs = (one.cells.get(name, "") for one in (own, usual))
    if (
        mine == theirs
        or not (ids := own.attempt.made_up_ids(mine))
        or not (others := usual.attempt.made_up_ids(theirs))
    ):
        return False
    for one, other in zip(sorted(ids, key=mine.index), sorted(others, key=theirs.index), strict=False):
        if (key := (one, other, usual.attempt, *varying)) not in own.attempt.memo:
            odd = _contents(own.attempt, one, varying) ^ _contents(usual.attempt, other, varying)
            made = [_contents(attempt, "", varying) for attempt in (own.attempt, usual.attempt)]
            own.attempt.memo[key] = any(row in made[0] and row in made[1] for row in odd)
        if own.attempt.memo[key]:
            return True
    return False


def _contents(attempt: Attempt, held: str, varying: Varying) -> set[Hashable]:
    """What the attempt's writes that hold this made-up id share with their like. With no id, what all of them do."""
    if (key := (held, *varying)) not in attempt.memo:
        writes = attempt.holders.get(held, ()) if held else attempt.writes
        attempt.memo[key] = {write.content(varying) for write in writes}
    found: set[Hashable] = attempt.memo[key]
    return found


def _is_respelt(name: str, own: Change, usual: Change) -> bool:
    """Whether a like value has another case, spacing or type than in any control. In a line of prose that is style."""
    if own.attempt.evidence.control or (mine := own.spellings.get(name)) == (theirs := usual.spellings.get(name)):
        return False
    if isinstance(mine, str) and isinstance(theirs, str):
        one, other = own.attempt.masked(mine).rstrip("\n"), usual.attempt.masked(theirs).rstrip("\n")
        differs = one != other and ("\n" in other or not is_prose(other))
    else:
        differs = isinstance(mine, bool) != isinstance(theirs, bool) and not usual.declared
    return differs and canonical(mine) not in own.attempt.usual_spellings


def _is_another_time(mine: str, own: Attempt, theirs: str, usual: Attempt) -> bool:
    """Whether two readings of the clock lie at other distances from their attempts, as two deadlines may."""
    # A recorded control may have run in another time zone.
    same_run = own.evidence.id.partition("/")[0] == usual.evidence.id.partition("/")[0]
    for one, other in zip(times_in(mine), times_in(theirs), strict=False):
        ahead, due = seconds_after(one, own.evidence.started), seconds_after(other, usual.evidence.started)
        if one != other and ahead is not None and due is not None:
            slack = max(own.slack, usual.slack)
            later = ahead - due + usual.lasted + slack
            if not 0 <= (later if same_run else later % _ZONE) <= own.lasted + usual.lasted + 2 * slack:
                return True
    return False


def _equally_far_from_now(mine: str, own: Attempt, theirs: str, usual: Attempt) -> bool:
    """Whether two values differ only in times that follow the clock, as an expiry does."""
    times = times_in(mine), times_in(theirs)
    for one, other in zip(*times, strict=False):
        ahead, due = seconds_after(one, own.evidence.started), seconds_after(other, usual.evidence.started)
        if (
            ahead is not None
            and due is not None
            and abs(due) < _YEAR
            and abs(ahead - due) < max(own.slack, usual.slack)
        ):
            mine, theirs = mine.replace(one, ""), theirs.replace(other, "")
    return bool(times[0]) and own.form(mine) == usual.form(theirs)


def match(own: Sequence[Change], usual: Sequence[Change], varying: Varying) -> dict[Change, Change]:
    """Give each of `own` an equal among `usual`, where there is one. None is given twice."""
    found: dict[Change, Change] = {}
    groupings: tuple[Callable[[Change], Hashable], ...] = (lambda c: c.content(varying), lambda c: c.place)
    for group_of in groupings:
        rest, taken = [change for change in own if change not in found], set(found.values())
        groups: dict[Hashable, dict[Change, None]] = {}
        # Kept in reverse, as a dict is quick to take from at its end only.
        for other in (other for other in reversed(usual) if rest and other not in taken):
            groups.setdefault(group_of(other), {})[other] = None
        for change in rest:
            group = groups.get(group_of(change), {})
            nearby = islice(reversed(group), 1 + COMPARISONS // len(rest))
            if equal := next((other for other in nearby if not differences(change, other, varying)), None):
                found[change] = equal
                group.popitem() if equal is next(reversed(group)) else group.pop(equal)
    return found


def same_changes(own: Sequence[Change], usual: Sequence[Change], varying: Varying) -> bool:
    return len(own) == len(usual) == len(match(own, usual, varying))
