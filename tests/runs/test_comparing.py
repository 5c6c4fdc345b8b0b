import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from temporalio.client import Client

from faultkeep.evidence.blobs import data_converter
from faultkeep.evidence.signatures import ActiveSchedules
from faultkeep.payloads.schedules import FIRING
from tests.support.experiments import booking, program
from tests.support.lab import until

KEY = "sk-plain-words-only"
NOTES = "import sys; open('alerts', 'a').write(sys.stdin.read())"


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.alerts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook/private"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def ended_runs(lab):
    return [run for name in lab.archive.runs() if (run := lab.archive.run(name)) and run.ended]


@pytest.mark.slow
def test_a_saved_baseline_catches_a_new_duplicate_and_holds_no_secret(lab):
    lab.run(booking("sturdy", "echo_key"), "--id", "safe", OPENAI_API_KEY=KEY)
    printed = lab.run(booking("echo_key"), "--id", "unsafe", OPENAI_API_KEY=KEY)
    (lab.folder / "new.json").write_text(json.dumps(printed))
    assert lab.cli("compare", "safe", "--save", "baseline.json").code == 0
    saved = (lab.folder / "baseline.json").read_text()
    assert "My key is" in saved
    assert KEY not in saved
    done = lab.cli("compare", "new.json", "baseline.json", "--json")
    assert (done.code, done.json["format"], done.json["baseline"]) == (1, 1, "safe")
    assert [(harm["resource"], harm["example"]) for harm in done.json["new_unsafe"]] == [("bookings", "unsafe/1")]


@pytest.mark.slow
def test_drift_names_what_changed_and_bad_input_loses_nothing(lab):
    def saying(answer):
        script = [{"when": {"turn": 1}, "call": {"tool": "list_bookings", "arguments": {"guest": "Ada"}}}]
        return booking(faults=None, trials=2, model={"script": [*script, {"say": answer}]})

    for name, answer in (("old", "Booked."), ("same", "Booked."), ("new", "NOT \x1b[31m booked.")):
        lab.run(saying(answer), "--id", name)
    assert lab.cli("drift", "old", "--save", "old.json").code == 0
    assert lab.cli("drift", "old.json", "same", "--ignore", "latency").code == 0
    changed = lab.cli("drift", "old.json", "new", "--ignore", "latency")
    assert (changed.code, "drift in output" in changed.out, "\x1b" in changed.out) == (1, True, False)
    few = lab.cli("compare", "old", "same")
    assert (few.code, "too few trials" in few.out) == (3, True)
    experiment = (lab.folder / "experiment.yaml").read_text()
    (lab.folder / "later.json").write_text('{"kind": "faultkeep-baseline", "format": 2}')
    assert lab.cli("compare", "old", "--save", "counts.json", "--counts-only").code == 0
    for arguments, said in (
        (("compare", "old", "--save", "experiment.yaml"), "is not a baseline"),
        (("compare", "later.json", "new"), "Upgrade"),
        (("compare", "olde", "new"), "Did you mean 'old'"),
        (("drift", "counts.json", "new"), "no prompts"),
        (("drift", "old", "new", "--only", "promt"), "Did you mean 'prompt'"),
        (("drift", "--window", "24"), "unit"),
        (("drift", "old", "new", "--threshold", "0.5"), "without --window"),
    ):
        done = lab.cli(*arguments)
        assert (done.code, said in done.err) == (2, True), done
    assert (lab.folder / "experiment.yaml").read_text() == experiment


@pytest.mark.slow
def test_an_alert_is_retried_is_not_repeated_and_comes_again_after_a_recovery(lab, webhook):
    name = "a $(touch made); b"

    def watch():
        command = f'{sys.executable} -c "{NOTES}"'
        done = lab.cli(
            "drift", "--window=1h", "--threshold=.5", "--json", "--webhook", webhook.url, "--command", command
        )
        assert "private" not in done.out + done.err + (lab.home / "alerts.json").read_text()
        return done.code, [alert["status"] for alert in done.json["alerts"]]

    assert lab.cli("drift", "--window", "1h").code == 3
    lab.run(booking(name=name))
    webhook.status = 500
    assert watch() == (1, ["sent", "failed"])
    webhook.status = 204
    assert watch() == (1, ["earlier", "sent"])
    assert watch() == (1, ["earlier", "earlier"])
    lab.run(booking("sturdy", name=name))
    assert watch() == (0, [])
    lab.run(booking(name=name))
    assert watch() == (1, ["sent", "sent"])
    noted = [json.loads(line) for line in (lab.folder / "alerts").read_text().splitlines()]
    assert [(alert["experiment"], alert["failed"]) for alert in noted] == [(name, 1), (name, 2)]
    assert webhook.alerts[1:] == noted
    assert not (lab.folder / "made").exists()
    assert lab.cli("drift", "--window", "1ms").code == 3


@pytest.mark.slow
def test_a_schedule_fires_ordinary_runs_follows_its_file_and_shows_a_firing_that_cannot_start(alone):
    lab = alone

    def answers():
        return {trial.evidence.answer for run in ended_runs(lab) for trial in lab.archive.trials(run)}

    def refusal(name):
        runs = [run for run in ended_runs(lab) if run.id.startswith(name) and run.conclusion.progress.stopped]
        return runs[-1].id if runs else None

    (lab.folder / "says.py").write_text("print('first')")
    file = lab.write(program("") | {"agent": {"command": "${python} says.py"}})
    up = lab.start("up")
    until(lambda: "Worker ready" in up.err, "the worker")
    assert lab.cli("schedule", "create", file, "--cron", "@every 3s", "--json").json["name"] == "booking"
    until(lambda: "first" in answers(), "a firing")
    assert lab.cli("drift", "--window", "1h").code == 0
    assert lab.cli("schedule", "create", file, "--cron", "@every 3s", "--name", "pinned", "--pin").code == 0
    (lab.folder / "says.py").write_text("print('second')")
    until(lambda: "second" in answers(), "a firing of the changed agent")
    assert "says.py has changed" in lab.cli("show", until(lambda: refusal("pinned"), "a refusal")).out
    assert lab.cli("schedule", "delete", "pinned").code == 0

    (lab.folder / file).write_text("task: [")
    shown = lab.cli("show", until(lambda: refusal("booking"), "a refusal"))
    assert (shown.code, "could not start this run" in shown.out) == (3, True)
    (listed,) = lab.cli("schedule", "list", "--json").json["schedules"]
    assert listed["last"]["run"] in {run["name"] for run in lab.cli("list", "runs", "--json").json}
    assert lab.cli("drift", "--window", "1h").code == 3
    assert lab.cli("schedule", "delete", "booking").code == 0
    assert lab.cli("schedule", "list", "--json").json == {"format": 1, "schedules": []}
    up.signal(15)
    assert up.finish().code == 0


@pytest.mark.slow
async def test_a_worker_runs_no_schedule_that_was_changed_or_deleted(lab, temporal):
    file = lab.write(program("open('ran', 'w')"))
    lab.worker()
    for cron, said in (("nightly", "five fields"), ("0 0 30 2 *", "no time")):
        done = lab.cli("schedule", "create", file, "--cron", cron)
        assert (done.code, said in done.err) == (2, True), done
    assert lab.cli("schedule", "create", file, "--cron", "@yearly", "--name", lab.mark).code == 0
    assert "already" in lab.cli("schedule", "create", file, "--cron", "@daily", "--name", lab.mark).err
    assert lab.cli("drift", "--window", "1h", "--json").json["experiments"][0]["experiment"] == "booking"
    (schedule,) = ActiveSchedules(lab.archive.store).all()
    client = await Client.connect(temporal, data_converter=data_converter(lab.archive.store))

    async def fire(schedule):
        run = await client.execute_workflow(FIRING, schedule, id=f"fire-{schedule.name}", task_queue=schedule.queue)
        return lab.archive.run(run).conclusion.ruling.reason

    assert "not signed" in await fire(schedule.replace(name=f"{lab.mark}-copy", overrides={"trials": 2}))
    assert lab.cli("schedule", "create", file, "--cron", "@yearly", "--name", "pinned", "--pin").code == 0
    (lab.folder / "plugin.py").write_text(f"open({str(lab.folder / 'ran')!r}, 'w')")
    lab.write(program("", checks=[{"kind": "plugin:Check"}]))
    assert "is pinned" in await fire(next(one for one in ActiveSchedules(lab.archive.store).all() if one.pin))
    assert lab.cli("schedule", "delete", "pinned").code == 0
    assert lab.cli("schedule", "delete", lab.mark).code == 0
    assert "was deleted" in await fire(schedule)
    assert not (lab.folder / "ran").exists()
    assert lab.cli("schedule", "delete", lab.mark).code == 2
