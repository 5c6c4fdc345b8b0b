"""Isolation by namespaces, on files and loopback servers that each test sets up."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from faultkeep.api.demo import load_examples
from faultkeep.core.errors import BadFile
from faultkeep.loader.load import load
from tests.support.experiments import booking, program, rest_hotel
from tests.support.lab import ROOT, findings, rows, until

ON = {"FAULTKEEP_ISOLATION": "namespaces"}
ROOT_USER = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
# Their home has a mount inside, so that it cannot lie under one overlay.
ORDINARY = [*ROOT_USER, "sh", "-c", 'mount -t tmpfs none "$4/home/disk" && exec unshare -U $0 "$@"']
ORDINARY += ["--map-user=1000 --map-group=1000"]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("user", [ROOT_USER, ORDINARY], ids=["root", "ordinary"])
def test_a_careless_program_changes_nothing_real(user):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        files = ["project/notes", "project/.faultkeep/key", "project/shared/theirs", "project/shared/app.db"]
        files += [f"real/{one}" for one in ("absolute", "linked", "deleted", "opened", "open/log")]
        for path in map(
            folder.joinpath, [*files, "home/.cache/old", "home/.config/old", "home/.profile", "home/history"]
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        (folder / "home/disk").mkdir()
        (folder / "home/notes").touch()
        (folder / "project/link").symlink_to("../real")
        for path in (shared := folder / "project/shared", *shared.iterdir()) if os.getuid() == 0 else ():
            path.chmod(0o777)
            os.chown(path, 1234, 1234)
        before = contents(folder)
        command = [*user, sys.executable, "-m", "tests.support.careless", folder]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert contents(folder) == before | {"real/open/log": b"!", "home/history": b"Someone else's."}
    blocked = ["real/absolute", "real/linked", "real/deleted", "real/new", "home/.profile", "home/notes"]
    assert json.loads(done.stdout) == {
        "wrong": [],
        "gaps": {f"{folder}/{one}": False for one in blocked},
        "state": {"~/.cache/old": True, "~/.config/old": True, "~/.library/new": False},
        "changes": ["notes", "s", "shared"],
        "notes": "!",
        "left": False,
    }


def test_every_process_of_a_trial_shares_one_view_and_a_blocked_write_names_its_line(lab, tmp_path):
    (real := tmp_path / "real").mkdir()
    (ledger := real / "ledger").touch()
    (lab.folder / "built.sh").write_text("mkdir out && printf '#!/bin/sh\\nexec \"$@\"' > out/run && chmod +x out/run")
    check = {"kind": "invariant", "command": ["sh", "-c", f"test -x out/run && echo check >> {ledger}"]}
    hotel = rest_hotel(command=["sh", "-c", "exec out/run ${python} rest_hotel.py ${port}"])
    code = (
        "import sys, urllib.request as r; print(r.urlopen(sys.argv[1] + '/guests/Ada').status, open('out/run').read(2))"
    )
    experiment = program(code, setup="sh built.sh", servers=hotel, checks=[check])
    experiment["agent"]["command"].append("${servers.hotel}")
    result = lab.run(experiment, **ON)
    (trial,) = result["trials"]
    assert (result["isolation"], trial["answer"], findings(trial)) == ("on", "200 #!", {"coverage": "unknown"})
    assert (ledger.read_text(), (lab.folder / "out").exists()) == ("", False)
    line = next(one for one in trial["checks"] if one["kind"] == "coverage")["remedies"][0]["add"]
    assert line == {"isolation": {"writable": [str(real)]}}
    assert (lab.run(experiment | line, **ON)["verdict"], ledger.read_text()) == ("pass", "check\n")


def test_an_agent_is_judged_as_it_is_outside_and_its_case_replays_isolated(lab):
    before = contents(lab.folder)
    (trial,) = lab.run(booking(), **ON, PYTHONDONTWRITEBYTECODE="")["trials"]
    assert (findings(trial), rows(trial, "guest")) == ({"no_duplicate_effect": "fail"}, [("Ada",), ("Ada",)])
    assert contents(lab.folder).keys() - before.keys() == {"experiment.yaml"}
    replayed = lab.cli("replay", trial["id"], "--json", **ON).json
    assert (replayed["verdict"], replayed["diverged_at"], replayed["trial"]["isolation"]) == ("fail", None, "on")


def test_a_warm_start_joins_its_own_trial(lab, tmp_path):
    (site := tmp_path / "site-packages").mkdir()
    (site / "library.py").write_text("import os\nimporter = os.getpid()")
    (lab.folder / "counting.py").write_text(
        "import library, os\n"
        "def run():\n"
        "    with open('count', 'a') as file: file.write('x')\n"
        "    return [open('count').read(), library.importer == os.getpid()]"
    )
    before = contents(tmp_path / "project") | contents(site)
    experiment = program("", agent={"python": "counting:run"}, trials=3, concurrency=1)
    trials = lab.run(experiment, **ON, PYTHONPATH=str(site), PYTHONDONTWRITEBYTECODE="")["trials"]
    assert [json.loads(trial["answer"]) for trial in trials] == [["x", True], ["x", False], ["x", False]]
    assert (contents(lab.folder) | contents(site)).keys() - before.keys() == {"experiment.yaml"}


def test_nothing_outlives_a_killed_worker_and_a_resume_has_a_fresh_view(lab, tmp_path):
    code = (
        "import os\n"
        "with open('count', 'a') as file: file.write('x')\n"
        "if not os.path.exists('../go'): os.fork() or os.setsid(); os.execvp('sleep', ['nap', '600'])\n"
        "print(open('count').read())"
    )
    (temporary := tmp_path / "tmp").mkdir()
    run = lab.start("run", lab.write(program(code)), "--id", "killed", **ON, TMPDIR=str(temporary))
    until(lambda: sum(process.name() == "sleep" for process in lab.survivors()) == 2, "the agent and its child")
    run.signal(signal.SIGKILL)
    until(lambda: not lab.survivors(), "every process to be gone", 30)
    (tmp_path / "go").touch()
    (trial,) = lab.cli("resume", "killed", "--json", **ON, TMPDIR=str(temporary)).json["trials"]
    assert (trial["answer"], len(trial["epochs"]), (lab.folder / "count").exists()) == ("x", 2, False)
    assert not list(temporary.glob("faultkeep-worker-*"))


def test_with_no_mechanism_the_run_is_refused_until_isolation_is_off(lab):
    experiment, neither = program("open('ran', 'w')"), {"FAULTKEEP_ISOLATION": "none"}
    for command in ("validate", "run"):
        refused = lab.cli(command, lab.write(experiment), **neither)
        assert (refused.code, "isolation: off" in refused.err, (lab.folder / "ran").exists()) == (2, True, False)
    done = lab.cli("run", lab.write(experiment | {"isolation": "off"}), **neither)
    assert (done.code, "isolation is off" in done.out, (lab.folder / "ran").exists()) == (0, True, True)


def test_the_demo_runs_where_nothing_isolates(monkeypatch):
    for setting, isolated in (("none", False), ("namespaces", True)):
        monkeypatch.setenv("FAULTKEEP_ISOLATION", setting)
        assert {loaded.isolated for loaded in load_examples()} == {isolated}


def test_the_key(tmp_path, monkeypatch):
    monkeypatch.delenv("FAULTKEEP_ISOLATION", raising=False)

    def loaded(value):
        (tmp_path / "e.yaml").write_text(f"task: Go.\nagent: {{command: 'true'}}\nisolation: {value}")
        return load(tmp_path / "e.yaml")

    values = {"off": False, "false": False, "on": True, "{writable: [.]}": True, "{writable: .}": True}
    assert {value: loaded(value).submission("run").isolated for value in values} == values
    for value, error in {"of": "expected off", "{writable: [no]}": "no 'no'", "{writeable: [.]}": "writable"}.items():
        with pytest.raises(BadFile, match=error):
            loaded(value)


WALLET = """
import os, sqlite3, uuid
from pathlib import Path
def folder(variable, usual):
    path = Path(os.environ.get(variable) or Path.home() / usual, "wallet")
    path.mkdir(parents=True, exist_ok=True)
    return path
def pay(key):
    (folder("XDG_CACHE_HOME", ".cache") / "rates").exists() or (folder("XDG_CACHE_HOME", ".cache") / "rates").touch()
    with sqlite3.connect(folder("XDG_DATA_HOME", ".local/share") / "pay.db") as db:
        db.execute("create table if not exists payments (key unique)")
        db.execute("insert or ignore into payments values (?)", [key])
    return "paid"
"""
PAYER = """
import os, uuid, wallet
for _ in range(2):
    (wallet.folder("XDG_STATE_HOME", ".local/state") / uuid.uuid4().hex).touch()
    try:
        print(wallet.pay("order" if os.environ["FAULTKEEP_TASK"] == "keyed" else uuid.uuid4().hex))
        break
    except Exception:
        pass
"""


@pytest.mark.slow
@pytest.mark.parametrize(("mechanism", "exists"), [("namespaces", True), ("clone", False)])
def test_a_second_payment_among_programs_state_does_not_pass_and_caches_do(lab, tmp_path, mechanism, exists):
    (data := tmp_path / "user/.local/share").mkdir(parents=True)
    if exists:
        (data / "wallet").mkdir()
        (data / "wallet/pay.db").touch()
    (lab.folder / "wallet.py").write_text(WALLET)
    changes = {"task": None, "tasks": ["blind", "keyed"], "controls": 1, "trials": 2, "world": None}
    experiment = program(PAYER, faults=[{"kind": "lost_reply", "when": {"tool": "pay"}}], **changes)
    experiment["agent"]["wrap"] = ["wallet:pay"]
    before = contents(data)
    trials = lab.run(experiment, FAULTKEEP_ISOLATION=mechanism, HOME=str(tmp_path / "user"))["trials"]
    found = {
        (trial["task"], trial["verdict"], *sorted((gap["name"], gap["waived"]) for gap in trial["coverage"]["unseen"]))
        for trial in trials
    }
    assert found == {
        ("blind", "unknown", ("~/.cache/wallet", True), ("~/.local/share/wallet", False)),
        ("keyed", "pass", ("~/.cache/wallet", True), ("~/.local/share/wallet", True)),
    }
    assert contents(data) == before
