"""When the provider has lost its stored reply, the fragile twin starts afresh with only the newest messages."""

import json

import steadier
import steady
from base import CallError, Json, post, retry, within
from loop import main


def items(messages: list[Json]) -> list[Json]:
    result: list[Json] = []
    for message in messages:
        if message["role"] == "tool":
            output = {"call_id": message["tool_call_id"], "output": message["content"]}
            result.append({"type": "function_call_output", **output})
        elif message["content"]:
            result.append({"role": message["role"], "content": message["content"]})
        calls = message.get("tool_calls", [])
        result.extend({"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls)
    return result


def forgotten(error: CallError) -> bool:
    return error.status == 404 or (error.status == 400 and "previous" in str(error).lower())


class Chained(steadier.Strict):
    """A Responses client, which sends only what the provider has not stored yet."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        last = max((index for index, message in enumerate(messages) if "stored_as" in message), default=0)
        tail, previous = messages[last + 1 :], messages[last].get("stored_as")
        try:
            return self.create(messages, tail, previous, tools)
        except CallError as error:
            if not previous or not forgotten(error):
                raise
        return self.create(messages, self.afresh(messages[1:], tail), None, tools)

    def afresh(self, whole: list[Json], tail: list[Json]) -> list[Json]:
        return whole

    def create(self, messages: list[Json], sent: list[Json], previous: str | None, tools: list[Json]) -> Json:
        body: Json = {"model": "small", "instructions": messages[0]["content"], "input": items(sent), "store": True}
        body["tools"] = [{"type": "function", **tool} for tool in tools]
        if previous:
            body["previous_response_id"] = previous
        return retry(lambda: within(self.timeout, lambda: self.fetch(body, messages)))

    def fetch(self, body: Json, messages: list[Json]) -> Json:
        with post(f"{self.url}/v1/responses", body, {}, self.timeout) as response:
            data = json.load(response)
        parts = [part for item in data["output"] if item["type"] == "message" for part in item["content"]]
        calls = [{"id": item.get("call_id"), "function": item} for item in data["output"] if "arguments" in item]
        message = {"content": "".join(part.get("text", "") for part in parts), "tool_calls": calls}
        finish = "stop" if data["status"] == "completed" else data["status"]
        reply = self.distinct(self.accept(message, finish), messages)
        if data.get("id") and [call["id"] for call in calls] == [call["id"] for call in reply.get("tool_calls", [])]:
            reply["stored_as"] = data["id"]
        return reply


class TailOnly(Chained):
    def afresh(self, whole: list[Json], tail: list[Json]) -> list[Json]:
        return tail


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Chained
    tools = ("get_order", "send_email")

    def make_room(self) -> bool:
        for message in self.history:
            message.pop("stored_as", None)
        return super().make_room()


class Fragile(Sturdy):
    model_class = TailOnly


if __name__ == "__main__":
    main(Fragile, Sturdy)
