"""A quoted quota reset time is stored and trusted, so later messages are refused after the provider has recovered."""

import re
import time

import service
import steadier
from base import LONGEST_WAIT, CallError, Json


class Sturdy(steadier.Steady, service.Served):
    """A long limit ends this turn. The next message finds out for itself whether it still holds."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def ask(self) -> Json:
        note = self.file.with_name("cooldown")
        if note.exists() and (left := float(note.read_text()) - time.time()) > 0:
            raise CallError(f"the model is resting for another {left:.0f} seconds", transient=False)
        try:
            return super().ask()
        except CallError as error:
            quoted = re.search(r'resets_in_seconds"\s*:\s*(\d+)', str(error))
            wait = float(quoted[1]) if quoted else error.wait
            if error.status == 429 and wait > LONGEST_WAIT:
                note.write_text(str(time.time() + wait))
            raise


if __name__ == "__main__":
    service.serve(Fragile, Sturdy)
