"""Bug: a message sent during a turn aborts both, and the dead turn keeps the session's lease for 30 minutes."""

import threading
import time
from dataclasses import dataclass, field

import steadier
from base import CallError
from service import Served, serve

IDLE_LIMIT = 30 * 60
ABORTED = "the run was aborted"


@dataclass
class Lease:
    since: float = field(default_factory=time.monotonic)
    aborted: bool = False


LEASES: dict[str, Lease] = {}
GUARD = threading.Lock()


class Sturdy(steadier.Steady, Served):
    """A second message waits for the session's lock."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def respond(self, text: str) -> str:
        with GUARD:
            held = LEASES.get(self.scope)
            if held and time.monotonic() - held.since < IDLE_LIMIT:
                held.aborted = True
                return self.apology(CallError(ABORTED))
            self.lease = LEASES[self.scope] = Lease()
        try:
            return super().respond(text)
        finally:
            with GUARD:
                if not self.lease.aborted:
                    del LEASES[self.scope]

    def checkpoint(self) -> None:
        if self.lease.aborted:
            raise CallError(ABORTED, transient=False)
        super().checkpoint()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
