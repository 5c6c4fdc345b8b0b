"""A trial's own DNS. Each name gets an address of its own, so a connection's address tells which name was meant."""

import ipaddress
import socket
import struct

# Set aside for benchmarks (RFC 2544), so no real host is there.
_FIRST = ipaddress.IPv4Address("198.18.0.1")
OWN_ADDRESS = str(_FIRST)
LOCALHOST = ("127.0.0.1", "::1")
_HEADER, _A, _SECONDS = 12, 1, 3600
# A reply from a server that recurses, with no error; and one that says there is no such name.
_FOUND, _NO_SUCH_NAME = 0x8180, 0x8183
_NAME_CHARACTERS = frozenset(b"abcdefghijklmnopqrstuvwxyz0123456789-_.")


class Resolver:
    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def address(self, name: str) -> str:
        """The address that `name` has in this trial. An address stands for itself."""
        if f".{name}".endswith(".localhost"):
            return LOCALHOST[0]
        try:
            return str(ipaddress.ip_address(name))
        except ValueError:
            address = self._addresses.setdefault(name, str(_FIRST + 1 + len(self._addresses)))
        self._names[address] = name
        return address

    def name(self, address: str) -> str:
        """The name that was given `address`, or else the address itself."""
        return self._names.get(address, address)

    def answer(self, query: bytes) -> tuple[bytes, str]:
        """The reply to a DNS `query`, and the address in it. Either is empty if there is none."""
        labels, at = [], _HEADER
        while at < len(query) and query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]])
            at += 1 + query[at]
        if len(query) < at + 5:
            return b"", ""
        name, kind = b".".join(labels).lower(), int.from_bytes(query[at + 1 : at + 3])
        known = bool(name) and _NAME_CHARACTERS.issuperset(name) and not name.endswith(b".arpa")
        address = self.address(name.decode()) if known and kind == _A else ""
        record = b""
        if address and ":" not in address:
            record = struct.pack("!HHHIH4s", 0xC000 | _HEADER, _A, 1, _SECONDS, 4, socket.inet_aton(address))
        header = query[:2] + struct.pack("!5H", _FOUND if known else _NO_SUCH_NAME, 1, bool(record), 0, 0)
        return header + query[_HEADER : at + 5] + record, address
