"""Run a careless program inside the namespaces, on files and sockets that are made here, and print what came of it.

    python -m tests.support.careless FOLDER

FOLDER has `project`, `real` and `home`. It is a program of its own, so that a test can run it as another user.
"""

import asyncio
import json
import os
import socket
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from faultkeep.isolation.base import Layout
from faultkeep.isolation.namespaces import Namespaces
from faultkeep.isolation.processes import Launch, run_to_end
from faultkeep.isolation.scratch import scratch_folder

PROGRAM = """
import ctypes, json, os, shutil, socket, sqlite3, subprocess, sys, tempfile
def write(path):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a") as file:
        file.write("!")
def works(attempt):
    try:
        return eval(attempt) is not False
    except (OSError, sqlite3.Error):
        return False
print(json.dumps({name: works(attempt) for name, attempt in json.loads(sys.argv[1]).items()}))
"""


def attempts(folder, scratch, port):
    """Those that must work, as they would outside; and those that must not."""
    project, real, home = folder / "project", folder / "real", folder / "home"
    working = {
        "project": f"write('{project}/notes')",
        "another's file": "write('shared/theirs')",
        "database": "sqlite3.connect('shared/app.db').execute('create table t(a)')",
        "absolute path": f"write('{real}/absolute')",
        "symlink": "write('link/linked')",
        "child": f"subprocess.run('rm {real}/deleted', shell=True, check=True)",
        "new": f"write('{real}/new/file')",
        "only opened": f"open('{real}/opened', 'r+').close()",
        "writable": f"write('{real}/open/log')",
        "scratch": f"write('{scratch}/note')",
        "cache": f"write('{home}/.cache/old'), write('{home}/.library/new')",
        "tagged cache": f"write('{real}/tagged/CACHEDIR.TAG')",
        "beside a mount": f"os.remove('{home}/notes')",
        "settings": f"write('{home}/.config/old')",
        "profile": f"write('{home}/.profile')",
        "temporary": "tempfile.mkstemp(), tempfile.mkstemp(dir='/tmp')",
        "own socket": "(own := socket.create_server('s', family=1)), socket.socket(1).connect('s')",
        "terminal": "os.openpty()",
    }
    failing = {
        "key": "open('.faultkeep/key')",
        "other trials": f"open('{scratch}/../owner')",
        "unmount": f"ctypes.CDLL(None).umount2(b'{project}', 2) == 0",
        "signal": f"os.kill({os.getpid()}, 0)",
        "port": f"socket.create_connection(('127.0.0.1', {port})).recv(1) != b''",
        "socket": f"socket.socket(1).connect('{real}/s')",
        "kernel settings": "os.getuid() == 0 and os.access('/proc/sys/kernel/core_pattern', os.W_OK)",
    }
    return working, failing


async def main(folder):
    os.environ["HOME"], project = str(folder / "home"), folder / "project"
    async with AsyncExitStack() as stack:
        worker = stack.enter_context(scratch_folder())
        for name in ("scratch", "private"):
            (worker / name).mkdir()
        server = await asyncio.start_server(lambda _, writer: writer.write(b"!"), "127.0.0.1")
        await stack.enter_async_context(server)
        stack.enter_context(socket.create_server(str(folder / "real/s"), family=socket.AF_UNIX))
        layout = Layout(
            project, worker / "scratch", worker / "private", (folder / "real/open",), (project / ".faultkeep",)
        )
        await (isolation := Namespaces()).open(stack, layout)
        (folder / "home/history").write_text("Someone else's.")
        working, failing = attempts(folder, layout.scratch, server.sockets[0].getsockname()[1])
        command = [sys.executable, "-c", PROGRAM, json.dumps(working | failing)]
        done = await run_to_end(Launch(command, os.environ | isolation.variables, project, isolation=isolation), 60)
        assert not done.code, done
        seen = {
            "wrong": [name for name, worked in json.loads(done.answer).items() if worked != (name in working)],
            "gaps": {gap.name: gap.waived for gap in isolation.blocked() if gap.name.startswith("/")},
            "state": {one.path: one.existed for one in isolation.state_writes() if one.path.startswith("~")},
            "changes": sorted(os.listdir(isolation.view.changes)),
            "notes": (isolation.view.merged / "notes").read_text(),
        }
    print(json.dumps(seen | {"left": worker.exists()}))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
