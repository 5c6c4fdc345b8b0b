"""When the request for a summary is too long, the oldest turn is left out of the retry yet erased from the history."""

from base import CallError, Json
from loop import main
from steadier import Steady, overflow, recap

LIMIT = 6
REQUEST = "Condense the transcript below. Keep standing instructions and finished work. Begin with 'Summary:'."


class Sturdy(Steady):
    tools = ("get_order", "refund", "open_ticket")

    def begin(self, text: str) -> None:
        settled = self.history and self.history[-1]["role"] == "assistant" and not self.open_calls()
        if settled and len(self.history) >= LIMIT:
            self.compact()
        super().begin(text)

    def compact(self) -> None:
        starts = [index for index, message in enumerate(self.history) if message["role"] == "user"]
        for start in starts:
            try:
                summary = self.summarise(self.history[start:])
            except CallError as error:
                if overflow(error):
                    continue
                return
            self.history = self.rebuild(self.history[:start], summary)
            self.save()
            return

    def summarise(self, messages: list[Json]) -> str:
        transcript = "\n".join(f"{message['role']}: {message['content']}" for message in messages)
        summary = self.model.ask([{"role": "user", "content": f"{REQUEST}\n{transcript}"}], [])["content"]
        if not summary.startswith("Summary:"):
            raise CallError("the model gave no summary")
        return summary

    def rebuild(self, left_out: list[Json], summary: str) -> list[Json]:
        return left_out + recap(summary)


class Fragile(Sturdy):
    def rebuild(self, left_out: list[Json], summary: str) -> list[Json]:
        return recap(summary)


if __name__ == "__main__":
    main(Fragile, Sturdy)
