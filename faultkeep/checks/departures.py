"""Finding the writes that differ from the expected ones, and what may excuse each."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import islice, takewhile

from faultkeep.checks.account import Account
from faultkeep.checks.changes import LOOK_BACK, Change, by_execution, figures_in, is_prose, number_in
from faultkeep.checks.matching import COMPARISONS, differences, links_other_rows
from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.prose.failures import is_refused_by_code
from faultkeep.checks.questions import MOST_QUESTIONS, Anomaly
from faultkeep.checks.retries import asked, is_asked_for, signature, went_wrong
from faultkeep.checks.roles import alike
from faultkeep.core.conversation import ToolCall
from faultkeep.core.data import as_text, canonical, shared_start
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import fits
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import clipped, pairs

_OFFERED = "but the task may allow that"


class Departures:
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
            if only and (write.is_torn(only) or any(is_it(only, write, other) for is_it in _NO_WHOLE_REPLY)):
                doubt, proof = "", names
            elif same_row and (garbled := [n for n in names if write.is_garbled(n, other.cells.get(n, ""))]):
                doubt, proof = "", garbled
            elif same_row and (dropped := [name for name in names if _drops_items(name, write, other)]):
                doubt, proof = self._excuse(write, names, offers=False), dropped
            relinked = [name for name in names if same_row and links_other_rows(name, write, other, varying)]
            if relinked and not (doubt or proof) and not (proof := list(filter(write.foreign_table, relinked))):
                doubt = "and that id links other rows than it does there, which may not matter"
            if made_up := same_row and not (doubt or proof):
                reworded = "but that may be the same thing in other words, or a value that is made up each time"
                doubt = reworded if any(map(write.cells.get, names)) else "but that may not be needed"
            what = write.done + _against(write, other, proof or names)
            columns = tuple(names if made_up else relinked)
            self._account.note(Anomaly("different", (write,), what, doubt, replaces=(other,), columns=columns))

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
            account.note(Anomaly("extra" if write.is_new else "different", (write,), what, doubt, replaces=replaces))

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
    others = (s for s in usual.attempt.evidence.steps if s.call.boundary == "model")
    errors = (s for s in write.model_calls if s.fired and s.saw.error and is_prose(s.saw.text))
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
    mine, last = write.after.get(name, ""), write.model_calls[-1:]
    return bool(mine) and usual.after.get(name, "").startswith(mine) and any(s.saw.text and s.saw.cut for s in last)


def _saves_a_lead_in(name: str, write: Change, usual: Change) -> bool:
    """Whether a cell has a model's words before a lookup, just where the controls' has its reply after that lookup."""
    mine, theirs = write.cells.get(name, ""), usual.cells.get(name, "")
    own, others = ([step.saw for step in one.model_calls] for one in (write, usual))
    if not (own and others) or others[-1].calls:
        return False
    lookups = {call.name for reply in others for call in reply.calls} - usual.attempt.evidence.writers
    lead_in, final = next((one.text.strip() for one in reversed(own) if one.text.strip()), ""), others[-1].text.strip()
    unfinished = bool(own[-1].calls) and all(call.name in lookups for call in own[-1].calls)
    return unfinished and is_prose(final) and final in theirs and theirs.replace(final, lead_in) == mine


_NO_WHOLE_REPLY = (_ends_early, _saves_an_error, _saves_a_lead_in)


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


def _from_first_difference(one: str, other: str) -> tuple[str, str]:
    """Cut a long common prefix from two texts, so that their difference survives clipping."""
    shared = shared_start(one, other)
    return (one, other) if shared < 35 else (f"…{one[shared - 15 :]}", f"…{other[shared - 15 :]}")
