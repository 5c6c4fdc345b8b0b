"""The stdio MCP client takes the next line as its reply, so after a stray line calls get earlier calls' results."""

import json
import queue
import time

import dates
import steadier
import steady
from base import TIMEOUT, CallError, Json
from clients import StdioMcp
from loop import main


class Pipe(StdioMcp):
    def write(self, message: Json) -> None:
        assert self.child and self.child.stdin
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        self.child.stdin.flush()

    def read(self, deadline: float) -> Json:
        """The next line, or nothing if it is not a JSON object."""
        try:
            line = self.lines.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise CallError("timed out") from None
        if not line:
            assert self.child
            self.child.kill()
            self.child.wait()
            raise CallError("the server exited")
        try:
            message = json.loads(line)
        except ValueError:
            return {}
        return message if isinstance(message, dict) else {}

    def exchange(self, message: Json) -> Json:
        self.write(message)
        deadline = time.monotonic() + TIMEOUT
        while "id" in message and time.monotonic() < deadline:
            reply = self.read(deadline)
            if "method" in reply and "id" in reply:
                unknown = {"error": {"code": -32601, "message": "no such method"}}
                outcome = {"result": {}} if reply["method"] == "ping" else unknown
                self.write({"jsonrpc": "2.0", "id": reply["id"], **outcome})
            if self.answers(reply, message):
                return reply
        if "id" in message:
            raise CallError("timed out")
        return {}


class Lockstep(Pipe):
    def answers(self, reply: Json, request: Json) -> bool:
        return True


class Sturdy(steadier.Steady, steady.Steady):
    client_class: type[Pipe] = Pipe
    tools = ("get_total", "refund")


class Fragile(Sturdy):
    client_class = Lockstep


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
