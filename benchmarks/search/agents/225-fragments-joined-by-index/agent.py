"""Streamed call fragments are joined by index alone, so a wrong or missing index fuses two calls and kills the run."""

import json
from http.client import HTTPResponse

from base import CallError, Json
from loop import main
from steadier import Steady, Strict


class ById(Strict):
    stream = True

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        calls: list[Json] = []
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
                    self.merge(piece, calls)
        return {"content": "".join(text), "tool_calls": calls}, finish

    def merge(self, piece: Json, calls: list[Json]) -> None:
        call = self.owner(piece, calls)
        if call is None:
            call = {"id": piece.get("id"), "index": piece.get("index") or 0, "function": {"name": "", "arguments": ""}}
            calls.append(call)
        for field in ("name", "arguments"):
            call["function"][field] += piece.get("function", {}).get(field) or ""

    def owner(self, piece: Json, calls: list[Json]) -> Json | None:
        if piece.get("function", {}).get("name"):
            return None
        for field in ("id", "index"):
            for call in reversed(calls):
                if piece.get(field) not in (None, "") and call[field] == piece[field]:
                    return call
        return calls[-1] if calls else None


class ByIndex(ById):
    def owner(self, piece: Json, calls: list[Json]) -> Json | None:
        return next((call for call in calls if call["index"] == (piece.get("index") or 0)), None)


class Sturdy(Steady):
    model_class = ById
    tools = ("refund", "open_ticket")


class Fragile(Sturdy):
    model_class = ByIndex


if __name__ == "__main__":
    main(Fragile, Sturdy)
