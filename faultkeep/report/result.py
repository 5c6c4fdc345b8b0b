"""The result of a run. Its JSON is a public contract: add to it, and change nothing."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import pairwise

from pydantic import Field

from faultkeep.core.data import Record
from faultkeep.core.evidence import Epoch, Evidence, Exit
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect, Step
from faultkeep.core.verdict import CheckResult, Verdict
from faultkeep.engine.gate import Score, Tally
from faultkeep.evidence.index import Listing, Status
from faultkeep.evidence.records import RunRecord, TrialRecord

FORMAT = 1
# What differs between two reasons with one cause: values, quotations and numbers.
_PARTICULARS = re.compile(r"\([^()]*=[^()]*\)|: it .*|, after '.*|twice|\d+ times|\d+")


class TrialResult(Record):
    """`unrouted_faults` hit a tool inside the agent, and so tested only the model's reaction."""

    id: str
    scenario: str | None
    task: str
    verdict: Verdict
    reason: str
    exposed: bool
    step_count: int
    resumes: int
    restarts: int
    answer: str
    faults_fired: list[str]
    unrouted_faults: list[str]
    checks: list[CheckResult]
    effects: list[Effect]
    crashed: bool
    unobserved: list[str]
    tokens: int
    epochs: list[Epoch]

    @classmethod
    def of(cls, record: TrialRecord) -> "TrialResult":
        evidence, judgement, scenario = record.evidence, record.judgement, record.order.scenario
        closing = evidence.closing
        fired = [(step, fault.kind) for step in evidence.steps for fault in step.fired]
        # A resume that had to be given up for a restart is not counted as one.
        modes = pairwise([*(epoch.mode for epoch in record.epochs), None])
        return cls(
            id=record.id,
            scenario=scenario.name if scenario else None,
            task=evidence.task,
            verdict=judgement.verdict,
            reason=judgement.reason,
            exposed=judgement.exposed,
            step_count=len(evidence.steps),
            resumes=sum(mode == "resume" and following != "restart" for mode, following in modes),
            restarts=sum(epoch.mode == "restart" and bool(epoch.worker) for epoch in record.epochs),
            answer=evidence.answer,
            faults_fired=list(dict.fromkeys(kind for _, kind in fired)),
            unrouted_faults=list(dict.fromkeys(kind for step, kind in fired if step.call.unrouted)),
            checks=list(judgement.checks),
            effects=evidence.changes,
            crashed=bool(closing and closing.exit.code and not closing.limit),
            unobserved=list(closing.unobserved if closing else ()),
            tokens=sum(step.tokens for step in evidence.steps),
            epochs=list(record.epochs),
        )


class TrialDetail(TrialResult):
    """A trial with all its steps, and the attempts at it that were given up."""

    format: int = FORMAT
    scripted_models: list[str]
    steps: list[Step]
    exit: Exit | None
    abandoned: list[Evidence]

    @classmethod
    def of_run(cls, record: TrialRecord, scripted: Iterable[str]) -> "TrialDetail":
        closing = record.evidence.closing
        return cls(
            **dict(TrialResult.of(record)),
            scripted_models=list(scripted),
            steps=list(record.evidence.steps),
            exit=closing.exit if closing else None,
            abandoned=list(record.abandoned),
        )


class ScenarioResult(Record):
    name: str
    verdict: Verdict
    reason: str
    passed: int
    failed: int
    unknown: int
    not_exposed: int
    pass_rate: float | None
    interval: tuple[float, float]


class Cluster(Record):
    """The trials in which one check failed or could not decide, for one cause, and one of them as an example."""

    check: CheckResult
    example: TrialDetail
    trials: int = 0
    controls: int = 0


class RunResult(Record):
    format: int = FORMAT
    run: str
    experiment: str
    status: Status
    verdict: Verdict
    reason: str
    stopped: str
    started: datetime
    scripted_models: list[str]
    planned: int
    passed: int
    failed: int
    unknown: int
    not_exposed: int
    scenarios: list[ScenarioResult]
    controls: list[TrialResult]
    trials: list[TrialResult]
    clusters: list[Cluster] = Field(exclude=True)

    @classmethod
    def of(cls, run: RunRecord, records: Iterable[TrialRecord]) -> "RunResult":
        outline = run.order.outline
        tallies: dict[int | None, Tally] = dict.fromkeys([None, *range(len(outline.scenarios))], Tally())
        results: list[TrialResult] = []
        clusters: dict[tuple[str, str, str], Cluster] = {}
        for record in records:
            judgement, scenario = record.judgement, record.order.slot.scenario
            score = Score(verdict=judgement.verdict, critical=judgement.critical, exposed=judgement.exposed)
            tallies[scenario] = tallies[scenario].plus(score)
            results.append(TrialResult.of(record))
            _gather(clusters, record, outline.scripted)
        controls = tallies.pop(None)
        stopped = run.conclusion.progress.stopped if run.conclusion else run.accident or "the run has not finished"
        ruling = (
            run.conclusion.ruling if run.conclusion else outline.gate.run(controls, list(tallies.values()), stopped)
        )
        scenarios = [
            ScenarioResult(
                name=scenario.name,
                **dict(outline.gate.scenario(tally)),
                **tally.model_dump(exclude={"critical"}),
                pass_rate=None if tally.pass_rate is None else round(tally.pass_rate, 4),
                interval=(round(tally.interval[0], 4), round(tally.interval[1], 4)),
            )
            for scenario, tally in zip(outline.scenarios, tallies.values(), strict=True)
        ]
        return cls(
            run=run.id,
            experiment=outline.name,
            status=Listing.of(run).status,
            verdict=ruling.verdict,
            reason=ruling.reason,
            stopped=stopped,
            started=datetime.fromtimestamp(run.started, UTC),
            scripted_models=list(outline.scripted),
            planned=outline.size - outline.control_count,
            passed=sum(scenario.passed for scenario in scenarios),
            failed=sum(scenario.failed for scenario in scenarios),
            unknown=sum(scenario.unknown for scenario in scenarios),
            not_exposed=sum(scenario.not_exposed for scenario in scenarios),
            scenarios=scenarios,
            controls=[result for result in results if result.scenario is None],
            trials=[result for result in results if result.scenario is not None],
            clusters=sorted(
                clusters.values(), key=lambda c: (c.check.verdict != "fail", c.check.severity != "critical")
            ),
        )


def _gather(clusters: dict[tuple[str, str, str], Cluster], record: TrialRecord, scripted: Iterable[str]) -> None:
    judgement, is_control = record.judgement, record.order.scenario is None
    checks = [check for check in judgement.checks if check.verdict == judgement.verdict != "pass"]
    # When something outside the agent failed, that is the news, and not each check that it left undecided.
    causes = [check for check in checks if check.kind in {"infrastructure", "agent_started"}]
    firsts: dict[str, CheckResult] = {}
    for check in causes or checks:
        firsts.setdefault(check.kind, check)
    for check in firsts.values():
        name = (check.verdict, check.kind, _PARTICULARS.sub("", without_ids_and_times(check.reason)))
        cluster = clusters.get(name)
        if cluster is None or (not is_control and not cluster.trials):
            example = TrialDetail.of_run(record, scripted)
            cluster = Cluster(check=check, example=example, controls=cluster.controls if cluster else 0)
        clusters[name] = cluster.but(trials=cluster.trials + (not is_control), controls=cluster.controls + is_control)
