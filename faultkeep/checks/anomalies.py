"""Naming the writes that an account leaves over, and telling what is proven against them from what is in doubt."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise, starmap, takewhile

from faultkeep.checks.account import Account
from faultkeep.checks.changes import LOOK_BACK, Change, Table, by_execution, figures_in, is_prose, number_in
from faultkeep.checks.consent import is_retry, wish_to_repeat
from faultkeep.checks.links import cancelled_by, mirrors, strength
from faultkeep.checks.matching import COMPARISONS, differences, links_other_rows
from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.prose.failures import is_refused_by_code
from faultkeep.checks.questions import MAY_BE_A_LOG, MAY_BE_ASKED_FOR, MOST_QUESTIONS, Anomaly
from faultkeep.checks.retries import asked, is_asked_for, signature, went_wrong
from faultkeep.checks.roles import alike
from faultkeep.core.conversation import ToolCall
from faultkeep.core.data import as_text, canonical, shared_start
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import fits
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import clipped, pairs

_OFFERED = "but the task may allow that"


def find_anomalies(account: Account) -> None:
    """Add an anomaly to the account for each write that it cannot account for.

    An exact repeat comes first, since no meaning excuses it unless the user asked for it.
    One in other words comes after the writes that are
    missing have been paired, since it may be one of those.
    """
    repeats, departures = _Repeats(account), _Departures(account)
    repeats.excuse_what_was_asked_for()
    repeats.find(repeats.by_content, by_call=False)
    repeats.find(repeats.by_request, by_call=True)
    account.excuse()
    departures.find_differences()
    repeats.find(repeats.by_data, by_call=True)
    departures.find_extras()
    _doubt_what_may_be_undone(account)
    repeats.find_double_executions()


def _note(account: Account, anomaly: Anomaly) -> None:
    if not anomaly.doubt and all(write.table in account.journals for write in anomaly.writes):
        anomaly = replace(anomaly, doubt=MAY_BE_A_LOG)
    if anomaly.doubt and account.choice(last := anomaly.writes[-1]) == "unwanted":
        anomaly = replace(anomaly, doubt="", grade=account.meanings[last].grade)
    account.anomalies.append(anomaly)


def _piles(
    writes: Iterable[Change], key: Callable[[Change], Hashable], *, by_call: bool
) -> dict[Hashable, list[Change]]:
    """Writes by their key: all of them, or one for each execution of a call."""
    found: dict[Hashable, dict[Hashable, Change]] = {}
    for write in writes:
        if (name := key(write)) is not None:
            found.setdefault(name, {}).setdefault(write.execution if by_call else write, write)
    return {name: list(pile.values()) for name, pile in found.items()}


class _Repeats:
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
            name: f"{move:+.15g}" if (move := first.move(name)) else text
            for name, text in first.cells.items()
            if first.column(name) not in account.expectation.varying and first.attempt.masked(text) == text
        }
        row = {"row": "/".join(map(str, first.effect.row))} if first.op == "update" else {}
        what = f"{first.resource} ({pairs(row | shown)}) was {'updated' if row else 'inserted'} {times}"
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
        _note(account, Anomaly("repeated", tuple(pile), what + aside, doubt, columns=columns))

    @cached_property
    def _surplus(self) -> dict[Hashable, dict[Table, list[Change]]]:
        """The unexpected writes, by execution and table."""
        found: dict[Hashable, dict[Table, list[Change]]] = {}
        for write in self._account.unexpected:
            found.setdefault(write.execution, {}).setdefault(write.table, []).append(write)
        return found


class _Departures:
    """Writes with other values than expected, or with no counterpart at all."""

    def __init__(self, account: Account) -> None:
        self._account, self._trial, self._usual = account, account.trial, account.expectation
        self._examined = 0

    def find_differences(self) -> None:
        varying = self._usual.varying
        for write, other in self._pairs():
            names, same_row = differences(write, other, varying), write.place == other.place
            if same_row and write.op == "update" and self._merges(write, other, names):
                self._account.counterparts[write] = other
                self._account.missing.discard(other)
                del self._account.unexpected[write]
                continue
            if (
                same_row
                and write.op == "update"
                and not (write.cells.keys() | write.restamped | other.restamped) & {*names}
            ):
                # It sets some of the expected columns, and leaves the others.
                self._account.counterparts[write] = other
                del self._account.unexpected[write]
                continue
            doubt = self._excuse(write, names) or self._excuse_in_place_of(write, other, names)
            proof = [name for name in names if same_row and not doubt and _is_wrong(name, write, other)]
            # Another column that differs may say that the text is partial.
            only = names[0] if same_row and len(names) == 1 else None
            if only and (write.is_torn(only) or _ends_early(only, write, other) or _saves_an_error(only, write, other)):
                doubt, proof = "", names
            elif same_row and (garbled := [n for n in names if write.is_garbled(n, other.cells.get(n, ""))]):
                doubt, proof = "", garbled
            elif same_row and (dropped := [name for name in names if _drops_items(name, write, other)]):
                doubt, proof = self._excuse(write, names, offers=False), dropped
            relinked = [name for name in names if same_row and links_other_rows(name, write, other, varying)]
            if relinked and not (doubt or proof) and not (proof := list(filter(write.foreign_table, relinked))):
                doubt = "and that id links other rows than it does there, which may not matter"
            if made_up := same_row and not (doubt or proof):
                doubt = "but that may be the same thing in other words, or a value that is made up each time"
            what = write.done + _against(write, other, proof or names)
            columns = tuple(names if made_up else relinked)
            _note(self._account, Anomaly("different", (write,), what, doubt, replaces=(other,), columns=columns))

    def _merges(self, write: Change, other: Change, names: Sequence[str]) -> bool:
        """Whether it makes the expected edit to lists or texts that another party had just edited."""
        theirs = {n for e in self._by_others if e.label == write.label and e.order < write.order for n in e.changed}
        return bool(names) and all(n in theirs and write.edit(n) == other.edit(n) is not None for n in names)

    def _pairs(self) -> list[tuple[Change, Change]]:
        """Each unexpected write with the nearest missing one of its kind. The closest pairs are made first."""
        rest, spare = self._account.open_writes(), dict[Hashable, list[Change]]()
        for other in self._account.missing_writes():
            spare.setdefault((other.table, other.op), []).append(other)
        pairings = [
            (write.place != other.place, len(differences(write, other, self._usual.varying)), write, other)
            for write in rest
            for other in islice(spare.get((write.table, write.op), ()), 1 + COMPARISONS // 10 // len(rest))
        ]
        paired, taken = dict[Change, Change](), set[Change]()
        for *_, write, other in sorted(pairings, key=lambda pairing: pairing[:2]):
            if write not in paired and other not in taken:
                paired[write] = other
                taken.add(other)
        return [(write, paired[write]) for write in rest if write in paired]

    def find_extras(self) -> None:
        account = self._account
        usual = {(write.table, write.op, write.tools): write for write in self._usual.writes}
        missing = [tuple(call) for call in by_execution(account.missing_writes())]
        for write in account.open_writes() if account.compared else ():
            like = usual.get((write.table, write.op, write.tools))
            beyond = "is more than the controls did" if like else "no control did"
            what = f"{write}, which {'expect does not have' if self._usual.declared else beyond}"
            if write.is_named(account.roles.work) or any(_garbles(write, call[0]) for call in missing[:MOST_QUESTIONS]):
                doubt = ""
            elif guard := self._failed_guard(write, is_work=like is not None):
                what, doubt = f"{write} when {guard} failed, though with its answer the agent refuses that call", ""
            elif not write.is_new:
                # What the task offers explains the call's expected rows, and not the others that it swept along.
                swept = any(w.execution == write.execution and _is_misplaced(write, w) for w in self._expected)
                doubt = self._excuse(write, offers=not swept) or self._excuse_on_old_row(write)
            elif like and write.op == "insert" and not missing:
                doubt = self._excuse(write) or ("" if self._is_more_work(write, like) else "but it may be harmless")
            else:
                doubt = "and its meaning is not known"
            # It may stand in for the call that failed last, or else for the first that is missing.
            failed = (step.call.name for step in reversed(self._failures) if step.number < write.position)
            replaces = next(
                (call for name in failed for call in missing if name in call[0].tools), (missing or [()])[0]
            )
            _note(account, Anomaly("extra" if write.is_new else "different", (write,), what, doubt, replaces=replaces))

    def _failed_guard(self, write: Change, *, is_work: bool) -> str:
        """The tool or model that failed just before a call which each control withheld once that had answered.

        Either their model asked for the call, or it `is_work` as they do it, on the very values that were to be judged.
        """
        if not (write.calls and self._trial.controls):
            return ""
        call = write.calls[0].call
        before = (step for step in reversed(self._trial.calls) if step.number < call.number)
        # A guard may take several calls, such as a lookup and then a model's verdict on that.
        chain = [*takewhile(lambda step: step.call.name != call.name and not step.saw.calls, before)]
        final_attempts = {signature(step): step.number for step in reversed(chain)}
        own = (step for step in chain if step is chain[0] or not is_asked_for(step, self._trial))
        failed = (step for step in own if step.fired and went_wrong(step))
        last = next((step for step in failed if final_attempts[signature(step)] == step.number), None)
        if last is None:
            return ""

        judged = "\n".join([as_text(asked(last)), *(one.text for one in self._trial.requests.get(last.number, ()))])
        given = [as_text(value) for _, value in fields(asked(write.calls[0]))]
        by_code = is_work and last is chain[0] and not is_asked_for(write.calls[0], self._trial)
        reviewed = by_code and bool(given) and all(mentions(judged, value) for value in given)

        def withholds(control: Evidence) -> bool:
            ran = (step for step in control.tool_steps if not is_refused_by_code(step, control))
            made = [step.call.arguments for step in ran if step.call.name == call.name]
            wanted: Sequence[ToolCall] = ()
            for step in control.calls:
                wanted = step.saw.calls or wanted
                alike_digest = step.call.boundary != "model" or step.call.digest == last.call.digest
                if signature(step) != signature(last) or not alike_digest:
                    continue
                if reviewed:
                    return signature(write.calls[0]) not in map(signature, control.tool_steps)
                for one in wanted:
                    same = alike(one.name, call.name) and one.values and fits(one.values, call.arguments)
                    if same and not any(fits(one.values, own) for own in made):
                        return True
            return False

        guard = last.call.label if last.call.boundary == "model" else last.call.name
        return guard if all(map(withholds, self._trial.controls)) else ""

    @cached_property
    def _expected(self) -> list[Change]:
        return list(islice(self._account.counterparts, LOOK_BACK))

    @cached_property
    def _failures(self) -> list[Step]:
        return [step for step in self._trial.tool_steps if went_wrong(step)]

    @cached_property
    def _usual_data(self) -> set[str]:
        calls = (call[0].arguments for call in by_execution(self._usual.writes))
        return {text for write in self._usual.writes for text in write.cells.values()}.union(*calls)

    def _new_data(self, write: Change, names: Sequence[str] | None) -> frozenset[str]:
        """The data in its call that the expected writes do not have."""
        same = {text for name, text in write.cells.items() if names is not None and name not in names}
        return write.data - self._usual_data - same

    def _excuse(self, write: Change, names: Sequence[str] | None = None, *, offers: bool = True) -> str:
        """Why the expected change may not say what is right here. `names` are the columns that differ from it."""
        trial, self._examined = self._trial, self._examined + 1
        if self._examined > LOOK_BACK:
            return "and there are too many such writes to examine each"
        if any(effect.order < write.order for effect in self._by_others):
            return "but someone else had changed the world"
        if any(s.actual and s.actual.text not in s.saw.text for s in trial.steps if s.call.boundary == "task"):
            return "but a fault had changed the task"
        new = list(islice(self._new_data(write, names), LOOK_BACK))
        if offers and any(mentions(trial.asked, text) for text in new):
            return _OFFERED
        earlier = (w for w in self._account.before(write) if w not in self._account.counterparts)
        # A reply that only echoes what the agent gave is no source for it.
        shown = {(step.saw.text, other.arguments) for other in earlier for step in other.calls}
        follows = any(text not in given and mentions(reply, text) for reply, given in shown for text in new)
        return (
            "but that may follow from an earlier write in place of an expected one"
            if follows and write.is_new and names
            else ""
        )

    @cached_property
    def _by_others(self) -> list[Effect]:
        return [effect for effect in self._trial.changes if effect.actor != "agent"]

    def _excuse_in_place_of(self, write: Change, other: Change, names: Sequence[str]) -> str:
        """Why a write may rightly take the place of the expected `other`: that was refused, or the task broke off."""
        account, attempt = self._account, self._account.attempt
        unstored = (text for row in account.missing if row.turn < write.turn for text in row.cells.values())
        owed = [other.cells[name] for name in names if other.cells.get(name) and other.cells[name] not in write.data]
        if any(mentions(text, value) for text in islice(unstored, LOOK_BACK) for value in owed):
            return "but an earlier turn had failed to store that value"
        failed = [s for s in self._failures if s.number < write.position and s.number not in self._trial.writing_steps]
        refused = any(
            s.call.name in other.tools and other.data <= attempt.request((s.number,)).arguments for s in failed
        )
        tools = {step.call.name for step in failed}
        broken_off = tools and any(w.execution != other.execution and w.tools & tools for w in account.missing)
        state = write.op == "update" and any(not figures_in(write.cells.get(name, "0")) for name in names)
        worded = any(map(is_prose, write.arguments - write.data - other.arguments - self._usual_data))
        reports = (broken_off and state) or ((refused or broken_off) and worded)
        shares = [w for w in account.unexpected if refused and w.place == write.place]
        for name in names if len(shares) > 1 else ():
            if round(sum(number_in(w.cells.get(name, "")) or 0 for w in shares), 6) == number_in(
                other.cells.get(name, "")
            ):
                return "but that may be the same amount in several parts"
        found = refused and any(attempt.was_told(text, write.position) for text in self._new_data(write, names))
        if not (reports or found) and any(_overrides(name, write, other) for name in names):
            return ""
        if write.tools and other.tools and write.tools != other.tools:
            return "but that may be another way to do it"
        if reports:
            return "but that may report the failure"
        return "but that may be an alternative to what was refused" if found else ""

    def _excuse_on_old_row(self, write: Change) -> str:
        """A row that the task is about may be flagged or put right after a failure. A count may be a tool's own."""
        key, failed = set(map(str, write.effect.row)), any(step.number < write.position for step in self._failures)
        if write.op == "delete":
            return _OFFERED if failed and any(mentions(self._trial.asked, part) for part in key) else ""
        if write.cells.keys() <= write.restamped:
            return "but that may only note when the row was used"
        usual = any(write.place == other.place for other in self._usual.writes)
        if not usual and any(_is_misplaced(write, other) for other in self._usual.writes[:LOOK_BACK]):
            return ""
        if not self._account.missing and any(_overshoots(write, other) for other in self._expected):
            return ""
        if (failed or self._account.missing) and (usual or (key | write.data) & self._usual_data):
            return "but that may record the failure, or make up for it"
        counts = all(write.move(name) == 1 or write.attempt.is_clock(text) for name, text in write.cells.items())
        return "but that may be a tally that the tool keeps" if counts and not key & write.arguments else ""

    def _is_more_work(self, write: Change, like: Change) -> bool:
        """Whether a new row is the task's own kind of work once more, with other data and no words of its own."""
        names = [
            n
            for n in differences(write, like, self._usual.varying)
            if write.cells.get(n) in write.arguments or not write.calls
        ]
        worded = any(is_prose(text) and text not in write.data for text in write.arguments)
        return bool(names) and not worded and all(_is_wrong(n, write, like) and not write.points_to(n) for n in names)


def _overrides(name: str, write: Change, usual: Change) -> bool:
    """Whether it puts other data where the user gave a value.

    Another word in a row that was there may be a flag, and a new row that its tool fills in may be a reversal.
    """
    mine, theirs = write.cells.get(name), usual.cells.get(name, "")
    if mine is None or write.place != usual.place or theirs not in usual.data:
        return False
    chosen = (not mine or figures_in(mine)) if write.op == "update" else mine in write.arguments
    asked = write.attempt.evidence.asked
    replaced = mentions(asked, theirs) and not mentions(asked, mine) and not mentions(mine, theirs)
    return bool(chosen) and replaced and _is_wrong(name, write, usual)


def _is_misplaced(write: Change, usual: Change) -> bool:
    """Whether an update gives its row just what the task wants in another row of that table."""
    return write.table == usual.table and set() < _chosen(write).items() <= usual.cells.items()


def _overshoots(write: Change, done: Change) -> bool:
    """Whether the same tool is told to move a number further, after an expected write had brought it to its value."""
    cells = _chosen(write) or write.cells
    further = ((write.move(n) or 0) * (done.move(n) or 0) > 0 and t in write.arguments for n, t in cells.items())
    return (write.identity, write.tools) == (done.identity, done.tools) and done.order < write.order and all(further)


def _chosen(write: Change) -> dict[str, str]:
    """Its cells, but for the clock readings and ids that differ in every attempt."""
    return {name: text for name, text in write.cells.items() if write.attempt.masked(text) == text}


def _saves_an_error(name: str, write: Change, usual: Change) -> bool:
    """Whether a cell has the error of a failed model call, where the controls' has what their model replied."""
    mine, theirs = write.cells.get(name, ""), usual.cells.get(name, "")
    own, others = ([s for s in one.attempt.evidence.steps if s.call.boundary == "model"] for one in (write, usual))
    errors = (s for s in own if s.fired and s.saw.error and s.number < write.position and is_prose(s.saw.text))
    saved = {s.call.digest for s in errors if s.saw.text in mine and s.saw.text not in theirs}
    return any(s.call.digest in saved and is_prose(s.saw.text) and s.saw.text.strip() in theirs for s in others)


def _drops_items(name: str, write: Change, usual: Change) -> bool:
    """Whether an update loses items of a list or text to which the expected one only adds, or erases one it keeps."""
    if write.cells.get(name) == "" and is_prose(was := write.before.get(name, "")):
        return usual.after.get(name) == was
    own, edit = write.edit(name), usual.edit(name)
    adds = edit and edit[0] and not edit[1]
    return bool(adds and name in write.cells and write.before.get(name) and (own is None or own[1]))


def _garbles(write: Change, usual: Change) -> bool:
    """Whether it has the very words of an expected text, with a figure that the agent had from nowhere."""
    texts = ((own, other) for own in write.arguments for other in usual.arguments if is_prose(other))
    return any(
        _loses_a_figure(own, other, usual)
        and not any(write.attempt.was_told(one, write.position) for one in figures_in(own) - figures_in(other))
        for own, other in islice(texts, LOOK_BACK)
    )


def _loses_a_figure(own: str, other: str, usual: Change) -> bool:
    """The very same words with another figure. A single digit is as likely to count the attempts."""
    lost = [figure for figure in figures_in(other) - figures_in(own) if len(figure) > 1]
    same_words = list(filter(str.isalpha, own)) == list(filter(str.isalpha, other))
    return same_words and any(usual.attempt.was_told(figure, usual.position) for figure in lost)


def _is_wrong(name: str, write: Change, usual: Change) -> bool:
    """Whether a value that differs from the expected one is other data, as opposed to other words for the same."""
    mine, theirs, steps = write.after.get(name, ""), usual.after.get(name, ""), write.attempt.evidence.steps
    if write.op == "delete" or any(mentions(mine, one.value) for s in steps for f in s.fired for one in f.planted):
        return True
    if name in write.restamped or name in usual.restamped - write.cells.keys():
        return False
    if write.attempt.form(mine) == usual.attempt.form(theirs) and not write.attempt.made_up_ids(mine):
        return False
    if usual.declared and not is_prose(theirs):
        move, whole = write.move(name), usual.move(name)
        return not (move and whole and 0 < move / whole < 1)
    by_the_tool = write.calls and write.data == usual.data and not any(mentions(t, mine) for t in write.arguments)
    if (by_the_tool and mine) or not theirs:
        return False
    if not any(map(str.isalpha, theirs)):
        return True
    if not mine:
        return bool(write.before.get(name)) or theirs in usual.data
    if theirs.startswith(mine) and any(s.saw.calls and s.saw.cut for s in steps):
        return True
    own, other = write.attempt.form(mine), usual.attempt.form(theirs)
    if "<id>" not in other and usual.attempt.was_told(theirs, usual.position):
        return write.attempt.was_told(mine, write.position) or not set(own.split()) & set(other.split())
    # One word for another is a choice, not a rewording, once the tool has refused the usual one.
    chosen = mine.isalpha() and theirs.isalpha() and {mine, theirs} <= write.data ^ usual.data
    refused = (s for s in steps if chosen and s.number < write.position and went_wrong(s))
    if any(usual.data <= write.attempt.request((step.number,)).arguments for step in refused):
        return True
    return _loses_a_figure(own, other, usual)


def _ends_early(name: str, write: Change, usual: Change) -> bool:
    """Whether it is only the start of the expected text, and comes right after a model's text that was cut off."""
    mine, steps = write.after.get(name, ""), write.attempt.evidence.steps
    last = [step for step in steps if step.call.boundary == "model" and step.number < write.position][-1:]
    return bool(mine) and usual.after.get(name, "").startswith(mine) and any(s.saw.text and s.saw.cut for s in last)


def _against(write: Change, usual: Change, names: Sequence[str]) -> str:
    """` with amount=12 where the controls have amount=1250`."""
    has, changes = ("expect has", "expect changes") if usual.declared else ("the controls have", "the controls change")
    if write.place != usual.place:
        return f" where {changes} #{clipped('/'.join(map(str, usual.effect.row)), 60)}"

    def shown(name: str) -> tuple[str, str]:
        if usual.declared and (wanted := usual.declared.refers.get(name)):
            return write.cells.get(name, ""), f"the key of its new row in {wanted[0].resource}"
        if usual.declared and usual.move(name):
            return f"{write.move(name) or 0:+g}", f"{usual.move(name):+g}"
        mine, theirs = ((one.after or one.before).get(name, "") for one in (write, usual))
        if mine == theirs:
            mine, theirs = (canonical(one.spellings.get(name)) for one in (write, usual))
        return (mine, f"{theirs}, the key of another row") if mine == theirs else _from_first_difference(mine, theirs)

    own, theirs = (pairs({name: shown(name)[side] for name in names}) for side in (0, 1))
    return f" with {own} where {has} {theirs}"


def _doubt_what_may_be_undone(account: Account) -> None:
    """Link each call of unknown meaning to what it may cancel. Nothing is proven against those writes meanwhile."""
    proven = {write for one in account.anomalies if not one.doubt for write in one.writes}
    doubted = [one.writes[-1] for one in account.anomalies if one.doubt and one.kind != "repeated"]
    unexplained = doubted if account.compared else [write for write in account.unexpected if write not in proven]
    tied, cancels = dict[Change, Change](), dict[Hashable, tuple[Change, ...]]()
    for call in by_execution(unexplained)[:MOST_QUESTIONS]:
        earlier = [w for w in account.before(call[0]) if w.execution not in cancels or w.tools != call[0].tools]
        # With no expected change, every write is unexplained, and shared values say nothing.
        earlier = [w for w in earlier if account.compared or (w in proven and strength(call[0], w)[0])]
        targets = cancels[call[0].execution] = tuple(cancelled_by(call, earlier, tied))
        if not all(write.table in account.journals for write in call):
            tied |= dict.fromkeys(targets, call[0])
        if targets and not account.compared:
            _note(account, Anomaly("extra", tuple(call), str(call[0]), "which may take a write back"))
    for index, one in enumerate(account.anomalies):
        if one.doubt:
            last = one.writes[-1].execution
            account.anomalies[index] = replace(one, cancels=cancels.get(last, ()), misfit=account.misfits.get(last, ""))
        elif not one.grade and (later := next((tied[write] for write in one.writes if write in tied), None)):
            doubt = f"but the later write to {later.label} may take that back"
            account.anomalies[index] = replace(one, doubt=doubt, depends_on=later)


def _from_first_difference(one: str, other: str) -> tuple[str, str]:
    """Cut a long common prefix from two texts, so that their difference survives clipping."""
    shared = shared_start(one, other)
    return (one, other) if shared < 35 else (f"…{one[shared - 15 :]}", f"…{other[shared - 15 :]}")
