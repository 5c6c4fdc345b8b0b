"""After a context overflow it compacts and retries without limit, even when the request still does not fit."""

import steadier
import steady
from base import CallError, Json
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Assistant):
    def ask(self) -> Json:
        while True:
            try:
                return steady.Steady.ask(self)
            except CallError as error:
                if not steadier.overflow(error):
                    raise
                self.make_room()


class Sturdy(Assistant):
    """Retries once, and only if compaction has made the request smaller."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
