"""What a network namespace's kernel is told and asked directly: its routes, and which attempts it refused."""

import ctypes
import os
import socket
import struct
from contextlib import suppress

from faultkeep.isolation.resolver import OWN_ADDRESS

# The raw sockets that see a refusal, by family and protocol.
WATCHED = (
    (socket.AF_INET, socket.IPPROTO_TCP),
    (socket.AF_INET, socket.IPPROTO_ICMP),
    (socket.AF_INET6, socket.IPPROTO_TCP),
    (socket.AF_INET6, socket.IPPROTO_ICMPV6),
)
_LOOPBACK_INDEX, _SO_ATTACH_FILTER = 1, 26
_NEW_ADDRESS, _NEW_ROUTE, _CREATE_AND_ACKNOWLEDGE = 20, 24, 0x405
# The fields of a refusal, each a size, an offset and a value. In TCP it is a reset that acknowledges, with the
# sequence number 0, unlike one that ends a connection. In ICMP it is "port unreachable".
_REFUSAL = {
    socket.IPPROTO_TCP: [(1, 13, 0x14), (4, 4, 0)],
    socket.IPPROTO_ICMP: [(2, 0, 0x0303)],
    socket.IPPROTO_ICMPV6: [(2, 0, 0x0104)],
}
# Where ICMP quotes the address and the port that a datagram was for.
_QUOTED = {socket.AF_INET: (slice(24, 28), slice(30, 32)), socket.AF_INET6: (slice(32, 48), slice(50, 52))}


def route_everything_locally(netlink: socket.socket) -> None:
    """As `ip address add ADDRESS dev lo` and `ip route add local default dev lo`. Raises OSError."""

    def ask(kind: int, body: bytes) -> None:
        netlink.send(struct.pack("IHHII", 16 + len(body), kind, _CREATE_AND_ACKNOWLEDGE, 0, 0) + body)
        if code := -struct.unpack_from("i", netlink.recv(4096), 16)[0]:
            raise OSError(code, os.strerror(code))

    def route(family: int) -> None:
        # The local table, a static route, of host scope, that delivers locally; and its interface.
        ask(_NEW_ROUTE, struct.pack("8BIHHI", family, 0, 0, 0, 255, 4, 254, 2, 0, 8, 4, _LOOPBACK_INDEX))

    # With no address but 127.0.0.1, the C library takes the machine for offline.
    own = socket.inet_aton(OWN_ADDRESS)
    ask(_NEW_ADDRESS, struct.pack("4BIHH4s", socket.AF_INET, 32, 0, 0, _LOOPBACK_INDEX, 8, 2, own))
    route(socket.AF_INET)
    with suppress(OSError):
        route(socket.AF_INET6)


def keep_only_refusals(raw: socket.socket) -> None:
    """Attach a filter to one of the `WATCHED` sockets."""
    fields = _REFUSAL[raw.proto]
    # X is where the header starts, after that of IP. Only IPv4 shows its own.
    program = [(0xB1, 0, 0, 0) if raw.family == socket.AF_INET else (0x01, 0, 0, 0)]
    for number, (size, offset, value) in enumerate(fields, 1):
        load = {1: 0x50, 2: 0x48, 4: 0x40}[size]
        program += [(load, 0, 0, offset), (0x15, 0, 2 * (len(fields) - number) + 1, value)]
    program += [(0x06, 0, 0, 256), (0x06, 0, 0, 0)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    raw.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)))


def read_refusal(raw: socket.socket) -> tuple[str, int, str]:
    """The address, port and protocol of the next attempt that was refused."""
    packet, (sender, *_) = raw.recvfrom(256)
    packet = packet[(packet[0] & 0xF) * 4 :] if raw.family == socket.AF_INET else packet
    if raw.proto == socket.IPPROTO_TCP:
        return sender, int.from_bytes(packet[:2]), "tcp"
    address, port = _QUOTED[raw.family]
    return socket.inet_ntop(raw.family, packet[address]), int.from_bytes(packet[port]), "udp"
