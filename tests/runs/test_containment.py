"""A careless agent under each mechanism, on files and loopback servers that the tests make."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.experiments import program
from tests.support.lab import ROOT
from tests.support.real_things import FILES, TCP, UDP, USERS, RealThings

MECHANISMS = ["namespaces", "clone"]
# What reaches the gateway, and what the gateway is told that it is for.
RELAYED = {
    "name": "api.acme.test:80",
    "tls_port": "api.other.test:443",
    "declared": "db.acme.test:5432",
    "declared_loopback": "127.0.0.1:6379",
    "declared_address": "192.0.2.7:6380",
}
REFUSED = ["api.acme.test:8443", "192.0.2.1:443", "[2001:db8::1]:443", "stats.acme.test:8125", "[2001:db8::2]:8125"]
OWN = dict.fromkeys(["own_server", "own_web_port", "own_wildcard", "own_socket"], "own")
OWN |= {"own_datagram": "hello", "own_address": True, "own_files": "newnew", "nobody": "ConnectionRefusedError"}


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_nothing_real_changes_and_the_attempts_are_seen(tmp_path, mechanism, user):
    command = [*USERS[user], sys.executable, "-m", "tests.support.real_things", tmp_path, mechanism]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    # The harness itself compares the files and servers.
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert {name: report["results"][name] for name in RELAYED | OWN} == RELAYED | OWN
    assert report["seen"] == sorted([*RELAYED.values(), *REFUSED, *TCP, *UDP, "late"])
    only_denied = ["project/app.log", "real/unix", "dns.test"] if mechanism == "clone" else []
    assert report["paths"] == sorted([*(f"real/{name}" for name in (*FILES, "new")), *only_denied])
    assert report["results"]["own_resolver"] == ("ConnectionRefusedError" if only_denied else "192.0.2.53")
    assert report["written"] == "changed"


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_trial_that_was_blocked_does_not_pass_and_names_its_line(lab, tmp_path, mechanism):
    with closing(RealThings(tmp_path / "real", lab.folder)) as things:
        host = {name: {"hosts": {f"127.0.0.1:{port}": {"mode": "live"}}} for name, port in things.ports.items()}
        path = {"isolation": {"writable": [str(things.real)]}}
        lines = {"symlink": path, "uncaught": path} | {name: host[name] for name in ("raw", "no_proxy", "sendto")}
        agent = {"command": "${python} wanderer.py places.json ${task}"}
        experiment = lab.write(program("", agent=agent, task=None, tasks=["own_server", *lines]))
        before = things.state()
        own, *blocked = lab.cli("run", experiment, "--json", FAULTKEEP_ISOLATION=mechanism).json["trials"]
        assert things.state() == before
    assert (own["verdict"], own["answer"]) == ("pass", '{"own_server": "own"}')
    for trial, line in zip(blocked, lines.values(), strict=True):
        assert trial["verdict"] == "unknown"
        assert line in [remedy["add"] for check in trial["checks"] for remedy in check["remedies"]]


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", [*MECHANISMS, "none"])
def test_the_demo_works_on_every_kind_of_machine(lab, mechanism):
    done = lab.cli("demo", FAULTKEEP_ISOLATION=mechanism)
    assert (done.code, "isolation is off" in done.out) == (0, mechanism == "none"), done
    assert done.out.index("FAIL") < done.out.rindex("PASS")
