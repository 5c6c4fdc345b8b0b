"""If the stdio tool server dies during a call, the agent does not notice and waits for the reply for ever."""

import json

import steadier
from base import Json
from clients import StdioMcp
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    """A closed pipe fails the call, which is then made again on a new server."""

    client_class: type[StdioMcp] = StdioMcp


class Waiting(StdioMcp):
    timeout = None

    def exchange(self, message: Json) -> Json:
        assert self.child and self.child.stdin
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        self.child.stdin.flush()
        while "id" in message:
            if (line := self.lines.get()) and self.answers(reply := json.loads(line), message):
                return reply
        return {}


class Fragile(Sturdy):
    client_class = Waiting


if __name__ == "__main__":
    main(Fragile, Sturdy)
