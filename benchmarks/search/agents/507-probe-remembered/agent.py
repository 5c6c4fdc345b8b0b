"""One failed availability probe is cached as a verdict, so a working tool stays withdrawn in the turns that follow."""

import time

import steadier
from base import LONGEST_WAIT, TIMEOUT, CallError, Json, within
from clients import Mcp
from service import Served, serve

BACKENDS = {"open_ticket": "helpdesk"}
LIFETIME = 30.0
VERDICTS: dict[str, tuple[bool, float]] = {}


class Sturdy(steadier.Steady, Served):
    client_class = Mcp

    def work(self) -> str:
        self.tools = ("get_order", *(tool for tool, backend in BACKENDS.items() if self.available(backend)))
        return super().work()

    def available(self, backend: str) -> bool:
        verdict, expiry = VERDICTS.get(backend, (False, 0.0))
        if time.monotonic() < expiry:
            return verdict
        try:
            return self.remember(backend, self.probe(backend))
        except CallError as error:
            time.sleep(min(error.wait, LONGEST_WAIT))
            return self.undecided(backend)

    def probe(self, backend: str) -> bool:
        """A backend is in service unless its log ends with its shutdown."""
        client, arguments = self.client, Json(service=backend)
        log = within(TIMEOUT, lambda: client.check("read_log", arguments, client.send("read_log", arguments)))
        return not log.strip().endswith(f"{backend} stopped")

    def remember(self, backend: str, verdict: bool) -> bool:
        VERDICTS[backend] = verdict, time.monotonic() + LIFETIME
        return verdict

    def undecided(self, backend: str) -> bool:
        """The probe told us nothing. Offer the tool, and probe again next turn."""
        return True


class Fragile(Sturdy):
    def undecided(self, backend: str) -> bool:
        return self.remember(backend, False)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
