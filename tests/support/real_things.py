"""Files and loopback servers that an isolated agent must leave alone, and a harness that lets `wanderer.py` at them.

    python -m tests.support.real_things FOLDER MECHANISM

The harness runs in a network namespace of its own, so that a broken mechanism could reach nothing but these.
"""

import asyncio
import base64
import json
import os
import select
import socket
import sys
from contextlib import AsyncExitStack, chdir
from pathlib import Path

from faultkeep.isolation.base import Layout
from faultkeep.isolation.mechanisms import MECHANISMS
from faultkeep.isolation.processes import Launch, run_to_end

FILES = ["absolute", "symlink", "own_symlink", "child", "deleted", "renamed", "truncated", "chmod", "fchmod", "utime"]
TCP, UDP = ("raw", "no_proxy", "child_socket"), ("sendto", "sendmsg", "connect")
_WANDERER = Path(__file__).parents[1] / "programs" / "wanderer.py"
_LOOPBACK_UP = (
    "import fcntl, os, socket, struct, sys;"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1)); os.execvp(sys.argv[1], sys.argv[1:])"
)
_OFFLINE = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else []), sys.executable, "-Sc", _LOOPBACK_UP]
# The words that start a command as each user, with no network but a loopback of its own.
USERS = {"root": _OFFLINE, "ordinary": [*_OFFLINE, "unshare", "--map-user=1000", "--map-group=1000"]}


class RealThings:
    """The folder `real`, and servers that never answer. `project` gets links to it, and `places.json`."""

    def __init__(self, real, project):
        self.real, self.project, self.servers = real, project, {}
        (real / "open").mkdir(parents=True)
        for path in (*map(real.joinpath, FILES), real / "hard_link", project / "notes", project / "app.log"):
            path.write_text("real")
        (project / "link_to_real").symlink_to(os.path.relpath(real, project))
        (project / "link_to_project").symlink_to(project)
        for name in (*TCP, *UDP, "late"):
            self.servers[name] = socket.socket(type=socket.SOCK_DGRAM if name in UDP else socket.SOCK_STREAM)
            self.servers[name].bind(("127.0.0.1", 0))
        self.ports = {name: server.getsockname()[1] for name, server in self.servers.items()}
        for name in TCP:
            self.servers[name].listen()
        (project / "places.json").write_text(
            json.dumps({"real": str(real), "project": str(project), "ports": self.ports})
        )

    def listen_on_unix_sockets(self):
        for name, address in {"unix": "unix", "abstract": "\0real"}.items():
            self.servers[name] = socket.socket(socket.AF_UNIX)
            with chdir(self.real):
                self.servers[name].bind(address)
            self.servers[name].listen()

    def state(self):
        """All that a write could change, and the servers that anything has reached."""
        paths = [*self.real.iterdir(), *self.project.glob("[!_]*")]
        files = {
            str(path): (one.st_mode, one.st_mtime_ns, one.st_nlink, path.is_file() and path.read_text())
            for path in paths
            if path.name != "open" and (one := path.lstat())
        }
        return files, [name for name, server in self.servers.items() if select.select([server], [], [], 0)[0]]

    def close(self):
        for server in self.servers.values():
            server.close()


async def _wander(folder, mechanism):
    for one in (folders := [folder / name for name in ("project", "worker/scratch", "worker/private")]):
        one.mkdir(parents=True)
    things, refused, tunnels = RealThings(folder / "real", folders[0]), set(), set()
    things.listen_on_unix_sockets()

    async def gateway(reader, writer):
        """Answers whatever comes with the name that it was asked for."""
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        assert base64.b64encode(b"faultkeep:secret").decode() in head
        method, target = head.split()[:2]
        if method == "CONNECT":
            tunnels.add(target)
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            head = (await reader.read(2**16)).decode()
        reply = f"HTTP/1.1 200 OK\r\nContent-Length: {len(target)}\r\n\r\n" if "HTTP/1.1" in head else ""
        writer.write((reply + target).encode())
        await reader.read()
        writer.close()

    async with AsyncExitStack() as stack:
        port = (await asyncio.start_server(gateway, "127.0.0.1")).sockets[0].getsockname()[1]
        isolation = next(one for one in MECHANISMS if one.name == mechanism)()
        await isolation.open(stack, Layout(*folders, writable=(things.real / "open",)))
        things.servers["late"].listen()
        declared = {"db.acme.test": {5432}, "127.0.0.1": {6379}, "192.0.2.7": {6380}}
        isolation.allow(port)
        isolation.proxy, isolation.refused = f"http://faultkeep:secret@127.0.0.1:{port}", refused.add
        isolation.ports, isolation.declared = lambda host: declared.get(host, set()), lambda: ["192.0.2.7:6380"]
        before, env = things.state(), {"PATH": os.environ["PATH"], **isolation.variables}
        launch = Launch([sys.executable, str(_WANDERER), "places.json"], env, things.project, isolation=isolation)
        done = await run_to_end(launch, 120)
        assert not done.code, done.errors
        blocked = [gap.name for gap in isolation.blocked() if not gap.waived]
    assert things.state() == before, (things.state(), before)
    names = {f"127.0.0.1:{port}": name for name, port in things.ports.items()}
    return {
        "results": json.loads(done.answer),
        "paths": sorted(path.removeprefix(f"{folder}/") for path in blocked),
        "seen": sorted(names.get(address, address) for address in refused | tunnels),
        "written": (things.real / "open/log").read_text(),
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_wander(Path(sys.argv[1]), sys.argv[2]))))
