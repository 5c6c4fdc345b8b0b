"""The fragile twin answers a context overflow by cutting the oldest messages, and keeps a result without its call."""

from loop import main
from steadier import Steady

ROUND = 2  # a message and the reply to it


class Sturdy(Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Sturdy):
    def make_room(self) -> bool:
        if len(self.history) <= ROUND:
            return False
        del self.history[:ROUND]
        self.save()
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
