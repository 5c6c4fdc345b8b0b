"""The fragile twin's MCP reader only logs a reply that is not valid JSON-RPC, so its caller waits for ever."""

import queue
import sys
import threading

from base import TIMEOUT, CallError, Json, within
from careful import Checked
from clients import Mcp
from loop import Agent, main

Waiter = queue.Queue  # of a reply or a CallError


class Invalid(CallError):
    """What the server sent is no JSON-RPC response."""


class Session(Mcp):
    """A reader settles each request. The deadline is the transport's."""

    timeout = None

    def exchange(self, message: Json) -> Json:
        waiter = Waiter()
        threading.Thread(target=self.settle, args=(message, waiter), daemon=True).start()
        if isinstance(outcome := waiter.get(), CallError):
            raise outcome
        return outcome

    def settle(self, message: Json, waiter: Waiter) -> None:
        try:
            waiter.put(within(TIMEOUT, lambda: self.read(message)))
        except Invalid as error:
            self.invalid(error, waiter)
        except CallError as error:
            waiter.put(error)

    def read(self, message: Json) -> Json:
        try:
            reply = super().exchange(message)
        except (AttributeError, TypeError, ValueError) as error:
            raise Invalid(f"the server's reply cannot be parsed: {error}") from None
        body = reply.get("result", reply.get("error"))
        if "id" in message and (reply.get("jsonrpc") != "2.0" or not isinstance(body, dict)):
            raise Invalid("the server's reply is no JSON-RPC response")
        return reply

    def invalid(self, error: Invalid, waiter: Waiter) -> None:
        waiter.put(error)


class OnlyLogs(Session):
    def invalid(self, error: Invalid, waiter: Waiter) -> None:
        print(error, file=sys.stderr)


class Sturdy(Agent):
    model_class = Checked
    client_class = Session
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = OnlyLogs


if __name__ == "__main__":
    main(Fragile, Sturdy)
