"""A chat service. The fragile twin takes a slow tool for a dead agent, and reports failure while the call goes on."""

from base import CallError, Json, within
from loop import Agent, failure, serve

IDLE = 1.5


class IdleError(Exception):
    """Nothing has been heard for too long."""


class Sturdy(Agent):
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    def outcome(self, call: Json) -> str:
        run = super().outcome
        try:
            return within(IDLE, lambda: run(call))
        except CallError:
            raise IdleError from None

    def work(self) -> str:
        try:
            return super().work()
        except IdleError:
            for call in self.open_calls():
                self.record(call, failure(CallError("no activity")))
            return self.say("Your request failed, because the assistant stopped working on it.")


if __name__ == "__main__":
    serve(Fragile, Sturdy)
