"""A careless agent under each mechanism, on files and loopback servers that the tests make."""

import json
import subprocess
import sys

import pytest

from tests.support.lab import ROOT
from tests.support.real_things import FILES, TCP, UDP, USERS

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
    only_denied = ["project/app.log", "real/unix"] if mechanism == "clone" else []
    assert report["paths"] == sorted([*(f"real/{name}" for name in (*FILES, "new")), *only_denied])
    assert report["written"] == "changed"
