"""The fragile twin ignores the caller's session id, so all its users write into one conversation."""

from loop import serve
from tidy import Careful


class Sturdy(Careful):
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.file = self.file.with_name("assistant.json")


if __name__ == "__main__":
    serve(Fragile, Sturdy)
