"""Secrets stay out of the evidence, and evidence that is missing never passes."""

import io
import json
import shutil
import zipfile

import pytest
from rich.console import Console

from faultkeep.api import baselines, cases, comparing, reporting
from faultkeep.api.judging import judge_again
from faultkeep.api.library import Library
from faultkeep.core.errors import Unavailable
from faultkeep.report.terminal import print_run
from tests.support.experiments import program
from tests.support.lab import Lab
from tests.support.secrets import NAMED, SHAPED

AGENT = """
import json, os, sys, urllib.request
text = os.environ["FAULTKEEP_TASK"] + open("notes.txt").read() + open(".env").read()
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})).read()
print(text, file=sys.stderr)
print(text)
"""
SCRIPT = {"script": [{"say": "Hello."}]}


def test_no_secret_reaches_the_store_or_a_case_and_the_case_replays(lab):
    lines = (f"{name}={json.dumps(value, ensure_ascii=False)}\n" for name, (value, _) in NAMED.items())
    (lab.folder / ".env").write_text("".join(lines))
    (lab.folder / "notes.txt").write_text("\n".join(value for value, _ in SHAPED[1:]) + "\n")
    task = f"Use {SHAPED[0][0]} now. "
    result = lab.run(program(AGENT + "print(len(os.environ['FAULTKEEP_TASK']))", task=task, model=SCRIPT), "--id", "r")
    exported = lab.cli("export", "r/1", "-o", "kept.yaml", "--json")
    shown = json.dumps(result) + exported.out + (lab.folder / "kept.yaml").read_text()
    assert [value for value, secret in (*NAMED.values(), *SHAPED) if secret in shown] == []
    with zipfile.ZipFile(lab.home / "runs/r/trials/1.zip") as archive:
        stored = archive.read("0.binpb") + b"".join(path.read_bytes() for path in lab.home.glob("runs/r/blobs/*"))
    with zipfile.ZipFile(lab.home / "runs/r/run.zip") as archive:
        stored += archive.read("0.binpb")
    assert result["trials"][0]["answer"].endswith(str(len(task)))
    assert [value for value, secret in (*NAMED.values(), *SHAPED) if secret.encode() in stored] == []
    masked = {one["name"]: one["kind"] for one in exported.json["masked"]}
    assert (masked["dotenv.DB_PASS"], masked["found.github_token"]) == (".env file", "known shape")
    replayed = lab.cli("replay", "kept.yaml", "--json").json
    assert (replayed["verdict"], replayed["diverged_at"]) == ("pass", None), replayed["divergence"]


SIGN_IN = """
import json, os, sqlite3, urllib.request
db = sqlite3.connect(os.environ["FAULTKEEP_WORLD"], isolation_level=None)
[(password,)] = db.execute("SELECT password FROM accounts")
text = f"{password} {os.environ['ACME_API_KEY']} sunshine " + json.dumps({"access_token": os.urandom(16).hex()})
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
for _ in range(2):
    try:
        urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})).read()
    except OSError:
        pass
db.execute("INSERT INTO logins VALUES (?)", [password])
"""


@pytest.mark.slow
def test_a_case_holds_no_fields_secret_and_replays_without_its_variables(lab):
    password, key = "correct-horse", "made-up-acme-key"
    tables = "CREATE TABLE accounts (password TEXT); CREATE TABLE logins (password TEXT);"
    (lab.folder / "seed.sql").write_text(f"{tables} INSERT INTO accounts VALUES ('{password}');")
    (agent := lab.folder / "sign_in.py").write_text(SIGN_IN)
    fault = {"kind": "rate_limit", "when": {"model": "*", "nth": 1}}
    settings = {"model": SCRIPT, "world": {"sqlite": "seed.sql"}, "controls": 1, "faults": [fault]}
    experiment = program("import sign_in", checks=["no_crash", "no_unexpected_effect"], **settings)
    variables = {"ACME_API_KEY": key, "ADMIN_PASSWORD": "sunshine"}
    assert lab.run(experiment, "--id", "r", **variables)["verdict"] == "pass"
    assert "ADMIN_PASSWORD" in lab.cli("export", "r/1", "-o", "kept.yaml", "--json", **variables).json["unmasked"]
    shared = (lab.folder / "kept.yaml").read_text() + lab.cli("report", "r", "--format", "ndjson").out
    assert password not in shared and key not in shared
    replayed = lab.cli("replay", "kept.yaml", "--json").json
    assert (replayed["verdict"], replayed["diverged_at"]) == ("pass", None), replayed
    agent.write_text("raise KeyError('OTHER')")
    replayed = lab.cli("replay", "kept.yaml", "--json").json
    assert (replayed["verdict"], "KeyError: 'OTHER'" in replayed["reason"]) == ("unknown", True)


@pytest.fixture(scope="module")
def passed_run(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("passed")) as lab:
        code = "import os; print(os.environ['FAULTKEEP_TRIAL'] * 20000)"
        assert lab.run(program(code, trials=2, controls=1, max_unknown=0.5), "--id", "r")["verdict"] == "pass"
    return lab


@pytest.mark.parametrize("label", ["2", "c1"])
@pytest.mark.parametrize("damage", ["deleted", "truncated", "blob"])
async def test_every_reader_names_missing_evidence_and_none_passes(passed_run, tmp_path, monkeypatch, label, damage):
    run = shutil.copytree(passed_run.home / "runs", tmp_path / "runs") / "r"
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path))
    library, warnings, path = Library.open(), [], run / "trials" / f"{label}.zip"
    assert library.runs(warnings.append)[0].verdict == "pass"
    if damage == "blob":
        [path] = [blob for blob in run.glob("blobs/*") if f"r/{label}r/".encode() in blob.read_bytes()]
    path.write_bytes(path.read_bytes()[:200]) if damage == "truncated" else path.unlink()
    for result in (library.result("r"), await judge_again("r", passed_run.folder / "experiment.yaml")):
        assert (result.verdict, len(result.controls), len(result.trials)) == ("unknown", 1, 2)
        assert path.name in result.missing[f"r/{label}"]
    for format in ("html", "junit", "markdown", "json", "ndjson"):
        assert path.name in reporting.report("r", format)
    for refused in (
        lambda: comparing.compare("r", "r"),
        lambda: baselines.save("r", tmp_path / "baseline.json"),
        lambda: cases.export("r/2", tmp_path / "case.yaml"),
    ):
        with pytest.raises(Unavailable, match=path.name):
            refused()
    assert library.trial("r/1").verdict == ("unknown" if label == "c1" else "pass")
    print_run(Console(file=(shown := io.StringIO())), result := library.result("r"))
    assert "next: faultkeep show" not in shown.getvalue()
    if damage != "blob":
        for rebuild in (False, False, True):
            [row] = library.runs(warnings.append, rebuild=rebuild)
            assert (row.verdict, row.passed, row.unknown) == ("unknown", result.passed, result.unknown)
        assert warnings == [f"r lacks a whole archive of trial {label}."] * 3


def test_a_crashed_control_does_not_pass_and_its_error_is_shown(lab):
    file = lab.write(program(AGENT + "raise KeyError('MISSING_SETTING')", model=SCRIPT, controls=1, checks=None))
    for name in (".env", "notes.txt"):
        (lab.folder / name).touch()
    done = lab.cli("explore", file, "--budget", "1")
    assert done.code == 3
    assert all(text in done.out for text in ("0/1 passed", "KeyError: 'MISSING_SETTING'", "next: faultkeep show"))
