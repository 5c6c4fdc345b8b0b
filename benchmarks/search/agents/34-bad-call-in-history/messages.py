"""A streaming Messages client, for a history that is kept in the Chat Completions form."""

import json
from http.client import HTTPResponse
from typing import Any

from base import CallError, Json, post
from llm import Model

FINISH = {"end_turn": "stop", "tool_use": "tool_calls"}


class Messages(Model):
    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        turns: list[Json] = []
        for message in messages[1:]:
            role = "assistant" if message["role"] == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += self.blocks(message)
        specs = [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in tools]
        body = {"model": "small", "max_tokens": 1024, "stream": True, "system": messages[0]["content"]}
        body |= {"messages": turns, "tools": specs}
        with post(f"{self.url}/v1/messages", body, {"anthropic-version": "2023-06-01"}, self.timeout) as response:
            return self.collect(response, [])

    def blocks(self, message: Json) -> list[Json]:
        if message["role"] == "tool":
            return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
        blocks: list[Json] = [{"type": "text", "text": message["content"]}] if message["content"].strip() else []
        for call in message.get("tool_calls", []):
            name, arguments = call["function"]["name"], self.replayed(call["function"]["arguments"])
            blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
        return blocks

    def replayed(self, arguments: str) -> Any:
        """An earlier call's input. It must be an object, whatever the model wrote."""
        try:
            value = json.loads(arguments)
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        calls: dict[int, Json] = {}
        finish = None
        for line in response:
            if not line.startswith(b"data:"):
                continue
            event = json.loads(line[5:])
            block, delta = event.get("content_block", {}), event.get("delta", {})
            if event["type"] == "error":
                raise CallError(f"error in the stream: {event['error']}")
            if event["type"] == "message_stop":
                break
            if block.get("type") == "tool_use":
                calls[event["index"]] = {"id": block.get("id"), "function": {"name": block["name"], "arguments": ""}}
            if "partial_json" in delta:
                calls[event["index"]]["function"]["arguments"] += delta["partial_json"]
            text.append(block.get("text", "") + delta.get("text", ""))
            finish = delta.get("stop_reason") or finish
        return {"content": "".join(text), "tool_calls": list(calls.values())}, FINISH.get(finish or "", finish)
