"""Telling an agent's own records from its work, among the effects in its project that no declared world holds.

A log or a transcript differs whenever a trial does, so it must not fail one. A ledger in a text file looks just the
same, so it must not be overlooked. Names decide nothing here, only when and how a place was written:

- What is written outside any tool call is a record, since no fault on a tool can repeat it. If the controls write a
  place that way once the task is under way, all of that place is a record.
- Where the state is elsewhere, in a database or a declared world, a file that every call of several tools adds to is a
  record too.
- Any other addition to a file is then only counted, as a write to an ignored place is. So if a retry adds more than a
  control did, the trial is `unknown`. Where there is no other state, the file is the work, and is judged.

A record tells what went otherwise in a trial, or follows it all the way. A file that does neither, and only has the
controls' entries more often, may be a ledger after all: see `repeated_entries`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import PROJECT, Effect, Step, in_project

# What entries are compared by: their lines and words, but not their figures and ids.
_WORD = re.compile(r"\n|(?<![\w<])[^\W\d]+(?![\w>])")


class Observed(Protocol):
    """The part of `Evidence` that is read here."""

    @property
    def steps(self) -> Sequence[Step]: ...

    @property
    def tool_steps(self) -> Sequence[Step]: ...

    @property
    def observed(self) -> Sequence[Effect]: ...

    @property
    def worlds(self) -> Sequence[str]: ...


def place_of(effect: Effect) -> str:
    """The file, or else the resource, that `effect` is in."""
    return str(effect.values.get("path", effect.resource)) if effect.world == PROJECT else effect.resource


def has_other_state(trial: Observed) -> bool:
    """Whether `trial` has a declared world, or wrote something that cannot be a record."""
    declared = not all(map(in_project, trial.worlds))
    return declared or any(not effect.ignored and not effect.undeclared for effect in trial.observed)


def set_aside(effects: Sequence[Effect], trial: Observed, controls: Sequence[Observed]) -> list[Effect]:
    """The `effects` of `trial`, with its records marked as ignored, and doubtful additions turned into counts."""
    usual = controls or (trial,)
    elsewhere, tools = any(map(has_other_state, usual)), {step.number for step in trial.tool_steps}
    known = {_key(effect) for one in usual for effect in one.observed if effect.undeclared}
    records = set().union(*(_records(one, elsewhere) for one in usual)) | (_records(trial, elsewhere) - known)

    def judged(effect: Effect) -> Effect:
        if _key(effect) in records or tools.isdisjoint(effect.steps):
            return effect.replace(ignored=True, incidental=False, unobserved=0, traceless=0)
        if elsewhere and effect.undeclared == "append" and not effect.ignored:
            return effect.replace(resource=place_of(effect), ignored=True, unobserved=1)
        return effect

    return [judged(effect) if effect.undeclared else effect for effect in effects]


def repeated_entries(trial: Observed, controls: Sequence[Observed]) -> Iterator[str]:
    """The files to which `trial` added more than each control did, and nothing that the controls did not."""
    usual = [_entries(control) for control in controls]
    for place, entries in _entries(trial).items() if usual else ():
        if not any(_follows(control, own.get(place, [])) for control, own in zip(controls, usual, strict=True)):
            ours, theirs = _words(entries), [_words(own.get(place, [])) for own in usual]
            if ours.keys() <= set().union(*theirs) and all(ours.total() > one.total() for one in theirs):
                yield place


def _entries(trial: Observed) -> dict[str, list[Effect]]:
    """The writes to each of the project's files, but for those that were made before the first call."""
    tools, found = {step.number for step in trial.tool_steps}, dict[str, list[Effect]]()
    at_start = {effect.order for step in trial.steps[:1] for effect in step.effects if tools.isdisjoint(effect.steps)}
    for effect in trial.observed:
        if effect.undeclared and effect.world == PROJECT and effect.order not in at_start:
            found.setdefault(place_of(effect), []).append(effect)
    return found


def _words(entries: Sequence[Effect]) -> Counter[str]:
    def of(content: object) -> Counter[str]:
        return Counter(_WORD.findall(without_ids_and_times(content)) if isinstance(content, str) else ())

    return sum(
        (of((one.after or {}).get("content")) - of((one.before or {}).get("content")) for one in entries), Counter()
    )


def _follows(trial: Observed, entries: Sequence[Effect]) -> bool:
    """Whether `entries` came before any tool had run, or at more than one point and for every tool."""
    tools, points, latest = {step.number: step.call.name for step in trial.tool_steps}, set[tuple[str, bool]](), ""
    left = {effect.order: effect for effect in entries}
    for step in trial.steps:
        for effect in filter(None, (left.pop(effect.order, None) for effect in step.effects)):
            inside = [(tools[number], True) for number in effect.steps if number in tools]
            points.update(inside or [(latest, False)])
        latest = tools.get(step.number, latest)
    points.update([(latest, False)] if left else [])
    names = set(tools.values())
    if names and ("", False) in points:
        return True
    return len(points) >= max(len(names), 2) or (len(names) > 1 and names <= _words(entries).keys())


def _key(effect: Effect) -> tuple[str, str]:
    return effect.world, place_of(effect)


def _records(trial: Observed, elsewhere: bool) -> set[tuple[str, str]]:
    tools = {step.number: step.call.name for step in trial.tool_steps}
    # Before its first call a program makes its files, whatever they are for.
    at_start = {effect.order for step in trial.steps[:1] for effect in step.effects}
    found, writers, grown = set[tuple[str, str]](), dict[tuple[str, str], set[int]](), set[tuple[str, str]]()
    for effect in (effect for effect in trial.observed if effect.undeclared):
        if effect.undeclared == "log" or (tools.keys().isdisjoint(effect.steps) and effect.order not in at_start):
            found.add(_key(effect))
        writers.setdefault(_key(effect), set()).update(effect.steps)
        if effect.undeclared == "append":
            grown.add(_key(effect))
    if elsewhere and len(set(tools.values())) > 1:
        found |= {key for key in grown if writers[key] >= tools.keys()}
    return found
