"""Each tool invocation makes its own idempotency key, so a refund asked for again after a lost reply is paid twice."""

import uuid

import dates
from base import Json
from loop import main
from service import Served
from steadier import Steady


class Sturdy(Steady, Served):
    """The key comes from the session and the operation, so it outlives an invocation and a process."""

    tools = ("get_order", "refund")


class Fragile(Sturdy):
    def key(self, name: str, arguments: Json) -> str:
        return uuid.uuid4().hex  # the client's own retries share it


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
