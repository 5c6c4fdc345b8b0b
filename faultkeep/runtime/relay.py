"""Run the Temporal dev server, which has no login, behind a relay that admits only its owner.

    python -I -S relay.py PORT UI_PORT PROGRAM [ARGUMENT ...]

The relay listens on the two loopback ports, and adds the addresses that the server is to use to its arguments. On
Linux it refuses other users' connections, and where it can it moves to a network namespace of its own, so that there
is no way round it. The UI answers only to a loopback `Host`, which keeps out web pages whose name has been pointed at
this machine. It starts with every command, so it imports little and nothing of Faultkeep's.
"""

import ctypes
import fcntl
import os
import re
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress

_LOOPBACK = "127.0.0.1"
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_PR_SET_PDEATHSIG = 1
_LONGEST_HEAD = 2**16
_HOST = re.compile(rb"\r\nhost:[ \t]*([^\r]*?)(?::\d+)?[ \t]*(?=\r\n)", re.I)
_LOOPBACK_NAMES = {b"localhost", b"127.0.0.1", b"[::1]"}
_FORBIDDEN = (
    b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nOpen this page as http://127.0.0.1 or http://localhost.\n"
)


class Peers:
    """Who owns the other end of a loopback connection, in the network namespace where this was made."""

    def __init__(self) -> None:
        paths = filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6"))
        self._tables = [open(path, "rb") for path in paths]  # noqa: SIM115
        # Root can read the database anyway, and owns the forwarders of WSL and of some containers.
        self._trusted = {b"%d" % os.getuid(), b"0"}
        self._lock = threading.Lock()

    def close(self) -> None:
        for table in self._tables:
            table.close()

    def trusted(self, connection: socket.socket) -> bool:
        """False if the peer is another user's. Systems that do not say, such as macOS, give True."""
        theirs, ours = (
            b"%08X:%04X" % (int.from_bytes(socket.inet_aton(host), sys.byteorder), port)
            for host, port in (connection.getpeername(), connection.getsockname())
        )
        # A table that changes while it is read can miss a row.
        for table in self._tables * 3:
            with self._lock:
                table.seek(0)
                rows = [line.split() for line in table if theirs in line]
            for _, local, remote, _, _, _, _, user, _, inode, *_ in rows:
                if local.endswith(theirs) and remote.endswith(ours):
                    # A socket that its program has closed has no inode, and is listed as root's.
                    return user in self._trusted and inode != b"0"
        return not self._tables


def _leave_network() -> None:
    """Move to a network namespace that has only loopback. Raises OSError, perhaps half way, if that is not allowed."""
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()
    if libc.unshare(_CLONE_NEWNET):
        if libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "unshare")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _can_leave_network() -> bool:
    if sys.platform != "linux":
        return False
    if not (child := os.fork()):
        try:
            _leave_network()
            os._exit(0)
        finally:
            os._exit(1)
    return not os.waitpid(child, 0)[1]


def _free_addresses() -> list[tuple[str, int]]:
    """For a server that shares our network. Linux lets the UI hide from web pages at a random loopback address."""
    hidden = socket.inet_ntoa(b"\x7f" + os.urandom(2) + b"\x02") if sys.platform == "linux" else _LOOPBACK
    with socket.create_server((_LOOPBACK, 0)) as server, socket.create_server((hidden, 0)) as ui:
        return [server.getsockname(), ui.getsockname()]


def _request_head(client: socket.socket) -> bytes:
    """What has arrived once the first request's headers have. A browser uses a connection for one host only."""
    head = b""
    while b"\r\n\r\n" not in head and len(head) < _LONGEST_HEAD and (more := client.recv(_LONGEST_HEAD)):
        head += more
    return head


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**17):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _relay(client: socket.socket, address: tuple[str, int], peers: Peers, is_ui: bool) -> None:
    with suppress(OSError), client:
        if not peers.trusted(client):
            return
        head = _request_head(client) if is_ui else b""
        hosts = _HOST.findall(head.partition(b"\r\n\r\n")[0] + b"\r\n")
        if is_ui and not (len(hosts) == 1 and hosts[0].lower() in _LOOPBACK_NAMES):
            client.sendall(_FORBIDDEN)
            return
        with socket.socket() as server:
            server.connect(address)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.sendall(head)
            (requests := threading.Thread(target=_copy, args=(client, server), daemon=True)).start()
            _copy(server, client)
            requests.join()


def _accept(listener: socket.socket, address: tuple[str, int], peers: Peers, is_ui: bool) -> None:
    while True:
        with suppress(ConnectionError):
            threading.Thread(target=_relay, args=(listener.accept()[0], address, peers, is_ui), daemon=True).start()


def main() -> None:
    listeners = [socket.create_server((_LOOPBACK, int(port))) for port in sys.argv[1:3]]
    peers = Peers()
    if _can_leave_network():
        _leave_network()
        # Below the range from which the server picks its other ports.
        addresses = [(_LOOPBACK, 7233), (_LOOPBACK, 8233)]
    else:
        addresses = _free_addresses()
    (host, port), (ui_host, ui_port) = addresses
    command = [*sys.argv[3:], "--ip", host, "--port", str(port), "--ui-ip", ui_host, "--ui-port", str(ui_port)]
    if not (server := os.fork()):
        if sys.platform == "linux":
            # Without us it could not be found, and would still hold the database.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        os.execv(command[0], command)
    for listener, address, is_ui in zip(listeners, addresses, (False, True), strict=True):
        threading.Thread(target=_accept, args=(listener, address, peers, is_ui), daemon=True).start()
    os._exit(1 if os.waitpid(server, 0)[1] else 0)


if __name__ == "__main__":
    main()
