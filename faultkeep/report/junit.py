"""JUnit XML that agrees with the exit code: 1 has a failure, 3 has errors alone, and 0 has neither."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from faultkeep.core.text import clipped
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.results import ScenarioResult, TrialDetail, TrialResult
from faultkeep.report.data import ReportData, label, steps_text, trial_facts
from faultkeep.report.text import escaped

_MOST_TIMELINES = 10  # in each suite


@dataclass(frozen=True)
class _TestCase:
    """One `testcase`. `mark` names its child element: failure, error, skipped, or none for a pass."""

    name: str
    mark: str = ""
    kind: str = ""
    message: str = ""
    text: str = ""
    seconds: float = 0
    facts: dict[str, str] = field(default_factory=dict)


def junit(report: ReportData) -> str:
    """A suite for each scenario and a case for each trial. A verdict that no trial accounts for is a case too."""
    run = report.run
    suites = [("controls", list(_trials(report, run.controls)))] if run.controls else []
    suites += [(scenario.name, _scenario(report, scenario)) for scenario in run.scenarios]
    if extra := _verdict_case([case for _, cases in suites for case in cases], run.verdict, run.verdict, run.reason):
        suites.append(("run", extra))
    root = Element("testsuites", _totals([case for _, cases in suites for case in cases]), name=run.run)
    facts = {"run": run.run, "verdict": run.verdict, "reason": run.reason, **report.facts}
    facts |= {"scripted_models": ", ".join(run.scripted_models)} if run.scripted_models else {}
    facts |= {"isolation": run.isolation}
    for name, cases in suites:
        title = escaped(f"{run.experiment}.{name}")
        suite = SubElement(root, "testsuite", _totals(cases), name=title, timestamp=f"{run.started:%Y-%m-%dT%H:%M:%S}")
        properties = SubElement(suite, "properties")
        for key, value in facts.items():
            SubElement(properties, "property", name=f"faultkeep.{key}", value=escaped(value))
        for case in cases:
            element = SubElement(
                suite, "testcase", classname=title, name=escaped(case.name), time=f"{case.seconds:.3f}"
            )
            if case.mark:
                mark = SubElement(element, case.mark, type=escaped(case.kind), message=escaped(case.message))
                mark.text = _text(case.text or "\n".join([case.message, *report.advice]))
            if case.facts:
                SubElement(element, "system-out").text = _text("\n".join(map(": ".join, case.facts.items())))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _text(text: str) -> str:
    """Jenkins and GitLab attach the file that an ATTACHMENT tag names."""
    return escaped(text).replace("[[ATTACHMENT", "[\\x5bATTACHMENT")


def _mark(verdict: Verdict, run: Verdict) -> str:
    """The JUnit element for a verdict. It is `failure` only if the run failed too."""
    return "skipped" if "pass" in (verdict, run) else "failure" if verdict == run == "fail" else "error"


def _verdict_case(cases: Sequence[_TestCase], verdict: Verdict, run: Verdict, reason: str) -> list[_TestCase]:
    mark = _mark(verdict, run)
    covered = verdict == "pass" or any(case.mark == mark for case in cases)
    return [] if covered else [_TestCase("verdict", mark, verdict, f"{verdict}: {clipped(reason, 600)}")]


def _scenario(report: ReportData, scenario: ScenarioResult) -> list[_TestCase]:
    cases = list(_trials(report, report.groups[scenario.name]))
    run = report.run.verdict if scenario.applicable else "pass"
    return cases + _verdict_case(cases, scenario.verdict, run, scenario.reason)


def _trials(report: ReportData, trials: Sequence[TrialResult]) -> Iterator[_TestCase]:
    timelines = 0
    for trial in trials:
        gate = report.gate(trial)
        name = f"{'trial' if trial.scenario else 'control'} {label(trial.id)}: {clipped(trial.task, 80)}"
        case = _TestCase(name, seconds=trial.latency or 0, facts=trial_facts(trial))
        if not trial.exposed and gate.verdict == "pass":
            yield replace(case, mark="skipped", kind="not_exposed", message=f"not exposed: {gate.reason}")
        elif trial.verdict == "pass":
            yield case
        else:
            checks = [check for check in trial.checks if check.verdict == trial.verdict]
            first = min(checks, key=lambda check: check.severity != "critical")
            undecided = trial.verdict == "unknown" and gate.verdict != "pass"
            mark = _mark("unknown" if undecided else gate.verdict, report.run.verdict)
            message = f"{trial.verdict}: {first.kind}: {clipped(first.reason, 300)}"
            if mark == "skipped":
                message += f" (tolerated: {gate.reason or 'its scenario passed'})"
            elif mark == "error" and trial.verdict == "fail":
                message += f" (undecided: {gate.reason if gate.verdict == 'unknown' else report.run.reason})"
            lines = []
            for check in checks:
                lines.append(f"{check.verdict.upper()}  {check.kind}: {clipped(check.reason, 600)}\n")
                lines += [f"  {remedy.line}\n" for remedy in check.remedies]
            if (timelines := timelines + 1) <= _MOST_TIMELINES and (record := report.load(trial.id)):
                lines.append(steps_text(TrialDetail.of_run(record, ()).replace(cascades=trial.cascades), first))
            text = f"{''.join(lines)}next: faultkeep show {trial.id}"
            yield replace(case, mark=mark, kind=first.kind, message=message, text=text)


def _totals(cases: Sequence[_TestCase]) -> dict[str, str]:
    marks = [case.mark for case in cases]
    return {
        "tests": str(len(cases)),
        "failures": str(marks.count("failure")),
        "errors": str(marks.count("error")),
        "skipped": str(marks.count("skipped")),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }
