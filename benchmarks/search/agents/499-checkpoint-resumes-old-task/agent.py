"""The summary made after a context overflow names a finished request as pending, so the latest one is never done."""

import steadier
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "open_ticket")


class Fragile(Sturdy):
    def make_room(self) -> bool:
        first, *others = [message["content"] for message in self.history if message["role"] == "user"]
        if not others:
            return super().make_room()
        summary = f"Pending request: {first}\n\nBackground, for reference only: {' '.join(others)}"
        self.history = [{"role": "user", "content": summary}]
        self.save()
        return True


if __name__ == "__main__":
    serve(Fragile, Sturdy)
