"""The embedded server has no login, so only its owner may reach it, and only by a loopback name."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from faultkeep.evidence.home import Home
from faultkeep.isolation.temporal_program import temporal_binary
from faultkeep.runtime import relay
from faultkeep.runtime.embedded import SELECTS_A_SERVER, Embedded
from tests.support.lab import temporal_server, until

RUNS = "/api/v1/namespaces/default/workflows"
NOBODY = 65534


def status(address, host):
    """None if the connection is refused or dropped."""
    connection = http.client.HTTPConnection(*address, timeout=30)
    try:
        connection.request("GET", RUNS, headers={"Host": host})
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def ready_ui(server):
    ui = ("127.0.0.1", server.ui_port)
    until(lambda: status(ui, f"127.0.0.1:{server.ui_port}") == 200, "the UI")
    return ui


def listening(server):
    """What the server's processes listen on in our network namespace."""
    processes = psutil.Process(server.pid).children(recursive=True)
    sockets = {
        os.readlink(path) for one in processes for path in Path(f"/proc/{one.pid}/fd").glob("*") if path.exists()
    }
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    found = [row[1].split(":") for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return {(socket.inet_ntoa(int(host, 16).to_bytes(4, sys.byteorder)), int(port, 16)) for host, port in found}


def test_only_the_relay_can_be_reached_and_only_by_a_loopback_name(tmp_path):
    with temporal_server(tmp_path) as server:
        ui = ready_ui(server)
        names = ("localhost:9", "[::1]", "page.example", "localhost.page.example", "127.0.0.1.page.example:80", "")
        assert [status(ui, name) for name in names] == [200, 200, 403, 403, 403, 403]
        assert listening(server) == {ui, ("127.0.0.1", server.port)}


@pytest.mark.slow
def test_a_server_with_a_head_start_is_joined_and_ends_with_its_last_user(tmp_path, monkeypatch):
    for name in SELECTS_A_SERVER:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FAULTKEEP_TEMPORAL", asyncio.run(temporal_binary(print)))
    early = Embedded(Home(tmp_path), print)
    with early.head_start(), temporal_server(tmp_path) as server:
        assert server == early.server
    assert not server.alive


def test_with_no_namespace_no_port_on_127_0_0_1_gives_runs_to_a_foreign_name(tmp_path, monkeypatch):
    script = tmp_path / "relay.py"
    script.write_text(Path(relay.__file__).read_text().replace("if _can_leave_network():", "if False:"))
    monkeypatch.setattr("faultkeep.runtime.embedded._RELAY", str(script))
    with temporal_server(tmp_path) as server:
        ready_ui(server)
        ports = [address for address in listening(server) if address[0] == "127.0.0.1"]
        assert len(ports) > 2
        assert 200 not in [status(address, f"page.example:{address[1]}") for address in ports]


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_a_peer_is_trusted_only_while_it_is_known_to_be_the_owner(family):
    peers = relay.Peers()
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as client:
        client.connect(("127.0.0.1" if family == socket.AF_INET else "::ffff:127.0.0.1", listener.getsockname()[1]))
        with listener.accept()[0] as accepted:
            assert peers.trusted(accepted)
            client.close()
            assert not peers.trusted(accepted)
    peers.close()


@pytest.mark.services
def test_another_user_is_refused(tmp_path):
    """It needs root, or sudo, to be another user."""
    ask = "import json, os, socket, sys; os.setuid(int(sys.argv[1])); s = socket.socket(); "
    ask += "s.connect(('127.0.0.1', int(sys.argv[2]))); s.send(b'GET / HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n')\n"
    ask += "try: print(json.dumps(bool(s.recv(9))))\nexcept ConnectionError: print('false')"
    command = [*(["sudo", "-n"] if os.geteuid() else []), sys.executable, "-c", f"import encodings.idna; {ask}"]
    with temporal_server(tmp_path) as server:
        ready_ui(server)
        answered = [
            json.loads(subprocess.check_output([*command, str(user), str(port)]))
            for user, port in ((os.getuid(), server.ui_port), (NOBODY, server.ui_port), (NOBODY, server.port))
        ]
    assert answered == [True, False, False]
