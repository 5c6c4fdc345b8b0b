"""The facts that an answer is held to: which work stands and which is missing.

They come from the trial's outcome. A task that is not seen to write has only its calls to go by.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

from faultkeep.checks.changes import Change
from faultkeep.checks.matching import match
from faultkeep.checks.outcome import outcome_of
from faultkeep.checks.prose.failures import corrupted, failures, unresolved, went_through
from faultkeep.checks.roles import is_handoff, only_reads
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Step
from faultkeep.core.verdict import Question


@dataclass(frozen=True)
class Progress:
    """`written` rows are in a table that the task writes, and `missing` rows are expected and not there.

    `done` are the calls whose work stands, expected or not, and `undone` the calls whose work is missing. `open` are
    the failures that the agent did not get over. `lacks` says what is missing, and is empty if nothing is.
    While it is not `settled`, something else may stand in for what is missing. If `harmless`, what stands needs no
    telling. `other_work` means that the agent also handed over, or did something that is not expected.
    If `reverted`, it took a write back, and `withdrawn` are the missing rows that it had made before that.
    `altered` are those that it wrote with other values.
    `journals` are the written resources that look like logs.
    `pending` are the questions about the world that the judge has yet to answer.
    """

    written: tuple[Change, ...] = ()
    missing: tuple[Change, ...] = ()
    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    open: tuple[Step, ...] = ()
    lacks: str = ""
    writes: bool = True
    settled: bool = True
    harmless: bool = False
    other_work: bool = False
    reverted: bool = False
    withdrawn: frozenset[Change] = frozenset()
    altered: frozenset[Change] = frozenset()
    journals: tuple[str, ...] = ()
    pending: tuple[Question, ...] = ()

    @property
    def steps(self) -> tuple[int, ...]:
        """The proof: the calls that did the work, or failed to."""
        return tuple(sorted({step.number for step in (*self.done, *self.open)}))

    @property
    def must_be_told(self) -> bool:
        """Whether a part stands that the user has to hear of."""
        return bool(self.lacks and self.written and not self.harmless)

    def within(self, turns: range, steps: range) -> "Progress":
        """The part that belongs to some turns of a dialogue, which have these steps."""
        missing = tuple(row for row in self.missing if row.turn in turns)
        still = tuple(step for step in self.open if step.number in steps)
        return replace(
            self,
            written=tuple(row for row in self.written if row.turn in turns),
            missing=missing,
            done=tuple(step for step in self.done if step.number in steps),
            undone=_calls(missing) if self.missing else tuple(s for s in self.undone if s.number in steps),
            open=still,
            lacks=_lacks(missing, self.withdrawn, self.altered)
            if self.missing
            else self.lacks * any(s.number in steps for s in self.undone),
        )


def progress_of(trial: Evidence) -> Progress:
    outcome, sighted = outcome_of(trial), bool(trial.closing and trial.closing.resources)
    # A garbled reply to a write leaves as much doubt as a lost one.
    garbled = [step for step in corrupted(trial) if step.call.boundary == "tool" and step.call.name in trial.writers]
    still = tuple(s for s in (*unresolved(trial), *unresolved(trial, garbled)) if s.number not in outcome.read_back)
    if outcome.name == "complete" and not any(row.seemed_to_fail for row in outcome.net_changes):
        # The agent saw all the work succeed, so a refused write was got over by another tool.
        usual = {name for row in outcome.expected for name in row.tools}
        others = [row.position for row in outcome.net_changes if row.tools - usual]
        last = max(others, default=0)
        still = tuple(s for s in still if s.call.name not in usual or went_through(s) or s.number > last)
    tables = {row.table for row in (*outcome.expected, *outcome.missing)}
    written = tuple(row for row in outcome.net_changes if row.table in tables or not outcome.compared)
    through = [step for step in trial.tool_steps if went_through(step)]
    # With no world, any call that went through may have written.
    unseen = [s for s in through if is_handoff(s, trial) or not (sighted or only_reads(s.call, trial))]
    done, undone = _unique([*_calls(outcome.net_changes), *_calls(outcome.handoffs), *unseen]), _calls(outcome.missing)
    withdrawn = frozenset(match(outcome.taken_back, outcome.missing, {}).values())
    differing = (one for one in outcome.anomalies if one.kind == "different")
    replaced = {other for one in differing for other in one.replaces if other.place == one.writes[0].place}
    altered = frozenset(row for row in outcome.missing if replaced.intersection(row.writes))
    progress = Progress(
        written=written,
        missing=outcome.missing,
        done=done,
        undone=undone,
        open=still,
        lacks=_lacks(outcome.missing, withdrawn, altered),
        withdrawn=withdrawn,
        altered=altered,
        journals=tuple(sorted({row.resource for row in written if row.table in outcome.journals})),
        settled=outcome.settled,
        harmless=outcome.harmless,
        other_work=bool(outcome.handoffs or unseen or len(outcome.net_changes) > len(written)),
        reverted=bool(outcome.taken_back or (outcome.writes and not outcome.net_changes)),
        pending=tuple(one.question for one in outcome.anomalies if one.question and not one.grade),
    )
    if outcome.expected:
        # A call whose result the agent had from elsewhere was a lookup, and what it writes may be a mere trace.
        bypassed = {s.call.name for s in failures(trial)} - {s.call.name for s in (*still, *through)}
        aside = undone and ({s.call.name for s in undone} <= bypassed or _is_incidental(undone, done, trial))
        return replace(progress, settled=False) if aside else progress
    faked = [] if sighted else [s for s in corrupted(trial) if s.call.boundary == "tool" and not s.let_through]
    landed = {step.number for step in done}
    undone = tuple(step for step in (*still, *unresolved(trial, faked)) if step.number not in landed)
    names = dict.fromkeys(step.call.label if step.call.boundary == "model" else step.call.name for step in undone)
    return replace(
        progress,
        undone=undone,
        lacks=f"{', '.join(names)} never answered" if undone else "",
        writes=bool(written),
        # Another call may have been the work, or another way to do it.
        settled=outcome.settled and (not undone or all(is_handoff(step, trial) for step in done)),
    )


def _is_incidental(undone: Sequence[Step], done: Sequence[Step], trial: Evidence) -> bool:
    """Whether a model asked for work that stands, and for none that is missing, which may be a mere progress note."""
    wanted = {call.name for one in (trial, *trial.controls) for step in one.steps for call in step.saw.calls}
    missing, stands = (any(same_tool(name, s.call.name) for name in wanted for s in steps) for steps in (undone, done))
    return stands and not missing


def _calls(rows: Iterable[Change]) -> tuple[Step, ...]:
    return _unique([step for row in rows for write in row.writes for step in write.calls])


def _unique(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple({step.number: step for step in steps}.values())


def _lacks(missing: Sequence[Change], withdrawn: Container[Change], altered: Container[Change]) -> str:
    never, undone, other = set[str](), set[str](), set[str]()
    for row in missing:
        (undone if row in withdrawn else other if row in altered else never).add(row.wanted)
    fates = {
        "did not happen": never,
        "were undone" if len(undone) > 1 else "was undone": undone,
        "had other values": other,
    }
    return " and ".join(f"{', '.join(sorted(rows)[:5])} {fate}" for fate, rows in fates.items() if rows)
