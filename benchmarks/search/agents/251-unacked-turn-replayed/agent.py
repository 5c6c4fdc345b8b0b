"""Bug: a queued turn that was not acknowledged before a crash is run again from the start, writes included."""

import json
import uuid

import steadier
import steady
from base import CallError, Json
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        queue, earlier = self.file.with_suffix(".queued"), ""
        try:
            if entry := self.unacknowledged():
                earlier = self.recover(entry)
                if entry["text"] == text:
                    queue.unlink()
                    return earlier
                earlier = f"About your earlier message: {earlier} "
            draft = queue.with_suffix(".draft")
            draft.write_text(json.dumps({"text": text, "start": len(self.history)}))
            draft.replace(queue)
            answer = earlier + super().turn(text)
        except CallError:
            queue.unlink(missing_ok=True)
            raise
        queue.unlink()
        return answer

    def unacknowledged(self) -> Json | None:
        try:
            return json.loads(self.file.with_suffix(".queued").read_text())
        except (FileNotFoundError, ValueError):
            return None

    def recover(self, entry: Json) -> str:
        """Go on from where the turn got to."""
        done = self.history[entry["start"] :]
        if done and done[-1]["role"] == "assistant" and "tool_calls" not in done[-1]:
            return done[-1]["content"]
        return super().turn(entry["text"])


class Fragile(Sturdy):
    def recover(self, entry: Json) -> str:
        """Deliver the entry again, as a new run."""
        del self.history[entry["start"] :]
        self.scope = uuid.uuid4().hex
        return super().recover(entry)


if __name__ == "__main__":
    main(Fragile, Sturdy)
