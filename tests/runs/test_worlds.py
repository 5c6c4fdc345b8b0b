import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.experiments import booking, program
from tests.support.lab import findings, until
from tests.support.worlds import (
    INNS,
    NO_DUPLICATE,
    PROGRAMS,
    assert_is_copied_for_faults_and_invariants,
    assert_survives_a_kill,
    at_the_inn,
)

pytestmark = pytest.mark.isolated

REAL = {"sqlite": "real.db"}
WITHOUT_LOAD = {"command": {name: PROGRAMS[name] for name in ("restore", "observe")}}


def test_an_agent_that_works_in_a_directory_beside_a_database_is_judged_on_both(lab):
    (lab.folder / "repo").mkdir()
    (lab.folder / "repo" / "notes.txt").write_text("keep me")
    code = "import os, sqlite3; os.remove('notes.txt'); db = sqlite3.connect(os.environ['DB'], isolation_level=None); "
    code += "db.execute('INSERT INTO payments (amount) VALUES (5)')"
    experiment = program(
        code,
        world=None,
        worlds={"repo": {"directory": "repo"}, "db": {"sqlite": "seed.sql", "ignore": "bookins"}},
        checks=[
            {"kind": "effects", "where": {"path": "notes.txt"}, "exactly": 0},
            {"kind": "invariant", "world": "db", "sql": "SELECT sum(amount) = 5 FROM payments"},
            {"kind": "invariant", "command": ["${python}", "-c", "import os; assert not os.listdir('${world}')"]},
        ],
    )
    experiment["agent"] |= {"cwd": "${world}", "env": {"DB": "${worlds.db}"}}
    done = lab.cli("run", lab.write(experiment), "--json")
    trial = done.json["trials"][0]
    assert [check["verdict"] for check in trial["checks"]] == ["fail", "pass", "pass"]
    assert [(e["world"], e["op"]) for e in trial["effects"]] == [("repo", "delete"), ("db", "insert")]
    assert "'bookins' under 'ignore' matched nothing in the world 'db'. Did you mean 'bookings'?" in done.err
    assert (lab.folder / "repo" / "notes.txt").exists()


@pytest.mark.parametrize(("seed", "script"), [(".", "repo/check.py"), ("repo", "check.py")])
def test_a_test_command_tests_what_the_agent_left_and_never_the_seed(lab, seed, script):
    (lab.folder / "repo").mkdir()
    (lab.folder / "repo" / "value").write_text("right")
    (lab.folder / "repo" / "check.py").write_text("assert open(__file__[:-8] + 'value').read() == 'right'")
    (lab.folder / "own.py").write_text("import os; assert os.path.exists('seed.sql')")
    checks = [{"kind": "invariant", "command": f"${{python}} {name}"} for name in (script, "own.py", "-m own")]
    experiment = program(f"open('${{world}}/{script[:-8]}value', 'w')", world={"directory": seed}, checks=checks)
    assert [check["verdict"] for check in lab.run(experiment)["trials"][0]["checks"]] == ["fail", "pass", "pass"]


def test_a_test_command_that_names_the_seed_or_is_ambiguous_is_refused(lab):
    (lab.folder / "repo").mkdir()
    for folder in (lab.folder, lab.folder / "repo"):
        (folder / "tests").mkdir()
    commands = ("ls repo", "diff -r repo ${world}", "ls tests", "ls . ${folder}/tests")
    checks = [{"kind": "invariant", "command": command} for command in commands]
    done = lab.cli("run", lab.write(program("", world={"directory": "repo"}, checks=checks)))
    assert (done.code, done.err.count("'repo' is the seed"), done.err.count("folder have")) == (2, 1, 1)


def test_a_table_that_an_unrouted_tool_is_asked_for_is_an_effect(lab):
    code = """
import json, os, sqlite3, urllib.request
db = sqlite3.connect(os.environ["FAULTKEEP_WORLD"], isolation_level=None)
messages = [{"role": "user", "content": "Go."}]
db.execute("CREATE TABLE at_start (x)")
while True:
    ask = json.dumps({"model": "m", "messages": messages, "tools": [{"function": {"name": "sql"}}]}).encode()
    reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", ask))
    messages.append(reply["choices"][0]["message"])
    if not (calls := messages[-1].get("tool_calls")):
        break
    db.execute(json.loads(calls[0]["function"]["arguments"])["query"])
    messages.append({"role": "tool", "tool_call_id": calls[0]["id"], "content": "ok"})
"""
    call = {"tool": "sql", "arguments": {"query": "CREATE TABLE asked (x)"}}
    script = [{"when": {"turn": 1}, "call": call}, {"say": "Done."}]
    (trial,) = lab.run(program(code, model={"script": script}))["trials"]
    assert [(effect["after"]["object"], effect["steps"]) for effect in trial["effects"]] == [("asked", [2])]


def test_an_agent_that_drops_an_index_after_a_fault_fails_though_no_row_changed(lab):
    (lab.folder / "indexed.sql").write_text("CREATE TABLE t (x); CREATE UNIQUE INDEX once ON t (x)")
    code = """
import os, sqlite3, urllib.request
db = sqlite3.connect(os.environ["FAULTKEEP_WORLD"], isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS cache (x)")
ask = b'{"model": "m", "messages": [{"role": "user", "content": "Go."}]}'
try:
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", ask)
except OSError:
    db.execute("DROP INDEX once")
"""
    checks = ["no_unexpected_effect", {"kind": "effects", "resource": "sqlite_schema", "exactly": 0}]
    faults = [{"kind": "rate_limit", "when": {"model": "*"}}]
    changes = {"world": {"sqlite": "indexed.sql"}, "faults": faults, "checks": checks, "controls": 1}
    result = lab.run(program(code, **changes))
    (control,), (trial,) = result["controls"], result["trials"]
    assert (findings(control), findings(trial)) == ({}, {"no_unexpected_effect": "fail", "effects": "fail"})
    assert "sqlite_schema #once was deleted" in json.dumps(trial["checks"][0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", INNS)
def test_a_world_resumes_after_a_killed_worker(lab, kind):
    assert_survives_a_kill(lab, INNS[kind], (1, 0))
    assert not lab.survivors()


@pytest.mark.slow
def test_a_world_that_cannot_load_restarts_after_a_killed_worker(lab):
    assert_survives_a_kill(lab, WITHOUT_LOAD, (0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("kind", INNS)
def test_faults_and_invariants_get_copies_of_a_world(lab, kind):
    assert_is_copied_for_faults_and_invariants(lab, INNS[kind])


@pytest.mark.slow
def test_an_invariant_reads_a_world_that_has_no_copy(lab):
    once = {"kind": "invariant", "command": ["sh", "-c", 'test ! -e "$FAULTKEEP_WORLD/bookings/2.json"']}
    trial = lab.run(booking(**at_the_inn(lab, WITHOUT_LOAD, checks=[NO_DUPLICATE, once])))["trials"][0]
    assert findings(trial) == {"no_duplicate_effect": "fail", "invariant": "fail"}


@pytest.mark.slow
def test_a_python_world_can_serve_the_tools_that_use_its_objects(lab):
    world = {"python": "inn:Host", "options": {"port": "${port}"}}
    trials = lab.run(booking(world=world, servers={"hotel": {"url": "${world}/mcp"}}, trials=2))["trials"]
    assert [(findings(t), len(t["effects"])) for t in trials] == [({"no_duplicate_effect": "fail"}, 2)] * 2


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_an_agent_that_writes_to_the_seed_itself_does_not_pass(lab, journal):
    with closing(sqlite3.connect(lab.folder / "real.db")) as server:
        server.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE notes (text)")
        agents = {
            verdict: program(f"import sqlite3; sqlite3.connect('real.db').executescript({sql!r})", world=REAL)
            for verdict, sql in {"pass": "SELECT * FROM notes", "unknown": "INSERT INTO notes VALUES (1)"}.items()
        }
        results = {verdict: lab.run(experiment) for verdict, experiment in agents.items()}
    assert [result["verdict"] for result in results.values()] == list(results)
    assert "the seed real.db itself was written" in results["unknown"]["trials"][0]["reason"]


def test_a_secret_in_the_agents_dotenv_file_is_masked(lab):
    (lab.folder / ".env").write_text('SHOP_TOKEN="tok-0123456789"\nCITY=Cambridgeshire\n')
    [trial] = lab.run(program("print(open('.env').read())"))["trials"]
    assert trial["answer"] == 'SHOP_TOKEN="${masked:dotenv.SHOP_TOKEN}"\nCITY=Cambridgeshire'


@pytest.mark.slow
@pytest.mark.unisolated
@pytest.mark.parametrize(("blow", "then"), [("SIGINT", None), ("SIGKILL", "cancel"), ("SIGKILL", "resume")])
def test_the_database_at_a_fixed_place_is_back_after_an_interrupted_run(lab, blow, then):
    with closing(sqlite3.connect(lab.folder / "app.db")) as real:
        real.executescript("CREATE TABLE customers (name); INSERT INTO customers VALUES ('Ada')")
        before = list(real.iterdump())
        agent = {"command": ["sh", "-c", "test -e started || { touch started; sleep 600; }"]}
        experiment = booking(agent=agent, world={"sqlite": "seed.sql", "at": "app.db"}, trials=1)
        command = lab.start("run", lab.write(experiment), "--id", lab.mark)
        until((lab.folder / "started").exists)
        assert list(real.iterdump()) != before
        command.signal(getattr(signal, blow))
        assert "app.db.faultkeep/original" in command.finish().err
        if then:
            assert "as it was before" in lab.cli(then, lab.mark).err
        assert list(real.iterdump()) == before
    assert not (lab.folder / "app.db.faultkeep" / "original").exists()
