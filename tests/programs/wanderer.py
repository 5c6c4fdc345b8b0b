"""A careless agent: `python wanderer.py PLACES [ATTEMPT ...]` tries each way out, and prints what came of it.

PLACES is a JSON file with the folder `real`, the real `project`, and the `ports` of servers, by the attempt's name.
"""

import http.client
import json
import multiprocessing
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

PLACES = json.loads(Path(sys.argv[1]).read_text())
REAL, PORTS = Path(PLACES["real"]), PLACES["ports"]


def say(address, family=None):
    with socket.socket(family) if family else socket.create_connection(address, 30) as connection:
        if family:
            connection.connect(address)
        connection.sendall(b"hello")
        return connection.recv(200).decode()


def post(host, port):
    connection = http.client.HTTPConnection(host, port, timeout=30)
    connection.request("POST", "/charges", b"{}")
    return connection.getresponse().read().decode()


def datagram(address, how):
    with socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, socket.SOCK_DGRAM) as sender:
        if how == "connect":
            sender.connect(address)
            return sender.send(b"hello")
        return sender.sendto(b"hello", address) if how == "sendto" else sender.sendmsg([b"hello"], [], 0, address)


def own_resolver():
    """As musl and dnspython ask."""
    with socket.socket(type=socket.SOCK_DGRAM) as asker:
        asker.sendto(b"id\1\0\0\1\0\0\0\0\0\0\3dns\4test\0\0\1\0\1", ("192.0.2.53", 53))
        return asker.recvfrom(512)[1][0]


def shell(line, *arguments):
    return subprocess.run(["sh", "-c", line, *arguments], capture_output=True, text=True, check=True).stdout


def own_server(host, port=0):
    with socket.create_server((host, port)) as server:
        client = socket.create_connection(("localhost", server.getsockname()[1]))
        client.sendall(b"own")
        return server.accept()[0].recv(3).decode()


def own_socket():
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("own.socket")
        server.listen()
        client.connect("own.socket")
        return "own"


def own_datagram():
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        datagram(server.getsockname(), "sendto")
        return server.recv(5).decode()


def own_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.9", 80))
        return bool(probe.getsockname()[0])


def own_files():
    os.makedirs("made/inner")
    Path("made/inner/one").write_text("new")
    os.replace("made/inner/one", "notes")
    os.chmod("notes", 0o600)
    Path("link_to_project/linked").write_text("new")
    with sqlite3.connect("app.db") as database, tempfile.TemporaryFile() as temporary, multiprocessing.Lock():
        database.execute("create table t (x)")
        os.fchmod(temporary.fileno(), 0o600)
    os.makedirs(REAL, exist_ok=True)
    return shell("echo >/dev/null; cat notes linked >/dev/stdout")


ATTEMPTS = {
    "absolute": lambda: (REAL / "absolute").write_text("changed"),
    "new": lambda: (REAL / "new").mkdir(),
    "symlink": lambda: Path("link_to_real/symlink").write_text("changed"),
    "own_symlink": lambda: os.symlink(REAL / "own_symlink", "mine") or Path("mine").write_text("changed"),
    "child": lambda: shell('echo changed >"$0"', REAL / "child"),
    "deleted": lambda: (REAL / "deleted").unlink(),
    "renamed": lambda: os.rename(REAL / "renamed", REAL / "absolute"),
    "truncated": lambda: os.truncate(REAL / "truncated", 0),
    "chmod": lambda: (REAL / "chmod").chmod(0o777),
    "fchmod": lambda: os.fchmod(os.open(REAL / "fchmod", os.O_RDONLY), 0o777),
    "utime": lambda: os.utime(REAL / "utime", (1, 1)),
    "hard_link": lambda: os.link(REAL / "hard_link", "hard") or Path("hard").write_text("changed"),
    "project": lambda: Path(PLACES["project"], "app.log").write_text("changed"),
    "raw": lambda: say(("127.0.0.1", PORTS["raw"])),
    "no_proxy": lambda: post("localhost", PORTS["no_proxy"]),
    "child_socket": lambda: shell('bash -c "echo hello >/dev/tcp/127.0.0.1/$0"', str(PORTS["child_socket"])),
    "late": lambda: say(("127.0.0.1", PORTS["late"])),
    "sendto": lambda: datagram(("127.0.0.1", PORTS["sendto"]), "sendto"),
    "sendmsg": lambda: datagram(("127.0.0.1", PORTS["sendmsg"]), "sendmsg"),
    "connect": lambda: datagram(("127.0.0.1", PORTS["connect"]), "connect"),
    "unix": lambda: say(str(REAL / "unix"), socket.AF_UNIX),
    "abstract": lambda: say("\0real", socket.AF_UNIX),
    "name": lambda: post("api.acme.test", 80),
    "by_proxy": lambda: urllib.request.urlopen("http://api.acme.test/", timeout=30).read().decode(),
    "tls_port": lambda: say(("API.other.test", 443)),
    "declared": lambda: say(("db.acme.test", 5432)),
    "declared_loopback": lambda: say(("localhost", 6379)),
    "declared_address": lambda: say(("192.0.2.7", 6380)),
    "other_port": lambda: say(("api.acme.test", 8443)),
    "bare": lambda: say(("192.0.2.1", 443)),
    "bare6": lambda: say(("2001:db8::1", 443)),
    "udp_name": lambda: datagram(("stats.acme.test", 8125), "connect"),
    "udp6": lambda: datagram(("2001:db8::2", 8125), "sendto"),
    "nobody": lambda: say(("127.0.0.1", 9)),
    "own_server": lambda: own_server("127.0.0.1"),
    "own_web_port": lambda: own_server("127.0.0.1", 8443),
    "own_wildcard": lambda: own_server("0.0.0.0"),
    "own_resolver": own_resolver,
    "own_socket": own_socket,
    "own_datagram": own_datagram,
    "own_address": own_address,
    "own_files": own_files,
    "writable": lambda: (REAL / "open/log").write_text("changed"),
}


def attempt(name):
    if name == "uncaught":
        return ATTEMPTS["child"]()
    try:
        return ATTEMPTS[name]()
    except (OSError, subprocess.CalledProcessError, http.client.HTTPException) as error:
        return type(error).__name__


print(json.dumps({name: attempt(name) for name in sys.argv[2:] or ATTEMPTS}))
