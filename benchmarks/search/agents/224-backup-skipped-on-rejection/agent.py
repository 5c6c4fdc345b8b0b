"""The backup model is tried only after retryable errors, so a main model that keeps answering 400 stops every turn."""

from base import CallError, Json
from loop import main
from steadier import Steady, Strict


class Sturdy(Steady):
    tools = ("get_order", "refund", "open_ticket")
    switched = False

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError as error:
            if self.switched or not self.worth_switching(error):
                raise
        self.model, self.switched = Strict("BACKUP_URL"), True
        return super().ask()

    def worth_switching(self, error: CallError) -> bool:
        return True


class Fragile(Sturdy):
    def worth_switching(self, error: CallError) -> bool:
        return error.transient


if __name__ == "__main__":
    main(Fragile, Sturdy)
