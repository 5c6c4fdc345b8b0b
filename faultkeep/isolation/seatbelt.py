"""Confining a program on macOS, with `sandbox-exec`. This has not been tested on a Mac."""

from collections.abc import Collection, Sequence
from pathlib import Path

# The first rule allows what no later one denies. Paths are parameters, so that none is ever read as a rule.
_PROFILE = """(version 1)
(allow default)
(deny file-write* network-outbound appleevent-send lsopen)
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|fd/[0-9]+)$"))
"""


def prefix(writable: Sequence[Path], ports: Collection[int]) -> list[str]:
    """The words that start a command which writes only in `writable`, and connects only to these loopback `ports`."""
    words, profile = ["/usr/bin/sandbox-exec"], _PROFILE
    for number, path in enumerate(writable):
        words += ["-D", f"W{number}={path}"]
        inside = f'(subpath (param "W{number}"))'
        profile += f"(allow file-write* {inside})\n(allow network-outbound (remote unix-socket {inside}))\n"
    profile += "".join(f'(allow network-outbound (remote tcp "localhost:{port}"))\n' for port in sorted(ports))
    return [*words, "-p", profile]
