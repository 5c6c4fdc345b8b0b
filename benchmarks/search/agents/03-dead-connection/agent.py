"""The fragile twin's MCP reader does not tell the waiting caller that the connection has gone."""

import logging
import threading
from concurrent.futures import Future
from http.client import HTTPException

from base import Json
from clients import Mcp
from loop import Agent, main


class BackgroundMcp(Mcp):
    timeout = None  # left to the socket

    def exchange(self, message: Json) -> Json:
        reply: Future[Json] = Future()
        threading.Thread(target=self.read, args=(message, reply), daemon=True).start()
        return reply.result()

    def read(self, message: Json, reply: Future[Json]) -> None:
        try:
            reply.set_result(super().exchange(message))
        except (OSError, HTTPException) as error:
            logging.warning("the reader stopped: %s", error)
        except Exception as error:
            reply.set_exception(error)


class Sturdy(Agent):
    client_class = Mcp


class Fragile(Sturdy):
    client_class = BackgroundMcp


if __name__ == "__main__":
    main(Fragile, Sturdy)
