"""The fragile twin takes a tool call that the model wrote as text for the final answer, so the tool never runs."""

from loop import main
from steadier import Steady, Strict


class Literal(Strict):
    def narrates(self, text: str) -> bool:
        return False


class Fragile(Steady):
    model_class = Literal


if __name__ == "__main__":
    main(Fragile, Steady)
