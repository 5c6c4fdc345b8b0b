"""Put a program under a trial's monitor.

    python -I -S monitor_entry.py FOLDER PROGRAM [ARGUMENT ...]

The monitor listens in FOLDER. It sends a seccomp filter and a Landlock ruleset. It gets back the
descriptor on which the filter's calls arrive. This runs once per process, so it imports little.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import os
import struct
import sys

SOCKET = "monitor"
# The filter lets a `sendmsg` with just these flags through, since nobody can answer for it yet.
HANDOVER_FLAGS = 0x4084
_SECCOMP = {"x86_64": 317, "aarch64": 277}
_NO_NEW_PRIVILEGES, _RESTRICT_SELF, _CAPABILITY_VERSION = 38, 446, 0x20080522
_NEW_LISTENER, _WAIT_KILLABLE = 8, 32
# Root keeps the first eight capabilities, which are over files, users and signals, and that to listen on a low port.
_KEPT_CAPABILITIES = 0x4FF


def enter(folder: str) -> None:
    """Put this process, and all that it starts, under the monitor in `folder`. Raises OSError."""
    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    # The folder's path may be longer than a socket's can be.
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    channel.connect(f"/proc/self/fd/{os.open(folder, os.O_PATH)}/{SOCKET}")
    program, ((_, _, given),), _, _ = channel.recvmsg(2**16, 64, _socket.MSG_CMSG_CLOEXEC)
    checked(libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_long, (1, 0, 0, 0))))
    checked(libc.syscall(_RESTRICT_SELF, *struct.unpack("i", given), 0))
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capget(header, sets))
    checked(libc.capset(header, (ctypes.c_uint32 * 6)(*(one & _KEPT_CAPABILITIES for one in sets[:3]))))
    code = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    listener = checked(libc.syscall(_SECCOMP[os.uname().machine], 1, _NEW_LISTENER | _WAIT_KILLABLE, described))
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))], HANDOVER_FLAGS)
    channel.close()


def main() -> None:
    folder, *command = sys.argv[1:]
    try:
        enter(folder)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        os.execv(command[0], command)
    except OSError as error:
        print(f"cannot start {command[0]} in isolation: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
