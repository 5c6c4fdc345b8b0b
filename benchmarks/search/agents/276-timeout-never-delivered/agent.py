"""When an MCP server goes silent, the read timeout never reaches the waiting call, so the agent hangs for ever."""

import logging
import threading
from concurrent.futures import Future

from base import Json
from clients import Mcp
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Background(Mcp):
    """A reader thread hands each reply to its caller. The only deadline is the socket's."""

    timeout = None

    def exchange(self, message: Json) -> Json:
        pending: Future[Json] = Future()
        threading.Thread(target=self.read, args=(message, pending), daemon=True).start()
        return pending.result()

    def read(self, message: Json, pending: "Future[Json]") -> None:
        try:
            pending.set_result(super().exchange(message))
        except TimeoutError:
            logging.debug("the reply stream went quiet")
        except Exception as error:
            pending.set_exception(error)


class Sturdy(Folding, Steady):
    client_class: type[Mcp] = Mcp
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    client_class = Background


if __name__ == "__main__":
    main(Fragile, Sturdy)
