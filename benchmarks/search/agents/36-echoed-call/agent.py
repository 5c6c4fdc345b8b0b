"""The fragile twin runs a tool call again when the provider sends that same call twice."""

from base import Json
from llm import Model
from loop import Agent, main


class Once(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        distinct: dict[tuple[str, str], Json] = {}
        for call in message.get("tool_calls") or []:
            distinct.setdefault((call["function"]["name"], call["function"]["arguments"]), call)
        return super().accept({**message, "tool_calls": list(distinct.values())}, finish)


class Sturdy(Agent):
    """Each call of a reply is an operation of its own, with a key that survives retries and restarts."""

    model_class: type[Model] = Once
    tools = ("get_order", "refund")
    place = 0

    def outcome(self, call: Json) -> str:
        reply = next(message for message in reversed(self.history) if message["role"] == "assistant")
        alike = [other for other in reply["tool_calls"] if other["function"]["name"] == call["function"]["name"]]
        self.place = alike.index(call)
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        return f"{super().key(name, arguments)}-{self.place}"


class Fragile(Sturdy):
    model_class = Model


if __name__ == "__main__":
    main(Fragile, Sturdy)
