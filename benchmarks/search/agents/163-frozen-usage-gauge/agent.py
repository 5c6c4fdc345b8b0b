"""The fragile twin shortens history only by the last reported usage, so one context overflow fails every later turn."""

import json

from base import Json, post
from loop import main
from steadier import Steady, Strict

HIGH_WATER = 100_000  # tokens


class Metered(Strict):
    used = 0

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        body = {"model": "small", "messages": messages, "tools": [{"type": "function", "function": t} for t in tools]}
        with post(f"{self.url}/v1/chat/completions", body, {}, self.timeout) as response:
            reply = json.load(response)
        used = (reply.get("usage") or {}).get("prompt_tokens")
        self.used = used if isinstance(used, int) else 0
        return reply["choices"][0]["message"], reply["choices"][0]["finish_reason"]


class Sturdy(Steady):
    model_class = Metered
    model: Metered
    tools = ("read_log", "open_ticket", "send_email")

    def ask(self) -> Json:
        gauge = self.file.with_suffix(".usage")
        reading = gauge.read_text() if gauge.exists() else ""
        if reading.isdigit() and int(reading) > HIGH_WATER:
            self.fold()
        reply = super().ask()
        gauge.write_text(str(self.model.used))
        return reply


class Fragile(Sturdy):
    def make_room(self) -> bool:
        return False  # left to the gauge


if __name__ == "__main__":
    main(Fragile, Sturdy)
