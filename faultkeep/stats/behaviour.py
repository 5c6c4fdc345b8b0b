"""What an agent was given, said and used, normalised so that runs can be compared for drift."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from json import dumps
from typing import Literal, TypeAlias

from pydantic import BaseModel, PositiveInt

from faultkeep.core.data import Json, as_text, parsed
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_key_name, without_ids_and_times
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import clipped
from faultkeep.protocols import protocols
from faultkeep.protocols.model import ModelProtocol
from faultkeep.stats import usage

Aspect: TypeAlias = Literal[
    "prompt", "model", "output", "retrieval", "tool_schemas", "cost", "latency", "tool_calls", "effects"
]
# A longer text is kept once for the whole run, by lines, and referred to by this mark and its digest.
_INLINE, _REFERENCE = 120, "text:"
# Of a longer one the start is kept, and a digest of the whole.
_LONGEST: dict[Aspect, int] = {"prompt": 50_000, "tool_schemas": 20_000, "output": 4000, "retrieval": 2000}
_SETTINGS = (
    *("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "reasoning_effort"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)


class Behaviour(BaseModel):
    """The trials of one case, by aspect and subject: how many trials had each text, and each trial's amounts."""

    trials: int = 0
    texts: dict[Aspect, dict[str, dict[str, PositiveInt]]] = {}
    amounts: dict[Aspect, dict[str, list[float]]] = {}

    def add(self, trial: Evidence, name: str, long_texts: dict[str, list[str]]) -> None:
        """Count in the trial with the id `name`. Its long texts go into `long_texts`."""
        self.trials += 1
        normalise = _Normaliser(trial, name)
        for aspect, subject, text in _texts(trial, normalise):
            if len(text) > _INLINE or text.startswith(_REFERENCE):
                digest, longest = sha256(text.encode(errors="replace")).hexdigest()[:12], _LONGEST.get(aspect, 2000)
                kept = text if len(text) <= longest else f"{text[:longest]}… {digest}"
                long_texts[text := _REFERENCE + digest] = kept.split("\n")
            seen = self.texts.setdefault(aspect, {}).setdefault(subject, {})
            seen[text] = seen.get(text, 0) + 1
        for aspect, subject, amount in _amounts(trial):
            if amount is not None:
                self.amounts.setdefault(aspect, {}).setdefault(subject, []).append(amount)

    def seen(self, aspect: Aspect, long_texts: dict[str, list[str]]) -> dict[str, dict[str, int]]:
        """An aspect's texts by subject, with the long ones put back."""
        return {
            subject: {"\n".join(long_texts.get(text, [text])): count for text, count in counts.items()}
            for subject, counts in self.texts.get(aspect, {}).items()
        }


class _Normaliser:
    """Replaces the ids and dates in a text, which differ in every trial."""

    def __init__(self, trial: Evidence, name: str) -> None:
        # A short value, such as a row's number, is also an ordinary word.
        made = {str(effect.values.get(column) or "") for effect in trial.changes for column in effect.generated}
        marks = dict.fromkeys([name, *(value for value in made if len(value) >= 5)], "<id>")
        # The agent's time zone is not known, so "today" is the date in any.
        for hours in (-12, 0, 14):
            day = datetime.fromtimestamp(trial.started, UTC) + timedelta(hours=hours)
            numbers = {str(day.day), f"{day:%d}"}
            dates = [f"{day:%Y-%m-%d}", f"{day:%m/%d/%Y}", f"{day:%d/%m/%Y}", f"{day:%d.%m.%Y}"]
            for month in (f"{day:%B}", f"{day:%b}"):
                dates += [text for n in numbers for text in (f"{month} {n}, {day.year}", f"{n} {month} {day.year}")]
            weekdays = ("", f"{day:%A}, ", f"{day:%a}, ", f"{day:%A} ", f"{day:%a} ")
            marks |= {weekday + date: "<today>" for weekday in weekdays for date in dates}
        self._marks = marks

    def __call__(self, text: str) -> str:
        value = parsed(text)
        text = without_ids_and_times(_dumps(value) if isinstance(value, dict | list) else text.strip())
        for found in sorted((value for value in self._marks if value in text), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(found)}(?!\w)", self._marks[found], text)
        return text


def _dumps(value: Json) -> str:
    return dumps(value, sort_keys=True, ensure_ascii=False)


def _texts(trial: Evidence, normalise: _Normaliser) -> Iterator[tuple[Aspect, str, str]]:
    asked = [step for step in trial.steps if step.request and step.call.counts]
    messages = [step.request.messages for step in asked if step.request]
    systems = dict.fromkeys(normalise(message.text) for new in messages for message in new if message.role == "system")
    for number, text in enumerate(systems, 1):
        yield "prompt", "system prompt" + (f" {number}" if number > 1 else ""), text
    # Later messages hold the model's own words.
    for first in messages[:1]:
        yield "prompt", "first message", "\n".join(normalise(one.text) for one in first if one.role != "system")
    models: dict[str, set[str]] = {}
    for step in asked:
        for subject, value in _model_facts(step):
            models.setdefault(subject, set()).add(value)
    for subject, values in models.items():
        yield "model", subject, " ".join(sorted(values))
    if end := trial.closing:
        yield "output", "answer", "\n".join(map(normalise, end.answers or [trial.answer]))
        for tool in sorted({*end.tools, *end.definitions}):
            shown = {k: v for k, v in end.definitions.get(tool, {}).items() if k in {"description", "parameters"}}
            yield ("tool_schemas", tool, normalise(_dumps(shown)) if shown else "")
    for subject, text in _reads(trial, normalise).items():
        yield "retrieval", subject, text
    if end and end.resources:
        yield "effects", "ledger", "\n".join(sorted(normalise(_describe(effect)) for effect in trial.ledger))


def _describe(effect: Effect) -> str:
    names = [name for name in effect.changed or effect.values if name not in effect.generated and not is_key_name(name)]
    return f"{effect.op} {effect.resource} {_dumps({name: effect.values[name] for name in names})}"


def _model_facts(step: Step) -> Iterator[tuple[str, str]]:
    name = step.call.label
    yield f"{name} asked for", usage.model_of(step)
    given = [f"{key}={as_text(value)}" for key in _SETTINGS if (value := step.call.arguments.get(key)) is not None]
    if given:
        yield f"{name} settings", " ".join(given)
    # A provider moves an alias without telling anyone, but its reply names the version.
    key = protocols().get(step.wire, ModelProtocol).version_key
    if not step.faults and (served := re.search(rf'"{key}"\s*:\s*"([^"\\]+)"', step.delivery.body)):
        yield f"{name} that replied", served[1]


def _reads(trial: Evidence, normalise: _Normaliser) -> dict[str, str]:
    """The real result of each read. The same read before and after a write counts as two."""
    found: dict[str, str] = {}
    writes = 0
    for step in trial.steps:
        call, reply = step.call, step.happened
        writes += any(not effect.ignored for effect in step.effects)
        tool_reads = call.boundary == "tool" and (call.read_only or call.name not in trial.writers)
        if (tool_reads or call.boundary == "memory") and reply and reply.whole and not reply.interim:
            arguments = normalise(_dumps(call.arguments))
            if len(arguments) > _INLINE:
                arguments = f"{clipped(arguments, _INLINE)} {sha256(arguments.encode()).hexdigest()[:8]}"
            subject = f"{call.name} {arguments}" + (f" after write {writes}" if writes else "")
            found.setdefault(subject, normalise(reply.text))
    return found


def _amounts(trial: Evidence) -> Iterator[tuple[Aspect, str, float | None]]:
    seconds = usage.latency(trial)
    yield "cost", "tokens", usage.tokens(trial)
    yield "cost", "dollars", usage.cost(trial)
    yield "latency", "seconds", None if seconds is None else round(seconds, 3)
    names = [step.call.name for step in trial.tool_steps]
    for name in dict.fromkeys(names):
        yield "tool_calls", name, names.count(name)
