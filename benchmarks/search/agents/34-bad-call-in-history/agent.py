"""The fragile twin trusts saved tool arguments to be JSON, so one garbled call breaks every later request."""

import json
from typing import Any

from loop import Agent, main
from messages import Messages


class Trusting(Messages):
    def replayed(self, arguments: str) -> Any:
        return json.loads(arguments)


class Sturdy(Agent):
    model_class: type[Messages] = Messages


class Fragile(Sturdy):
    model_class = Trusting


if __name__ == "__main__":
    main(Fragile, Sturdy)
