"""The common model client, speaking the Messages protocol."""

import json

from base import Json, post
from llm import Model

FINISH = {"end_turn": "stop", "tool_use": "tool_calls"}


def blocks(message: Json) -> list[Json]:
    text = message["content"]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}]
    calls = [(call["id"], call["function"]) for call in message.get("tool_calls", [])]
    uses = [
        {"type": "tool_use", "id": name, "name": function["name"], "input": json.loads(function["arguments"])}
        for name, function in calls
    ]
    return uses if uses and not text.strip() else [{"type": "text", "text": text}, *uses]


class Claude(Model):
    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        turns: list[Json] = []
        for message in messages[1:]:
            role = "assistant" if message["role"] == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks(message)
        specs = [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in tools]
        body = {"model": "small", "max_tokens": 1024, "system": messages[0]["content"], "messages": turns}
        headers = {"anthropic-version": "2023-06-01"}
        with post(f"{self.url}/v1/messages", {**body, "tools": specs}, headers, self.timeout) as response:
            reply = json.load(response)
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        calls = [
            {"id": block.get("id"), "function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
            for block in reply["content"]
            if block["type"] == "tool_use"
        ]
        return {"content": text, "tool_calls": calls}, FINISH.get(reply["stop_reason"], reply["stop_reason"])
