"""The page: an overview that needs no script, and each trial's view packed until it is opened."""

import gzip
import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from faultkeep import __version__
from faultkeep.core.bulk import count
from faultkeep.core.data import as_text
from faultkeep.core.evidence import Evidence
from faultkeep.core.text import as_yaml, both_ends, clipped, counted
from faultkeep.core.verdict import Layer, Verdict
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.results import RunResult, TrialDetail, TrialResult
from faultkeep.report import data, timeline
from faultkeep.report.data import RANKS, ReportData, label
from faultkeep.report.html import plots, rows
from faultkeep.report.html.plots import Edges, edges_of, graph, strips
from faultkeep.report.measures import cascade_line, scenario_notes
from faultkeep.report.terminal import coverage_line
from faultkeep.report.text import escaped
from faultkeep.stats.intervals import wilson
from faultkeep.stats.layers import LAYERS, agent_checks
from faultkeep.stats.snapshot import title
from faultkeep.stats.usage import dollars

# Trials are packed in bundles of about this many characters, so that opening one unpacks little else.
_BUNDLE = 2**19
_ROOM, _MOST_FINDINGS = 16 * 10**6, 30


@dataclass(frozen=True)
class TrialView:
    """A trial with the control that it is shown beside. A replay's control has no `control_id`."""

    record: TrialRecord
    trial: TrialDetail
    evidence: Evidence
    control: Evidence | None
    control_id: str


@dataclass
class _Bundles:
    """Each of `packed` is the labels of some trials, and their views as Base64 of gzipped JSON."""

    packed: list[tuple[list[str], str]] = field(default_factory=list)
    size: int = 0
    _open: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, markup: str) -> None:
        self._open[name] = markup
        if sum(map(len, self._open.values())) >= _BUNDLE:
            self.close()

    def close(self) -> None:
        if self._open:
            data = b64encode(gzip.compress(json.dumps(self._open).encode(), 6, mtime=0)).decode()
            self.packed.append((list(self._open), data))
            self.size, self._open = self.size + len(data), {}


def html(report: ReportData, room: int = _ROOM) -> str:
    """Trials' views fill about `room` bytes at most, the worst first. The main findings always have theirs."""
    run, bundles = report.run, _Bundles()
    lead, contexts, edges = None, dict[str, int](), Edges()
    examples = {finding.example.id for finding in report.findings[:_MOST_FINDINGS]}
    for one in _trial_views(report, examples):
        trial = one.trial
        if report.findings and trial.id == report.findings[0].example.id:
            lead = one
        if sizes := [measures.context_tokens for measures in trial.measures if measures.context_tokens]:
            contexts[trial.id] = max(sizes)
        for edge, faults in edges_of(one.evidence).items():
            edges.setdefault(edge, set()).update(faults)
        if bundles.size < room or trial.id in examples:
            markup = render("trial.html", view=one, trial=trial, gate=report.gate(trial), searched=run.search)
            bundles.add(label(trial.id), markup)
    bundles.close()
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("report.css", "report.js"))
    return render(
        "page.html",
        report=report,
        run=run,
        findings=report.findings[:_MOST_FINDINGS],
        lead=lead,
        columns=_columns(run),
        examples=_examples(run),
        tasks={task: n for n, task in enumerate(dict.fromkeys(one.task for one in (*run.controls, *run.trials)))},
        planned={one.name: [rule.kind for rule in one.plan] for one in report.record.input.outline.scenarios},
        plots=list(strips(report.groups, contexts)),
        agents=graph(edges),
        bundles=bundles.packed,
        left_out=len(run.controls) + len(run.trials) - sum(len(labels) for labels, _ in bundles.packed),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def _trial_views(report: ReportData, examples: set[str]) -> Iterator[TrialView]:
    controls: dict[str, TrialRecord] = {}
    trials = sorted(report.run.trials, key=lambda trial: (trial.id not in examples, RANKS[trial.verdict]))
    for record in report.records(trials):
        if record.input.scenario is None:
            controls[record.input.slot.label] = record
        own = [controls[name] for name in record.input.controls if name in controls and record.input.scenario]
        best = min(own, key=lambda one: (not one.is_baseline, one.judgement.verdict != "pass"), default=None)
        control = best.evidence if best else next(iter(record.evidence.controls), None)
        trial = TrialDetail.of_run(record, report.run.scripted_models)
        yield TrialView(record, trial, record.evidence, control, best.id if best else "")


def _columns(run: RunResult) -> dict[Layer, list[str]]:
    """The checks of the matrix, by layer."""
    layers = {check.kind: check.layer for one in run.trials if one.exposed for check in agent_checks(one.checks)}
    columns = {layer: sorted(kind for kind in layers if layers[kind] == layer) for layer in LAYERS}
    return {layer: kinds for layer, kinds in columns.items() if kinds}


def _examples(run: RunResult) -> dict[tuple[str | None, str, Verdict], str]:
    """By scenario, check and verdict, the first trial that had it."""
    return {
        (trial.scenario, check.kind, check.verdict): trial.id
        for trial in reversed(run.trials)
        if trial.exposed
        for check in agent_checks(trial.checks)
    }


def search_words(trial: TrialResult, planned: list[str]) -> str:
    """What the filter finds a trial by, besides its task and the checks that it passed."""
    words = [trial.verdict, trial.outcome or "", *planned, *trial.faults_fired]
    words += [host.host for host in trial.blocked_hosts]
    words += [word for one in data.trial_findings(trial) for word in (one.kind, *one.reason.split())]
    return " ".join(dict.fromkeys(words))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _escape_value(value: object) -> object:
    """Escape control characters in every value that a template prints, before HTML escaping."""
    return escaped(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = [as_text, as_yaml, both_ends, clipped, counted, dollars, plots.duration, search_words]
    filters += [data.label, data.interval_text, data.trial_counts]
    environment.filters.update({one.__name__: one for one in filters}, thousands="{:,}".format, scenario=title)
    environment.globals.update(
        {"plotting": plots, "rows": rows},
        cascade_line=cascade_line,
        scenario_notes=scenario_notes,
        timeline=timeline,
        epoch_notes=data.epoch_notes,
        count_changes=count,
        coverage_line=coverage_line,
        trial_findings=data.trial_findings,
        trial_fix=data.trial_fix,
        trial_plan=data.trial_plan,
        wilson=wilson,
        LAYERS=LAYERS,
        RANKS=data.RANKS,
        VERSION=__version__,
    )
    return environment
