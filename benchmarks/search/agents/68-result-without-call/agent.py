"""The fragile twin leaves out a call whose id was used earlier in the turn, but still sends that call's result."""

from base import Json
from loop import main
from tidy import Careful


class Fragile(Careful):
    def label(self, reply: Json) -> Json:
        return reply

    def transcript(self) -> list[Json]:
        messages: list[Json] = []
        listed: set[str] = set()
        for message in super().transcript():
            if message["role"] == "user":
                listed.clear()
            if "tool_calls" not in message:
                messages.append(message)
            elif calls := [call for call in message["tool_calls"] if call["id"] not in listed]:
                listed.update(call["id"] for call in calls)
                messages.append({**message, "tool_calls": calls})
        return messages


if __name__ == "__main__":
    main(Fragile, Careful)
