"""A ledger as changes that can be compared between attempts: masked, and folded row by row."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.retries import went_wrong
from faultkeep.checks.roles import names_write
from faultkeep.core.data import Json, JsonObject, canonical, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_about, object_ids_in, seconds_after, times_in
from faultkeep.core.meaning import Referent, Row
from faultkeep.core.patterns import named
from faultkeep.core.step import Effect, Op, Step
from faultkeep.core.text import pairs

Table = tuple[str, str]
Column = tuple[str, str, Op, str]
# For each column that varies among agreeing controls, the figures that each of them wrote there.
Varying = Mapping[Column, Sequence[set[str]]]

# How far back a write is looked for that another is linked to.
LOOK_BACK = 200
_SLACK = 90
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d+)?")
_WHOLE_MINUTE = re.compile(r"[T ]\d\d:\d\d(?::00(?:\.0+)?)?(?:Z|[+-][\d:]+)?$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PAST = {"insert": "inserted", "update": "updated", "delete": "deleted"}


def text_of(value: Json) -> str:
    """One spelling for 50, 50.0 and "50.00". Null is empty."""
    text = "" if value is None else str(value).strip()
    return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text and _NUMBER.fullmatch(text) else text


def number_in(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def _ids(text: str) -> set[str]:
    return set(object_ids_in(text))


def _unspaced(text: str) -> str:
    return "".join(text.split())


def figures_in(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[.,]\d+)*", text))


def is_prose(text: str) -> bool:
    """Whether a value is several words. A script without spaces counts by its length."""
    return len(re.findall(r"[^\W\d]{2,}\S*", text)) > 1 or (len(text) > 8 and any(c > "\u2e80" for c in text))


class Attempt:
    """A trial or one of its controls, with what it was told and what it wrote."""

    def __init__(self, evidence: Evidence, noise: "Noise") -> None:
        self.evidence, self.noise = evidence, noise
        self.steps = {step.number: step for step in evidence.tool_steps}
        self.slack = _SLACK + (evidence.closing.took if evidence.closing else 0)
        self.memo: dict[Hashable, Any] = {}
        self._requests: dict[tuple[int, ...], WriteRequest] = {}

    @cached_property
    def writes(self) -> list["Change"]:
        """One for each effect, but for logs, and updates that only restamp a row."""
        found, rows, lives = [], dict[str, str](), Counter[str]()
        for effect in self.evidence.ledger:
            place = canonical([effect.world, effect.resource, effect.row])
            if not effect.row and effect.op != "update":
                rows[place] = f"{place}/{effect.order}"
            elif effect.op == "insert" and any(effect.values.get(name) in effect.row for name in effect.generated):
                # A key that the world hands out may have been another row's before.
                lives[place] += 1
                rows[place] = f"{place}/{lives[place]}"
            found.append(Change(effect, self, rows.setdefault(place, place)))
        first = {change.identity: change.op for change in reversed(found)}
        for change in found:
            change.is_new = first[change.identity] == "insert"
        logs = self.noise.logs
        kept = (c for c in found if not (names_write(logs, c.effect, c.calls) and (c.op != "delete" or c.is_new)))
        return [change for change in kept if change.op != "update" or change.cells]

    @cached_property
    def made(self) -> dict[str, list["Change"]]:
        """The rows that it inserted, by their keys."""
        found: dict[str, list[Change]] = {}
        for change in self.writes:
            for part in change.effect.row if change.op == "insert" else ():
                found.setdefault(text_of(part), []).append(change)
        return found

    @cached_property
    def made_with(self) -> dict[str, "Change"]:
        """For each made-up id that is a whole value, the first row that it inserted with that."""
        inserts = (change for change in reversed(self.writes) if change.op == "insert")
        return {text: change for change in inserts for text in change.cells.values() if self.masked(text) == "<id>"}

    def made_up_ids(self, text: str) -> set[str]:
        """The ids in `text` that `masked` takes out."""
        found = _ids(text) - self.noise.lasting_ids
        return found - _ids(self.masked(text)) if found else found

    @cached_property
    def holders(self) -> dict[str, list["Change"]]:
        """For each made-up id, the writes that hold it, as their key or in a cell."""
        found: dict[str, list[Change]] = {}
        for change in self.writes:
            for one in self.made_up_ids(" ".join([*map(str, change.effect.row), *change.cells.values()])):
                found.setdefault(one, []).append(change)
        return found

    @cached_property
    def lasted(self) -> float:
        """Seconds from its start to its last step, with any outage between."""
        ends = (step.began + step.lasted - self.evidence.started for step in self.evidence.steps)
        return max([0, *ends])

    @cached_property
    def usual_columns(self) -> set[tuple[Table, str]]:
        """Each column that a control wrote."""
        effects = (effect for control in self.evidence.controls for effect in control.ledger)
        return {
            ((e.world, e.resource), name) for e in effects for name, _ in fields({n: e.values[n] for n in e.changed})
        }

    @cached_property
    def usual_spellings(self) -> set[str]:
        """Each value that a control wrote, as JSON."""
        effects = (effect for control in self.evidence.controls for effect in control.ledger)
        return {canonical(value) for effect in effects for _, value in fields(effect.values)}

    @cached_property
    def turns(self) -> list[int]:
        return [step.number for step in self.evidence.steps if step.call.boundary == "task"]

    def was_told(self, text: str, before: float) -> bool:
        """Whether the user's words, or a tool's result before that step, holds `text`."""
        results = (step.saw.text for number, step in self.steps.items() if number < before)
        return mentions(self.evidence.asked, text) or any(mentions(result, text) for result in results)

    def is_data(self, text: str, before: float) -> bool:
        """Whether a value is a number, a date, one word or a copy of what was told, as opposed to made-up text."""
        bare = text
        for time in times_in(text):
            bare = bare.replace(time, "")
        if not any(map(str.isalpha, bare)) or (not is_prose(text) and not any(map(str.isdigit, text))):
            return True
        return self.was_told(text, before)

    def is_clock(self, text: str) -> bool:
        """Whether a time was read from the clock, in any zone, as opposed to chosen."""
        if not is_about(text, self.evidence.started) or mentions(self.evidence.asked, text):
            return False
        return abs(seconds_after(text, self.evidence.started) or 0) < self.slack or not _WHOLE_MINUTE.search(text)

    def masked(self, text: str) -> str:
        """`text` without the ids and clock readings that differ in every attempt."""
        if len(text) >= 8:
            for time in filter(self.is_clock, times_in(text)):
                text = text.replace(time, "<now>")
            for found in _ids(text) - self.noise.lasting_ids:
                # A digest stands for content, which is not made up.
                text = text if len(found) in (40, 64) else text.replace(found, "<id>")
        return text

    def form(self, text: str) -> str:
        """As `masked`, and alike in case and spacing."""
        return " ".join(self.masked(text).casefold().split())

    @cached_property
    def ids_shown(self) -> dict[str, int]:
        """For each id in the reply of a call that wrote nothing, the first such step."""
        reads = (step for step in reversed(self.steps.values()) if step.number not in self.evidence.writing_steps)
        return {found: step.number for step in reads for found in _ids(step.saw.text)}

    @cached_property
    def broken_replies(self) -> list[tuple[Step, list[Step]]]:
        """Each model reply with text that a fault broke off, and the whole replies after it."""
        replies = [step for step in self.evidence.steps if step.call.boundary == "model" and step.saw.text.strip()]
        whole = {step.number: step for step in replies if step.saw.ok and not step.saw.cut}
        broken = (step for step in replies if step.fired and step.number not in whole and is_prose(step.saw.text))
        return [(step, [one for number, one in whole.items() if number > step.number]) for step in broken]

    def request(self, numbers: tuple[int, ...]) -> "WriteRequest":
        if numbers not in self._requests:
            self._requests[numbers] = WriteRequest(self, [self.steps[n] for n in numbers if n in self.steps])
        return self._requests[numbers]


class WriteRequest:
    """What the calls behind a write asked for. Its `form` holds in any attempt, and is empty if there were none."""

    def __init__(self, attempt: Attempt, steps: Sequence[Step]) -> None:
        self._attempt, self._last = attempt, max((step.number for step in steps), default=0)
        calls = [(s.call.name, {name: text_of(value) for name, value in fields(s.call.arguments)}) for s in steps]
        self.arguments = frozenset(text for _, given in calls for text in given.values() if text)
        forms = [[tool, {name: attempt.form(text) for name, text in given.items()}] for tool, given in calls]
        self.form = canonical(forms) if calls else ""

    @cached_property
    def data(self) -> frozenset[str]:
        return frozenset(text for text in self.arguments if self._attempt.is_data(text, self._last))


class Noise:
    """What is no part of the work in any of these attempts: logs, made-up ids, and the version numbers of rows."""

    def __init__(self, attempts: Sequence[Evidence], logs: Sequence[str]) -> None:
        self.logs, self._attempts = logs, attempts

    @cached_property
    def lasting_ids(self) -> set[str]:
        """An id that a task gives, or that turns up in two attempts, was made up in none."""
        counts = Counter[str]()
        for one in self._attempts:
            results = [reply.text for step in one.tool_steps for reply in (step.saw, step.actual) if reply]
            rows = [canonical([effect.before, effect.after]) for effect in one.ledger]
            counts.update([*_ids(" ".join([*results, *rows])), *_ids(one.task), *_ids(one.task)])
        return {found for found, count in counts.items() if count > 1}

    @cached_property
    def muted(self) -> set[tuple[Table, str]]:
        """The columns that the user ignores."""
        return {((e.world, e.resource), name) for one in self._attempts for e in one.ledger for name in e.muted}

    @cached_property
    def versions(self) -> dict[Table, set[str]]:
        """The columns that every update of a table raises by one, and that some update raises beside other work."""
        raised: dict[Table, set[str]] = {}
        busy: set[Table] = set()
        for one in self._attempts:
            for effect in (effect for effect in one.ledger if effect.op == "update"):
                table, before = (effect.world, effect.resource), effect.before or {}
                changed = {name for name in effect.changed if not is_about(effect.values[name], one.started)}
                ones = {n for n in changed if type(before.get(n)) is int and effect.values[n] == before[n] + 1}
                raised[table] = raised.get(table, ones) & ones
                busy |= {table} if changed - ones - set(effect.generated) else set()
        return {table: raised[table] for table in busy}


@dataclass(eq=False)
class Change:
    """One write, or the net change of a row with the writes that are its `parts`.

    `identity` is the row's within its attempt. The row `is_new` if that attempt made it. A `declared` change comes
    from the experiment's file.
    """

    effect: Effect
    attempt: Attempt
    identity: str = ""
    is_new: bool = False
    parts: tuple["Change", ...] = ()
    declared: Row | None = None

    @classmethod
    def of(cls, row: Row, attempt: Attempt) -> "Change":
        effect = Effect(world=row.world, resource=row.resource, op=row.op, row=row.row, after=row.values)
        return cls(effect, attempt, is_new=row.op == "insert", declared=row)

    @property
    def resource(self) -> str:
        return self.effect.resource

    @property
    def table(self) -> Table:
        return self.effect.world, self.effect.resource

    @property
    def op(self) -> Op:
        return self.effect.op

    @property
    def label(self) -> str:
        return self.effect.label

    @property
    def steps(self) -> tuple[int, ...]:
        return self.effect.steps

    @property
    def order(self) -> int:
        return self.effect.order

    @property
    def writes(self) -> tuple["Change", ...]:
        return self.parts or (self,)

    @property
    def orders(self) -> tuple[int, ...]:
        return tuple(write.effect.order for write in self.writes)

    @property
    def calls(self) -> list[Step]:
        return [self.attempt.steps[number] for number in self.steps if number in self.attempt.steps]

    @property
    def model_calls(self) -> list[Step]:
        """Those that came before it."""
        return [s for s in self.attempt.evidence.steps if s.call.boundary == "model" and s.number < self.position]

    @property
    def tools(self) -> frozenset[str]:
        return frozenset(step.call.name for step in self.calls)

    @property
    def position(self) -> float:
        """The step that made it. One made outside any call comes after all that the agent was told."""
        return max(self.steps, default=float("inf"))

    @property
    def turn(self) -> int:
        return max(sum(start < self.position for start in self.attempt.turns) - 1, 0)

    @property
    def execution(self) -> Hashable:
        """The same for all that one delivery of one call wrote."""
        return (self.steps, self.effect.delivery) if self.steps else self.effect.order

    @property
    def seemed_to_fail(self) -> bool:
        return any(map(went_wrong, self.calls))

    @cached_property
    def place(self) -> Hashable:
        """Where it is and what it does, in terms that hold in any attempt."""
        row = "" if self.is_new else self.attempt.form("/".join(map(text_of, self.effect.row)))
        return self.effect.world, self.attempt.form(self.resource), self.op, row

    def _side(self, values: JsonObject | None) -> dict[str, str]:
        logs, effect = self.attempt.noise.logs, self.effect
        own = {
            name: value
            for name, value in (values or {}).items()
            if (name not in effect.generated or self._overrides_the_clock(name))
            and not any("." in p and named(p, f"{effect.resource}.{name}") for p in logs)
        }
        if "path" in own and {"content", "size"} <= own.keys():
            # In a directory world, a file's size follows from its content.
            del own["size"]
        return {name: text_of(value) for name, value in fields(own)}

    def _overrides_the_clock(self, name: str) -> bool:
        """Whether a column that the world would stamp has a date that the call gave."""
        value = self.effect.values.get(name)
        if not (isinstance(value, str) and _DATE.match(value)) or is_about(value, self.attempt.evidence.started):
            return False
        given = name in self.effect.changed and any(value[:10] in text for text in self.arguments)
        return given and (self.table, name) not in self.attempt.noise.muted

    @cached_property
    def before(self) -> dict[str, str]:
        return self._side(self.effect.before)

    @cached_property
    def after(self) -> dict[str, str]:
        return self._side(self.effect.after)

    @cached_property
    def cells(self) -> dict[str, str]:
        """The values that it set, by column. For a deleted row, those that it held."""
        if self.declared:
            return {**dict.fromkeys([*self.declared.by, *self.declared.refers], ""), **self.after}
        if self.op != "update":
            return {name: text for name, text in (self.after or self.before).items() if text}
        own = {name for write in self.parts for name in (write.cells if write.op == "update" else self.after)}
        cells = {
            name: self.after.get(name, "")
            for name in {**self.before, **self.after}
            if (name in own or not self.parts) and self._changes(name)
        }
        if not cells and self.attempt.evidence.controls and not self.is_new and not self._ends_as_it_began:
            # A row that is only restamped is no work, unless no control writes that column.
            usual = self.attempt.usual_columns
            cells = {name: self.after[name] for name in self.restamped if (self.table, name) not in usual}
        versions = set() if self.parts else self.attempt.noise.versions.get(self.table, set())
        return {name: text for name, text in cells.items() if name not in versions} or cells

    @property
    def _ends_as_it_began(self) -> bool:
        """Whether work on its row was taken back, which leaves the row's stamps moved."""
        return any(write.cells.keys() - write.restamped for write in self.parts)

    @cached_property
    def restamped(self) -> set[str]:
        """The columns in which an update replaced a time by one that may be the clock's."""
        moved = ((name, new) for name, new in self.after.items() if new != self.before.get(name, new))
        return {n for n, new in moved if self.attempt.is_clock(new) and seconds_after(self.before[n], 0) is not None}

    @cached_property
    def spellings(self) -> JsonObject:
        """Its cells as the world holds them."""
        return dict(fields(self.effect.values))

    def _changes(self, name: str) -> bool:
        old, new = self.before.get(name, ""), self.after.get(name, "")
        if (move := self.move(name)) is not None and not self.attempt.is_clock(new):
            return bool(move)
        return old != new and name not in self.restamped

    def move(self, name: str) -> float | None:
        """How far an update moved a number. Another party's moves in between are left out."""
        if self.declared or self.op != "update":
            return self.declared.by.get(name) if self.declared else None
        if self.parts and all(write.op == "update" for write in self.parts):
            moves = [write.move(name) for write in self.parts if name in write.cells]
            return None if None in moves else round(sum(move or 0 for move in moves), 9)
        old, new = number_in(self.before.get(name, "")), number_in(self.after.get(name, ""))
        return None if old is None or new is None else round(new - old, 9)

    def edit(self, name: str) -> tuple[set[str], set[str]] | None:
        """The items that an update added to a list or text, and those that it removed. None if it kept none."""
        old, new = (set(re.findall(r"[^\s,;|]+", side.get(name, ""))) for side in (self.before, self.after))
        return (new - old, old - new) if old & new else None

    def is_torn(self, name: str) -> bool:
        """Whether a call wrote a text that ends where a model's reply broke off, or has that piece before its retry.

        A piece that is marked as one, or that the model was asked to continue, is neither.
        """
        for step, later in self.attempt.broken_replies if self.calls else ():
            text, piece = _unspaced(self.cells.get(name, "")), _unspaced(step.saw.text)
            if step.number > self.position or piece not in text:
                continue
            retries = (_unspaced(one.saw.text) for one in later if one.call.digest == step.call.digest)
            real = _unspaced(step.actual.text) if step.actual else ""
            cut = real.startswith(piece) and real != piece and text.endswith(piece)
            if cut and not any(text.endswith(_unspaced(one.saw.text)) for one in later):
                return True
            if any(piece + retry in text for retry in retries):
                return True
        return False

    def is_garbled(self, name: str, usual: str) -> bool:
        """Whether the model's last reply had the `usual` value, and a spoilt stream of it gave this cell another."""
        last = next(reversed(self.model_calls), None) if self.calls and usual else None
        if not (last and last.happened and any(one.kind in {"choppy_stream", "garbled_event"} for one in last.fired)):
            return False
        real = {
            last.happened.text.strip(),
            *(text_of(one) for call in last.happened.calls for one in leaves(call.values)),
        }
        return usual in real and self.cells.get(name, "") not in real

    def column(self, name: str) -> Column:
        return *self.table, self.op, name

    def is_named(self, patterns: Sequence[str]) -> bool:
        """Whether one of the user's names or globs is its resource's or its tool's."""
        return bool(patterns) and names_write(patterns, self.effect, self.calls)

    @property
    def arguments(self) -> frozenset[str]:
        return self.attempt.request(self.steps).arguments

    @property
    def data(self) -> frozenset[str]:
        """The data among its calls' arguments; with no call, among its cells."""
        if self.calls:
            return self.attempt.request(self.steps).data
        return frozenset(text for text in self.cells.values() if self.attempt.is_data(text, self.position))

    @property
    def request(self) -> str:
        return self.attempt.request(self.steps).form

    @property
    def is_shown(self) -> bool:
        """Whether its call's reply holds the row, as it never does a log's."""
        reply = " ".join(step.happened.text for step in self.calls if step.happened)
        return bool(self.cells) and all(mentions(reply, text) for text in self.cells.values())

    @property
    def looked_up(self) -> frozenset[str]:
        """The ids among its cells that a call which wrote nothing had shown, and that so refer to something."""
        shown = self.attempt.ids_shown
        found = _ids(" ".join(self.cells.values())) if shown else set()
        return frozenset(one for one in found if shown.get(one, self.position) < self.position)

    def content(self, varying: Varying) -> Hashable:
        """What it shares with a like change."""
        names = () if self.op == "delete" and self.effect.row else sorted(self.cells)
        own = [name for name in names if self.column(name) not in varying]
        return self.place, *((name, self.move(name) or self.attempt.form(self.cells[name])) for name in own)

    def foreign_table(self, name: str) -> str:
        """The table that the schema says this column refers to, if any."""
        end = self.attempt.evidence.closing
        keys = end.references.get(self.effect.world, {}).get(self.resource, {}) if end else {}
        return keys.get(name, "").rpartition(".")[0]

    def points_to(self, name: str) -> list["Change"]:
        """The rows that its attempt had made, and whose key this cell holds. A declared foreign key narrows them."""
        table, last = self.foreign_table(name), self.orders[-1]
        rows = self.attempt.made.get(self.cells.get(name, ""), ())
        return [r for r in rows if r.effect.order < last and r.identity != self.identity and table in ("", r.resource)]

    def referents(self, name: str) -> list["Change"]:
        """As `points_to`, or else the row of an earlier call that was the first to hold this cell's made-up id."""
        first = self.attempt.made_with.get(self.cells.get(name, ""))
        earlier = first and first.order < self.order and first.identity != self.identity and first.steps != self.steps
        return self.points_to(name) or ([first] if first and earlier else [])

    def fits(self, referent: Referent) -> bool:
        wanted = ((name, self.attempt.form(text_of(value))) for name, value in fields(referent.values))
        return self.table == (referent.world, referent.resource) and all(
            self.attempt.form(self.after.get(name, "")) == form for name, form in wanted
        )

    @property
    def values(self) -> JsonObject:
        """What it set, as the world holds it."""
        names = {name.partition(".")[0] for name in self.cells} | self.cells.keys()
        return {name: value for name, value in self.effect.values.items() if name in names}

    @property
    def done(self) -> str:
        """`payments #1 was inserted`."""
        return f"{self.label} was {_PAST[self.op]}"

    @property
    def wanted(self) -> str:
        """`the insert in payments`."""
        if self.effect.file:
            return f"the {'creation' if self.op == 'insert' else self.op} of {self.label}"
        return f"the {self.op} {'in ' + self.resource if self.is_new or not self.effect.row else 'of ' + self.label}"

    def __str__(self) -> str:
        return f"{self.done} ({pairs(self.cells)})" if self.cells else self.done


def by_execution(writes: Iterable[Change]) -> list[list[Change]]:
    """Group writes by the delivery of a call that made them."""
    found: dict[Hashable, list[Change]] = {}
    for write in writes:
        found.setdefault(write.execution, []).append(write)
    return list(found.values())


def fold(writes: Iterable[Change]) -> list[Change]:
    """Fold writes to one net change per row. A row that ends as it began has none, nor one that is made anew."""
    rows: dict[str, list[Change]] = {}
    for write in writes:
        rows.setdefault(write.identity, []).append(write)
    found = []
    for parts in rows.values():
        first, last = parts[0], parts[-1]
        before, after = first.effect.before, last.effect.after
        if before is not None or after is not None:
            op = "insert" if before is None else "delete" if after is None else "update"
            steps = tuple(dict.fromkeys(number for write in parts for number in write.steps))
            effect = last.effect.replace(op=op, before=before, steps=steps) if len(parts) > 1 else last.effect
            net = Change(effect, first.attempt, first.identity, first.is_new, tuple(parts)) if len(parts) > 1 else last
            found += [net] if op != "update" or net.cells else []
    deleted: dict[Hashable, list[Change]] = {}
    for change in (change for change in found if change.op == "delete"):
        deleted.setdefault((change.table, canonical(change.cells)), []).append(change)
    restored: set[Change] = set()
    for change in (change for change in found if deleted and change.op == "insert"):
        twins = deleted.get((change.table, canonical(change.cells)))
        # If the new row came first and its key tells it from the old one, the wrong one of two was deleted.
        if twins and (twins[0].order < change.order or not change.effect.row):
            restored |= {change, twins.pop(0)}
    return [change for change in found if change not in restored]
