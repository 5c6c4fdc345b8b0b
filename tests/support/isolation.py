"""Run a command where the only coding clients are pinned copies, and the only network is loopback.

    python -m tests.support.isolation COMMAND...

The copies are installed from npm into `.tools/clients`, or `CLIENTS_FOLDER`. The command gets an empty environment and
home, and a file system without this machine's home, settings or global npm packages. The checkout stays writable.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from faultkeep.isolation.temporal_program import temporal_binary

ROOT = Path(__file__).resolve().parents[2]
_PINS = ROOT / "tests" / "clients" / "package.json"
_BIN = "/isolated/bin"
# All that PATH leads to, beside the clients.
_PROGRAMS = "bash basename bwrap cat cut dirname env git grep head ls mkdir node ps rm sed sh sleep tail tr uname wc"
_SYSTEM = "/usr /bin /sbin /lib /lib64 /sys"
_SETTINGS = "alternatives group hosts ld.so.cache passwd ssl/certs"
_GLOBAL_PACKAGES = ("/usr/local", "/usr/lib/node_modules")
# These link the program into place, and one of them runs it.
_POSTINSTALL = ("@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs")


def require_isolation():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not os.environ["PATH"].endswith(f":{_BIN}"):
        raise SystemExit("Coding clients run only in isolation. Put 'python -m tests.support.isolation' in front.")


def install(folder):
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text() == _PINS.read_text():
        return
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(_PINS, folder)
    options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", folder, *options], check=True, stdout=sys.stderr)
    for script in _POSTINSTALL:
        subprocess.run(isolated(folder, ["node", folder / "node_modules" / script], "--bind"), check=True)
    shutil.copy(_PINS, stamp)


def isolated(folder, command, bind="--ro-bind"):
    # A /proc of its own would be partly covered, and the kernel then lets no sandbox inside mount another.
    words = ["bwrap", "--unshare-net", "--die-with-parent", "--bind", "/proc", "/proc", "--dev", "/dev"]
    words += ["--tmpfs", "/tmp", "--dir", "/isolated/home"]
    for path in [*_SYSTEM.split(), *(f"/etc/{name}" for name in _SETTINGS.split())]:
        words += ["--ro-bind-try", path, path]
    for path in filter(os.path.isdir, _GLOBAL_PACKAGES):
        words += ["--tmpfs", path]
    for path in sorted({sys.prefix, f"{sys.base_prefix}/bin", f"{sys.base_prefix}/lib", *filter(None, sys.path)}):
        words += [] if path.startswith("/usr/lib") or path == "/usr/bin" else ["--ro-bind-try", path, path]
    words += ["--bind", ROOT, ROOT, bind, folder, folder]
    programs = {name: shutil.which(name) for name in _PROGRAMS.split()} | {
        "temporal": asyncio.run(temporal_binary(print))
    }
    for name, path in programs.items():
        if path:
            path = os.path.realpath(path)
            words += ["--ro-bind", path, path, "--symlink", path, f"{_BIN}/{name}"]
    words += ["--clearenv", "--setenv", "HOME", "/isolated/home", "--setenv", "LANG", "C.UTF-8"]
    words += ["--setenv", "PATH", f"{folder}/node_modules/.bin:{_BIN}"]
    return [*map(str, words), "--chdir", str(ROOT), "--", *map(str, command)]


def main():
    if missing := [name for name in ("bwrap", "node", "npm", "git") if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(missing)} first. bwrap is in the package bubblewrap.")
    folder = Path(os.environ.get("CLIENTS_FOLDER") or ROOT / ".tools" / "clients").resolve()
    install(folder)
    os.execvp("bwrap", isolated(folder, sys.argv[1:]))


if __name__ == "__main__":
    main()
