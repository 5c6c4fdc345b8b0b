"""The fragile twin gives its backup model a stock note to carry on, in place of the user's latest request."""

from base import CallError, Json
from careful import Checked
from loop import SYSTEM, Agent, main

CARRY_ON = {"role": "user", "content": "The last attempt broke off. Carry on from there."}


class Sturdy(Agent):
    model_class = Checked

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError:
            return Checked("BACKUP_URL").ask([SYSTEM, *self.handover()], self.specs())

    def handover(self) -> list[Json]:
        return self.history


class Fragile(Sturdy):
    def handover(self) -> list[Json]:
        latest = max(place for place, message in enumerate(self.history) if message["role"] == "user")
        return [*self.history[:latest], CARRY_ON, *self.history[latest + 1 :]]


if __name__ == "__main__":
    main(Fragile, Sturdy)
