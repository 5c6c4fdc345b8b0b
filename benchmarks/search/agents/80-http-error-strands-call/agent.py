"""The fragile twin's MCP transport thread ends on an HTTP error without telling the caller, who waits for ever."""

import sys
import threading
from concurrent.futures import Future

from base import TIMEOUT, CallError, Json, within
from clients import Mcp
from loop import Agent, main


class Background(Mcp):
    """Talks to the server on a thread of its own, where each exchange has a deadline."""

    timeout = None

    def exchange(self, message: Json) -> Json:
        reply: Future[Json] = Future()
        threading.Thread(target=self.transport, args=(message, reply), daemon=True).start()
        return reply.result()

    def transport(self, message: Json, reply: Future[Json]) -> None:
        try:
            reply.set_result(within(TIMEOUT, lambda: Mcp.exchange(self, message)))
        except CallError as error:
            self.failed(error, reply)

    def failed(self, error: CallError, reply: Future[Json]) -> None:
        reply.set_exception(error)


class Stranding(Background):
    def failed(self, error: CallError, reply: Future[Json]) -> None:
        if error.status:
            print(f"the transport stopped: {error}", file=sys.stderr)
        else:
            super().failed(error, reply)


class Sturdy(Agent):
    client_class = Background
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Stranding


if __name__ == "__main__":
    main(Fragile, Sturdy)
