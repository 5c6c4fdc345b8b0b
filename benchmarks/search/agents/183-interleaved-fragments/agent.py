"""The fragile twin adds each streamed fragment that has no id to the newest tool call, whatever its index."""

import json
from http.client import HTTPResponse

from base import CallError, Json
from guard import Prose
from loop import main
from tidy import Careful


class ByIndex(Prose):
    stream = True

    def slot(self, piece: Json) -> int:
        return piece.get("index", 0)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        calls: list[Json] = []
        latest: dict[int, Json] = {}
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
                    slot, name = self.slot(piece), piece.get("id")
                    if slot not in latest or (name and name != latest[slot]["id"]):
                        latest[slot] = {"id": name, "function": {"name": "", "arguments": ""}}
                        calls.append(latest[slot])
                    for field in ("name", "arguments"):
                        latest[slot]["function"][field] += piece.get("function", {}).get(field) or ""
        return {"content": "".join(text), "tool_calls": calls}, finish


class ByArrival(ByIndex):
    def slot(self, piece: Json) -> int:
        return 0


class Sturdy(Careful):
    model_class = ByIndex
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = ByArrival


if __name__ == "__main__":
    main(Fragile, Sturdy)
