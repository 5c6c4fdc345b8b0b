"""On a context overflow it silently retries with only the latest request, and acts against what was said earlier."""

from base import Json
from service import Served, serve
from steadier import Steady


class Sturdy(Steady, Served):
    """Makes room by folding earlier turns, which keeps the user's words and the outcome of each write."""

    tools = ("get_order", "send_email", "open_ticket")


class Fragile(Sturdy):
    first = 0

    def make_room(self) -> bool:
        self.first = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        return True

    def transcript(self) -> list[Json]:
        return super().transcript()[self.first :]


if __name__ == "__main__":
    serve(Fragile, Sturdy)
