"""Both twins use Anthropic's Messages API. The fragile one keeps an empty reply in its history."""

import json

from base import Json, post
from llm import Model
from loop import Agent, main


def blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
    content = [{"type": "text", "text": message["content"]}] if message["content"] else []
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        content.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return content


class Messages(Model):
    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        turns: list[Json] = []
        for message in messages[1:]:
            role = "assistant" if message["role"] == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks(message)
        specs = [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in tools]
        body = {"model": "small", "max_tokens": 1024, "system": messages[0]["content"], "messages": turns}
        with post(f"{self.url}/v1/messages", {**body, "tools": specs}, {"anthropic-version": "2023-06-01"}) as response:
            reply = json.load(response)
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        calls = [
            {"id": block["id"], "function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
            for block in reply["content"]
            if block["type"] == "tool_use"
        ]
        finish = {"end_turn": "stop", "tool_use": "tool_calls"}.get(reply["stop_reason"], reply["stop_reason"])
        return {"content": text, "tool_calls": calls}, finish


class KeepsEmpty(Messages):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message["content"] and not message["tool_calls"]:
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Messages


class Fragile(Sturdy):
    model_class = KeepsEmpty


if __name__ == "__main__":
    main(Fragile, Sturdy)
