"""The fragile twin's MCP sender dies on an HTTP error status, and the call that waits for it is never woken."""

import threading
from concurrent.futures import Future

from base import TIMEOUT, CallError, Json, within
from clients import Mcp
from loop import Agent, main


class Background(Mcp):
    """Posts each message from a thread of its own, which settles the caller's future."""

    timeout = None  # the sender keeps the deadline

    def exchange(self, message: Json) -> Json:
        reply: Future[Json] = Future()
        threading.Thread(target=self.deliver, args=(message, reply), daemon=True).start()
        return reply.result()

    def deliver(self, message: Json, reply: "Future[Json]") -> None:
        try:
            reply.set_result(within(TIMEOUT, lambda: Mcp.exchange(self, message)))
        except CallError as error:
            self.failed(error, reply)

    def failed(self, error: CallError, reply: "Future[Json]") -> None:
        reply.set_exception(error)


class Stranding(Background):
    def failed(self, error: CallError, reply: "Future[Json]") -> None:
        if error.status and error.status != 404:
            raise error
        super().failed(error, reply)


class Sturdy(Agent):
    client_class = Background
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Stranding


if __name__ == "__main__":
    main(Fragile, Sturdy)
