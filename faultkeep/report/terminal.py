"""Runs and trials on a terminal."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from faultkeep.core.evidence import Epoch
from faultkeep.core.text import both_ends, clipped, counted
from faultkeep.core.verdict import CheckResult
from faultkeep.evidence.results import RESTORE_ADVICE, Cluster, RunResult, ScenarioResult, TrialDetail, first_few
from faultkeep.payloads.search import Plan, Signature
from faultkeep.report.measures import cascade_line, print_layers, print_matrix, print_measures, scenario_notes
from faultkeep.report.searches import exploration_notes, print_confirmation, print_grid, print_shrinking
from faultkeep.report.text import STYLES, badge, plain, say, table
from faultkeep.report.timeline import print_timeline
from faultkeep.search.fixes import usual_fix
from faultkeep.verdicts.coverage import Coverage

_MOST_TABLES, _MOST_CLUSTERS, _MOST_REMARKS, _MOST_CASCADES = 3, 12, 8, 3
_NOT_ISOLATED = "isolation is off, so the agent could change real files and reach real hosts unseen."


def print_run(out: Console, run: RunResult, *, stored: bool = True) -> None:
    """Verdicts that are not `stored` get no next command, since that would go by the run's own."""
    say(out, plain(run.run, "bold"), _scripted(run.scripted_models))
    several, searched = len(run.scenarios) > 1, run.exploration or run.shrinking
    rows = [_scenario_row(scenario) for scenario in run.scenarios if scenario.applicable and not (several or searched)]
    if run.controls:
        verdicts = [control.verdict for control in run.controls]
        unknown = f"{verdicts.count('unknown')} unknown" if "unknown" in verdicts else ""
        rows.insert(0, [plain("controls"), plain(f"{verdicts.count('pass')}/{len(verdicts)} passed"), plain(unknown)])
    if rows:
        table(out, rows)
    _print_disagreements(out, run)
    if searched:
        _print_search(out, run, searched.budget, stored=stored)
        return
    if several:
        print_matrix(out, run)
    _print_remarks(out, run)
    if outcomes := outcome_counts(run):
        say(out, f"outcomes: {outcomes}")
    _print_coverage(out, run)
    examples: dict[str, list[Cluster]] = {}
    for cluster in run.clusters[:_MOST_CLUSTERS]:
        examples.setdefault(cluster.example.id, []).append(cluster)
    for index, clusters in enumerate(examples.values()):
        out.print()
        for cluster, *others in _alike(clusters):
            counts = [counted(n, noun) for n, noun in ((cluster.trials, "trial"), (cluster.controls, "control")) if n]
            where = f" of {cluster.example.scenario}" if several and cluster.example.scenario else ""
            _print_check(out, cluster.check, f"  ({' and '.join(counts)}, e.g. {cluster.example.id}{where})")
            if others:
                say(out, plain(f"      which also fails {', '.join(one.check.kind for one in others)}", "dim"))
        if index < _MOST_TABLES:
            print_steps(out, clusters[0].example, clusters[0].check, brief=True)
        if fix := _fix(clusters[0]):
            say(out, f"  usual fix: {fix}")
    out.print()
    for note in run_notes(run):
        say(out, plain(f"note: {note}", "dim"))
    if several or any(layer.verdict == "fail" for layer in run.layers.values()):
        print_layers(out, run.layers, run.resilience)
    say(out, "verdict: ", badge(run.verdict), f", {run.reason}" if run.reason else "")
    ids = (*examples, *(trial.id for trial in run.trials))
    if run.status == "unfinished":
        say(out, f"next: faultkeep resume {run.run}")
    elif run.missing and run.verdict != "fail":
        say(out, RESTORE_ADVICE)
    elif stored and (example := next((one for one in ids if one not in run.missing), None)):
        failed = any(trial.id == example and trial.verdict == "fail" and trial.faults_fired for trial in run.trials)
        say(out, f"next: faultkeep show {example}", f"     faultkeep shrink {example}" if failed else "")


def _alike(clusters: list[Cluster]) -> list[list[Cluster]]:
    """Group the failures that would print the same line, but for the check's name."""
    groups: dict[object, list[Cluster]] = {}
    for index, one in enumerate(clusters):
        shares = one.check.verdict == "fail" and one.check.reason
        groups.setdefault((one.check.reason, one.trials, one.controls) if shares else index, []).append(one)
    return list(groups.values())


def _fix(cluster: Cluster) -> str:
    """The usual fix for a failure under the faults that fired in its example."""
    fired: Plan = tuple(
        {"kind": one.kind, "when": {step.call.boundary: "*"}, **dict.fromkeys(step.aftermath)}
        for step in cluster.example.steps
        for one in step.fired
    )
    return usual_fix(cluster.check.kind, fired) if fired and cluster.check.verdict == "fail" else ""


def print_trial(out: Console, trial: TrialDetail) -> None:
    say(
        out,
        plain(trial.id, "bold"),
        f"  {trial.scenario or 'control'}  ",
        badge(trial.verdict),
        f"  outcome: {trial.outcome}" if trial.outcome else "",
        _scripted(trial.scripted_models),
        plain("  (isolation is off)" * (trial.isolation == "off"), "yellow"),
    )
    say(out, f"task: {clipped(trial.task, 400)}")
    if trial.topology:
        say(out, "agents: ", ", ".join(clipped(" -> ".join(edge), 200) for edge in trial.topology.edges))
    for epoch in trial.epochs[1:]:
        say(out, plain(epoch_line(epoch), "dim"))
    out.print()
    failure = next((check for check in trial.checks if check.verdict == "fail"), None)
    if failure and failure.attempt is not None:
        say(out, "the attempt that was given up:")
        attempt = trial.abandoned[failure.attempt]
        print_timeline(out, attempt.steps, attempt.changes, failure, brief=False)
        say(out, "the last attempt:")
    print_steps(out, trial, failure if failure and failure.attempt is None else None, brief=False)
    print_measures(out, trial)
    out.print()
    for check in trial.checks:
        _print_check(out, check)
    print_layers(out, trial.layers, trial.resilience)
    say(out, f"coverage: {coverage_line(trial.coverage)}")
    if not trial.exposed:
        say(out, plain("note: no fault was drawn, so this trial is left out of the counts.", "dim"))
    if trial.unrouted_faults:
        say(out, plain(f"note: {_unrouted(trial.unrouted_faults)}", "dim"))


def _print_search(out: Console, run: RunResult, budget: int, *, stored: bool) -> None:
    say(out, f"{counted(len(run.trials), 'trial')}, of a budget of {budget}")
    notes, example = run_notes(run), ""
    if found := run.exploration:
        out.print()
        print_grid(out, found)
        for index, finding in enumerate(found.findings):
            task = f" of task {finding.task + 1}" if any(row.task for row in found.grid) else ""
            aside = f"  ({counted(len(finding.trials), 'trial')}, e.g. {finding.example}{task})"
            _print_failure(
                out, run.examples.get(finding.example), finding.signature, aside, with_steps=index < _MOST_TABLES
            )
            if finding.fix:
                say(out, f"  usual fix: {finding.fix}")
            print_confirmation(out, finding)
        notes += exploration_notes(found)
        example = next((finding.example for finding in found.findings), "")
    elif run.shrinking and (example := run.shrinking.example):
        _print_failure(out, run.examples.get(example), run.shrinking.signature, f"  (e.g. {example})", with_steps=True)
        out.print()
        print_shrinking(out, run.shrinking, stopped=bool(run.stopped))
    doubts = [one for one in run.clusters if one.check.verdict == "unknown" or one.controls][:_MOST_TABLES]
    for cluster in doubts:
        out.print()
        _print_check(out, cluster.check, f"  (e.g. {cluster.example.id})")
    out.print()
    _print_coverage(out, run)
    for note in notes:
        say(out, plain(f"note: {note}", "dim"))
    say(out, "verdict: ", badge(run.verdict), f", {run.reason}")
    if not stored:
        return
    if example:
        then = f"shrink {example}" if run.exploration else f"export {example} -o failure.case.yaml"
        say(out, f"next: faultkeep show {example}     faultkeep {then}")
    elif doubts:
        say(out, f"next: faultkeep show {doubts[0].example.id}")


def outcome_counts(run: RunResult) -> str:
    """`3 repeated, 1 complete`."""
    outcomes = Counter(trial.outcome for trial in run.trials if trial.outcome and trial.exposed)
    return ", ".join(f"{count} {name}" for name, count in outcomes.most_common())


def coverage_line(coverage: Coverage) -> str:
    """`4 writes seen, 3 within a fault's reach; out of reach: refunds; waived: build`."""
    names: dict[str, dict[str, None]] = {}
    for gap in coverage.unseen:
        group = "waived" if gap.waived else "out of reach" if gap.kind == "unreachable" else "unseen"
        names.setdefault(group, {})[clipped(gap.name, 60)] = None
    reach = f", {coverage.reachable} within a fault's reach" if coverage.writes else ""
    gaps = "".join(f"; {group}: {first_few(own)}" for group, own in names.items())
    return f"{counted(coverage.writes, 'write')} seen{reach}{gaps}"


def coverage_advice(run: RunResult) -> list[str]:
    """How to reach the writes that no fault could, with the lines that waive them."""
    gaps = run.coverage.unreachable[:_MOST_TABLES]
    return [clipped(line, 400) for gap in gaps for line in (f"{gap.reason}.", *(one.line for one in gap.remedies))]


def _print_coverage(out: Console, run: RunResult) -> None:
    say(out, f"coverage: {coverage_line(run.coverage)}")
    for line in coverage_advice(run):
        say(out, f"  {line}")


def _print_failure(
    out: Console, trial: TrialDetail | None, signature: Signature, aside: str, *, with_steps: bool
) -> None:
    out.print()
    failed = [one for one in (trial.checks if trial else ()) if one.kind == signature.check and one.verdict == "fail"]
    check = next((one for one in failed if signature.subject in one.reason), next(iter(failed), None))
    _print_check(out, check or CheckResult(kind=signature.check, verdict="fail"), aside)
    if trial and with_steps:
        print_steps(out, trial, check, brief=True)


def _print_remarks(out: Console, run: RunResult) -> None:
    """Print the reasons and statistics that the table of scenarios has no column for."""
    several, reasons = len(run.scenarios) > 1, dict[str, list[str]]()
    for scenario in run.scenarios:
        # With one scenario, its reason is the verdict's.
        if not scenario.applicable or (several and scenario.verdict == "unknown"):
            reasons.setdefault(scenario.reason, []).append(scenario.name)
    if several and (early := [scenario.name for scenario in run.scenarios if scenario.stopped_early]):
        reasons["stopped early"] = early
    for reason, names in reasons.items():
        say(out, plain(", ".join(names), "bold"), f": {reason}")
    tasks = len({trial.task for trial in run.trials})
    found = [(one.name, remark) for one in run.scenarios for remark in scenario_notes(one, run.control_usage, tasks)]
    for name, remark in found[:_MOST_REMARKS]:
        say(out, plain(f"{name}: {remark}" if several else remark, "dim"))
    if len(found) > _MOST_REMARKS:
        say(out, plain(f"and {len(found) - _MOST_REMARKS} more such, which can be read with --json", "dim"))


def _print_disagreements(out: Console, run: RunResult) -> None:
    for one in run.disagreements:
        task = f' on "{clipped(one.task, 60)}"' if len({control.task for control in run.controls}) > 1 else ""
        held = "Trials are held to the first" if one.majority else "None has a majority"
        say(out, plain(f"the controls disagree{task}", "yellow"), f". {held}; to choose one: faultkeep accept CONTROL")
        for variant in one.variants[:_MOST_CLUSTERS]:
            say(out, f"  {', '.join(variant.controls[:_MOST_TABLES])}: {clipped(variant.changes, 400)}")


def _print_check(out: Console, check: CheckResult, aside: str = "") -> None:
    reason = f": {clipped(check.reason, 600)}" if check.reason else ""
    say(out, badge(check.verdict), "  ", plain(check.kind, "bold"), reason, plain(aside, "dim"))
    for remedy in check.remedies:
        say(out, f"         {remedy.line}")


def print_steps(out: Console, trial: TrialDetail, check: CheckResult | None, *, brief: bool) -> None:
    if check and check.attempt is not None:
        attempt = trial.abandoned[check.attempt]
        print_timeline(out, attempt.steps, attempt.changes, check, brief=brief)
        return
    print_timeline(out, trial.steps, trial.effects, check, brief=brief)
    if len(trial.answers) > 1:
        for number, answer in list(enumerate(trial.answers, 1))[-_MOST_TABLES if brief else 0 :]:
            say(out, f'  answer {number} of {len(trial.answers)}: "{both_ends(answer, 160 if brief else 2000)}"')
    elif trial.answer or (trial.exit and not trial.exit.code):
        say(out, f'  answer: "{both_ends(trial.answer, 160 if brief else 2000)}"')
    for answer in trial.interim_answers[: _MOST_TABLES if brief else None]:
        say(out, f'  answer to a message in mid-turn: "{both_ends(answer, 160 if brief else 2000)}"')
    if trial.answer_verdict and trial.world_verdict:
        say(out, "  on the world: ", badge(trial.world_verdict), ", on the answer: ", badge(trial.answer_verdict))
    for cascade in sorted(trial.cascades, key=lambda cascade: -cascade.depth)[: _MOST_CASCADES if brief else None]:
        if cascade.depth or not brief:
            say(out, f"  {cascade_line(cascade, trial)}")
    if trial.exit and trial.exit.code and not brief:
        say(out, f"  the agent {trial.exit.replace(errors='').summary}")
        for line in trial.exit.errors.splitlines()[-20:]:
            say(out, plain(f"  | {line[:300]}", "dim"))


def _scripted(models: list[str]) -> Text:
    names = "" if models == ["default"] else f": {', '.join(models)}"
    return plain(f"  (scripted model{names})" if models else "", "cyan")


def _scenario_row(scenario: ScenarioResult) -> list[Text]:
    low, high = scenario.interval
    spread = f"{'of the decided ' * bool(scenario.unknown)}(95% interval {low * 100:.0f}-{high:.0%})"
    facts = [] if scenario.pass_rate is None else [f"{scenario.pass_rate:.0%} {spread}"]
    facts += [f"{n} {what}" for n, what in ((scenario.unknown, "unknown"), (scenario.not_exposed, "not exposed")) if n]
    facts += [f"stopped early with {scenario.skipped} left"] * scenario.stopped_early
    total = scenario.passed + scenario.failed + scenario.unknown
    return [
        plain(scenario.name),
        plain(f"{scenario.passed}/{total} passed", STYLES[scenario.verdict]),
        plain(", ".join(facts)),
    ]


def run_notes(run: RunResult) -> list[str]:
    everything = [*run.controls, *run.trials]
    notes = [_NOT_ISOLATED] * (run.isolation == "off")
    if run.missing:
        notes.append(
            f"the evidence of {first_few(run.missing)} cannot be read, and counts as unknown. {RESTORE_ADVICE}"
        )
    if run.stopped:
        notes.append(f"{run.stopped}; {len(run.trials)} of {counted(run.planned, 'trial')} are here.")
    if len(run.clusters) > _MOST_CLUSTERS and not run.search:
        notes.append(f"{counted(len(run.clusters) - _MOST_CLUSTERS, 'more finding')} can be read with --json.")
    if crashed := [t for t in everything if t.crashed and t.verdict == "pass" and not run.search]:
        notes.append(
            f"the agent crashed in {counted(len(crashed), 'trial')} that passed, e.g. {crashed[0].id}. "
            "Add no_crash to fail that."
        )
    if (flaky := [t for t in run.controls if t.verdict == "fail"]) and run.verdict == "pass":
        notes.append(
            f"{len(flaky)} of {len(run.controls)} controls failed, with no fault. That gates a run only if all do."
        )
    if calls := sum(trial.judge_calls for trial in everything):
        name, tokens = next(t.judge for t in everything if t.judge), sum(trial.judge_tokens for trial in everything)
        spent = f" ({tokens:,} tokens). Say 'judge: off' to do without" if tokens else ""
        notes.append(f"the judge, {name}, was asked {counted(calls, 'question')}{spent}.")
    if calls := sum(trial.user_calls for trial in everything):
        name, tokens = next(t.user_model for t in everything if t.user_calls), sum(t.user_tokens for t in everything)
        notes.append(f"the user was played by {name}, in {counted(calls, 'call')} ({tokens:,} tokens).")
    if unobserved := sorted({name for trial in everything for name in trial.unobserved}):
        notes.append(f"changes to {', '.join(unobserved)} could not be observed, so no check covers them.")
    if unrouted := list(dict.fromkeys(kind for trial in run.trials for kind in trial.unrouted_faults)):
        notes.append(_unrouted(unrouted))
    if everything and all(trial.verdict == "pass" and not trial.step_count for trial in everything):
        notes.append("the agent made no call through the gateway, so only its answer and its world were seen.")
    for verb, hit in (
        ("resumed", [t for t in everything if t.resumes]),
        ("restarted", [t for t in everything if t.restarts]),
    ):
        if hit:
            notes.append(f"{counted(len(hit), 'trial')} {verb} after an interruption, e.g. {hit[0].id}.")
    return notes


def _unrouted(kinds: list[str]) -> str:
    return (
        f"{', '.join(kinds)} hit an unrouted tool, through the conversation. "
        "That tests the model's reaction, not retries in the agent's own code."
    )


def epoch_line(epoch: Epoch) -> str:
    did = f"resumed from {counted(epoch.kept, 'recorded step')}" if epoch.mode == "resume" else "started again"
    return f"epoch {epoch.number}: {epoch.reason}; " + (
        f"{did} on {epoch.worker}" if epoch.worker else f"could not {epoch.mode}"
    )
