"""Writes that come late, that no fault can reach, or that a tool only seems to make."""

import pytest

from tests.support.experiments import program
from tests.support.lab import findings

pytestmark = pytest.mark.isolated

PAY = """
import os, sqlite3, sys, threading, time
def pay():
    with sqlite3.connect(os.environ["FAULTKEEP_WORLD"]) as db:
        db.execute("INSERT INTO payments (amount) VALUES (5)")
"""
# Refuses the first request in the body of a 200, and pays a while after each reply.
SERVICE = f"""{PAY}
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    replies = [b'{{"ok": true}}', b'{{"ok": false}}']
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = self.replies.pop()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        threading.Timer(0.7, pay).start()
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
STDIO = f"""{PAY}
import json
for line in sys.stdin:
    pay()
    threading.Timer(0.7, pay).start()
    print(json.dumps({{"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {{"content": []}}}}), flush=True)
"""
POST = """
import json, urllib.request
body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}).encode()
def post(path=""):
    urllib.request.urlopen(urllib.request.Request("${servers.bank}" + path, body, {"content-type": "application/json"}))
"""
START, URL = ["${python}", "-c", SERVICE, "${port}"], "http://127.0.0.1:${port}"
REST = {"bank": {"protocol": "rest", "command": START, "url": URL}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experiment", "writes"),
    [
        (program("", agent={"http": {"start": START, "url": URL}}), 1),
        (program(f"{POST}post('/pay')", servers=REST), 1),
        (program(f"{POST}post()", servers={"bank": {"command": ["${python}", "-c", STDIO]}}), 2),
        (program(f"{PAY}if not os.fork(): time.sleep(0.7); pay()"), 1),
        (program("", agent={"python": "mine:run"}), 1),
    ],
    ids=["service", "rest server", "stdio server", "child", "child of a fork"],
)
def test_a_write_after_the_last_reply_is_seen(lab, experiment, writes):
    (lab.folder / "mine.py").write_text(f"{PAY}def run():\n    if not os.fork(): time.sleep(0.7); pay(); os._exit(0)")
    result = lab.run({**experiment, "controls": 1})
    assert [len(trial["effects"]) for trial in (*result["controls"], *result["trials"])] == [writes] * 2
    assert (result["verdict"], result["coverage"]["writes"]) == ("pass", 2 * writes)


def test_a_process_that_is_still_running_makes_the_trial_unknown(lab):
    (trial,) = lab.run(program("import os; os.system('sleep 600 &')", linger="200ms"))["trials"]
    assert findings(trial) == {"coverage": "unknown"}
    assert [remedy["add"] for remedy in trial["checks"][-1]["remedies"]] == [
        {"linger": "30s"},
        {"waive": ["background"]},
    ]
    assert lab.survivors() == []


def test_a_refusal_in_the_body_of_a_200_is_no_effect(lab):
    effects = [{"tool": "POST /post", "resource": "messages", "succeeds": {"ok": True}}]
    checks = [{"kind": "effects", "resource": "messages", "exactly": 1}]
    result = lab.run(program(f"{POST}post('/post'); post('/post')", servers=REST, effects=effects, checks=checks))
    assert result["verdict"] == "pass"


@pytest.mark.slow
def test_explore_does_not_pass_a_write_that_no_fault_can_reach(lab):
    ask = """
import json, urllib.request
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Pay."}]}).encode()
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
pay()
"""
    experiment = program(PAY + ask, model={"script": [{"say": "Paying."}]}, controls=1, checks=["no_loop"])
    done = lab.cli("explore", lab.write(experiment), "--budget", 1)
    assert (done.code, "no fault could reach the writes to payments" in done.out) == (3, True), done.out
    assert "waive: [payments]" in done.out
    assert lab.cli("explore", lab.write({**experiment, "waive": ["payments"]}), "--budget", 1).code == 0


@pytest.mark.slow
def test_a_retry_that_writes_to_what_git_ignores_is_unknown_until_that_is_observed(lab):
    (lab.folder / "repo" / "outbox").mkdir(parents=True)
    (lab.folder / "repo" / ".gitignore").write_text("outbox/\n")
    code = """
import contextlib, faultkeep, os
@faultkeep.tool
def send():
    open("${world}/sent", "w").close()
    open(f"${world}/outbox/{len(os.listdir('${world}/outbox'))}", "w").write("Hello")
with contextlib.suppress(Exception):
    send()
send()
"""
    faults = [{"kind": "lost_reply", "when": {"tool": "send"}}]
    (trial,) = lab.run(program(code, world={"directory": "repo"}, faults=faults, checks=["no_crash"]))["trials"]
    assert (findings(trial), trial["checks"][-1]["steps"]) == ({"coverage": "unknown"}, [1, 2])
    world = {"directory": "repo", **trial["checks"][-1]["remedies"][0]["add"]["world"]}
    (trial,) = lab.run(program(code, world=world, faults=faults, checks=["no_duplicate_effect"]))["trials"]
    assert findings(trial) == {"no_duplicate_effect": "fail"}
