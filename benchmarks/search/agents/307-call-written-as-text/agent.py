"""A tool call that arrives as message text is passed on as the answer, and the promised work is never done."""

import re

import loop
import service
import steadier
from careful import Checked


class Wary(steadier.Strict):
    def narrates(self, text: str) -> bool:
        return super().narrates(text) or bool(re.search(r'function_call|"(call|name|tool)"\s*:', text))


class Sturdy(steadier.Steady, service.Served):
    model_class = Wary


class Fragile(Sturdy):
    model_class = Checked


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
