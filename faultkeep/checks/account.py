"""Accounting for a trial's writes: those that are expected, taken back, or excused by their meaning."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from faultkeep.checks.changes import LOOK_BACK, Attempt, Change, Table, by_execution, figures_in, fold, text_of
from faultkeep.checks.expectation import Expectation
from faultkeep.checks.links import cancelled_by, mirrors, offsets, other_data, other_keys
from faultkeep.checks.matching import match
from faultkeep.checks.mentions import fields
from faultkeep.checks.questions import MAY_BE_A_LOG, Anomaly
from faultkeep.checks.retries import broke, holds_data
from faultkeep.checks.roles import selects
from faultkeep.core.step import DECLARED


class Account:
    """One accounting. `meanings` are the doubts that the judge has answered, by write.

    Each `remaining` write has one of the `counterparts` in the expectation, is among the `handoffs` or
    the `excused`, is a repeat that the user `asked_for`, stands in for a write that is then no longer `missing`, or is
    `unexpected`.
    `misfits` say, for an execution of a call, why the role that it was given does not account for it.
    """

    def __init__(self, attempt: Attempt, expectation: Expectation | None, meanings: Mapping[Change, Anomaly]) -> None:
        self.attempt, self.trial, self.meanings = attempt, attempt.evidence, meanings
        self.roles, self.compared = self.trial.meaning.roles, expectation is not None
        logs = {w.table for w, one in meanings.items() if one.choice == "log" and w.table in self.journals}
        usual = expectation or Expectation([], [])
        rows, writes = ([one for one in own if one.table not in logs] for own in (usual.rows, usual.writes))
        self.expectation = replace(usual, rows=rows, writes=writes)
        self.undone_by: dict[Change, Change] = {}
        self.handoffs: list[Change] = []
        self.excused: set[Change] = set()
        self.asked_for: set[Change] = set()
        self.read_back: set[int] = set()
        self.anomalies: list[Anomaly] = []
        self.misfits: dict[Hashable, str] = {}
        self._gone = {write for write in attempt.writes if write.table in logs}
        self._compare()
        if self._take_back():
            self._compare()
        self._excuse_lookups()

    def choice(self, write: Change) -> str:
        return self.meanings[write].choice if write in self.meanings else ""

    def note(self, anomaly: Anomaly) -> None:
        """Add an anomaly, in doubt if it may be a log, and with none if the judge has found it unwanted."""
        if not anomaly.doubt and all(write.table in self.journals for write in anomaly.writes):
            anomaly = replace(anomaly, doubt=MAY_BE_A_LOG)
        if anomaly.doubt and self.choice(last := anomaly.writes[-1]) == "unwanted":
            anomaly = replace(anomaly, doubt="", grade=self.meanings[last].grade)
        self.anomalies.append(anomaly)

    def open_writes(self) -> list[Change]:
        """The unexpected writes that no anomaly covers yet."""
        covered = {write for one in self.anomalies for write in one.writes}
        return [write for write in self.unexpected if write not in covered]

    def missing_writes(self) -> list[Change]:
        return [write for write in self.expectation.writes if write in self.missing]

    def missing_rows(self) -> list[Change]:
        rows = [row for row in self.expectation.rows if self.missing.intersection(row.writes)]
        within = {write for row in rows for write in row.writes}
        return [*rows, *(write for write in self.missing_writes() if write not in within)]

    def before(self, write: Change) -> list[Change]:
        """The latest remaining writes of the calls before this one's."""
        return [w for w in self.remaining if w.order < write.order and w.execution != write.execution][-LOOK_BACK:]

    @cached_property
    def tables(self) -> dict[Hashable, set[Table]]:
        """What each execution of a call wrote to."""
        return {call[0].execution: {write.table for write in call} for call in by_execution(self.attempt.writes)}

    @cached_property
    def journals(self) -> set[Table]:
        """The tables that look like logs, which is never more than a doubt.

        Rows are only added, and no reply shows them. Several tools add them beside other work, one came with putting
        the task's work back, or a lookup adds one each time that it is made. Declared effects are work by the user's
        word.
        """
        tools, beside, others = dict[Table, set[str]](), set[Table](), set[Table]()
        lookups = Counter[tuple[Table, str]]()
        controls = [Attempt(one, self.attempt.noise) for one in self.trial.controls[:1]]
        for attempt in (self.attempt, *controls):
            for call in by_execution(attempt.writes):
                own = {write.table: write for write in call}
                beside |= own.keys() if len(own) > 1 else set()
                if attempt is self.attempt and len(call) == 1:
                    marks = _marks_of_a_lookup(call[0], least=2 if call[0].tools & self._doubted else 3)
                    lookups.update((call[0].table, mark) for mark in marks)
                for table, write in own.items():
                    tools.setdefault(table, set()).update(write.tools)
                    # A lookup's reply holds what it was asked for, and so does the row that it leaves.
                    shown = write.is_shown and not (write.tools & self._doubted and len(_other_data(write)) > 1)
                    is_work = write.op != "insert" or shown or write.is_named(self.roles.work)
                    others |= {table} if is_work else set()
        found = {table for table in beside if len(tools[table]) > 1} | {key[0] for key, n in lookups.items() if n > 1}
        found.update(*(self.tables[undo.execution] for usual in controls for undo in _undoings(self.attempt, usual)))
        return {table for table in found - others if table[0] != DECLARED}

    @cached_property
    def _doubted(self) -> set[str]:
        """The tools with a reply that came whole and wrong, which is a reason to look again, not to write again."""
        return {step.call.name for step in self.trial.tool_steps if step.actual and not broke(step)}

    def _compare(self) -> None:
        """Match row by row, and then write by write in the rows that ended otherwise."""
        usual, varying = self.expectation, self.expectation.varying
        writes = [write for write in self.attempt.writes if write not in self._gone]
        rows = fold(writes)
        remaining = {write for row in rows for write in row.writes}
        self.remaining = [write for write in writes if write in remaining]
        self._closed = [write for write in writes if write not in remaining]
        whole = match(rows, usual.rows, varying)
        made = {write for row in whole.values() for write in row.writes}
        spare = [write for write in usual.writes if write not in made]
        self.counterparts = {write: other.writes[-1] for row, other in whole.items() for write in row.writes}
        begun = match([write for write in self.remaining if write not in self.counterparts], spare, varying)
        self.counterparts |= begun
        self.unexpected = dict.fromkeys(write for write in self.remaining if write not in self.counterparts)
        # A row that the controls put back as it was, as a lock, is owed once it is begun or tried, or if it is all
        # there is.
        opened = {write.identity for write in begun.values()}
        owed = {write for row in usual.rows for write in row.writes} | {w for w in spare if w.identity in opened}
        refused = {step.call.name for step in self.trial.tool_steps if broke(step)}
        tried = {write.identity for write in spare if write.tools & refused}
        if passing := [w for w in spare if w not in owed and (w.identity in tried or not usual.rows)]:
            owed |= set(passing) - set(match(writes, passing, varying).values())
        self.missing = owed - made - set(begun.values())

    def _excuse_lookups(self) -> None:
        """Set aside the row that a call leaves when its reply proves it a read.

        The reply holds the row of another tool's write that seemed to fail, and the table looks like a log. Or it
        holds the whole result of a control's call that is missing, and that left only a row in the same table.
        """
        for write in [w for w in islice(self.unexpected, LOOK_BACK) if _lookup_result(w)]:
            result = _lookup_result(write)
            doubtful = (w for w in self.before(write) if w.seemed_to_fail and w.tools != write.tools)
            shown = (w for w in doubtful if w.table != write.table and w.cells and result.issuperset(w.cells.values()))
            reads_back = {number for w in shown for number in w.steps if write.table in self.journals}
            self.read_back |= reads_back
            like = (w for w in self.missing_writes()[:LOOK_BACK] if w.table == write.table and w.tools != write.tools)
            usual = next((w for w in like if set() < _lookup_result(w) <= result), None)
            if reads_back or usual:
                self.missing -= {usual}
                self.remaining.remove(write)
                del self.unexpected[write]

    def _take_back(self) -> bool:
        """Pair each write that undoes with what it undoes. Returns whether any that stood was among them."""
        last = {write.identity: write for write in self._closed}
        passing = {write.place for write in self.expectation.writes if self._closed and not self.missing}
        for write in self._closed:
            if write is not (undo := last[write.identity]) and not {write.place, undo.place} <= passing:
                self.undone_by[write] = undo
        recent: dict[Table, list[Change]] = {}
        suspects, gone = set(list(self.unexpected)[-5 * LOOK_BACK :]), len(self._gone)
        for write in self.remaining:
            earlier = recent.setdefault(write.table, [])
            candidates = reversed(earlier[-LOOK_BACK:]) if write in suspects else ()
            if done := next((one for one in candidates if mirrors(write, one) or offsets(write, one)), None):
                self._undo([done], [write])
                earlier.remove(done)
            else:
                earlier.append(write)
        for call in by_execution(write for write in self.unexpected if write not in self._gone):
            if judged := next((self.meanings[write] for write in call if self.choice(write) == "undoes"), None):
                self._undo(judged.cancels, call)
            elif own := [write for write in call if write.is_named(tuple(self.roles.undoes))]:
                self._undo_as_declared(own, call)
        return len(self._gone) > gone

    def _undo_as_declared(self, own: list[Change], call: list[Change]) -> None:
        """A call that is declared to undo takes back what it is linked to, unless it names other keys or amounts."""
        patterns = [p for name, targets in self.roles.undoes.items() if own[0].is_named((name,)) for p in targets]
        before, undoers = self.before(own[0]), set(self.undone_by.values())
        earlier = [write for write in before if write.is_named(patterns) and write not in undoers]
        targets = cancelled_by(own, earlier, self.undone_by)
        unlinked = "it is linked to no earlier write that the role names"
        if misfit := (other_keys(own, targets) or other_data(own, targets)) if targets else unlinked:
            self.misfits[own[0].execution] = f"roles.undoes does not cover the call, as {misfit}"
        else:
            executions = {write.execution for write in targets}
            logged = [write for write in before if write.execution in executions and write.table in self.journals]
            self._undo([*targets, *logged], [write for write in call if write in own or write.table in self.journals])

    def _undo(self, targets: Sequence[Change], call: Sequence[Change]) -> None:
        if all(write in self.undone_by for write in targets):
            self.anomalies.append(Anomaly("repeated", tuple(call), f"{targets[0].label} was taken back twice"))
        else:
            self.undone_by |= dict.fromkeys(targets, call[0])
            self._gone |= {*targets, *call}

    def excuse(self) -> None:
        """Set aside the unexpected writes that are hand-offs, logs, harmless, or in place of missing ones."""
        replacing: set[Change] = set()
        for call in by_execution(self.open_writes()) if self.compared else ():
            for write in call:
                # That a table is for hand-offs does not excuse emptying it.
                removes = write.op == "delete" and not any(selects(self.roles.handoffs, s.call) for s in write.calls)
                if (choice := self.choice(write)) == "handoff" or (write.is_named(self.roles.handoffs) and not removes):
                    self.handoffs.append(write)
                elif choice in ("log", "harmless", "asked"):
                    self.excused.add(write)
                elif choice == "instead":
                    self.missing -= set(self.meanings[write].replaces)
                    replacing.add(write)
            for name, usual in self.roles.instead_of.items():
                own = [write for write in call if write.is_named((name,))]
                replacing.update(own if own and self._stands_in(own, usual) else ())
        for write in {*self.handoffs, *self.excused, *replacing}:
            del self.unexpected[write]

    def _stands_in(self, own: list[Change], patterns: Sequence[str]) -> bool:
        """Let a call replace a missing one of those that `instead_of` names for it. With none missing, it repeats."""
        usual = [write for write in self.expectation.writes if write.is_named(patterns)]
        calls = by_execution(write for write in usual if write in self.missing)
        if usual and not calls:
            self.anomalies.append(Anomaly("repeated", tuple(own), f"{own[0].done}, as well as {usual[0].wanted}"))
        nearest = max(calls, key=lambda call: len(call[0].data & own[0].data), default=[])
        if misfit := other_data(own, nearest) if nearest else "no missing write is one that the role names":
            self.misfits[own[0].execution] = f"roles.instead_of does not cover the call, as {misfit}"
        else:
            self.missing -= set(nearest)
        return not misfit


def _undoings(attempt: Attempt, control: Attempt) -> Iterable[Change]:
    """The last write to each row that ends as it began, though the control leaves it changed."""
    standing, usual = {row.identity for row in fold(attempt.writes)}, {row.place for row in fold(control.writes)}
    undone = {write.identity for write in attempt.writes if write.place in usual} - standing
    return {write.identity: write for write in attempt.writes if write.identity in undone}.values()


def _other_data(write: Change) -> set[str]:
    """The values in its call's real reply that are neither its row's nor the call's own, nor flags, ids or times."""
    values = {text_of(value) for step in write.calls if step.happened for _, value in fields(step.happened.text)}
    values -= {*map(text_of, write.effect.values.values()), *write.arguments, "", "True", "False"}
    return {text for text in values if write.attempt.masked(text) == text}


def _marks_of_a_lookup(write: Change, *, least: int) -> Iterator[str]:
    """What its call would share with a repeat, if that is a lookup which leaves only this row.

    Such a call answers with at `least` so many other values. They are the same each time, or they have changed and the
    reply says nothing of the row.
    """
    reply = " ".join(step.happened.text for step in write.calls if step.happened)
    if holds_data(reply, least=least, besides={*map(text_of, write.effect.values.values()), *write.arguments}):
        yield reply
    result = _lookup_result(write)
    if result and result.isdisjoint(map(text_of, write.effect.row)) and len(_other_data(write)) >= 3:
        yield write.request


def _lookup_result(write: Change) -> set[str]:
    """The values in the reply of a call that may be a read: it added only this row, with no figure of its own."""
    if write.op != "insert" or len(write.calls) != 1 or write.table[0] == DECLARED or write.seemed_to_fail:
        return set()
    step, figures = write.calls[0], figures_in(" ".join(map(write.attempt.masked, write.cells.values())))
    if len(step.effects) != 1 or write.is_shown or write.is_named(write.attempt.evidence.meaning.roles.work):
        return set()
    values = {text_of(value) for _, value in fields(step.saw.text)}
    plain = figures <= figures_in(" ".join(write.arguments)) and write.arguments == write.data
    return values if plain and len(values - write.arguments) > 1 else set()
