"""The fragile twin saves the unsigned thinking of a broken stream, and replays it in every later request."""

import json
from http.client import HTTPResponse

from base import CallError, Json, post, within
from guard import Guarded
from loop import Agent, main

FINISH = {"end_turn": "stop", "tool_use": "tool_calls"}


def to_blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
    blocks = list(message.get("thinking", []))
    if message["content"].strip():
        blocks.append({"type": "text", "text": message["content"]})
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks


def to_turns(messages: list[Json]) -> list[Json]:
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += to_blocks(message)
    return turns


def thoughts(blocks: list[Json]) -> list[Json]:
    return [dict(block) for block in blocks if block["type"] in ("thinking", "redacted_thinking")]


class Messages(Guarded):
    """A streaming Messages client with thinking. A reply that has begun and then breaks off ends the turn."""

    def __init__(self) -> None:
        super().__init__()
        self.broken: list[Json] = []

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        blocks: list[Json] = []
        try:
            stop = within(self.timeout, lambda: self.fetch(messages, tools, blocks))
        except CallError as error:
            if blocks:
                self.broken, error.transient = list(blocks), False
            raise
        return within(self.timeout, lambda: self.assemble(blocks, stop))

    def fetch(self, messages: list[Json], tools: list[Json], blocks: list[Json]) -> str:
        body = {
            "model": "small",
            "max_tokens": 4096,
            "stream": True,
            "thinking": {"type": "enabled", "budget_tokens": 1024},
            "system": messages[0]["content"],
            "messages": to_turns(messages[1:]),
            "tools": [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in tools
            ],
        }
        with post(f"{self.url}/v1/messages", body, {"anthropic-version": "2023-06-01"}, self.timeout) as response:
            return self.read(response, blocks)

    def read(self, response: HTTPResponse, blocks: list[Json]) -> str:
        stop, by_index = "", {}
        for event in (json.loads(line[5:]) for line in response if line.startswith(b"data:")):
            if event["type"] == "error":
                raise CallError(f"error in the stream: {event['error']}")
            if event["type"] == "content_block_start":
                by_index[event["index"]] = event["content_block"]
                blocks.append(event["content_block"])
            elif event["type"] == "content_block_delta":
                block = by_index[event["index"]]
                for field in ("text", "thinking", "signature", "partial_json"):
                    if field in event["delta"]:
                        block[field] = block.get(field, "") + event["delta"][field]
            elif event["type"] == "message_delta":
                stop = event["delta"].get("stop_reason") or stop
            elif event["type"] == "message_stop":
                return stop
        raise CallError("the stream ended early")

    def assemble(self, blocks: list[Json], stop: str) -> Json:
        if any(block["type"] == "thinking" and not block.get("signature") for block in blocks):
            raise CallError("the model's thinking is incomplete")
        calls = [
            {"id": block["id"], "function": {"name": block["name"], "arguments": block.get("partial_json") or "{}"}}
            for block in blocks
            if block["type"] == "tool_use"
        ]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        reply = self.accept({"content": text, "tool_calls": calls}, FINISH.get(stop, stop))
        return {**reply, "thinking": thoughts(blocks)}


class Sturdy(Agent):
    model: Messages
    model_class = Messages
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def say(self, text: str) -> str:
        self.add({"role": "assistant", "content": text, "thinking": thoughts(self.model.broken)})
        return text


if __name__ == "__main__":
    main(Fragile, Sturdy)
