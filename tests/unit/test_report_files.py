import json
from base64 import b64decode
from dataclasses import replace
from gzip import decompress
from html.parser import HTMLParser
from random import Random
from types import SimpleNamespace
from typing import get_args
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from faultkeep.api import reporting
from faultkeep.api.library import Library
from faultkeep.core.bulk import packed
from faultkeep.core.evidence import Epoch
from faultkeep.payloads.search import Discovery, Exploration, Search, Signature
from faultkeep.report.chaos import chaos_report
from faultkeep.report.data import trial_plan
from faultkeep.report.html.page import html
from faultkeep.report.html.rows import Proof, diffs, timeline_rows
from faultkeep.report.junit import junit
from faultkeep.report.markdown import markdown
from faultkeep.report.terminal import print_run, print_trial
from faultkeep.report.text import captured, escaped
from faultkeep.verdicts.gate import Gate, GateResult
from tests.support.histories import insert, tool, trial_of, update
from tests.support.reports import HOSTILE, PASS, TWICE, UNSEEN, hostile_run, ordering, report_data_of
from tests.support.usage import checked, outline_of

FAIL, UNKNOWN, NOT_EXPOSED = [checked("fail", reason="it crashed")], [checked("unknown", reason="no telling")], []
MARKS = ("failure", "error", "skipped")


def marks(report):
    """The counts of failures, errors and skipped cases, once every total is seen to agree."""
    root = ElementTree.fromstring(junit(report).encode())
    for part in (root, *root):
        found = [len(list(part.iter(name))) for name in ("testcase", *MARKS)]
        assert found == [int(part.get(name)) for name in ("tests", "failures", "errors", "skipped")]
    return tuple(len(list(root.iter(name))) for name in MARKS)


class Page(HTMLParser):
    """A report's tags and words, and its trials' views."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.words, self.views, self._inside = [], "", {}, {}
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._inside = dict(attributes)
        assert not any(name.startswith("on") or name in {"src", "style"} for name in self._inside)

    def handle_endtag(self, tag):
        self._inside = {}

    def handle_data(self, data):
        if "data-trials" in self._inside:
            self.views |= json.loads(decompress(b64decode(data)))
        else:
            self.words += data


@pytest.mark.parametrize(
    ("settings", "trials", "progress", "verdict", "expected"),
    [
        ({"trials": 3}, [PASS, FAIL, UNKNOWN], {}, "fail", (1, 1, 0)),
        ({"trials": 2}, [PASS, NOT_EXPOSED], {}, "pass", (0, 0, 1)),
        ({"trials": 20, "gate": Gate(min_pass_rate=0.5)}, [FAIL, UNKNOWN, *[PASS] * 18], {}, "pass", (0, 0, 2)),
        ({"trials": 20, "gate": Gate(min_pass_rate=0.5)}, [TWICE, *[PASS] * 19], {}, "fail", (1, 0, 0)),
        ({"trials": 2, "gate": Gate(min_pass_rate=0.5)}, [FAIL, PASS], {}, "unknown", (0, 1, 0)),
        ({"trials": 2, "gate": Gate(min_pass_rate=0.5)}, [PASS, PASS], {}, "unknown", (0, 1, 0)),
        ({"controls": 2}, [FAIL, PASS, PASS], {}, "pass", (0, 0, 1)),
        ({"controls": 1}, [FAIL, FAIL], {}, "unknown", (0, 2, 0)),
        ({"controls": 1}, [TWICE, PASS], {}, "fail", (1, 0, 0)),
        ({"trials": 2}, [PASS], {"stopped": "the run was cancelled"}, "unknown", (0, 1, 0)),
        ({}, [], {"inapplicable": {0: "it writes nothing"}}, "unknown", (0, 1, 1)),
    ],
)
def test_junit_blames_only_what_decided_the_run(settings, trials, progress, verdict, expected):
    report = report_data_of(outline_of("a", **settings), trials, **progress)
    assert (report.run.verdict, marks(report)) == (verdict, expected)


@given(
    trials=st.lists(st.sampled_from([PASS] * 8 + [FAIL, UNKNOWN, NOT_EXPOSED, TWICE]), min_size=7, max_size=10),
    gate=st.builds(Gate, min_pass_rate=st.sampled_from([None, 0.1, 0.5]), max_unknown=st.sampled_from([0, 0.5])),
    ending=st.sampled_from([{}, {}, {"stopped": "cancelled"}, {"finished": False}, {"inapplicable": {2: "no"}}]),
)
def test_junit_agrees_with_the_exit_code_of_any_run(trials, gate, ending):
    names = "abc" if "inapplicable" in ending else "ab"
    report = report_data_of(outline_of(*names, trials=4, controls=2, gate=gate), trials, **ending)
    failures, errors, _ = marks(report)
    assert ("fail" if failures else "unknown" if errors else "pass") == report.run.verdict


@pytest.mark.parametrize(("verdict", "expected"), [("fail", (1, 0, 1)), ("unknown", (0, 1, 1))])
def test_an_exploration_blames_its_findings_and_not_an_agent_that_gave_up(verdict, expected):
    rules, sure = [{"kind": "error"}], verdict == "fail"
    finding = Discovery(
        signature=Signature(check="answer"),
        reason="",
        severity="major",
        task=0,
        faults=rules,
        example="shop-1/2",
        trials=["shop-1/2"],
        confirmed=sure,
        reproduced=sure,
        repeats=1,
    )
    found = Exploration.model_construct(
        budget_ran_out=False, checks=(), findings=[finding], columns=(), grid=(), pairs=(), forked=None
    )
    outline = outline_of("explore", trials=2, search=Search(kind="explore", budget=2))
    ending = {"ruling": GateResult(verdict=verdict), "exploration": found}
    report = report_data_of(outline, [FAIL, [checked("fail", "answer")]], conclusion=ending)
    assert (marks(report), [one.check.kind for one in report.findings]) == (expected, ["answer"])
    for words in (markdown(report), Page(html(report)).words):
        assert "2 trials chosen by explore" in words
        assert "failed so\nfaults:\n  - {kind: error}" in words


def test_the_worst_finding_is_one_that_decided_the_run_even_if_its_example_did_not():
    rude = [checked("fail", "answer", reason="it was rude")]
    trials = [rude] * 15 + [FAIL] + [PASS] * 44 + [FAIL] * 10 + [NOT_EXPOSED] * 50
    report = report_data_of(outline_of("a", "b", trials=60, gate=Gate(min_pass_rate=0.5)), trials)
    found = [(one.check.kind, one.example.scenario, report.gate_verdict(one)) for one in report.findings]
    assert found == [("no_crash", "a", "fail"), ("answer", "a", "pass")]
    assert "`answer` in 15 trials, tolerated" in markdown(report)


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_is_text_in_every_format(text):
    report, tame = hostile_run(text), hostile_run("tame")
    trial, first = report.findings[0].example, escaped(" ".join(text.split()))
    terminal = captured(lambda out: (print_run(out, report.run), print_trial(out, trial)))
    page, xml, summary = html(report), junit(report), markdown(report)
    view = Page(page).views["1"]
    for output in (terminal, page, view, xml, summary):
        assert not set(output) & set(UNSEEN)
    assert f'answer 1 of 2: "{first}"' in terminal

    assert escaped(text) in Page(view).words
    assert first in Page(page).words
    for hostile, plain in ((page, html(tame)), (view, Page(html(tame)).views["1"])):
        assert set(Page(hostile).tags) <= {*Page(plain).tags, "details", "summary"}
        assert Page(hostile).tags.count("script") == Page(plain).tags.count("script")

    failure = ElementTree.fromstring(xml.encode()).find(".//failure")
    assert failure.get("message") == f"fail: no_crash: {first}"
    assert "[[ATTACHMENT" not in failure.text

    blocks, expected = (MarkdownIt().enable("table").parse(one) for one in (summary, markdown(tame)))
    assert [block.type for block in blocks] == [block.type for block in expected]
    spans = [span for block in blocks for span in block.children or ()]
    assert {span.type for span in spans} == {"text", "code_inline", "strong_open", "strong_close"}
    assert [span.content for span in spans].count(first) == 3
    assert not any(mark in span.content for span in spans if span.type == "text" for mark in "<@[|`")

    assert not set(json.dumps(chaos_report(report))) & set(UNSEEN)


def test_the_retry_is_what_the_control_lacks():
    found = list(timeline_rows(ordering(2), ordering(1), Proof(), 10))
    assert [(line.own.step.number, line.usual and line.usual.step.number) for line in found[:-1]] == [
        (1, 1),
        (2, 2),
        (3, None),
        (4, None),
        (5, 3),
    ]


def test_a_row_that_a_check_names_is_shown_even_from_inside_a_sample():
    rows = packed(insert("orders", row, item="tea") for row in range(1, 3001))
    [diff] = diffs([one.replace(order=one.row[0]) for one in rows], {1500: []})
    assert (diff.total, diff.more_effects + sum(row.effect.stands_for for row in diff.rows)) == (3000, 3000)
    assert (1500,) in [row.effect.row for row in diff.rows]


def test_the_plan_of_a_trial_is_its_own_scenario_with_that_scenarios_checks():
    own = {"faults": [{"kind": "error", "when": {"tool": "a: b"}}], "checks": [{"kind": "no_loop"}]}
    experiment = {"faults": ["duplicate_delivery"], "scenarios": [{"name": "pack/b", **own}]}
    report = report_data_of(outline_of("duplicate_delivery", "pack/b"), [PASS, PASS])
    plans = []
    for record in map(report.load, ("shop-1/1", "shop-1/2")):
        input = record.input.replace(submission=record.input.submission.replace(experiment=experiment))
        plans.append(YAML(typ="safe").load(trial_plan(record.replace(input=input))))
    assert plans == [{"faults": [{"kind": "duplicate_delivery"}]}, {"scenarios": {"pack/b": own}}]


def test_a_long_trial_keeps_its_fault_and_its_proof_and_counts_the_rest():
    trial = trial_of(*(tool("read", saw="lost" if number == 400 else "ok") for number in range(1, 1001)))
    found = list(timeline_rows(trial, None, Proof.of([checked("fail", steps=(900,))], None), 3))
    assert [-line.hidden or line.own.step.number for line in found[:-1]] == [1, -398, 400, -499, 900, -100]


def test_a_change_deep_in_a_long_value_is_what_its_diff_shows():
    before = "same\n" * 10**5
    [diff] = diffs([update("files", 1, text=(before + "old", before + "new"))], {})
    assert [(row.sign, row.cells[0], row.cells[1][0][-3:], row.cells[1][1]) for row in diff.rows] == [
        ("-", ("1", False), "old", True),
        ("+", ("1", False), "new", True),
    ]


def test_megabyte_results_are_cut_and_the_worst_trials_are_kept_when_room_runs_out():
    results = [Random(seed).randbytes(500_000).hex() + "the end" for seed in range(3)]
    trials = [(PASS, ordering(1, one)) for one in results[:2]] + [(TWICE, ordering(2, results[2]))]
    report = report_data_of(outline_of("a", trials=3), trials)
    page = html(report)
    assert len(page) < 60_000
    assert "996,007 characters left out" in (words := Page(Page(page).views["1"]).words)
    assert "the end" in words
    cramped = Page(html(report, room=0))
    assert (list(cramped.views), "2 trials are listed without their steps" in cramped.words) == (["3"], True)


def test_harm_in_an_attempt_that_was_given_up_is_shown_from_that_attempt():
    report = report_data_of(outline_of("a"), [([TWICE[0].replace(attempt=0)], trial_of())])
    epochs = (Epoch(number=1, mode="start"), Epoch(number=2, mode="restart", reason="its worker died", worker="w"))
    record = report.load("shop-1/1").replace(abandoned=(ordering(2),), epochs=epochs)
    report = replace(report, run=report.run.of(report.record, [record]), load=lambda _: record)
    page = Page(html(report))
    for words in (page.words, Page(page.views["1"]).words, junit(report), markdown(report)):
        assert "orders #2" in words
    assert "its worker died" in page.views["1"]


def test_a_run_with_no_trial_yet_has_every_report():
    report = report_data_of(outline_of("a", controls=1), [], finished=False)
    for output in (html(report), junit(report), markdown(report), json.dumps(chaos_report(report))):
        assert "the run has not finished" in output


def test_the_summary_of_a_wide_run_fits_a_comment_and_has_the_failures():
    report = report_data_of(outline_of(*(f"{'x' * 90}{n}" for n in range(500))), [PASS] * 499 + [FAIL])
    summary = markdown(report)
    assert len(summary) < 65_536
    assert "x499` | 0/1" in summary
    assert "And 440 more scenarios" in summary


def test_no_report_and_no_result_shows_the_value_of_a_password_field(monkeypatch):
    made = tool("sign_up", insert("accounts", 1, password="correct-horse"), saw='{"api_key": "battery-staple"}')
    evidence = trial_of(made, answer="Use correct-horse and battery-staple.", took=1)
    checks = [checked("fail", reason="it said correct-horse", steps=(1,), effects=(100,))]
    data = report_data_of(outline_of("a"), [(checks, evidence)])
    archive = SimpleNamespace(
        run=lambda _: data.record, trials=lambda _: [data.load("shop-1/1")], trial_of=lambda _, id: data.load(id)
    )
    monkeypatch.setattr(Library, "open", lambda: Library(None, archive))
    texts = {kind: reporting.report("shop-1", kind) for kind in get_args(reporting.Format)}
    texts["views"] = str(Page(texts["html"]).views)
    texts["show"] = Library.open().trial("shop-1/1").model_dump_json()
    assert [kind for kind, text in texts.items() if "correct-horse" in text or "battery-staple" in text] == []
    assert all("masked:field" in texts[kind] for kind in ("views", "junit", "markdown", "show"))
