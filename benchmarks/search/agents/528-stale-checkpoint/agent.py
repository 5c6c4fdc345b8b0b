"""Tool results are saved only with the final reply, so after a model failure the next turn runs the tool again."""

import json

import dates
import steadier
import steady
from base import Json
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    def key(self, name: str, arguments: Json) -> str:
        """An action belongs to the turn in which the conversation first shows it."""
        turn = 0
        for message in self.history:
            turn += message["role"] == "user"
            functions = [call["function"] for call in message.get("tool_calls", [])]
            if any(each["name"] == name and json.loads(each["arguments"]) == arguments for each in functions):
                break
        return super().key(f"{turn}:{name}", arguments)

    def make_room(self) -> bool:
        """A call whose outcome is in doubt must stay in the conversation."""
        doubt = any('"outcome": "unknown"' in message["content"] for message in self.history)
        return not doubt and super().make_room()


class Fragile(Sturdy):
    def save(self) -> None:
        if self.history[-1]["role"] == "user":
            super().save()

    def work(self) -> str:
        answer = super().work()
        super().save()
        return answer


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
