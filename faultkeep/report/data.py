"""The data that every report file is made from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from faultkeep.core.data import JsonObject
from faultkeep.core.text import counted
from faultkeep.core.verdict import CheckResult, Verdict, worst
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.results import (
    Cluster,
    RunResult,
    ScenarioResult,
    TrialDetail,
    TrialResult,
    open_checks,
    with_controls,
)
from faultkeep.payloads.search import Discovery, Plan, Shrinking
from faultkeep.report.searches import exploration_notes, finding_lines, plan_lines, print_confirmation, print_shrinking
from faultkeep.report.terminal import coverage_advice, coverage_line, epoch_line, outcome_counts, print_steps, run_notes
from faultkeep.report.text import captured
from faultkeep.search.fixes import usual_fix
from faultkeep.stats.compare import Comparison
from faultkeep.verdicts.gate import GateResult

RANKS: dict[Verdict, int] = {"fail": 0, "unknown": 1, "pass": 2}


def label(trial: str) -> str:
    """`7` or `c1`, from a trial's id."""
    return trial.partition("/")[2]


def steps_text(trial: TrialDetail, check: CheckResult) -> str:
    """The terminal's brief timeline for `check`, with the answer, as plain text."""
    return captured(lambda out: print_steps(out, trial, check, brief=True))


def epoch_notes(trial: TrialResult) -> list[str]:
    """One line for each resume or restart of the trial."""
    return [epoch_line(epoch) for epoch in trial.epochs[1:]]


def trial_facts(trial: TrialResult) -> dict[str, str]:
    """A trial's outcome, its verdicts on the world and the answer, and its coverage, where it has them."""
    facts = {"outcome": trial.outcome, "world_verdict": trial.world_verdict, "answer_verdict": trial.answer_verdict}
    return {name: value for name, value in facts.items() if value} | {"coverage": coverage_line(trial.coverage)}


def trial_findings(trial: TrialResult) -> list[CheckResult]:
    """The checks that did not pass: first those that explain the trial, the worst of them first."""
    causes = open_checks(trial.checks)
    found = (check for check in trial.checks if check.verdict != "pass")
    return sorted(found, key=lambda one: (one not in causes, RANKS[one.verdict], one.severity))


def trial_plan(record: TrialRecord) -> str:
    """The faults that a trial was given, with its scenario's own checks, as YAML for an experiment file."""
    faults, scenario = _written_plan(record)
    lines = plan_lines(faults, scenario.get("checks") or (), scenario.get("name", "")) if faults else []
    return "".join(f"{line}\n" for line in lines)


def trial_fix(record: TrialRecord, check: CheckResult) -> str:
    """The usual fix for a `check` that failed under the faults that fired."""
    kinds = {fault.kind for step in record.evidence.steps for fault in step.fired}
    fired = tuple(rule for rule in _written_plan(record)[0] if rule["kind"] in kinds)
    return usual_fix(check.kind, fired) if fired and check.verdict == "fail" else ""


def _written_plan(record: TrialRecord) -> tuple[Plan, JsonObject]:
    """A trial's faults as the file has them, and its scenario if the file names that."""
    experiment, own = record.input.submission.experiment, record.input.scenario
    if own is None:
        return (), {}
    scenario: JsonObject = next((one for one in experiment.get("scenarios") or () if one["name"] == own.name), {})
    rules = (scenario or experiment).get("faults") or ()
    return tuple(rule if isinstance(rule, dict) else {"kind": rule} for rule in rules), scenario


def trial_counts(finding: Cluster) -> str:
    """Count a finding's trials and controls, as in `4 trials and 1 control`."""
    return " and ".join(counted(n, noun) for n, noun in ((finding.trials, "trial"), (finding.controls, "control")) if n)


def interval_text(interval: tuple[float, float]) -> str:
    """Format an interval, as in `10-70%`. An end is shown as 0 or 100 only if it is exactly that."""
    low, high = (round(end * 100) if end in {0, 1} else min(max(round(end * 100), 1), 99) for end in interval)
    return f"{low}\N{EN DASH}{high}%"


@dataclass(frozen=True)
class ReportData:
    """`load` reads a trial by its id, so that no more than the controls' steps are ever held at once."""

    record: RunRecord
    run: RunResult
    load: Callable[[str], TrialRecord | None]
    comparison: Comparison | None = None

    def records(self, trials: Iterable[TrialResult]) -> Iterator[TrialRecord]:
        """The controls, and then `trials`."""
        return with_controls(filter(None, (self.load(one.id) for one in (*self.run.controls, *trials))))

    @cached_property
    def groups(self) -> dict[str | None, list[TrialResult]]:
        """The controls under None, and then each scenario's trials. A search is one scenario, whatever it tried."""
        run = self.run
        groups: dict[str | None, list[TrialResult]] = {None: run.controls}
        groups |= {one.name: [] for one in (*self.scenarios, *run.scenarios)}
        for trial in run.trials:
            groups[run.scenarios[0].name if run.search else trial.scenario].append(trial)
        return groups

    def gate(self, trial: TrialResult) -> GateResult:
        """The gate ruling that a trial counts towards. A pass means that the trial does not block the run."""
        if self.run.search and trial.scenario is not None:
            return self._search_gates.get(trial.id, GateResult(verdict="pass", reason="it is no finding of the search"))
        if any(check.verdict == "fail" and check.severity == "critical" for check in trial.checks):
            return GateResult(verdict="fail", reason="a critical check failed")
        if trial.scenario is None and trial.verdict == "unknown" and trial.reason and trial.reason in self.run.stopped:
            return GateResult(verdict=trial.verdict, reason=self.run.stopped)
        if trial.scenario is None:
            return self._controls_gate
        if not trial.exposed:
            return GateResult(verdict="pass", reason="no fault was drawn, so it is left out of the counts")
        scenario = self._scenarios[trial.scenario]
        verdict = scenario.verdict if scenario.applicable and self.run.verdict != "pass" else "pass"
        return GateResult(verdict=verdict, reason=scenario.reason)

    def gate_verdict(self, finding: Cluster) -> Verdict:
        """The worst gate ruling among the trials that have this finding."""
        if self.run.search:
            return self.gate(finding.example).verdict
        return worst(self._rulings.get((finding.check.kind, finding.check.verdict), ()))

    def is_tolerated(self, finding: Cluster) -> bool:
        """Whether it held back no verdict. An unknown that stood only beside failures never had the chance."""
        return self.gate_verdict(finding) == "pass" and finding.check.verdict == finding.example.verdict

    @cached_property
    def findings(self) -> list[Cluster]:
        """The findings, ordered by their effect on the verdict, then by severity, then by frequency."""
        run = self.run
        return sorted(
            self._discoveries() if run.exploration or run.shrinking else [*run.clusters, *run.secondary_clusters],
            key=lambda one: (
                RANKS[self.gate_verdict(one)],
                RANKS[one.check.verdict if one.secondary else one.example.verdict],
                one.check.severity != "critical",
                # Controls that all fail explain every other failure.
                not (one.controls and self._controls_gate.verdict != "pass"),
                one.secondary,
                -one.trials,
            ),
        )

    @cached_property
    def scenarios(self) -> list[ScenarioResult]:
        """Those that apply, the worst first."""
        return sorted((one for one in self.run.scenarios if one.applicable), key=lambda one: RANKS[one.verdict])

    @property
    def facts(self) -> dict[str, str]:
        """The trials' outcomes and the verdicts on their answers, if they have any, and the run's coverage."""
        answers = Counter(one.answer_verdict for one in self.run.trials if one.exposed)
        facts = {
            "outcomes": outcome_counts(self.run),
            "answers": ", ".join(f"{answers[verdict]} {verdict}" for verdict in RANKS if answers[verdict]),
            "coverage": coverage_line(self.run.coverage),
        }
        return {name: value for name, value in facts.items() if value}

    @property
    def advice(self) -> list[str]:
        """How to reach the writes that an exploration could not."""
        return coverage_advice(self.run)

    @property
    def notes(self) -> list[str]:
        """The terminal's notes, except the one about findings that it left out."""
        found = self.run.exploration
        return run_notes(self.run.replace(clusters=[])) + (exploration_notes(found) if found else [])

    def plan(self, found: Discovery | Shrinking) -> str:
        """The faults that a search found, as YAML. Comments say how well they reproduce the failure."""
        if isinstance(found, Discovery):
            plan, text = finding_lines(found), captured(lambda out: print_confirmation(out, found))
        else:
            plan = plan_lines(found.faults)
            text = captured(lambda out: print_shrinking(out, found, stopped=bool(self.run.stopped)))
        return "".join(f"{line}\n" if line in plan else f"# {line.strip()}\n" for line in text.splitlines())

    def fix(self, finding: Cluster) -> str:
        """The usual fix for a failure under faults. A trial's later failures mostly follow from its first."""
        key = (finding.example.id, finding.check.kind)
        for one in self.run.exploration.findings if self.run.exploration else ():
            if (one.example, one.signature.check) == key:
                return one.fix
        record = self.load(finding.example.id) if [finding.check] == trial_findings(finding.example)[:1] else None
        return trial_fix(record, finding.check) if record else ""

    def _discoveries(self) -> Iterator[Cluster]:
        """A search's findings, grouped by its own signatures. An agent that only gave up is not one."""
        run = self.run
        for found in filter(None, (*(run.exploration.findings if run.exploration else ()), run.shrinking)):
            if example := run.examples.get(found.example):
                failed = [one for one in example.checks if one.verdict == "fail" and one.kind == found.signature.check]
                check = min(failed, key=lambda one: found.signature.subject not in one.reason)
                trials = len(found.trials) if isinstance(found, Discovery) else max(found.reproduced, 1)
                yield Cluster(check=check, example=example, trials=trials)
        yield from (one for one in run.clusters if one.check.verdict == "unknown" or one.controls)
        yield from (one for one in run.secondary_clusters if one.example.verdict == "unknown")

    @cached_property
    def _search_gates(self) -> dict[str, GateResult]:
        run, found = self.run, self.run.exploration
        whole = GateResult(verdict=run.verdict, reason=run.reason)
        if not found:
            return dict.fromkeys([run.shrinking.example] if run.shrinking else (one.id for one in run.trials), whole)
        cells = [*(cell for row in found.grid for cell in row.cells.values()), *found.pairs]
        undecided = [cell.trials[0] for cell in cells if cell.state == "unknown" and run.verdict != "pass"]
        gates = dict.fromkeys(undecided, GateResult(verdict="unknown", reason="its plan could not be decided"))
        for one in reversed(found.findings):
            sure = one.confirmed or one.severity == "critical"
            gates |= dict.fromkeys(one.trials, whole if sure else GateResult(verdict="unknown", reason="not confirmed"))
        return gates

    @cached_property
    def _rulings(self) -> dict[tuple[str, Verdict], set[Verdict]]:
        found: dict[tuple[str, Verdict], set[Verdict]] = {}
        for trial in (*self.run.controls, *self.run.trials):
            ruling = self.gate(trial).verdict
            for check in trial.checks:
                if check.verdict == trial.verdict or check.kind == "agent_started":
                    found.setdefault((check.kind, check.verdict), set()).add(ruling)
        return found

    @cached_property
    def _scenarios(self) -> dict[str, ScenarioResult]:
        return {one.name: one for one in self.run.scenarios}

    @cached_property
    def _controls_gate(self) -> GateResult:
        verdicts = {control.verdict for control in self.run.controls}
        if "fail" in verdicts and "pass" not in verdicts and self.run.verdict != "pass":
            return GateResult(verdict="unknown", reason="no control passed")
        return GateResult(verdict="pass", reason="controls gate a run only if some fail and none passes")
