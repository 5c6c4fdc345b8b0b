"""The fragile twin rewrites its session file in place, and crashes at every start once a kill has left it empty."""

import json

from loop import main
from steady import Steady


class Sturdy(Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def save(self) -> None:
        with self.file.open("w") as file:
            json.dump(self.history, file)

    def mend(self) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
