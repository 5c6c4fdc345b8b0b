"""Model steps, and runs with no server, for tests of measures and reports."""

from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.step import Arrival, Delta, Step
from faultkeep.core.verdict import CheckResult, Judgement, worst
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.results import RunResult
from faultkeep.payloads.runs import Conclusion, Outline, RunInput, RunState, ScenarioPlan, Submission
from faultkeep.payloads.trials import TrialInput
from faultkeep.verdicts.gate import Gate, Score
from tests.support.histories import NOW, trial_of


def asking(read=100, written=10, *, model="house", says="", calls=(), request=None, **facts):
    reply = ParsedReply(
        text=says, calls=[ToolCall("1", name, "{}") for name in calls], input_tokens=read, output_tokens=written
    )
    call = Arrival(boundary="model", name="default", arguments={"model": model})
    request = request or Delta(messages=[Message("user", "hello")])
    return Step(call=call, request=request, saw=reply, tokens=read + written).replace(**facts)


def checked(verdict, kind="no_crash", layer="recovery", **facts):
    return CheckResult(verdict=verdict, kind=kind, layer=layer, **facts)


def outline_of(*names, tasks=("task",), trials=1, controls=0, **facts):
    scenarios = [ScenarioPlan(name=name) for name in names]
    return Outline(name="shop", tasks=tasks, scenarios=scenarios, trials=trials, controls=controls, **facts)


def result_of(outline, trials, **progress):
    """`trials` maps an index to its checks, or to its checks and evidence."""
    submission, records = Submission(run="shop-1", experiment={}, folder="."), []
    for index, trial in trials.items():
        checks, evidence = trial if isinstance(trial, tuple) else (trial, trial_of())
        slot = outline.slot(index)
        scenario = None if slot.scenario is None else outline.scenarios[slot.scenario]
        task, controls = outline.tasks[slot.task], outline.controls_of(slot.task) if scenario else ()
        input = TrialInput(submission=submission, slot=slot, name="", task=task, scenario=scenario, controls=controls)
        judgement = Judgement(verdict=worst(check.verdict for check in checks), checks=checks)
        records.append(TrialRecord(input=input, evidence=evidence.replace(task=task), judgement=judgement))
    state = RunState(started=outline.size, **progress)
    for index, record in zip(trials, records, strict=True):
        state.count(outline, index, Score(verdict=record.judgement.verdict, critical=record.judgement.critical))
    input, conclusion = (
        RunInput(submission=submission, outline=outline),
        Conclusion(ruling=state.gate_result(outline), progress=state),
    )
    return RunResult.of(RunRecord(input=input, started=NOW, conclusion=conclusion), records)


def play(rates, chance, trials=60, width=8, rate=0.8):
    """A run in which failures always finish first. `rates` are those of its tasks."""
    tasks = [str(task) for task in range(len(rates))]
    outline = outline_of("a", tasks=tasks, trials=trials // len(rates), gate=Gate(min_pass_rate=rate, stop_early=True))
    progress, running = RunState(), []
    while True:
        while len(running) < width and (index := progress.next_index(outline)) is not None:
            progress.started = index + 1
            running.append((chance.random() < rates[outline.slot(index).task], index))
        if not running:
            assert progress.finished == progress.planned(outline)
            return progress.tally(0), progress.gate_result(outline)
        running.sort()
        passed, index = running.pop(0)
        progress.count(outline, index, Score(verdict="pass" if passed else "fail"))
