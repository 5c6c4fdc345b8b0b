"""A huge tool output stays in the history and compaction cannot remove it, so all later messages fail too."""

from service import Served, serve
from steadier import Steady as Folding
from steadier import essentials, recap


class Sturdy(Folding, Served):
    """Clips each tool output, and can fold any finished turn."""

    tools = ("read_log", "open_ticket")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text

    def make_room(self) -> bool:
        """Compaction spares everything from the latest turn that used a tool."""
        roles = [message["role"] for message in self.history]
        if "tool" not in roles:
            return self.fold()
        latest = max(index for index, role in enumerate(roles) if role == "tool")
        start = max(index for index, role in enumerate(roles[:latest]) if role == "user")
        if start <= 2:
            return False
        self.history = recap(essentials(self.history[:start])) + self.history[start:]
        self.save()
        return True


if __name__ == "__main__":
    serve(Fragile, Sturdy)
