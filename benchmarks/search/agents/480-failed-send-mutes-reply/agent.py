"""A failed send by the messaging tool counts as delivered, so the final reply is withheld and the user gets neither."""

import json

import steadier
import steady
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "send_email")

    def work(self) -> str:
        """An answer that went out through the messaging tool is not repeated in the chat."""
        answer = super().work()
        results = self.sends()
        return "(Answer sent by email.)" if results and all(map(self.delivered, results)) else answer

    def sends(self) -> list[str]:
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        turn = self.history[start:]
        calls = [call for message in turn for call in message.get("tool_calls", [])]
        ids = {call["id"] for call in calls if call["function"]["name"] == "send_email"}
        return [message["content"] for message in turn if message.get("tool_call_id") in ids]

    def delivered(self, result: str) -> bool:
        try:
            return json.loads(result).get("status") == "sent"
        except ValueError:
            return False


class Fragile(Sturdy):
    def delivered(self, result: str) -> bool:
        return bool(result)  # the tool returned, and did not raise


if __name__ == "__main__":
    main(Fragile, Sturdy)
