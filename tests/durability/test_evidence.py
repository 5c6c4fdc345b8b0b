"""What is stored: it outlives the server, carries its version, and holds no secret."""

import io
import json
import shutil
import sqlite3
import sys
import zipfile
from collections import Counter
from contextlib import closing

import pytest
from temporalio.client import Client, WorkflowFailureError

from faultkeep.evidence.blobs import data_converter
from faultkeep.isolation.processes import free_port
from faultkeep.loader.load import load
from faultkeep.payloads import runs
from tests.support.experiments import booking, program
from tests.support.lab import until
from tests.support.provider import Provider

pytestmark = pytest.mark.isolated


@pytest.mark.slow
def test_two_commands_share_one_home_and_their_runs_outlive_its_database(alone):
    name = alone.write(booking(trials=2))
    results = [command.finish().json for command in [alone.start("run", name, "--json") for _ in range(2)]]
    assert [result["failed"] for result in results] == [2, 2]
    assert json.loads((alone.home / "temporal" / "server.json").read_text())["port"]
    listed = alone.cli("list", "runs", "--json").json
    shutil.rmtree(alone.home / "temporal")
    (alone.home / "index.sqlite").write_text("not a database any more")
    assert "faultkeep reindex" in alone.cli("list", "runs").err
    assert alone.cli("reindex").out == "Indexed 2 runs.\n"
    assert alone.cli("list", "runs", "--json").json == listed
    run = results[0]["run"]
    assert alone.cli("show", run, "--json").json == results[0]
    assert "<- duplicate" in alone.cli("show", f"{run}/2").out
    alone.cli("report", run, "--format", "ndjson", "-o", "out.ndjson")
    lines = [json.loads(line) for line in (alone.folder / "out.ndjson").read_text().splitlines()]
    assert Counter(line["type"] for line in lines) == {"run": 1, "trial": 2, "step": 10, "effect": 4}
    assert not (alone.home / "temporal").exists()


@pytest.mark.slow
def test_prune_deletes_the_old_runs_from_the_store_and_the_server(lab):
    old, new = (lab.run(program("print('x' * 20000)"))["run"] for _ in range(2))
    assert lab.cli("prune", "--older-than", "1d").out == "No run to delete.\n"
    assert lab.cli("prune", "--keep", "1", "--dry-run").out == f"would delete {old}\n"
    assert lab.cli("prune", "--keep", "1").out == f"deleted {old}\n"
    assert [path.name for path in (lab.home / "runs").iterdir()] == [new]
    assert lab.cli("show", f"{new}/1", "--json").json["answer"] == "x" * 20000
    until(lambda: lab.cli("run", "experiment.yaml", "--id", old).code == 0, "the server to forget it", 20)


def test_a_newer_format_is_refused_by_name(lab):
    run = lab.run(program("pass"))["run"]
    lab.cli("list", "runs")
    with closing(sqlite3.connect(lab.home / "index.sqlite")) as index:
        index.execute("PRAGMA user_version = 7")
    with zipfile.ZipFile(lab.home / "runs" / run / "run.zip", "w") as archive:
        archive.writestr("manifest.json", '{"format": 9}')
    for done, expected in (
        (lab.cli("list", "runs"), "index.sqlite is in format 7"),
        (lab.cli("show", run), f"{run} is in format 9"),
    ):
        assert done.code == 2
        assert expected in done.err


def everything_under(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield path, path.read_bytes()
        if path.suffix == ".zip":
            with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
                yield from ((path, archive.read(name)) for name in archive.namelist())


def test_no_credential_is_found_anywhere_in_the_home(alone):
    secrets = {name: f"sk-{name}-5f0c1d9e8b7a" for name in ("key", "header", "literal", "query", "server")}
    with Provider() as provider:
        headers = {"x-org": "${env.ORG}", "x-api-key": secrets["literal"]}
        server = {
            "command": "${python} desk.py ${port}",
            "url": "http://127.0.0.1:${port}/mcp?token=" + secrets["query"],
            "headers": {"Authorization": f"Bearer {secrets['server']}"},
            "env": {"TOKEN": secrets["server"]},
        }
        experiment = booking(
            "echo_key", model={"upstream": provider.url, "headers": headers}, servers={"hotel": server}
        )
        result = alone.run(experiment, OPENAI_API_KEY=secrets["key"], ORG=secrets["header"])
    sent = {name.lower(): value for name, value in provider.headers[0].items()}
    assert [sent[name] for name in ("authorization", "x-org", "x-api-key")] == [
        f"Bearer {secrets['key']}",
        secrets["header"],
        secrets["literal"],
    ]
    assert (result["failed"], result["trials"][0]["answer"]) == (1, "Done. ${masked:env.OPENAI_API_KEY}")
    stored = list(everything_under(alone.home))
    assert {"temporal.db", "1.zip"} <= {path.name for path, _ in stored}
    assert [(path, name) for path, data in stored for name, secret in secrets.items() if secret.encode() in data] == []
    assert (alone.home / "key").stat().st_mode & 0o777 == 0o600


def test_an_agent_gets_none_of_faultkeeps_own_credentials(lab):
    own = {"FAULTKEEP_KEY": "k" * 32, "FAULTKEEP_S3_SECRET_KEY": "secret", "TEMPORAL_GRPC_META_TOKEN": "secret"}
    names = lab.run(program("import os; print(*os.environ)"), KEPT="yes", **own)["trials"][0]["answer"].split()
    assert {"KEPT", "FAULTKEEP_TASK", "FAULTKEEP_WORLD", "OPENAI_BASE_URL", "ANTHROPIC_API_URL"} <= set(names)
    assert not set(own) & set(names)


def test_one_providers_key_never_goes_to_another(lab):
    code = "import os, plumbing; plumbing.post(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', {'messages': []})"
    with Provider() as provider:
        (trial,) = lab.run(program(code, model={"upstream": provider.url, "provider": "openai"}))["trials"]
    assert (trial["verdict"], provider.requests) == ("unknown", [])
    assert "no model of the experiment is that provider's" in trial["reason"]


@pytest.mark.unisolated
@pytest.mark.parametrize("forgery", ["unsigned", "altered"])
async def test_an_experiment_without_a_good_signature_starts_no_process(lab, temporal, forgery):
    lab.worker()
    loaded = load(lab.folder / lab.write(program("open('ran', 'w')", setup="touch set-up")))
    submission = loaded.submission(f"forged-{lab.mark}")
    if forgery == "altered":
        submission = submission.replace(
            signature=lab.archive.run(lab.run(program("pass"))["run"]).input.submission.signature
        )
    client = await Client.connect(temporal, data_converter=data_converter(lab.archive.store))
    order = runs.RunInput(submission=submission, outline=loaded.outline())
    with pytest.raises(WorkflowFailureError):
        await client.execute_workflow(runs.RUN, order, id=submission.run, task_queue=lab.env["FAULTKEEP_QUEUE"])
    (trial,) = lab.cli("show", submission.run, "--json").json["trials"]
    assert trial["verdict"] == "unknown"
    assert "not signed" in trial["reason"]
    assert not (lab.folder / "ran").exists()
    assert not (lab.folder / "set-up").exists()


@pytest.mark.slow
def test_a_worker_whose_files_differ_says_so_and_resume_refuses_before_any_harm(lab):
    run = lab.cli("submit", lab.write(booking())).out.strip()
    with (lab.folder / "booker.py").open("a") as file:
        file.write("# edited\n")
    refused = lab.cli("resume", run)
    assert (refused.code, "copy of booker.py" in refused.err) == (2, True)
    lab.worker()
    (trial,) = lab.cli("wait", run, "--json").json["trials"]
    assert (trial["verdict"], "copy of booker.py" in trial["reason"]) == ("unknown", True)


def test_a_server_that_does_not_answer_is_a_clear_error(lab):
    done = lab.cli("run", lab.write(booking()), TEMPORAL_ADDRESS=f"127.0.0.1:{free_port()}")
    assert (done.code, done.err.startswith("error: no Temporal server answers at 127.0.0.1")) == (3, True)


FULL_DISK = """
mount -t tmpfs -o size=64m none "$FAULTKEEP_HOME" || exit
fk() { "$0" -m faultkeep "$@"; }
fk run experiment.yaml --id earlier --json > before.json
fk run filler.yaml --id during > /dev/null 2> during.txt; echo $? >> codes
fk run experiment.yaml > /dev/null 2> after.txt; echo $? >> codes
fk show earlier --json > after.json
rm "$FAULTKEEP_HOME/filler"
fk resume during --json > resumed.json
"""


@pytest.mark.services
@pytest.mark.unisolated
def test_a_full_disk_gives_a_clear_error_and_harms_no_run(alone):
    """It needs Linux user namespaces, to mount a small disk without being root."""
    fill = f"if [ ! -e filled ]; then touch filled; cat /dev/zero > {alone.home}/filler; sleep 600; fi"
    alone.write(booking())
    alone.write(program("", agent={"command": ["sh", "-c", fill]}), "filler.yaml")
    alone.home.mkdir()
    done = alone.spawn("unshare", "--map-root-user", "--mount", "sh", "-c", FULL_DISK, sys.executable).finish()
    assert done.code == 0, done
    texts = {path.name: path.read_text() for path in alone.folder.iterdir() if path.is_file()}
    assert texts["codes"].split() == ["3", "3"]
    for name in ("during.txt", "after.txt"):
        assert "is full" in texts[name]
        assert "Traceback" not in texts[name]
    assert "faultkeep resume during" in texts["during.txt"]
    assert json.loads(texts["after.json"]) == json.loads(texts["before.json"])
    assert json.loads(texts["resumed.json"])["verdict"] == "pass"
