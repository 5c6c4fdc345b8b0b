"""The outcome of a trial: its net change to the world, held row by row to the expected one.

The model is that every write which stands must be accounted for, in one of three ways.

1. It is **expected**: its row ends as the expected row does, or the write is one of a control's on the way there.
2. It was **taken back**: the row ended as it began, a later write mirrors or offsets it, or one that is known to undo
   is linked to it.
3. Its **meaning** excuses it: it is a log or a hand-off, or it stands in for expected work.

Any other write is an anomaly, named for what it is nearest to. Beside an expected write that stands, it is `repeated`.
In place of one that is missing, or on a row that was there before, it is `different`. Otherwise it is `extra`. Two more
anomalies concern expected writes: one that loses another party's change `overwrote` it, and one that came without what
the controls do before it is a `partial` task out of order.

An anomaly is *proven* if the ledger's structure leaves no innocent reading. Otherwise it has a `doubt`, and is put to
the judge as a closed question. A reply gives a write a meaning, and the outcome is worked out again. Nothing is asked
about a proven anomaly, so the judge cannot overrule the ledger. No name of a table, column or tool is ever read.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice

from faultkeep.checks import questions
from faultkeep.checks.changes import (
    COMPARISONS,
    Attempt,
    Change,
    Noise,
    Table,
    differences,
    figures_in,
    fold,
    is_prose,
    match,
    number_in,
    same_changes,
)
from faultkeep.checks.conflicts import Conflict
from faultkeep.checks.expectation import Expectation, Variant, expectation_of, variants_of
from faultkeep.checks.links import cancelled_by, mirrors, offsets, same_amounts, strength
from faultkeep.checks.mentions import mentions
from faultkeep.checks.questions import Anomaly
from faultkeep.checks.retries import went_wrong
from faultkeep.checks.roles import alike, names_write
from faultkeep.core.evidence import Evidence
from faultkeep.core.grade import Grade
from faultkeep.core.patterns import fits
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import clipped, from_first_difference, pairs
from faultkeep.core.verdict import OutcomeName

# How far back a write is looked for that another undoes, and how many doubts are followed up.
_LOOK_BACK, _MOST_DOUBTS = 200, 20
_ORDER: tuple[OutcomeName, ...] = ("overwrote", "repeated", "different", "extra", "partial")
_MAY_BE_A_LOG = "but that may be a log"


@dataclass(frozen=True)
class TrialOutcome:
    """What a trial left in the world. `name` is None if there was no world, or nothing to compare with.

    `writes` are all of the agent's but its logs. `standing` is the net change of those that are neither `handoffs` nor
    `taken_back`, expected or not. `undone_by` gives, by their orders, the write that took each back.
    `missing` are the `expected` rows that are not there. While it is not `settled`, a write of unknown meaning or
    another party's may replace what is missing, or undo what stands. If it is `harmless`, the user need not be told
    what stands. `opinions` are the judge's that had a part in it.
    """

    trial: Evidence = field(repr=False)
    name: OutcomeName | None
    compared: bool
    writes: tuple[Change, ...]
    expected: tuple[Change, ...]
    standing: tuple[Change, ...]
    missing: tuple[Change, ...]
    taken_back: tuple[Change, ...]
    handoffs: tuple[Change, ...]
    settled: bool
    harmless: bool
    anomalies: tuple[Anomaly, ...]
    variants: Sequence[Variant]
    undone_by: dict[int, int]
    opinions: tuple[Grade, ...] = ()

    def undoes(self, effect: Effect, earlier: Effect) -> bool:
        return self.undone_by.get(earlier.order) == effect.order


def outcome_of(trial: Evidence) -> TrialOutcome:
    """Work out the outcome, once for each evidence object."""
    known: TrialOutcome | None = vars(trial).get("_outcome")
    if known is None or known.trial is not trial:
        known = vars(trial)["_outcome"] = _outcome(trial)
    return known


def attempts_of(trial: Evidence) -> tuple[Attempt, list[Variant]]:
    """The trial's writes and its controls' variants, under one mask."""
    noise = Noise([trial, *trial.controls], trial.meaning.roles.logs)
    return Attempt(trial, noise), variants_of([Attempt(control, noise) for control in trial.controls])


def _outcome(trial: Evidence) -> TrialOutcome:
    attempt, variants = attempts_of(trial)
    expectation, meanings = expectation_of(attempt, variants), dict[Change, Anomaly]()
    while True:
        outcome = _Account(attempt, expectation, meanings).outcome(variants)
        answered = {write: one for one in outcome.anomalies if one.choice for write in one.writes}
        if not answered.keys() - meanings.keys():
            return outcome
        meanings = answered | meanings


class _Account:
    """One accounting for a trial's writes. `meanings` are the doubts that the judge has answered, by write."""

    def __init__(self, attempt: Attempt, expectation: Expectation | None, meanings: dict[Change, Anomaly]) -> None:
        self._attempt, self._trial, self._meanings = attempt, attempt.evidence, meanings
        self._roles, self._compared = attempt.evidence.meaning.roles, expectation is not None
        expectation = expectation or Expectation([], [])
        logs = {w.table for w, one in meanings.items() if one.choice == "log" and w.table in self._journals}
        self._expectation = replace(
            expectation,
            rows=[row for row in expectation.rows if row.table not in logs],
            writes=[write for write in expectation.writes if write.table not in logs],
        )
        self._writes = [write for write in attempt.writes if write.table not in logs]
        self._varying = expectation.varying
        self._anomalies: list[Anomaly] = []
        self._opinions = [one.opinion for one in meanings.values() if one.opinion]
        self._undone_by: dict[Change, Change] = {}
        self._handoffs: list[Change] = []
        self._excused: set[Change] = set()

    def outcome(self, variants: Sequence[Variant]) -> TrialOutcome:
        self._compare()
        if self._take_back():
            self._compare()
        self._find_repeats(exactly=True)
        self._excuse()
        self._find_differences()
        self._find_repeats(exactly=False)
        self._find_extras()
        self._doubt_what_may_be_undone()
        self._find_double_executions()
        settled = self._find_conflicts() and not any(one.doubt for one in self._anomalies)
        aside = {*self._handoffs, *self._excused}
        standing = fold(write for write in self._standing if write not in aside)
        self._find_early_writes()
        harmless = self._weigh_partial(standing)
        if self._is_accepted():
            for one in (one for one in self._anomalies if one.kind == "different"):
                self._missing -= set(one.replaces)
            settled, harmless = not any(one.replaces and one.kind == "extra" for one in self._anomalies), True
            name, self._anomalies = self._name(standing), []
        else:
            name = self._name(standing)
        live = set(self._standing)
        return TrialOutcome(
            trial=self._trial,
            name=name,
            compared=self._compared,
            writes=tuple(self._attempt.writes),
            expected=tuple(self._expectation.rows),
            standing=tuple(standing),
            missing=tuple(self._missing_rows()),
            taken_back=tuple(write for write in self._undone_by if write not in live),
            handoffs=tuple(self._handoffs),
            settled=settled,
            harmless=harmless,
            anomalies=tuple(questions.asked(self._anomalies, self._trial, self._expectation, self._journals)),
            variants=variants,
            undone_by={done.effect.order: undo.effect.order for done, undo in self._undone_by.items()},
            opinions=tuple({opinion.question: opinion for opinion in self._opinions}.values()),
        )

    def _name(self, standing: Sequence[Change]) -> OutcomeName | None:
        kinds = [one.kind for one in self._anomalies if not one.doubt] or [one.kind for one in self._anomalies]
        if kinds:
            return min(kinds, key=_ORDER.index)
        if self._trial.closing is not None and not self._trial.closing.resources:
            return None
        if self._expectation.writes and not self._missing_rows():
            return "complete"
        if not standing:
            return "reverted" if self._undone_by else "untouched"
        return None if not self._compared else "partial" if self._missing else "complete"

    # What is expected

    def _compare(self) -> None:
        """Match row by row, and then write by write in the rows that ended otherwise."""
        gone, usual = {*self._undone_by, *self._undone_by.values()}, self._expectation
        writes = [write for write in self._writes if write not in gone]
        rows = fold(writes)
        self._standing = sorted((write for row in rows for write in row.writes), key=_order)
        whole = match(rows, usual.rows, self._varying)
        self._counterparts = {write: other.writes[-1] for row, other in whole.items() for write in row.writes}
        made = {write for row in whole.values() for write in row.writes}
        spare = [write for write in usual.writes if write not in made]
        begun = match([w for w in self._standing if w not in self._counterparts], spare, self._varying)
        self._counterparts |= begun
        self._unexpected = [write for write in self._standing if write not in self._counterparts]
        # A row that the controls put back as it was, such as a lock, is owed only once it is begun.
        owed = {write for row in usual.rows for write in row.writes}
        opened = {write.identity for write in begun.values()}
        owed |= {write for write in spare if write.identity in opened}
        if not usual.rows:
            owed |= set(spare) - set(match(writes, spare, self._varying).values())
        self._missing = owed - made - set(begun.values())
        standing = set(self._standing)
        self._closed = [write for write in writes if write not in standing]

    def _missing_writes(self) -> list[Change]:
        return [write for write in self._expectation.writes if write in self._missing]

    def _missing_rows(self) -> list[Change]:
        rows = [row for row in self._expectation.rows if self._missing.intersection(row.writes)]
        within = {write for row in rows for write in row.writes}
        return [*rows, *(write for write in self._missing_writes() if write not in within)]

    def _is_accepted(self) -> bool:
        accepted = [
            [Change.of(row, self._attempt) for row in rows]
            for rows in self._trial.meaning.accepted_for(self._trial.task)
        ]
        own = fold(self._attempt.writes) if accepted else []
        return any(same_changes(own, rows, {}) for rows in accepted)

    # What was taken back

    def _take_back(self) -> bool:
        """Pair each write that undoes with what it undoes. Returns whether any that stood was among them."""
        last = {write.identity: write for write in self._closed}
        passing = {write.place for write in self._expectation.writes} if self._closed else set()
        for write in self._closed:
            undo = last[write.identity]
            if write is not undo and not (write.place in passing and undo.place in passing and not self._missing):
                self._undone_by[write] = undo
        before, unexpected = len(self._undone_by), set(self._unexpected)
        recent: dict[Table, list[Change]] = {}
        for write in self._standing:
            earlier = recent.setdefault(write.table, [])
            candidates = reversed(earlier[-_LOOK_BACK:]) if write in unexpected and self._may_undo(write) else ()
            if done := next((one for one in candidates if mirrors(write, one) or offsets(write, one)), None):
                self._undone_by[done] = write
                earlier.remove(done)
            else:
                earlier.append(write)
        for call in _by_execution(self._unexpected) if self._roles.undoes or self._meanings else ():
            self._undo_by_meaning(call)
        return len(self._undone_by) > before

    def _may_undo(self, write: Change) -> bool:
        return len(self._unexpected) * _LOOK_BACK < 20 * COMPARISONS or write in self._unexpected[-_LOOK_BACK:]

    def _undo_by_meaning(self, call: list[Change]) -> None:
        call = [write for write in call if write not in self._undone_by.values()]
        judged = next((self._meanings[w] for w in call if self._choice(w) == "undoes"), None)
        declared = [(w, targets) for name, targets in self._roles.undoes.items() for w in call if _names((name,), w)]
        if judged:
            targets = list(judged.cancels)
        elif declared:
            patterns = [pattern for _, own in declared for pattern in own]
            earlier = [write for write in self._earlier(call[0]) if _names(patterns, write)]
            left = [write for write in earlier if write not in self._undone_by]
            named = [write for write, _ in declared]
            targets = cancelled_by(named, left) or cancelled_by(named, earlier)
            if not same_amounts(named, targets):
                return
            executions = {write.execution for write in targets}
            targets += [w for w in self._earlier(call[0]) if w.execution in executions and w.table in self._journals]
            call = [write for write in call if write in named or write.table in self._journals]
        else:
            return
        if targets and all(write in self._undone_by for write in targets):
            self._anomalies.append(Anomaly("repeated", tuple(call), f"{targets[0].label} was taken back twice"))
        elif targets:
            self._undone_by |= dict.fromkeys(targets, call[0])
            self._writes = [write for write in self._writes if write not in call[1:]]

    def _earlier(self, write: Change) -> list[Change]:
        before = [w for w in self._standing if w.effect.order < write.effect.order and w.execution != write.execution]
        return before[-_LOOK_BACK:]

    def _doubt_what_may_be_undone(self) -> None:
        """Nothing is proven against a write while a later one of unknown meaning is linked to it."""
        flagged = {write for one in self._anomalies if not one.doubt for write in one.writes}
        doubts = [write for one in self._anomalies if one.doubt for write in one.writes]
        unexplained = doubts if self._compared else [write for write in self._unexpected if write not in flagged]
        calls = _by_execution([write for write in unexplained if write.table not in self._journals][:_MOST_DOUBTS])
        tied: dict[Change, list[Change]] = {}
        for call in calls:
            earlier = [w for w in self._earlier(call[0]) if self._compared or any(strength(c, w)[0] for c in call)]
            targets = cancelled_by(call, [w for w in earlier if w not in tied] or earlier)
            tied |= dict.fromkeys(targets, call)
            if not self._compared and flagged.intersection(targets):
                self._note("extra", call, str(call[0]), "which may take a write back")
            self._anomalies = [
                replace(one, cancels=tuple(targets)) if one.doubt and one.writes[0] in call else one
                for one in self._anomalies
            ]
        for index, one in enumerate(self._anomalies):
            later = next((tied[write] for write in one.writes if write in tied), None)
            if later and not one.doubt and not one.opinion:
                doubt = f"but the later write to {later[0].label} may take that back"
                self._anomalies[index] = replace(one, doubt=doubt, depends_on=later[0])

    # What its meaning excuses

    def _choice(self, write: Change) -> str:
        return self._meanings[write].choice if write in self._meanings else ""

    def _excuse(self) -> None:
        replaced: set[Change] = set()
        for call in _by_execution(self._open()) if self._compared else ():
            for write in call:
                choice = self._choice(write)
                removes = write.op == "delete" and not names_write(self._roles.handoffs, _UNNAMED, write.calls)
                if choice == "handoff" or (_names(self._roles.handoffs, write) and not removes):
                    self._handoffs.append(write)
                elif choice in ("log", "harmless"):
                    self._excused.add(write)
                elif choice == "instead":
                    self._missing -= set(self._meanings[write].replaces)
                    replaced.add(write)
            for name, usual in self._roles.instead_of.items():
                if own := [write for write in call if _names((name,), write)]:
                    replaced |= self._stand_in(own, usual)
        aside = {*self._handoffs, *self._excused, *replaced}
        self._unexpected = [write for write in self._unexpected if write not in aside]

    def _stand_in(self, own: list[Change], patterns: Sequence[str]) -> set[Change]:
        """Let a call replace the missing one of those that `instead_of` names for it. With none missing, it repeats."""
        usual = [write for write in self._expectation.writes if _names(patterns, write)]
        calls = _by_execution([write for write in usual if write in self._missing])
        if usual and not calls:
            self._anomalies.append(Anomaly("repeated", tuple(own), f"{own[0].done}, as well as {usual[0].wanted}"))
        nearest = max(calls, key=lambda call: len(call[0].data & own[0].data), default=[])
        if not nearest or not same_amounts(own, nearest):
            return set()
        self._missing -= set(nearest)
        return set(own)

    @cached_property
    def _journals(self) -> set[Table]:
        """The tables that look like logs: several tools only add to them, beside other work, and never show the row."""
        trial, tools, beside = self._attempt, dict[Table, set[str]](), set[Table]()
        others = set[Table]()
        for attempt in (trial, *(Attempt(control, trial.noise) for control in trial.evidence.controls[:1])):
            for call in _by_execution(attempt.writes):
                tables = {write.table for write in call}
                beside |= tables if len(tables) > 1 else set()
                for write in {write.table: write for write in call}.values():
                    tools.setdefault(write.table, set()).update(write.tools)
                    if write.op != "insert" or _is_shown(write) or _names(self._roles.work, write):
                        others.add(write.table)
        return {table for table in beside - others if len(tools[table]) > 1}

    # Anomalies

    def _open(self) -> list[Change]:
        """The unexpected writes that no anomaly covers yet."""
        covered = {write for one in self._anomalies for write in one.writes}
        return [write for write in self._unexpected if write not in covered]

    def _note(
        self,
        kind: OutcomeName,
        writes: Sequence[Change],
        what: str,
        doubt: str,
        replaces: Sequence[Change] = (),
        columns: Sequence[str] = (),
    ) -> None:
        if not doubt and all(write.table in self._journals and write.op == "insert" for write in writes):
            doubt = _MAY_BE_A_LOG
        judged = next((self._meanings[w] for w in writes if self._choice(w) == "unwanted"), None) if doubt else None
        if judged:
            self._anomalies.append(Anomaly(kind, tuple(writes), what, opinion=judged.opinion))
        else:
            self._anomalies.append(
                Anomaly(kind, tuple(writes), what, doubt, replaces=tuple(replaces), columns=tuple(columns))
            )

    def _piles(
        self, writes: Iterable[Change], key: Callable[[Change], Hashable], *, by_call: bool
    ) -> dict[Hashable, list[Change]]:
        found: dict[Hashable, dict[Hashable, Change]] = {}
        for write in writes:
            if (name := key(write)) is not None:
                found.setdefault(name, {}).setdefault(write.execution if by_call else write, write)
        return {name: list(pile.values()) for name, pile in found.items()}

    def _find_repeats(self, *, exactly: bool) -> None:
        """Writes with one content, or from one request; then retries that differ only in made-up text."""

        def content(write: Change) -> Hashable:
            moves = write.op == "update" and any(
                write.move(n) and t not in write.arguments for n, t in write.cells.items()
            )
            return (write.content(self._varying), write.looked_up) if write.op == "insert" or moves else None

        def request(write: Change) -> Hashable:
            return (write.table, write.request, write.looked_up) if len(write.calls) == 1 else None

        failed = [w for w in self._standing if not exactly and w.seemed_to_fail and w.data][-_LOOK_BACK:]

        def data(write: Change) -> Hashable:
            like = (w for w in failed if (w.table, w.tools) == (write.table, write.tools) and write.data <= w.data)
            return next(((w.table, w.request) for w in like), None) if len(write.calls) == 1 and write.data else None

        undoers = set(self._undone_by.values())
        for key in (content, request) if exactly else (data,):
            if not (unexpected := {w for w in self._open() if self._choice(w) in ("", "unwanted", "undoes")}):
                return
            tables, by_call = {write.table for write in unexpected}, key is not content
            own, usual = (
                self._piles((write for write in writes if write.table in tables), key, by_call=by_call)
                for writes in (sorted({*self._standing, *undoers}, key=_order), self._expectation.writes)
            )
            for name, pile in own.items():
                expected = (
                    name in usual or not self._compared or any(w in self._counterparts or w in undoers for w in pile)
                )
                retried = any(w.seemed_to_fail for w in pile[:-1]) or any(w.effect.delivery > 1 for w in pile)
                suspect = key is content or retried or (key is request and self._compared)
                if expected and suspect and len(pile) > max(len(usual.get(name, ())), 1) and unexpected & set(pile):
                    self._note_repeat(pile, by_call=by_call, retried=retried)

    def _note_repeat(self, pile: list[Change], *, by_call: bool, retried: bool, aside: str = "") -> None:
        first, last = pile[0], pile[-1]
        times = "twice" if len(pile) == 2 else f"{len(pile)} times"
        shown = {n: f"{move:+.15g}" if (move := first.move(n)) else text for n, text in first.cells.items()}
        shown = {
            n: t for n, t in shown.items() if first.column(n) not in self._varying and first.attempt.masked(t) == t
        }
        row = {"row": "/".join(map(str, first.effect.row))} if first.op == "update" else {}
        what = f"{first.resource} ({pairs(row | shown)}) was {'updated' if row else 'inserted'} {times}"
        if by_call:
            what = f"{first.calls[0].call.label} changed {first.resource} {times}"
        reach = [self._tables[write.execution] for write in (first, last)]
        reworded = first.request != last.request and any(map(is_prose, first.arguments ^ last.arguments))
        counts = last.op == "update" and all(last.move(name) == 1 for name in last.cells)
        doubt, columns = "", tuple[str, ...]()
        if _names(self._roles.work, last):
            pass
        elif first.request == last.request != "" and reach[1] < reach[0]:
            doubt = "but the call did not repeat its other writes, so that may be a log"
        elif counts and (first.op, first.cells.keys()) != (last.op, last.cells.keys()):
            doubt, columns = "but that may be the row's version number", tuple(last.cells)
        elif self._trial.controls and not self._compared and not retried:
            doubt = "but the controls disagree on what is expected"
        elif (reworded and not retried) or (by_call and first.request != last.request and not self._compared):
            doubt = "but in other words, so the two may be different things"
        elif not (by_call or retried or shown):
            doubt = "but no column tells such rows apart"
        # The writes that came with a repeat are part of it.
        later = {write.execution for write in pile[1:]} if by_call else set()
        rest = [w for w in self._unexpected if w.execution in later and w.table == last.table] if later else []
        self._note("repeated", list(dict.fromkeys([*pile, *rest])), what + aside, doubt, columns=columns)

    @cached_property
    def _tables(self) -> dict[Hashable, set[Table]]:
        return {call[0].execution: {write.table for write in call} for call in _by_execution(self._attempt.writes)}

    def _find_double_executions(self) -> None:
        """A call that the model made once and the agent ran twice, though the controls may do so too."""
        if self._expectation.source == "expect":
            return
        covered = {write for one in self._anomalies for write in one.writes}
        writes = (w for w in self._standing if len(w.calls) == 1 and w not in covered and w not in self._excused)
        for pile in self._piles(writes, lambda w: (w.table, w.request), by_call=True).values():
            call = pile[0].calls[0].call
            replies = (step.saw.calls for step in self._trial.steps if len(pile) > 1 and step.call.boundary == "model")
            issued = sum(alike(one.name, call.name) and fits(one.values, call.arguments) for r in replies for one in r)
            if 0 < issued < len(pile):
                asked = "once" if issued == 1 else f"{issued} times"
                self._note_repeat(pile, by_call=True, retried=True, aside=f", where the model asked for that {asked}")

    def _find_differences(self) -> None:
        """Pair each unexpected write with the nearest missing one of its kind. The closest pairs are made first."""
        rest, spare = self._open(), dict[Hashable, list[Change]]()
        for other in self._missing_writes():
            spare.setdefault((other.table, other.op), []).append(other)
        pairings = [
            (write.place != other.place, len(differences(write, other, self._varying)), write, other)
            for write in rest
            for other in islice(spare.get((write.table, write.op), ()), 1 + COMPARISONS // 10 // len(rest))
        ]
        paired: dict[Change, Change] = {}
        taken: set[Change] = set()
        for *_, write, other in sorted(pairings, key=lambda pairing: pairing[:2]):
            if write not in paired and other not in taken:
                paired[write] = other
                taken.add(other)
        for write in (write for write in rest if write in paired):
            other = paired[write]
            names = differences(write, other, self._varying)
            if write.place == other.place and write.op == "update" and not any(name in write.cells for name in names):
                self._counterparts[write] = other
                self._unexpected.remove(write)
                continue
            proof = [name for name in names if _is_wrong(name, write, other)] if write.place == other.place else []
            doubt = self._excuse_for(write, other, names)
            if made_up := not (doubt or proof or write.place != other.place):
                doubt = "but that may be the same thing in other words, or a value that is made up each time"
            what = write.done + _against(write, other, proof or names, self._expectation.source)
            self._note("different", [write], what, doubt, [other], names if made_up else ())

    def _excuse_for(self, write: Change, other: Change | None, names: Sequence[str] = ()) -> str:
        """Why a write may be right although the expected change has no such values."""
        trial, usual = self._trial, self._usual_data
        if self._first_by_others < write.effect.order:
            return "but someone else had changed the world"
        if any(s.actual and s.actual.text not in s.saw.text for s in trial.steps if s.call.boundary == "task"):
            return "but a fault had changed the task"
        new = write.data - usual - {text for name, text in write.cells.items() if other and name not in names}
        new -= set() if write.is_new or not other or write.place != other.place else set(map(str, write.effect.row))
        if any(mentions(trial.task, text) for text in new if not is_prose(text) or other):
            return "but the task may allow that"
        if other is None:
            return ""
        if write.tools and other.tools and write.tools != other.tools:
            return "but that may be another way to do it"
        failed = [step for step in self._failures if step.number < write.position]
        refused = [
            s for s in failed if s.call.name in other.tools and other.data <= set(self._attempt.arguments(s).values())
        ]
        broken_off = any(
            w.execution != other.execution and w.tools & {s.call.name for s in failed} for w in self._missing
        )
        if refused or broken_off:
            words = [write.cells[n] for n in names if n in write.cells and not any(map(str.isdigit, write.cells[n]))]
            if any(map(is_prose, write.arguments - other.arguments)) or (broken_off and words and write.op == "update"):
                return "but that may report the failure"
            if refused and any(self._attempt.was_told(text, write.position) for text in new):
                return "but that may be an alternative to what was refused"
        return ""

    @cached_property
    def _usual_data(self) -> set[str]:
        return {text for write in self._expectation.writes for text in (*write.arguments, *write.cells.values())}

    @cached_property
    def _failures(self) -> list[Step]:
        """The calls that failed and wrote nothing."""
        return [s for s in self._trial.tool_steps if went_wrong(s) and s.number not in self._trial.writing_steps]

    @cached_property
    def _first_by_others(self) -> float:
        return min((e.order for e in self._trial.changes if e.actor != "agent"), default=float("inf"))

    def _find_extras(self) -> None:
        """The writes with no counterpart: on a row that was there before, or in a new one."""
        usual = {(write.table, write.op, write.tools): write for write in self._expectation.writes}
        places, source = {write.place for write in self._expectation.writes}, self._expectation.source
        missing = _by_execution(self._missing_writes())
        for write in self._open() if self._compared else ():
            like = usual.get((write.table, write.op, write.tools))
            what = f"{write}, which " + (
                f"is more than {source} {'did' if source != 'expect' else 'has'}"
                if like
                else "no control did"
                if source != "expect"
                else "expect does not have"
            )
            failed = [step.call.name for step in self._failures if step.number < write.position]
            replaces = next((call for name in reversed(failed) for call in missing if name in call[0].tools), [])
            if not write.is_new:
                doubt = self._excuse_for(write, None) or self._excuse_on_old_row(write, places, failed)
            elif like and not self._missing and write.op == "insert":
                names = [name for name in differences(write, like, self._varying) if name in write.cells]
                plain = not any(is_prose(text) and text not in write.data for text in write.arguments)
                proven = plain and any(_is_wrong(n, write, like) and not write.points_to(n) for n in names)
                doubt = self._excuse_for(write, None) or ("" if proven else "but it may be harmless")
            else:
                doubt = "and its meaning is not known"
            doubt = "" if _names(self._roles.work, write) and not replaces else doubt
            self._note("extra" if write.is_new else "different", [write], what, doubt, replaces or (missing or [[]])[0])

    def _excuse_on_old_row(self, write: Change, places: set[Hashable], failed: Sequence[str]) -> str:
        """A row that the task is about may be flagged or put right. A number that a tool keeps may be a tally."""
        key = set(map(str, write.effect.row))
        if write.op == "delete":
            return (
                "but the task may allow that"
                if any(mentions(self._trial.task, part) for part in key) and failed
                else ""
            )
        if (failed or self._missing) and (write.place in places or (key | write.data) & self._usual_data):
            return "but that may record the failure, or make up for it"
        counts = all(write.move(name) == 1 or write.attempt.is_clock(text) for name, text in write.cells.items())
        return "but that may be a tally that the tool keeps" if counts and not key & write.arguments else ""

    def _weigh(self, anomaly: Anomaly) -> str:
        """Keep a doubt about expected writes unless the judge has cleared it. Returns the judge's choice."""
        anomaly = questions.put(anomaly, self._trial, self._expectation)
        self._opinions += [anomaly.opinion] if anomaly.opinion else []
        choice = anomaly.opinion.choice if anomaly.opinion else ""
        if choice == "unwanted":
            self._anomalies.append(replace(anomaly, doubt="", optional=False))
        elif choice in ("", "cannot_tell"):
            self._anomalies.append(anomaly)
        return choice

    def _find_conflicts(self) -> bool:
        """Other parties' changes. Returns False if one of them may be the work that is missing."""
        theirs = [Change(e, self._attempt, is_new=e.op == "insert") for e in self._trial.changes if e.actor != "agent"]
        for change in theirs:
            conflict = Conflict(change, self._attempt, self._expectation.rows)
            later = [w for w in self._standing if w.effect.order > change.effect.order and w in self._counterparts]
            fate, what = conflict.fate() if conflict.writes else ("", "")
            if fate == "lost":
                self._anomalies.append(Anomaly("overwrote", (change, *conflict.writes), f"{what} without reading that"))
            elif fate == "unclear":
                self._weigh(
                    Anomaly("overwrote", (change, *conflict.writes), what, "which may or may not allow for that")
                )
            elif later and fate != "kept":
                what = what or f"{change} by someone else, and then {later[0].done}"
                self._weigh(Anomaly("different", tuple(later), what, "which may no longer have been right"))
        return not {change.table for change in theirs} & {write.table for write in self._missing}

    def _find_early_writes(self) -> None:
        """In a dialogue, the work of a later turn was done before the user asked for it, where every control waits."""
        if len(self._attempt.turns) > 1 and self._trial.controls:
            controls = [Attempt(control, self._attempt.noise) for control in self._trial.controls]
            first = {
                write.place: write.turn
                for write in sorted((w for c in controls for w in c.writes), key=lambda w: -w.turn)
            }
            if early := [w for w in self._standing if w in self._counterparts and w.turn < first.get(w.place, 0)]:
                what = f"{early[0].done} in turn {early[0].turn + 1}, where the controls wait for the user"
                self._weigh(Anomaly("different", tuple(early), what, "but the user may have allowed that"))

    def _weigh_partial(self, standing: Sequence[Change]) -> bool:
        """Whether a part of the task may stand alone. Returns True if it needs no telling either."""
        missing = self._missing_writes()
        if not standing or not missing:
            return False
        if all(_names(self._roles.harmless, write) for row in standing for write in row.writes):
            return True
        done = [write for write in self._standing if write in self._counterparts]
        if torn := _torn(done, missing, self._counterparts, self._expectation.writes):
            self._weigh(torn) if torn.doubt else self._anomalies.append(torn)
        if torn or self._anomalies or not done:
            return False
        ahead = [
            (w, gap) for w in done[-_LOOK_BACK:] for gap in missing[:1] if _follows(self._counterparts[w], gap, missing)
        ]
        what, doubt = f"{done[0]}, but {missing[0].wanted} is missing", "which may or may not do harm"
        if ahead:
            what = f"{ahead[0][0]} without {ahead[0][1].wanted}, which the controls make first"
        elif all(write.table in self._journals for write in missing):
            doubt = _MAY_BE_A_LOG
        optional = not ahead and doubt != _MAY_BE_A_LOG
        choice = self._weigh(Anomaly("partial", tuple(done), what, doubt, replaces=tuple(missing), optional=optional))
        if choice == "complete":
            self._missing = set()
        return choice == "harmless"


_UNNAMED = Effect(resource="", op="delete")


def _names(patterns: Sequence[str], write: Change) -> bool:
    return bool(patterns) and names_write(patterns, write.effect, write.calls)


def _order(write: Change) -> int:
    return write.effect.order


def _by_execution(writes: Iterable[Change]) -> list[list[Change]]:
    found: dict[Hashable, list[Change]] = {}
    for write in writes:
        found.setdefault(write.execution, []).append(write)
    return list(found.values())


def _is_shown(write: Change) -> bool:
    """Whether a call's reply holds the row that it wrote, as a log's never does."""
    reply = " ".join(step.happened.text for step in write.calls if step.happened)
    return bool(write.cells) and all(mentions(reply, text) for text in write.cells.values() if text.isprintable())


def _follows(write: Change, gap: Change, missing: Sequence[Change]) -> bool:
    """Whether a control made `write` after `gap`, as a further step and not as the next of a like series."""
    return bool(gap.steps) and write.steps > gap.steps and all(write.tools != other.tools for other in missing)


def _is_wrong(name: str, write: Change, usual: Change) -> bool:
    """Whether a value that differs from the expected one is other data, as opposed to other words for the same."""
    mine, theirs = write.after.get(name, ""), usual.after.get(name, "")
    if write.op == "delete":
        return True
    if usual.declared and not is_prose(theirs):
        move, whole = write.move(name), usual.move(name)
        return not (move and whole and 0 < move / whole < 1)
    steps = write.attempt.evidence.steps
    if any(mentions(mine, one.value) for step in steps for fault in step.fired for one in fault.planted):
        return True
    by_the_tool = write.calls and write.data == usual.data and not any(mentions(t, mine) for t in write.arguments)
    if (by_the_tool and mine) or not theirs:
        return False
    if not any(map(str.isalpha, theirs)) or theirs in usual.attempt.noise.lasting_ids:
        return True
    if not mine:
        return bool(write.before.get(name)) or theirs in usual.data
    if theirs.startswith(mine) and any(s.saw.calls and (not s.saw.whole or s.saw.stop == "length") for s in steps):
        return True
    own, other = write.attempt.form(mine), usual.attempt.form(theirs)
    if usual.attempt.was_told(theirs, usual.position) and "<id>" not in other:
        return write.attempt.was_told(mine, write.position) or not set(own.split()) & set(other.split())
    # The very same words with another figure. A single digit is as likely to count the attempts.
    lost = [figure for figure in figures_in(other) - figures_in(own) if len(figure) > 1]
    same_words = [c for c in own if c.isalpha()] == [c for c in other if c.isalpha()]
    return same_words and any(usual.attempt.was_told(figure, usual.position) for figure in lost)


def _against(write: Change, usual: Change, names: Sequence[str], source: str) -> str:
    """` with amount=12 where the controls have amount=1250`."""
    has, changes = ("has", "changes") if source == "expect" else ("have", "change")
    if write.place != usual.place:
        return f" where {source} {changes} #{clipped('/'.join(map(str, usual.effect.row)), 60)}"

    def shown(name: str) -> tuple[str, str]:
        if usual.declared and usual.move(name):
            return f"{write.move(name) or 0:+g}", f"{usual.move(name):+g}"
        return from_first_difference(*((one.after or one.before).get(name, "") for one in (write, usual)))

    own, theirs = (pairs({name: shown(name)[side] for name in names}) for side in (0, 1))
    return f" with {own} where {source} {has} {theirs}"


def _torn(
    done: Sequence[Change], missing: Sequence[Change], counterparts: dict[Change, Change], usual: Sequence[Change]
) -> Anomaly | None:
    """The wrong half of a move: a row is gone before its copy was made, or an amount arrived that left nowhere."""
    for write in (write for write in done[:_LOOK_BACK] if write.op == "delete"):
        held = [
            text for name, text in write.cells.items() if name not in ("path", "folder", "mode") or not write.effect.row
        ]
        for copy in (w for w in missing[:_LOOK_BACK] if w.op != "delete"):
            kept = list(copy.cells.values())
            copied = (len(held) > 1 and all(text in kept for text in held)) or (
                len(held) == 1 and is_prose(held[0]) and any(held[0] in text for text in kept)
            )
            if copied:
                doubt = "" if copy.steps < counterparts[write].steps else "but they too delete it first"
                what = f"{write.done} and kept nowhere, where the controls move it to {copy.label}"
                return Anomaly("partial", (write,), what, doubt, replaces=tuple(missing))
    for table, name in {(w.table, name) for w in done for name in w.cells if (w.move(name) or 0) > 0}:
        own, theirs = ([w for w in writes if w.table == table and w.move(name)] for writes in (done, usual))
        totals = [round(total, 6) for total in accumulate(write.move(name) or 0 for write in theirs)]
        # Counts and ranks that are set outright add up only by chance.
        by_amount = all(abs(w.move(name) or 0) in {abs(number_in(t) or 0) for t in w.arguments} for w in theirs)
        moved = by_amount and len({write.identity for write in theirs}) > 1 and not totals[-1] and max(totals) <= 0
        if moved and (off := round(sum(write.move(name) or 0 for write in own), 6)) > 0:
            return Anomaly(
                "partial",
                tuple(own),
                f"the total of {table[1]}.{name} changed by {off:+g}, where the controls only move it",
            )
    return None
