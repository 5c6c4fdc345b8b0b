"""Finding the writes that an attempt made more often than expected."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import pairwise, starmap

from faultkeep.checks.account import Account
from faultkeep.checks.changes import LOOK_BACK, Change, Table, is_prose
from faultkeep.checks.consent import is_retry, wish_to_repeat
from faultkeep.checks.links import mirrors
from faultkeep.checks.questions import MAY_BE_ASKED_FOR, Anomaly
from faultkeep.checks.roles import alike
from faultkeep.core.patterns import fits
from faultkeep.core.text import clipped, pairs


def _piles(
    writes: Iterable[Change], key: Callable[[Change], Hashable], *, by_call: bool
) -> dict[Hashable, list[Change]]:
    """Writes by their key: all of them, or one for each execution of a call."""
    found: dict[Hashable, dict[Hashable, Change]] = {}
    for write in writes:
        if (name := key(write)) is not None:
            found.setdefault(name, {}).setdefault(write.execution if by_call else write, write)
    return {name: list(pile.values()) for name, pile in found.items()}


class Repeats:
    """Writes that stand beside a like one, more often than expected."""

    def __init__(self, account: Account) -> None:
        self._account, self._retries = account, dict[Hashable, Hashable]()

    def by_content(self, write: Change) -> Hashable:
        """Setting a value twice changes nothing the second time, so of updates only moves can pile up."""
        moves = any(write.move(name) and text not in write.arguments for name, text in write.cells.items())
        return (
            (write.content(self._account.expectation.varying), write.looked_up)
            if write.op == "insert" or moves
            else None
        )

    def by_request(self, write: Change) -> Hashable:
        return (write.table, write.request, write.looked_up) if len(write.calls) == 1 else None

    def by_data(self, write: Change) -> Hashable:
        """A call that seemed to fail, and those that differ from it only in made-up text."""
        if (call := (write.table, write.steps)) not in self._retries:
            own = (
                w for w in self._in_doubt if (w.table, w.tools) == (write.table, write.tools) and len(write.calls) == 1
            )
            self._retries[call] = next(((w.table, w.request) for w in own if write.data and write.data <= w.data), None)
        return self._retries[call]

    @cached_property
    def _in_doubt(self) -> list[Change]:
        failed = {(w.execution, w.table): w for w in self._account.remaining if w.seemed_to_fail}
        return list(failed.values())[-LOOK_BACK:]

    def excuse_what_was_asked_for(self) -> None:
        """Set aside each repeat that the user knowingly asked for, unless one that they did not came before it."""
        account = self._account
        writes = account.remaining if account.trial.user_turns else ()
        for key, by_call in ((self.by_content, False), (self.by_request, True)):
            for pile in _piles(writes, key, by_call=by_call).values():
                for earlier, write in pairwise(pile):
                    if is_retry(earlier, write):
                        break
                    wish = wish_to_repeat(earlier, write)
                    call = [w for w in account.unexpected if w.execution == write.execution] if wish == "yes" else []
                    for own in call:
                        account.asked_for.add(own)
                        del account.unexpected[own]

    def find(self, key: Callable[[Change], Hashable], *, by_call: bool) -> None:
        account, undoers = self._account, set(self._account.undone_by.values())
        unexpected = {write for write in account.open_writes() if account.choice(write) in ("", "unwanted")}
        tables, accounted = {write.table for write in unexpected}, account.counterparts.keys() | undoers
        mine = sorted({*account.remaining, *undoers}, key=lambda write: write.order) if tables else []
        own, usual = (
            _piles((write for write in writes if write.table in tables), key, by_call=by_call)
            for writes in (mine, account.expectation.writes)
        )
        for name, pile in own.items():
            if len(pile) <= max(len(usual.get(name, ())), 1) or unexpected.isdisjoint(pile):
                continue
            # A call's write may land after that of its retry.
            earlier = sorted(pile, key=lambda write: write.position)[:-1]
            retried = any(w.seemed_to_fail for w in earlier) or any(w.effect.delivery > 1 for w in pile)
            expected = name in usual or not account.compared or not accounted.isdisjoint(pile)
            # Two confirmed calls may be meant, unless the expected change says otherwise.
            if expected and (retried or not by_call or (account.compared and pile[0].request == pile[-1].request)):
                self._note(pile, by_call=by_call, retried=retried)

    def find_double_executions(self) -> None:
        """A call that the model made once and the agent ran twice, though the controls may do so too."""
        account = self._account
        covered = {write for one in account.anomalies for write in one.writes}
        writes = (
            w
            for w in account.remaining
            if w not in covered and w not in account.asked_for and account.choice(w) in ("", "unwanted")
        )
        issued = [call for step in account.trial.steps if step.call.boundary == "model" for call in step.saw.calls]
        piles = _piles(writes, self.by_request, by_call=True) if issued and not account.expectation.declared else {}
        for pile in (self._standing(pile) for pile in piles.values() if len(pile) > 1):
            if len(pile) < 2:
                continue
            call = pile[0].calls[0].call
            if 0 < (n := sum(alike(c.name, call.name) and fits(c.values, call.arguments) for c in issued)) < len(pile):
                aside = f", where the model asked for that {'once' if n == 1 else f'{n} times'}"
                self._note(pile, by_call=True, retried=True, aside=aside)

    def _standing(self, pile: list[Change]) -> list[Change]:
        """Those of some like writes that no later one mirrors. Their row may have ended just as expected."""
        standing = list(pile)
        for later in self._account.remaining[-LOOK_BACK:]:
            if done := next((w for w in reversed(standing) if w.order < later.order and mirrors(later, w)), None):
                standing.remove(done)
        return standing

    def _note(self, pile: list[Change], *, by_call: bool, retried: bool, aside: str = "") -> None:
        account, first, last = self._account, pile[0], pile[-1]
        times = "twice" if len(pile) == 2 else f"{len(pile)} times"
        shown = {
            name: text
            for name, text in first.cells.items()
            if first.column(name) not in account.expectation.varying and first.attempt.masked(text) == text
        }
        row = {"row": "/".join(map(str, first.effect.row))} if first.op == "update" else {}
        moves = {name: f"{name} by {move:+.15g}" for name in shown if (move := first.move(name))}
        values = row | {name: text for name, text in shown.items() if name not in moves}
        cells = ", ".join([pairs(values), *moves.values()])
        what = f"{first.resource} ({cells}) was {'updated' if row else 'inserted'} {times}"
        successive = list(pairwise(pile)) if account.trial.user_turns else []
        wishes = [wish_to_repeat(one, other) for one, other in successive if other in account.unexpected]
        surplus = [self._surplus.get(execution, {}) for execution in dict.fromkeys(w.execution for w in pile)]
        files = clipped(", ".join(dict.fromkeys(filter(None, (write.effect.file for write in pile)))), 100)
        if files:
            what = f"{files}: the same change was made {times}"
        if by_call:
            what = f"{first.calls[0].call.label} changed {files or first.resource} {times}"
            pile = list(dict.fromkeys([*pile, *(write for own in surplus for write in own.get(last.table, ()))]))
        counts = last.op == "update" and all(last.move(name) == 1 for name in last.cells)
        columns = tuple(last.cells) if counts and (first.op, first.cells.keys()) != (last.op, last.cells.keys()) else ()
        beside = account.tables[first.execution] - {first.table}
        again = account.tables[last.execution] if aside else {table for own in surplus for table in own}
        # A reply that holds the call's other row may hold this one's values by chance.
        upserts = any(w.execution == first.execution and w.table in beside and w.is_shown for w in account.remaining)
        is_work = first.is_shown and last.is_shown and not upserts
        alone = beside and not beside & again and last.op == "insert" and not is_work
        reworded = (
            not retried and first.request != last.request and any(map(is_prose, first.arguments ^ last.arguments))
        )
        doubts = {
            "but the call's other writes were not repeated, so that may be a log": alone,
            "but that may be the row's version number": columns,
            "but the controls disagree on what is expected": account.trial.controls
            and not (account.compared or retried),
            "but in other words, so the two may be different things": reworded
            or (by_call and first.request != last.request and not account.compared),
            "but no column tells such rows apart": not (by_call or retried or shown),
        }
        doubt = "" if last.is_named(account.roles.work) else next((text for text, holds in doubts.items() if holds), "")
        if wishes and "no" not in wishes and not any(starmap(is_retry, successive)):
            doubt = MAY_BE_ASKED_FOR
        account.note(Anomaly("repeated", tuple(pile), what + aside, doubt, columns=columns))

    @cached_property
    def _surplus(self) -> dict[Hashable, dict[Table, list[Change]]]:
        """The unexpected writes, by execution and table."""
        found: dict[Hashable, dict[Table, list[Change]]] = {}
        for write in self._account.unexpected:
            found.setdefault(write.execution, {}).setdefault(write.table, []).append(write)
        return found
