"""After a context overflow the agent compacts and retries without limit, even when nothing got shorter."""

import steadier
import steady
from base import CallError, Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    def ask(self) -> Json:
        while True:
            try:
                return steady.Steady.ask(self)
            except CallError as error:
                if not steadier.overflow(error):
                    raise
                self.make_room()


class Sturdy(Base):
    """Asks once more, and only if compaction made the conversation shorter."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
