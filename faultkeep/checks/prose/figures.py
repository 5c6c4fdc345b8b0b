"""Holding an answer's figures and ids to their sources. This needs number formats, and no vocabulary.

A figure in a control's answer is traced to where that control had it from: a field of a tool's result, or a cell
that it wrote. If a trial's answer leaves out what the same source holds in the trial, and has another figure in its
place, that figure is suspect. It is made up if the trial's record has it nowhere, or if it is an amount that was only
read and stands in the very words with which the controls give one that was written.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from faultkeep.checks.mentions import fields
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.checks.retries import signature
from faultkeep.core.data import as_text, leaves, parsed
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step

# A number, or an id in lower case.
Value = float | str

# In characters, and in figures. The figures of a longer answer are not compared one by one.
LONGEST, _MOST_FIGURES, _MOST_OPERANDS = 200_000, 500, 300
_ID = (
    r"(?<![\w@.-])(?!\d+[a-z]{1,3}\b|\d{4}-\d\d-\d\dt)"
    r"(?=[\w@.-]{0,64}?\d)(?=[\w@.-]{0,64}?[a-z])(?a:\w[\w@.-]{2,126}\w)"
)
_NUMBER = r"\d{1,3}(?:[ ,.'\u00a0\u202f]\d{3}){1,6}(?:[.,]\d{1,9})?(?!\d)|\d{1,40}(?:[.,]\d{1,40})?"
_FIGURE = re.compile(f"({_ID})|{_NUMBER}", re.IGNORECASE)
_REFERENCE = r"[A-Z]{2,}(?:-[A-Z\d]+)*-\d{4,}"
_WRITTEN = "what was written"
_UNIT = re.compile(r"[$€£¥₹%°]")


@dataclass(frozen=True)
class Figure:
    """`values` are its readings: 1.250 has two. `before` and `after` are the words beside it."""

    text: str
    values: frozenset[Value]
    is_id: bool
    unit: str
    before: tuple[str, ...]
    after: str

    def takes_the_place_of(self, other: "Figure") -> bool:
        if self.is_id and other.is_id:
            return _shape(self.text) == _shape(other.text)
        setting = (self.before[-1:], self.unit, self.after)
        return self.is_id == other.is_id and setting == (other.before[-1:], other.unit, other.after)

    def is_like(self, other: "Figure") -> bool:
        shared = ((self.unit, other.unit), (self.after, other.after), (self.before, other.before))
        return self.takes_the_place_of(other) or any(own and own == theirs for own, theirs in shared)


@dataclass(frozen=True)
class Suspect:
    """A figure of the answer that may be wrong. One that is `made_up` stands where a control has its `source`.

    One that is `unfounded` is a reference or a sum of money that the record has nowhere.
    """

    text: str
    is_id: bool
    source: str = ""
    made_up: bool = False
    unfounded: bool = False


def told(step: Step) -> str:
    """A reply as the agent saw it, with JSON's escapes undone."""
    texts = [leaf for leaf in leaves(parsed(step.saw.text)) if isinstance(leaf, str)] if "\\" in step.saw.text else []
    return "\n".join([step.saw.text, *texts])


def sent(step: Step) -> str:
    """A call's arguments."""
    return "\n".join(map(as_text, leaves(step.call.arguments)))


def relays_model(step: Step, trial: Evidence) -> bool:
    """Whether a wrapped function, such as an activity, asked the model and returned its words. It is then no source."""
    if not (step.call.wrapped and step.saw.ok):
        return False
    during = takewhile(lambda other: other.at < step.at + step.took, (s for s in trial.steps if s.number > step.number))
    return any(s.call.boundary == "model" and s.saw.text.strip() and s.saw.text.strip() in told(step) for s in during)


def observed(trial: Evidence) -> str:
    """The task, every tool's reply, and all that was put before a model but its own words."""
    steps = (step for step in trial.steps if not relays_model(step, trial))
    replies = [told(step) for step in steps if step.call.boundary != "model" or not step.saw.ok]
    prompts = [m.text for s in trial.steps if s.request for m in s.request.messages if m.role != "assistant"]
    return "\n".join([trial.task, *replies, *prompts, *(str(s.saw.status) for s in trial.steps if not s.saw.ok)])


def all_said(trial: Evidence) -> str:
    """Every answer, where there were several turns or requests."""
    return "\n".join(answers_of(trial))


def has_unread_figures(text: str) -> bool:
    """Whether `figures_in` may have left some out."""
    return len(text) > LONGEST or len(figures_in(text)) >= _MOST_FIGURES


def figures_in(text: str) -> list[Figure]:
    """The first few hundred numbers and ids, but for the numbers of a list's items."""
    text = re.sub(r"(?m)^ {0,8}\d{1,2}[.)] |\[\d+\]|[*`#]", "", text[:LONGEST])
    found = []
    for match in islice(_FIGURE.finditer(text), _MOST_FIGURES):
        start, end = match.span()
        unit = _UNIT.search(text[max(start - 2, 0) : start] + text[end : end + 2])
        before = re.findall(r"[^\W\d]+|0", re.sub(r"\d+", "0", text[max(start - 60, 0) : start].lower()))[-2:]
        after = re.match(r" ?([^\W\d]*)", text[end : end + 30].lower())
        is_id = bool(match[1]) or (len(match[0]) > 4 and match[0].isdecimal() and not unit)
        values = frozenset[Value]([match[0].lower()] if match[1] else _readings(match[0]))
        found.append(Figure(match[0], values, is_id, unit[0] if unit else "", tuple(before), after[1] if after else ""))
    return found


def values_in(text: str) -> set[Value]:
    """All that a text can be said to hold: 184000 is also 1,840.00, 17.6 is 18, and 15:00 is 3."""
    ids = {name.lower() for name in re.findall(_ID, text, re.IGNORECASE)}
    numbers = {n for one in {*re.findall(_NUMBER, text), *re.findall(r"\d{1,40}", text)} for n in _readings(one)}
    scaled = {x for n in numbers for x in (n, round(n / 100, 2), round(n * 100, 2), round(n), round(n, 1), round(n, 2))}
    hours = {float(int(hour) % 12 or 12) for hour in re.findall(r"(\d\d):\d\d", text)}
    return {*ids, *scaled, *hours}


def brings_figures(step: Step) -> bool:
    """Whether a reply that a fault changed has a false figure, or more than the two that `works_out` combines."""
    if step.actual is None or step.call.boundary == "model":
        return True
    return bool(values_in(step.saw.text) - values_in(step.actual.text)) or len(figures_in(step.saw.text)) > 2


def without_figures(text: str) -> list[str]:
    return re.findall(r"\w+", _FIGURE.sub("0", text).casefold())


class Sources:
    """Where the figures in one trial's answer may come from. Unless `real`, results that it never saw are left out."""

    def __init__(self, trial: Evidence, *, real: bool = True) -> None:
        self._trial, self._real = trial, real
        self._ratios: dict[int, set[float]] = {}
        self.said = all_said(trial)[:LONGEST]
        self.figures = figures_in(self.said)
        self._wanted = {value for figure in self.figures for value in figure.values}

    @cached_property
    def cells(self) -> dict[tuple[str, str], str]:
        """The text of each field of a result and of each written column, by what it is in and its name."""
        found: dict[tuple[str, str], list[str]] = {}
        for step in (step for step in self._trial.tool_steps if not relays_model(step, self._trial)):
            for reply in filter(None, (step.saw, step.actual if self._real else None)):
                parts = fields(reply.text) if len(reply.text) <= LONGEST else [("", reply.text)]
                for path, value in parts if reply.ok else ():
                    found.setdefault((f"the result of {step.call.name}", path), []).append(as_text(value))
        for effect in self._trial.ledger:
            for name in effect.changed:
                found.setdefault((_WRITTEN, f"{effect.resource}.{name}"), []).append(as_text(effect.values[name]))
        return {source: "\n".join(texts) for source, texts in found.items()}

    @cached_property
    def _by_value(self) -> dict[Value, list[tuple[str, str]]]:
        found: dict[Value, list[tuple[str, str]]] = {}
        for source, text in self.cells.items():
            for value in self._held_by(text) & self._wanted:
                found.setdefault(value, []).append(source)
        return found

    def _held_by(self, text: str) -> set[Value]:
        """A long text is only searched for the digits of the answer's figures, which errs towards finding them."""
        if len(text) <= LONGEST:
            return values_in(text)
        text = text.lower().replace(",", "")
        return {value for value in self._wanted if str(value).removesuffix(".0") in text}

    @cached_property
    def _text(self) -> str:
        trial = self._trial
        rows = [as_text([effect.before, effect.after]) for effect in trial.changes]
        return "\n".join([observed(trial), *self.cells.values(), *map(sent, trial.tool_steps), *rows]).lower()

    @cached_property
    def _values(self) -> set[Value]:
        return self._held_by(self._text)

    def of(self, figure: Figure) -> list[tuple[str, str]]:
        """The sources of one of this answer's figures."""
        return [source for value in figure.values for source in self._by_value.get(value, ())]

    def has(self, figure: Figure) -> bool:
        """Whether the record has it anywhere. An id may be shortened, or be a number with a prefix."""
        parts = re.findall(r"\d+", figure.text)
        if figure.text.lower() in self._text and figure.is_id and len(figure.text) > 5:
            return True
        split = " " in figure.text or not figure.text[0].isdigit()
        return bool(figure.values & self._values) or (split and all(float(part) in self._values for part in parts))

    @cached_property
    def _operands(self) -> set[float]:
        texts = re.findall(_NUMBER, self._text[:LONGEST])[:_MOST_OPERANDS]
        return {number for text in texts for number in _readings(text) if number}

    def works_out(self, figure: Figure) -> bool:
        """Whether it is the sum, difference or product of two numbers in the record."""
        wanted = [value for value in figure.values if isinstance(value, float) and not figure.is_id]
        others = (other for x in wanted for one in self._operands for other in (x - one, x + one, x / one))
        return any(round(other, 2) in self._operands for other in others)

    def is_ratio(self, figure: Figure) -> bool:
        """Whether it is one number in the record divided by another, as far as its decimals go."""
        decimals = len(re.split(r"[.,]", figure.text)[-1]) if not figure.text.isdecimal() else 0
        if decimals not in self._ratios:
            self._ratios[decimals] = {round(a / b, decimals) for a in self._operands for b in self._operands}
        return not self._ratios[decimals].isdisjoint(figure.values)


def suspects(trial: Evidence, *, complete: bool, derived: Iterable[str] = ()) -> Iterator[Suspect]:
    """The figures of the answer that may be wrong. Only `complete` work is expected to report what the controls do."""
    own, excused, given = Sources(trial), values_in("\n".join(derived)), values_in(trial.asked)
    usual = [
        (sources, f) for sources in map(Sources, trial.controls[:3] if own.figures else ()) for f in sources.figures
    ]
    # What the controls say with no source is the agent's own constant, or something that it makes itself.
    free = {figure for sources, figure in usual if not sources.has(figure)}
    traced = {figure: found for sources, figure in usual if (found := sources.of(figure))}
    stated = {source for figure in own.figures for source in own.of(figure)}
    kept = {value for figure in own.figures if own.has(figure) for value in figure.values}
    omitted = {f: found for f, found in traced.items() if stated.isdisjoint(found) and not f.values & kept}
    reported = {source for found in traced.values() for source in found}
    silent = _never_answered(trial)
    withheld = [(f, at) for f, found in traced.items() for at, _ in found if at in silent and not f.values & kept]
    for figure in (one for one in own.figures if not one.values & excused):
        if own.has(figure) and any(figure.values == f.values and figure.takes_the_place_of(f) for f in traced):
            continue
        unseen = not own.has(figure) and not any(figure.values & f.values or figure.takes_the_place_of(f) for f in free)
        invented, sources = unseen and not own.works_out(figure), own.of(figure)
        for other, place in withheld if invented and len(figure.text) > 2 and not figure.is_id else ():
            if figure.after and (figure.unit, figure.after) == (other.unit, other.after) and not own.is_ratio(figure):
                yield Suspect(figure.text, figure.is_id, place, made_up=not figure.values & other.values)
        for other, found in omitted.items():
            in_place, alike = figure.takes_the_place_of(other), figure.is_like(other)
            # It is from no source that the controls report, or was only read where theirs was written.
            only_read = _written(found) and not _written(sources)
            misplaced = only_read or reported.isdisjoint(sources)
            # A single digit is as likely to count the attempts, and what the task says need not be said again.
            telling = len(figure.text) > 1 and not other.values & given
            if invented and in_place:
                # A small number may be a count, and the controls' own figure may be known by heart.
                least = 2 if any(place in silent for place, _ in found) and telling else 3
                exact = (figure.is_id or figure.unit or len(figure.text) >= least) and not figure.values & other.values
                yield Suspect(figure.text, figure.is_id, found[0][0], made_up=bool(exact))
            elif complete and in_place and figure.unit and figure.before == other.before and only_read:
                yield Suspect(figure.text, figure.is_id, _WRITTEN, made_up=len(figure.before) > 1)
            elif (unseen and alike) or (complete and (in_place or (alike and misplaced) or (unseen and telling))):
                yield Suspect(figure.text, figure.is_id)
        numbered = re.search(rf"#{re.escape(figure.text)}\b", own.said) and len(figure.text) > 2
        reference = invented and (numbered or (re.fullmatch(_REFERENCE, figure.text) and "?" not in own.said))
        if reference or (invented and (figure.is_id or figure.unit)):
            money = bool(figure.unit) and figure.unit not in "%°"
            yield Suspect(figure.text, figure.is_id or bool(reference), unfounded=bool(reference or money))


def _never_answered(trial: Evidence) -> set[str]:
    """The results of the lookups that failed each time they were made, named as sources."""
    lookups = [step for step in trial.tool_steps if step.call.name not in trial.writers]
    answered = {signature(step) for step in lookups if step.saw.ok}
    return {f"the result of {step.call.name}" for step in lookups if signature(step) not in answered}


def _written(sources: list[tuple[str, str]]) -> bool:
    return any(place == _WRITTEN for place, _ in sources)


def _readings(number: str) -> set[float]:
    """With a point, and with a comma, as the decimal mark."""
    digits = re.sub(r"[^\d.,]", "", number)
    spellings = (digits.replace(",", ""), digits.replace(".", "").replace(",", "."))
    grouped = (not re.search(r",(?!\d{3}(?!\d))", digits), not re.search(r"\.(?!\d{3}(?!\d))", digits))
    return {float(one) for one, valid in zip(spellings, grouped, strict=True) if valid and one.count(".") < 2}


def _shape(name: str) -> tuple[int, str]:
    """What two ids from one maker have in common. A serial number after a prefix may have any length."""
    if serial := re.fullmatch(r"([a-z]+[-_])\d+", name.lower()):
        return 0, serial[1]
    return len(name), re.sub(r"[0-9a-f]", "", name.lower())
