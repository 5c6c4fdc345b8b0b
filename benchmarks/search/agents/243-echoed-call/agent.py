"""When the provider delivers the same tool call twice in one reply, each copy is executed."""

import steadier
import steady
from base import Json
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Streaming(steadier.Strict):
    stream = True


class Fragile(Assistant):
    model_class = Streaming
    delivery = ""

    def outcome(self, call: Json) -> str:
        self.delivery = call["id"]  # the client has given each copy an id of its own
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        return super().key(f"{name}:{self.delivery}", arguments)


class Single(Streaming):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        unique: dict[tuple[str, str], Json] = {}
        for call in reply.get("tool_calls", []):
            unique.setdefault((call["function"]["name"], call["function"]["arguments"]), call)
        return {**reply, "tool_calls": list(unique.values())} if unique else reply


class Sturdy(Assistant):
    model_class = Single


if __name__ == "__main__":
    main(Fragile, Sturdy)
