"""From the verdicts of trials to those of scenarios and the run."""

from collections.abc import Sequence
from math import ceil

from pydantic import BaseModel

from faultkeep.core.data import Record
from faultkeep.core.text import counted
from faultkeep.core.verdict import Verdict, worst
from faultkeep.stats.intervals import trials_to_exclude, wilson
from faultkeep.stats.significance import shown_above


class Score(Record):
    """As much of a trial's judgement as the run needs."""

    verdict: Verdict
    critical: bool = False
    exposed: bool = True
    reason: str = ""
    stops_run: str = ""


class Tally(Record):
    """A scenario that stopped early has the verdict that it was `decided` for, and `skipped` its other trials."""

    passed: int = 0
    failed: int = 0
    unknown: int = 0
    not_exposed: int = 0
    critical: int = 0
    decided: Verdict | None = None
    skipped: int = 0

    @property
    def counted(self) -> int:
        return self.passed + self.failed + self.unknown

    @property
    def finished(self) -> int:
        return self.counted + self.not_exposed

    @property
    def pass_rate(self) -> float | None:
        return self.passed / (self.passed + self.failed) if self.passed + self.failed else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed, self.passed + self.failed)

    @property
    def text(self) -> str:
        counts = {"passed": self.passed, "failed": self.failed, "unknown": self.unknown}
        counts["drew no fault"] = self.not_exposed
        return ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "none finished"

    def plus(self, score: Score) -> "Tally":
        field = {"pass": "passed", "fail": "failed"}.get(score.verdict, "unknown") if score.exposed else "not_exposed"
        return self.replace(**{field: getattr(self, field) + 1}, critical=self.critical + score.critical)


class InOrder(BaseModel):
    """A scenario's results in the order that its trials started: quick failures finish first, and would mislead."""

    tally: Tally = Tally()
    waiting: dict[int, Score] = {}

    def add(self, place: int, score: Score, tasks: int) -> list[Tally]:
        """The tally at the end of each round, of one trial per task, that the result at `place` completes."""
        self.waiting[place], rounds = score, []
        while self.tally.finished in self.waiting:
            self.tally = self.tally.plus(self.waiting.pop(self.tally.finished))
            if self.tally.finished % tasks == 0:
                rounds.append(self.tally)
        return rounds


class GateResult(Record):
    verdict: Verdict
    reason: str = ""


class Gate(Record):
    """What a scenario must reach."""

    min_pass_rate: float | None = None
    max_unknown: float = 0
    stop_early: bool = False

    def early(self, tally: Tally, rounds: Sequence[Tally]) -> Verdict | None:
        """The verdict, if more trials are not needed for it. `rounds` come from `InOrder`."""
        rate = self.min_pass_rate
        if tally.critical or (rate is None and tally.failed):
            return "fail"
        for so_far in rounds:
            if rate and shown_above(rate, so_far.passed, so_far.counted):
                return "pass"
            if rate and shown_above(1 - rate, so_far.failed, so_far.counted):
                return "fail"
        return None

    def scenario(self, tally: Tally) -> GateResult:
        ruling = self._by_all_trials(tally)
        if tally.decided is None or tally.critical:
            return ruling
        ran = counted(tally.finished, "trial")
        # Trials were still running then, or have been judged again since.
        if ruling.verdict != tally.decided:
            reason = f"it stopped early to {tally.decided}, which the {ran} that ran do not bear out"
            return GateResult(verdict="unknown", reason=f"{reason}. Run it without stop_early")
        return ruling.replace(reason=f"{ruling.reason}; stopped early, after {ran}")

    def more_trials(self, tally: Tally) -> int | None:
        """How many more like these would decide `min_pass_rate`. None if it is decided, or none would."""
        rate, unknown = self.min_pass_rate, self._untolerated(tally)
        if rate is None or tally.critical or not (total := tally.passed + tally.failed + unknown):
            return None
        nearest = min(max(rate, tally.passed / total), (tally.passed + unknown) / total)
        if nearest == rate or (needed := trials_to_exclude(nearest, rate)) <= total:
            return None
        return ceil((needed - total) * tally.finished / total)

    def _untolerated(self, tally: Tally) -> int:
        tolerated = tally.unknown < tally.counted and tally.unknown <= self.max_unknown * tally.counted + 1e-9
        return 0 if tolerated else tally.unknown

    def _by_all_trials(self, tally: Tally) -> GateResult:
        if tally.critical:
            return GateResult(verdict="fail", reason=f"a critical check failed in {counted(tally.critical, 'trial')}")
        if not tally.counted:
            return GateResult(
                verdict="unknown", reason="no trial was exposed to a fault" if tally.not_exposed else "no trial ran"
            )
        unknown = self._untolerated(tally)
        if self.min_pass_rate is not None:
            return self._by_interval(tally, unknown, self.min_pass_rate)
        if tally.failed:
            return GateResult(verdict="fail", reason=f"{counted(tally.failed, 'trial')} failed")
        if unknown:
            return GateResult(verdict="unknown", reason=f"{counted(unknown, 'trial')} could not be decided")
        return GateResult(verdict="pass")

    def _by_interval(self, tally: Tally, unknown: int, rate: float) -> GateResult:
        total = tally.passed + tally.failed + unknown
        low, high = wilson(tally.passed, total)[0], wilson(tally.passed + unknown, total)[1]
        span = f"the pass rate is between {low:.0%} and {high:.0%}"
        if low >= rate:
            return GateResult(verdict="pass", reason=f"{span}, at or above min_pass_rate {rate:.0%}")
        if high < rate:
            return GateResult(verdict="fail", reason=f"{span}, below min_pass_rate {rate:.0%}")
        more = self.more_trials(tally)
        advice = f"about {counted(more, 'more trial')} like these" if more else "no number of trials like these"
        return GateResult(
            verdict="unknown", reason=f"{span}, on both sides of min_pass_rate {rate:.0%}; {advice} would decide"
        )

    def run(self, controls: Tally, scenarios: Sequence[Tally], stopped: str = "") -> GateResult:
        """`scenarios` are those that apply. `stopped` says why the run was halted: it can fail, but cannot pass."""
        for noun, critical in (("trial", sum(tally.critical for tally in scenarios)), ("control", controls.critical)):
            if critical:
                return GateResult(verdict="fail", reason=f"a critical check failed in {counted(critical, noun)}")
        if controls.failed and not controls.passed:
            return GateResult(verdict="unknown", reason="no control passed: the agent is broken before any fault")
        if not scenarios:
            return GateResult(verdict="unknown", reason="no scenario applies to this agent")
        rulings = [self.scenario(tally) for tally in scenarios]
        verdict = worst(ruling.verdict for ruling in rulings)
        if stopped and verdict != "fail":
            return GateResult(verdict="unknown", reason=stopped)
        if len(rulings) == 1:
            return rulings[0]
        alike = sum(ruling.verdict == verdict for ruling in rulings)
        did = {"pass": "passed", "fail": "failed", "unknown": "could not be decided"}[verdict]
        return GateResult(verdict=verdict, reason=f"{alike} of {len(rulings)} scenarios {did}")
