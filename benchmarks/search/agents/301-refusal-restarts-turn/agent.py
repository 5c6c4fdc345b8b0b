"""After a safety refusal the turn's steps are withdrawn, so the backup model repeats writes that already happened."""

import uuid

import loop
import service
import steadier
from base import CallError, Json


class Declined(CallError):
    """The provider would not give this reply."""


class Watchful(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish in ("content_filter", "refusal") or message.get("refusal"):
            raise Declined("the provider declined to answer", transient=False)
        return super().accept(message, finish)


class Sturdy(steadier.Steady, service.Served):
    model_class = Watchful

    def ask(self) -> Json:
        try:
            return super().ask()
        except Declined:
            self.hand_over()
        return super().ask()

    def hand_over(self) -> None:
        self.model = Watchful("BACKUP_URL")


class Fragile(Sturdy):
    def hand_over(self) -> None:
        super().hand_over()
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        del self.history[start + 1 :]
        self.scope, self.confirmed = uuid.uuid4().hex, []  # the backup's run is a new one
        self.save()


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
