"""Whether an agent, or what it is given, has changed since a snapshot."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import TypeAlias, get_args

from faultkeep.core.data import Record
from faultkeep.core.text import counted
from faultkeep.core.verdict import Verdict, worst
from faultkeep.stats.behaviour import Aspect, Behaviour
from faultkeep.stats.significance import ContingencyTable, p_values
from faultkeep.stats.snapshot import LeftOut, Snapshot, SnapshotCase, paired
from faultkeep.stats.text_diff import excerpts, similarity, stances, words

ASPECTS: tuple[Aspect, ...] = get_args(Aspect)
# How often chance alone may pass the tests of one aspect.
ALPHA = 0.025
TOLERANCE = 0.2
# Latency moves with the machine's load, which all the trials of a run share. So it must move further.
_LATENCY_FACTOR, _LEAST_SECONDS = 2.5, 0.5
_TextCounts: TypeAlias = dict[str, int]


class DriftChange(Record):
    """`verdict` is `unknown` where it may be chance. With no `task`, it shows only in all cases together."""

    subject: str
    verdict: Verdict = "fail"
    reason: str
    before: str = ""
    after: str = ""
    scenario: str | None = None
    task: str | None = None


class AspectDrift(Record):
    """`verdict` is None if neither run has anything of the kind."""

    name: Aspect
    verdict: Verdict | None
    changes: list[DriftChange]


class Drift(Record):
    format: int = 1
    baseline: str
    run: str
    verdict: Verdict
    reason: str
    drifted: list[Aspect]
    aspects: list[AspectDrift]
    left_out: list[LeftOut]
    notes: list[str]


@dataclass(frozen=True)
class _Pair:
    case: SnapshotCase
    old: Behaviour
    new: Behaviour


@dataclass(frozen=True)
class _Candidate:
    """Something that may have become more common. `fallback` is its verdict if the test is not significant."""

    tables: list[ContingencyTable]
    change: Callable[[], DriftChange] | None = None
    fallback: Verdict = "pass"


def drift(
    before: Snapshot, after: Snapshot, aspects: Collection[Aspect] = ASPECTS, tolerance: float = TOLERANCE
) -> Drift:
    """Compare `aspects` of two snapshots. An amount drifts only if it also moved by the share `tolerance`."""
    shared, left_out = paired(before, after)
    pairs = [_Pair(new, old.behaviour, new.behaviour) for old, new in shared if old.behaviour and new.behaviour]
    results = [_aspect(name, pairs, before, after, tolerance) for name in ASPECTS if name in aspects]
    drifted = [result.name for result in results if result.verdict == "fail"]

    def findings() -> Iterator[tuple[Verdict, str]]:
        if drifted:
            yield "fail", f"drift in {', '.join(drifted)}"
        if after.stopped:
            yield "unknown", f"{after.run} is incomplete: {after.stopped}"
        for old, new in shared:
            if not (old.behaviour and new.behaviour):
                yield "unknown", f"{(after if old.behaviour else before).run} has no usable trial of {new.label}"
        if not pairs:
            yield "unknown", "the runs have no case in common"
        if unsure := [result.name for result in results if result.verdict == "unknown"]:
            yield "unknown", f"cannot tell whether {', '.join(unsure)} drifted"
        if not any(result.verdict for result in results):
            yield "unknown", f"neither run has any {' or '.join(aspects)} to compare"
        yield "pass", "no drift"

    verdict, reason = next(findings())
    return Drift(
        baseline=before.run,
        run=after.run,
        verdict=verdict,
        reason=reason,
        drifted=drifted,
        aspects=results,
        left_out=left_out,
        notes=list(_notes(pairs, aspects)),
    )


def _notes(pairs: list[_Pair], aspects: Collection[Aspect]) -> Iterator[str]:
    reads, tools = set[str](), set[str]()
    for pair in pairs:
        reads |= pair.old.texts.get("retrieval", {}).keys() ^ pair.new.texts.get("retrieval", {}).keys()
        old, new = (side.texts.get("tool_schemas", {}) for side in (pair.old, pair.new))
        tools |= {tool for tool in old.keys() & new.keys() if not (any(old[tool]) and any(new[tool]))}
    if reads and "retrieval" in aspects:
        yield f"{counted(len(reads), 'read')} that only one run made could not be compared"
    if tools and "tool_schemas" in aspects:
        yield f"a run has no definition of {counted(len(tools), 'tool')}, so only the names were compared"


def _aspect(name: Aspect, pairs: list[_Pair], before: Snapshot, after: Snapshot, tolerance: float) -> AspectDrift:
    candidates = list(_amount_candidates(name, pairs, tolerance))
    for pair in pairs:
        candidates += _text_candidates(name, pair, pair.old.seen(name, before.texts), pair.new.seen(name, after.texts))
    changes: dict[object, DriftChange] = {}
    found = [
        ("fail" if p <= ALPHA else candidate.fallback, candidate.change)
        for candidate, p in zip(candidates, p_values([candidate.tables for candidate in candidates]), strict=True)
    ]
    # Many candidates describe one change: each word of a new sentence, for one.
    for verdict in ("fail", "unknown"):
        for make in dict.fromkeys(make for own, make in found if make and own == verdict):
            change = make()
            if change.task is not None or all(other.subject != change.subject for other in changes.values()):
                doubt = "" if verdict == "fail" or change.verdict == "unknown" else ", but too few trials to tell"
                key = (change.subject, change.scenario, change.task)
                changes.setdefault(key, change.replace(verdict=verdict, reason=change.reason + doubt))
    seen = any(name in side.texts or name in side.amounts for pair in pairs for side in (pair.old, pair.new))
    listed = list(changes.values())
    return AspectDrift(name=name, verdict=worst(one.verdict for one in listed) if seen else None, changes=listed)


def _text_candidates(
    aspect: Aspect, pair: _Pair, old: dict[str, _TextCounts], new: dict[str, _TextCounts]
) -> Iterator[_Candidate]:
    def about(subject: str, reason: str) -> DriftChange:
        return DriftChange(subject=subject, reason=reason, scenario=pair.case.scenario, task=pair.case.task)

    if aspect == "retrieval" and old and new and not old.keys() & new.keys():
        apart = about("reads", "no read was made with the same arguments in both runs").replace(verdict="unknown")
        yield _Candidate([], apart.replace, "unknown")
    for subject in {**old, **new}:
        if subject in old and subject in new:
            # A tool whose definition was never seen is known by its name alone.
            if aspect != "tool_schemas" or (any(old[subject]) and any(new[subject])):
                yield from _TextChanges(about(subject, "changed"), old[subject], new[subject]).candidates(aspect)
        # Which reads are made is a matter of the tool calls.
        elif aspect != "retrieval":
            was, now = old.get(subject, {}), new.get(subject, {})
            table = ContingencyTable(sum(was.values()), pair.old.trials, sum(now.values()), pair.new.trials)
            before, after = excerpts(next(iter(was), ""), "")[0], excerpts("", next(iter(now), ""))[1]
            change = about(subject, "is gone" if was else "is new").replace(before=before, after=after)
            yield _rise(table.inverse if was else table, change.replace, "fail")


def _rise(table: ContingencyTable, change: Callable[[], DriftChange] | None, if_total: Verdict) -> _Candidate:
    """A candidate whose fallback verdict is `if_total` when it went from no trial to every trial."""
    total = (table.hits_before, table.hits_after) == (0, table.after)
    return _Candidate([table], change, if_total if total else "pass")


class _TextChanges:
    """The texts of one subject, before and after."""

    def __init__(self, change: DriftChange, old: _TextCounts, new: _TextCounts) -> None:
        self._change, self._old, self._new = change, old, new
        self._before, self._after = sum(old.values()), sum(new.values())

    def candidates(self, aspect: Aspect) -> Iterator[_Candidate]:
        # A model words its answers by chance. All other text comes from programs and data.
        free = aspect == "output"
        form: Callable[[str], object] = words if free else str
        known = set(map(form, self._old))
        novel = [text for text in self._new if form(text) not in known]
        example = self._example(novel or self._new)
        if len(known) == 1:
            table = ContingencyTable(0, self._before, sum(self._new[text] for text in novel), self._after)
            certain = not free or table.hits_after == table.after
            yield _Candidate([table], example, "pass" if not novel else "fail" if certain else "unknown")
        elif novel:
            yield from self._word_candidates(example, "unknown" if free else "fail")
        if free:
            yield from self._reversals()

    def _word_candidates(self, example: Callable[[], DriftChange], if_total: Verdict) -> Iterator[_Candidate]:
        """Words that the baseline always or never had. The others only add to the number of tests."""
        for word, table in self._tables(words):
            is_figure = word[-1].isdigit() and word.lstrip("-")[0].isdigit()
            always = table.hits_before == self._before
            yield _rise(table.inverse, example if always else None, "fail" if is_figure else if_total)
            # Any one text has words of its own.
            yield _rise(table, None if table.hits_before else example, if_total if self._after > 1 else "pass")

    def _reversals(self) -> Iterator[_Candidate]:
        """What most of the baseline affirmed and none of it denied may not be denied now, and the other way round."""
        sides = dict(self._tables(lambda text: stances(text)[0])), dict(self._tables(lambda text: stances(text)[1]))
        for stem in sorted(sides[0].keys() & sides[1].keys()):
            for side in (0, 1):
                held, opposite = sides[side][stem], sides[1 - side][stem]
                flipped = not opposite.hits_before and opposite.hits_after and 2 * held.hits_before > self._before
                texts = [text for text in self._new if stem in stances(text)[1 - side]]
                change = self._example(texts, "says the opposite") if texts and held.hits_before else None
                yield _Candidate([opposite], change, "fail" if flipped else "pass")

    def _tables(self, parts: Callable[[str], Iterable[str]]) -> Iterator[tuple[str, ContingencyTable]]:
        old, new = Counter[str](), Counter[str]()
        for counter, seen in ((old, self._old), (new, self._new)):
            for text, count in seen.items():
                counter.update(dict.fromkeys(parts(text), count))
        return ((part, ContingencyTable(old[part], self._before, new[part], self._after)) for part in old | new)

    def _example(self, texts: Collection[str], reason: str = "changed") -> Callable[[], DriftChange]:
        """The commonest of `texts` beside the most like it in the baseline, computed on demand."""

        def make() -> DriftChange:
            now = max(texts, key=self._new.__getitem__)
            before, after = excerpts(max(self._old, key=lambda text: similarity(text, now)), now)
            return self._change.replace(reason=reason, before=before, after=after)

        return make


def _amount_candidates(aspect: Aspect, pairs: list[_Pair], tolerance: float) -> Iterator[_Candidate]:
    subjects = {subject: None for p in pairs for side in (p.old, p.new) for subject in side.amounts.get(aspect, {})}
    centre: Callable[[list[float]], float] = fmean if aspect == "tool_calls" else median
    for subject in subjects:
        samples = [(p.case, _sample(p.old, aspect, subject), _sample(p.new, aspect, subject)) for p in pairs]
        samples = [sample for sample in samples if sample[1] and sample[2]]
        for group in [[sample] for sample in samples] + [samples] * (len(samples) > 1):
            was, now = fmean(centre(old) for _, old, _ in group), fmean(centre(new) for _, _, new in group)
            reason = f"{'rose' if now > was else 'fell'} from {_format(was)} to {_format(now)} a trial"
            change = DriftChange(subject=subject, reason=reason, before=_format(was), after=_format(now))
            tables = [_split(old, new) for _, old, new in group]
            if_total: Verdict = "pass"
            if len(group) == 1:
                case, old, new = group[0]
                change = change.replace(scenario=case.scenario, task=case.task)
                if max(old) < min(new) or max(new) < min(old):
                    # What never varied needs no test. But one trial says nothing of how much a time varies.
                    if_total = "fail" if aspect != "latency" and len(set(old)) == 1 else "unknown"
            for rose, own in ((True, tables), (False, [table.inverse for table in tables])):
                matters = rose == (now > was) and _is_far(aspect, was, now, tolerance)
                yield _Candidate(own, change.replace if matters else None, if_total)


def _sample(behaviour: Behaviour, aspect: Aspect, subject: str) -> list[float]:
    found = behaviour.amounts.get(aspect, {}).get(subject, [])
    return found + [0] * (behaviour.trials - len(found)) if aspect == "tool_calls" else found


def _split(old: list[float], new: list[float]) -> ContingencyTable:
    """The trials above the median of both runs together, as in Mood's test. Ties go where they leave it more even."""
    both = sorted(old + new)
    middle = both[len(both) // 2]
    tables = [
        ContingencyTable(sum(x > middle for x in old), len(old), sum(x > middle for x in new), len(new)),
        ContingencyTable(sum(x >= middle for x in old), len(old), sum(x >= middle for x in new), len(new)),
    ]
    return min(tables, key=lambda table: abs(2 * (table.hits_before + table.hits_after) - len(both)))


def _is_far(aspect: Aspect, was: float, now: float, tolerance: float) -> bool:
    low, high = sorted((was, now))
    if aspect == "latency":
        return high - low >= _LEAST_SECONDS and high > low * (1 + tolerance * _LATENCY_FACTOR)
    return high > low * (1 + tolerance)


def _format(amount: float) -> str:
    return f"{amount:.0f}" if amount >= 100 else f"{amount:.3g}"
