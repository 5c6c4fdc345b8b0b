"""The fragile twin ends the turn on a reply with only reasoning in it, so the work stops and the user sees nothing."""

from base import Json
from loop import main
from steadier import Steady, Strict


class Trusting(Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not message.get("content"):
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Fragile(Steady):
    model_class = Trusting


if __name__ == "__main__":
    main(Fragile, Steady)
