"""The first program inside a sandbox.

    python -I -S sandbox_entry.py CHANNEL PORT PROGRAM [ARGUMENT ...]

It listens on PORT of the sandbox's own loopback, hands that socket out over the descriptor CHANNEL, and becomes
PROGRAM. So nothing of Faultkeep's stays inside.
"""

import os
import signal
import socket
import sys


def main() -> None:
    with (
        socket.socket(fileno=int(sys.argv[1])) as channel,
        socket.create_server(("127.0.0.1", int(sys.argv[2])), backlog=1024) as listener,
    ):
        socket.send_fds(channel, [b"."], [listener.fileno()])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(sys.argv[3], sys.argv[3:])
    except OSError as error:
        print(f"cannot start {sys.argv[3]} in the sandbox: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
