"""What closed trials and runs add up to."""

from opentelemetry.metrics import Meter

from faultkeep.core.data import JsonObject
from faultkeep.stats import usage
from faultkeep.telemetry.schema import OPERATION, OURS, Trace, ours, present
from faultkeep.telemetry.spans import ClosedRun, ClosedTrial, described

# The buckets that the conventions give.
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4.0**power for power in range(14)]


class Metrics:
    def __init__(self, meter: Meter) -> None:
        self._trials = meter.create_counter(f"{OURS}trials", "{trial}")
        self._faults = meter.create_counter(f"{OURS}faults", "{fault}")
        self._checks = meter.create_counter(f"{OURS}checks", "{check}")
        self._pass_rate = meter.create_gauge(f"{OURS}pass_rate", "1")
        self._score = meter.create_gauge(f"{OURS}score", "1")
        self._tokens = meter.create_histogram(
            "gen_ai.client.token.usage", "{token}", explicit_bucket_boundaries_advisory=_TOKENS
        )
        self._step_time, self._trial_time = (
            meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_SECONDS)
            for name in ("gen_ai.client.operation.duration", f"{OURS}trial.duration")
        )

    def count_trial(self, trial: ClosedTrial) -> None:
        client, judgement = Trace.of(trial.order.submission).client, trial.judgement
        common = ours(
            client=client, experiment=trial.order.name, scenario=trial.scenario, control=trial.evidence.control
        )

        def tagged(attributes: JsonObject) -> JsonObject:
            return present(common | attributes)

        self._trials.add(1, tagged(ours(verdict=judgement.verdict, exposed=judgement.exposed)))
        if (latency := usage.latency(trial.evidence)) is not None:
            self._trial_time.record(latency, tagged({}))
        for check in judgement.checks:
            result = {"gen_ai.evaluation.name": check.kind, "gen_ai.evaluation.score.label": check.verdict}
            self._checks.add(1, tagged(result | ours("check", severity=check.severity, layer=check.layer)))
        for step, _ in trial.steps():
            for fault in step.faults:
                self._faults.add(1, tagged(ours("fault", kind=fault.kind, fired=not fault.missed)))
            # A tool that shows only in the conversation ran where nobody timed it.
            if OPERATION in (about := described(step)) and not step.call.unrouted:
                self._step_time.record(step.took, tagged(about))
            if step.tokens and not step.replayed:
                for kind, count in zip(("input", "output"), usage.token_split(step), strict=True):
                    self._tokens.record(count, tagged(about | {"gen_ai.token.type": kind}))

    def count_run(self, run: ClosedRun) -> None:
        outline = run.order.outline
        common = ours(client=Trace.of(run.order.submission).client, experiment=outline.name)
        if run.score is not None:
            self._score.set(run.score, common)
        # A search chooses its trials, so their share of passes says nothing of the agent.
        for index, tally in () if outline.search else run.conclusion.progress.scenarios.items():
            if tally.pass_rate is not None:
                self._pass_rate.set(tally.pass_rate, present(common | ours(scenario=outline.scenarios[index].name)))
