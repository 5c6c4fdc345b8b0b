"""Runs written out literally, for tests of the report files."""

from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.step import Arrival, Delta, Step
from faultkeep.core.verdict import Judgement, worst
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.results import RunResult
from faultkeep.payloads.runs import Conclusion, RunInput, RunState, Submission
from faultkeep.payloads.trials import TrialInput
from faultkeep.report.data import ReportData
from faultkeep.verdicts.gate import Score
from tests.support.histories import NOW, insert, tool, trial_of, update
from tests.support.steps import spoilt
from tests.support.usage import asking, checked, outline_of

# Short enough that no report clips them. Each address is on the reserved .invalid.
HOSTILE = [
    "</script><script>pwned=1</script>",
    "\"'><img src=//x.invalid onerror=pwned=1>",
    "</title></svg></style><!--<script>",
    "\x1b[2J\x1b]8;;x\x07\x9b31m\r[/red]",
    "\u202eevil\u2066\u200f\U000e0041",
    "`|``` ![a](//x.invalid) @a \\|\n# b\n```",
    "=cmd|' /C calc'!A0",
    "\x00\x0b\ufffe\uffff\ud800]]>&#0;",
    "{{ 7*7 }} [[ATTACHMENT|a]]",
]
UNSEEN = "\x00\x07\x0b\r\x1b\x9b\u200f\u202e\u2066\ud800\ufffe\uffff\U000e0041"
PASS = [checked("pass")]
TWICE = [
    checked(
        "fail",
        "no_duplicate_effect",
        "containment",
        severity="critical",
        reason="orders (item=tea) was inserted twice",
        steps=(2, 4),
        effects=(200, 400),
    )
]


def ordering(times=1, result="ok"):
    """An agent that orders tea, and loses every reply but the last."""
    steps = []
    for row in range(1, times + 1):
        saw = result if row == times else "lost"
        steps += [asking(100 * row, calls=["order"]), tool("order", insert("orders", row, item="tea"), saw=saw)]
    return trial_of(*steps, asking(300, says="Ordered."), answer="Ordered.", took=times)


def report_data_of(outline, trials, *, finished=True, conclusion=(), **progress):
    """`trials` are in order, each its checks or its checks and evidence. An empty list of checks is not exposed."""
    submission, state, records = Submission(run="shop-1", experiment={}, folder="."), RunState(**progress), {}
    for index, trial in enumerate(trials):
        checks, evidence = trial if isinstance(trial, tuple) else (trial, trial_of())
        slot = outline.slot(index)
        judgement = Judgement(verdict=worst(one.verdict for one in checks), checks=checks, exposed=bool(checks))
        input = TrialInput(submission=submission, slot=slot, name="", task=outline.tasks[slot.task])
        if slot.scenario is not None:
            input = input.replace(scenario=outline.scenarios[slot.scenario], controls=outline.controls_of(slot.task))
        record = TrialRecord(input=input, evidence=evidence.replace(task=input.task), judgement=judgement)
        records[record.id], state.started = record, index + 1
        state.count(outline, index, Score(verdict=judgement.verdict, critical=judgement.critical, exposed=bool(checks)))
    ending = Conclusion(**{"ruling": state.gate_result(outline), "progress": state, **dict(conclusion)})
    run = RunRecord(input=RunInput(submission=submission, outline=outline), started=NOW)
    run = run.replace(conclusion=ending, ended=NOW + 9) if finished else run
    return ReportData(run, RunResult.of(run, records.values()), records.get)


def hostile_run(text):
    """A run with `text` wherever an agent, a tool or a user can put any."""
    reply = ParsedReply(text=text, calls=[ToolCall("1", text, text)])
    steps = [
        Step(call=Arrival(boundary="model", name=text), request=Delta(messages=[Message("user", text)]), saw=reply),
        spoilt(Step(call=Arrival(boundary="edge", name=text, edges=[f"a->{text}"])), "handoff_corruption", text=text),
        spoilt(tool(text, saw=text), "wrong_value", {"value": text, "was": text + "?", "field": text}, text=text),
        tool("save", insert(text, text, **{text: text}), update("orders", 1, item=("tea", text)), note=text),
    ]
    evidence = trial_of(*steps, answer=text, answers=(text, text), unobserved=(text,), took=1)
    evidence = evidence.replace(
        closing=evidence.closing.replace(exit=evidence.closing.exit.replace(code=1, errors=text))
    )
    checks = [checked("fail", reason=text, steps=(1, 2, 3, 4), effects=(400,))]
    outline = outline_of(text, "idle", tasks=[text], controls=1, scripted=[text]).replace(name=text)
    return report_data_of(outline, [(PASS, evidence), (checks, evidence)], inapplicable={1: text})
