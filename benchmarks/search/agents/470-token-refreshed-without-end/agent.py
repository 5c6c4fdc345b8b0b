"""While the provider answers 401, the fragile twin renews its token without end, and never turns to its backup."""

import json
import uuid

import steadier
import steady
from base import CallError, Json, post
from loop import main

RENEWALS = 2


def mint() -> str:
    """Stands in for the sign-in service, which always hands out a token."""
    return f"test-{uuid.uuid4().hex}"


class SignedIn(steadier.Strict):
    def __init__(self) -> None:
        super().__init__()
        self.token, self.backup = mint(), steadier.Strict("BACKUP_URL")

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        renewals = 0
        while True:
            try:
                return super().ask(messages, tools)
            except CallError as error:
                if steadier.overflow(error):
                    raise
                if error.status != 401 or not self.may_renew(renewals):
                    return self.backup.ask(messages, tools)
            self.token, renewals = mint(), renewals + 1

    def may_renew(self, renewals: int) -> bool:
        return renewals < RENEWALS

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        offered = [{"type": "function", "function": tool} for tool in tools]
        body = {"model": "small", "messages": messages, "tools": offered}
        headers = {"Authorization": f"Bearer {self.token}"}
        with post(f"{self.url}/v1/chat/completions", body, headers, self.timeout) as response:
            choice = json.load(response)["choices"][0]
        return choice["message"], choice["finish_reason"]


class Hopeful(SignedIn):
    def may_renew(self, renewals: int) -> bool:
        return True


class Sturdy(steadier.Steady, steady.Steady):
    model_class = SignedIn
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Hopeful


if __name__ == "__main__":
    main(Fragile, Sturdy)
