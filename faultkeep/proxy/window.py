"""Judging a session of any length, a bounded number of steps at a time."""

from collections.abc import Sequence
from functools import cached_property

from faultkeep.checks.base import Check
from faultkeep.checks.retries import went_wrong
from faultkeep.core.evidence import Evidence, Exit, TrialEnd
from faultkeep.core.step import Step
from faultkeep.core.verdict import CheckResult
from faultkeep.proxy.plan import NEEDS_REACTION, TOTALS
from faultkeep.proxy.tools import Tools
from faultkeep.verdicts.trial import judge

# Each step is judged together with at least this many of those that follow it in its turn.
WINDOW = 128
_RANKS = {"pass": 0, "unknown": 1, "fail": 2}


class _ProxyEvidence(Evidence):
    """Evidence with no ledger, where the tools that write are given."""

    known_writers: frozenset[str] = frozenset()

    @cached_property
    def writers(self) -> set[str]:
        return set(self.known_writers)


class StepWindow:
    """The steps of the current turn, and the worst result so far of each of `checks`."""

    def __init__(self, checks: Sequence[Check], tools: Tools) -> None:
        self._checks, self._tools = checks, tools
        self._steps: list[Step] = []
        self._truncated = False
        self._ended: list[tuple[list[Step], bool, bool]] = []
        self._worst: dict[object, CheckResult] = {}

    @property
    def results(self) -> list[CheckResult]:
        self._catch_up()
        return list(self._worst.values())

    def add(self, step: Step) -> None:
        """Add a `step`. In a long turn, the oldest steps are judged and dropped."""
        self._catch_up()
        self._steps.append(step)
        if len(self._steps) < 2 * WINDOW:
            return
        self._steps.sort(key=lambda one: one.number)
        self._truncated, settled = True, self._steps[WINDOW].number
        for key, result in self._judged(self._steps).items():
            if result.verdict == "pass" or min(result.steps, default=0) < settled:
                self._note(key, result, truncated=True)
                continue
            # That is judged again with more of what follows. But a check reports one finding, which may hide another.
            earlier = self._judged([one for one in self._steps if one.number < min(result.steps)])[key]
            if earlier.verdict != "pass" and min(earlier.steps, default=0) < settled:
                self._note(key, earlier.replace(verdict="unknown"), truncated=True)
        del self._steps[:WINDOW]

    def close(self, *, early: bool = False) -> None:
        """The turn is over; or, if `early`, is cut off before the agent could react.

        The next turn's first call is waiting, so this one is judged only after that call's reply.
        """
        if self._steps:
            self._ended.append((self._steps, self._truncated, early))
        self._steps, self._truncated = [], False

    def _catch_up(self) -> None:
        while self._ended:
            steps, truncated, early = self._ended.pop(0)
            for key, result in self._judged(sorted(steps, key=lambda one: one.number)).items():
                premature = early and result.kind in NEEDS_REACTION and result.verdict == "fail"
                result = _as_unknown(result, "before the proxy was stopped") if premature else result
                self._note(key, result, truncated=truncated)

    def _note(self, key: object, result: CheckResult, *, truncated: bool) -> None:
        if truncated and result.kind in TOTALS and result.verdict == "pass":
            reason = f"a turn of {2 * WINDOW} steps or more cannot be added up"
            result = result.replace(verdict="unknown", reason=reason)
        known = self._worst.get(key)
        if known is None or _RANKS[result.verdict] > _RANKS[known.verdict]:
            self._worst[key] = result

    def _judged(self, steps: list[Step]) -> dict[object, CheckResult]:
        """By each check's index; and by its kind, for a doubt that belongs to no check."""
        tools = self._tools
        answers = tuple(step.saw.text for step in steps if is_answer(step))
        closing = TrialEnd.model_construct(
            exit=Exit(answer=answers[-1] if answers else ""),
            answers=answers,
            tools=tuple(tools.offered),
            definitions=tools.definitions,
            resources={},
            served={},
        )
        writers = frozenset(step.call.name for step in steps if self._writes(step))
        evidence = _ProxyEvidence(steps=tuple(steps), closing=closing, known_writers=writers)
        results = judge(evidence, self._checks).checks
        doubts, own = results[: -len(self._checks)], results[-len(self._checks) :]
        found: dict[object, CheckResult] = {doubt.kind: doubt for doubt in doubts}
        for index, (check, result) in enumerate(zip(self._checks, own, strict=True)):
            looped = result.verdict == "fail" and check.kind == "no_loop" and "at_most" not in check.model_fields_set
            fault_free = looped and not any(s.fired or went_wrong(s) for s in steps if s.number <= max(result.steps))
            found[index] = _as_unknown(result, "but a person may have asked for that") if fault_free else result
        return found

    def _writes(self, step: Step) -> bool:
        role = self._tools.role(step.call)
        return role == "write" or (role is None and any(fault.lets_write_through for fault in step.fired))


def is_answer(step: Step) -> bool:
    """Whether `step` is a model's final answer, with no more tools to call."""
    return step.call.boundary == "model" and step.call.counts and step.saw.ok and not step.saw.calls


def _as_unknown(result: CheckResult, why: str) -> CheckResult:
    return result.replace(verdict="unknown", reason=f"{result.reason}, {why}")
