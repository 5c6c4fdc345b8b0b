"""Bug: a stop is not looked for between the calls of one batch, so the rest of its writes are still made."""

import steadier
from base import CallError, Json, refusal
from loop import failure
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("open_ticket", "refund", "send_email")

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            try:
                self.checkpoint()
            except CallError as error:
                self.record(call, failure(refusal(str(error))))
            else:
                self.record(call, self.outcome(call))


class Fragile(Sturdy):
    in_batch = False

    def checkpoint(self) -> None:
        if not self.in_batch:
            super().checkpoint()

    def run_calls(self, calls: list[Json]) -> None:
        try:
            for call in calls:
                super().run_calls([call])
                self.in_batch = True
        finally:
            self.in_batch = False


if __name__ == "__main__":
    serve(Fragile, Sturdy)
