import json
import shutil

import pytest

from faultkeep.core.errors import BadFile
from faultkeep.loader.load import load
from tests.support.lab import PROGRAMS

GOOD = """\
task: Book room 12 for Ada.
agent:
  command: python booker.py
  env: {HOTEL: "${servers.hotel}"}
model:
  script:
    - say: Done.
servers:
  hotel:
    command: python desk.py
world:
  sqlite: seed.sql
faults:
  - kind: lost_reply
    when: {tool: create_booking}
checks:
  - kind: effects
    exactly: 1
trials: 5
limits: {time: 120s}
"""


@pytest.fixture
def path(tmp_path):
    shutil.copytree(PROGRAMS, tmp_path / "pâté dir")
    return tmp_path / "pâté dir" / "booking.yaml"


def problems(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(BadFile) as raised:
        load(path)
    return [(problem.line, problem.message) for problem in raised.value.problems]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("trials:", "trails:", 19, "unknown key 'trails'. Did you mean 'trials'?"),
        ("agent:", "agnet:", 2, "Did you mean 'agent'?"),
        ("lost_reply", "lost_replay", 14, "unknown fault 'lost_replay'. Did you mean 'lost_reply'?"),
        ("kind: effects", "kind: efects", 17, "Did you mean 'effects'?"),
        ("    when:", "    style: silent\n    when:", 15, "'silent' is not allowed here. Did you mean 'silence'?"),
        ("    when:", "    nth: 2\n    when:", 15, "It belongs inside 'when'."),
        ("    when: {tool: create_booking}\n", "", 14, "'when' is missing"),
        ("{tool: create_booking}", '{model: "*"}', 14, "lost_reply applies to tool calls only"),
        ("{tool: create_booking}", "{tool: *}", 15, "Put the value in quotes"),
        ("{tool: create_booking}", "{tool: x, times: 0}", 15, "a whole number from 1, or always"),
        ("{tool: create_booking}", "{tool: x, until: 5s}", 15, "found the duration 5s"),
        ("{tool: create_booking}", "{tool: x, after: 2m}", 15, "found the duration 2m"),
        ("trials: 5", "trials: many", 19, "trials: expected a whole number, but found 'many'."),
        ("trials: 5", "trials: true", 19, "expected a number"),
        ("trials: 5", "trials: 0", 19, "greater than or equal to 1"),
        ("trials: 5", "trials: 5\ntrials: 6", 20, "already given on line 19. Keep one."),
        ("trials: 5", "roles: {logs: a}\nroles: {work: b}", 20, "already given on line 19. Merge the two"),
        ("trials: 5", "trials: 5\nmin_pass_rate: 0.9", 20, "It takes at least 35 trials."),
        ("120s", "soon", 20, "expected a duration such as"),
        ("    exactly: 1\n", "", 17, "give either exactly"),
        ("seed.sql", "sed.sql", 12, "there is no file 'sed.sql'. Did you mean 'seed.sql'?"),
        ("seed.sql", "desk.py", 12, "desk.py:1 is not a usable SQL script"),
        ("seed.sql", "seed.sql\n  at: seed.sql", 13, "this is the seed itself"),
        ("python booker.py", "python bookr.py", 3, "Did you mean 'booker.py'?"),
        ("python booker.py", "pythn booker.py", 3, "there is no program 'pythn'"),
        ("python booker.py", "python booker.py | tee log", 3, "no shell is used"),
        ("python booker.py", "python 'booker.py", 3, "Close the quote"),
        ("command: python booker.py", "python: booker:mian", 3, "Did you mean 'main'?"),
        ("command: python booker.py", "python: bookr:main", 3, "there is no module 'bookr'"),
        ("servers.hotel", "servers.hotl", 4, "Did you mean 'servers.hotel'?"),
        ("servers.hotel", "env.NOT_SET_ANYWHERE", 4, "NOT_SET_ANYWHERE is not set"),
        ("command: python desk.py", "url: https://hotel.example/mcp", 10, "allow_remote: true"),
        ("command: python desk.py", "url: localhost:80", 10, "expected a URL"),
        ("script:\n    - say: Done.", "script: rules.yaml", 6, "there is no file 'rules.yaml'"),
        ("say: Done.", "say: ${reslt}", 7, "a script has no ${reslt}"),
        ("task: Book", "```yaml\ntask: Book", 1, "Remove the Markdown fence"),
        ("task: Book", "task:\xa0Book", 2, "no-break space"),
        ("effects\n    exactly: 1", "invariant\n    sql: SELEC 1", 18, "syntax error"),
        ("  sqlite", "\tsqlite", 12, "Indent with spaces"),
        ("trials: 5", "trials: !!python/object:os.system x", 19, "is not supported"),
        ("trials: 5", "trials: &a [*a]", 19, "nested more than 50 levels"),
    ],
)
def test_a_mistake_gets_its_line_its_cause_and_the_likely_fix(path, old, new, line, said):
    ((found_line, message),) = problems(path, GOOD.replace(old, new))
    assert (found_line, said in message) == (line, True), message


def test_every_mistake_is_reported_at_once(path):
    text = (
        GOOD.replace("booker.py", "gone.py")
        .replace("lost_reply", "x")
        .replace("exactly", "exactl")
        .replace("5", "five")
    )
    assert [line for line, _ in problems(path, text)] == [3, 14, 18, 19]


def test_a_mistake_in_a_script_file_names_that_file(path):
    path.with_name("rules.yaml").write_text("- say: Hi.\n- sai: Bye.\n")
    path.write_text(GOOD.replace("script:\n    - say: Done.", "script: rules.yaml"))
    with pytest.raises(BadFile, match=r"rules.yaml:2: .*Did you mean 'say'"):
        load(path)


def test_a_fault_that_needs_a_tool_server_is_refused_without_one(path):
    text = "task: x\nagent: {command: python}\nfaults: [{kind: late_commit, when: {tool: x}}]"
    assert "late_commit can never fire" in problems(path, text)[0][1]


@pytest.mark.parametrize("content", [b"", b"- a\n- list", b"task: caf\xe9", b"\x00\x01\x02", b"[" * 5000, b"x" * 2**21])
def test_a_file_that_is_no_experiment_is_refused(path, content):
    assert len(problems(path, content)) == 1


@pytest.mark.parametrize(
    "variant",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("lost_reply", "Lost-Reply").replace("120s", "2m").encode(),
        lambda text: ("x-one: &one {exactly: 1}\n" + text.replace("exactly: 1\n", "<<: *one\n")).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(path, variant):
    path.write_text(GOOD)
    clean = load(path)
    path.write_bytes(variant(GOOD))
    assert load(path).experiment == clean.experiment
    path.with_suffix(".json").write_text(json.dumps(clean.data, indent="\t"))
    assert load(path.with_suffix(".json")).experiment == clean.experiment


def test_dates_and_codes_stay_text(path):
    path.write_text(GOOD.replace("exactly: 1", "exactly: 1\n    where: {a: no, b: 2026-12-25, c: 007, d: 12, e: 1.5}"))
    assert load(path).experiment.checks[0].where == {"a": "no", "b": "2026-12-25", "c": "007", "d": 12, "e": 1.5}


def test_credentials_in_the_file_stay_out_of_the_submission(path):
    agent = "python booker.py --api-key hunter2a\n  env: {DSN: 'postgres://u:hunter2b@localhost/x', MY_TOKEN: hunter2c}"
    path.write_text(GOOD.replace('python booker.py\n  env: {HOTEL: "${servers.hotel}"}', agent))
    assert "hunter2" not in load(path).submission("run").model_dump_json()
