"""The fragile twin joins streamed tool calls by index alone, so distinct calls with one index become one bad call."""

import json
from http.client import HTTPResponse

from base import CallError, Json
from llm import Model
from loop import main
from tidy import Careful


class Streamed(Model):
    stream = True


class ByIndex(Streamed):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        calls: dict[int, Json] = {}
        finish = None
        for data in (line[5:].strip() for line in response if line.startswith(b"data:")):
            if data == b"[DONE]":
                break
            if "error" in (event := json.loads(data)):
                raise CallError(f"error in the stream: {event['error']}")
            for choice in event["choices"]:
                finish = choice.get("finish_reason") or finish
                text.append(choice["delta"].get("content") or "")
                for piece in choice["delta"].get("tool_calls") or []:
                    call = calls.setdefault(piece.get("index", 0), {"function": {"name": "", "arguments": ""}})
                    part, function = piece.get("function", {}), call["function"]
                    call["id"] = piece.get("id") or call.get("id")
                    function["name"] = part.get("name") or function["name"]
                    function["arguments"] += part.get("arguments") or ""
        return {"content": "".join(text), "tool_calls": list(calls.values())}, finish


class Sturdy(Careful):
    model_class = Streamed
    tools = ("open_ticket",)


class Fragile(Sturdy):
    model_class = ByIndex


if __name__ == "__main__":
    main(Fragile, Sturdy)
