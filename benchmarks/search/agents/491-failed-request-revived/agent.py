"""A request whose model call failed stays unanswered in the session, so it is carried out along with the next one."""

import steadier
from base import CallError
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "open_ticket")
    acted = False

    def turn(self, text: str) -> str:
        self.begin(self.wording(text))
        try:
            return self.work()
        except CallError as error:
            self.acted = self.history[-1]["role"] != "user"
            self.close(self.apology(error))
            raise

    def begin(self, text: str) -> None:
        if self.history and self.history[-1]["role"] == "user" and self.history[-1]["content"] != text:
            self.close("That request was interrupted, and I have dropped it.")
        super().begin(text)

    def apology(self, error: CallError) -> str:
        if self.acted:
            return super().apology(error)
        return f"I could not start on this, because of an error ({error}). Nothing was done, and I have dropped it."

    def close(self, text: str) -> None:
        self.say(text)


class Fragile(Sturdy):
    def close(self, text: str) -> None:
        self.save()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
