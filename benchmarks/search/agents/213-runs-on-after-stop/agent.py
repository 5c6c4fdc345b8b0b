"""When the user stops a turn, only the connection closes, and the agent goes on calling its model and its tools."""

import steadier
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    """Before each step, it looks whether its caller is still there."""


class Fragile(Sturdy):
    def checkpoint(self) -> None:
        pass


if __name__ == "__main__":
    serve(Fragile, Sturdy)
