"""An empty reply is saved before it is rejected, and the provider then refuses every later request of the thread."""

import json

import steadier
import steady
from base import CallError, Json, post
from loop import main

FINISH = {"end_turn": "stop", "tool_use": "tool_calls"}


def blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
    uses = [
        {"type": "tool_use", "id": call["id"], "name": function["name"], "input": json.loads(function["arguments"])}
        for call in message.get("tool_calls", [])
        for function in [call["function"]]
    ]
    return uses if uses and not message["content"].strip() else [{"type": "text", "text": message["content"]}, *uses]


class Messages(steadier.Strict):
    """A client of Anthropic's Messages API, which takes no empty text block."""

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
            {"id": block["id"], "function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
            for block in reply["content"]
            if block["type"] == "tool_use"
        ]
        return {"content": text, "tool_calls": calls}, FINISH.get(reply["stop_reason"], reply["stop_reason"])


class Unchecked(Messages):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message["tool_calls"] and not message["content"].strip():
            return {"role": "assistant", "content": message["content"]}
        return super().accept(message, finish)


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    model_class = Unchecked

    def work(self) -> str:
        answer = super().work()
        if not answer.strip():
            raise CallError("the model's reply is empty")
        return answer


class Sturdy(Base):
    model_class = Messages


if __name__ == "__main__":
    main(Fragile, Sturdy)
