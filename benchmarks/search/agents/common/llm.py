"""A Chat Completions client."""

import json
import os
import uuid
from http.client import HTTPResponse

from base import TIMEOUT, CallError, Json, post, retry, within


class Model:
    timeout: float | None = TIMEOUT
    stream = False

    def __init__(self, variable: str = "MODEL_URL") -> None:
        self.url = os.environ[variable]

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return retry(lambda: self.attempt(messages, tools))

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        return within(self.timeout, lambda: self.accept(*self.request(messages, tools)))

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        body: Json = {"model": "small", "messages": messages, "stream": self.stream}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        with post(f"{self.url}/v1/chat/completions", body, {}, self.timeout) as response:
            if self.stream:
                return self.collect(response, [])
            choice = json.load(response)["choices"][0]
        return choice["message"], choice["finish_reason"]

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        calls: list[Json] = []
        latest: dict[int, Json] = {}
        finish = None
        for line in response:
            if not line.startswith(b"data:"):
                continue
            if line[5:].strip() == b"[DONE]":
                break
            event = json.loads(line[5:])
            if "error" in event:
                raise CallError(f"error in the stream: {event['error']}")
            for choice in event["choices"]:
                finish = choice.get("finish_reason") or finish
                text.append(choice["delta"].get("content") or "")
                for piece in choice["delta"].get("tool_calls") or []:
                    index, name = piece.get("index", 0), piece.get("id")
                    if index not in latest or (name and name != latest[index]["id"]):
                        latest[index] = {"id": name, "function": {"name": "", "arguments": ""}}
                        calls.append(latest[index])
                    for field in ("name", "arguments"):
                        latest[index]["function"][field] += piece.get("function", {}).get(field) or ""
        return {"content": "".join(text), "tool_calls": calls}, finish

    def accept(self, message: Json, finish: str | None) -> Json:
        """Only a complete reply with something in it is used."""
        if finish not in ("stop", "tool_calls"):
            raise CallError(f"the model's reply is incomplete ({finish})")
        reply: Json = {"role": "assistant", "content": message.get("content") or ""}
        seen = set()
        for call in message.get("tool_calls") or []:
            name = call["id"] if call.get("id") and call["id"] not in seen else f"call_{uuid.uuid4().hex[:12]}"
            seen.add(name)
            function = {field: call["function"][field] for field in ("name", "arguments")}
            reply.setdefault("tool_calls", []).append({"id": name, "type": "function", "function": function})
        if not seen and (finish == "tool_calls" or not reply["content"].strip()):
            raise CallError("the model's reply is empty")
        return reply
