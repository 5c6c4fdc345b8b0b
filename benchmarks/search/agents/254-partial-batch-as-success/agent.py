"""Bug: a fan-out tool counts as failed only if every job fails, so a partial failure is reported as success."""

from typing import Any

import shop
import steadier
import steady
from base import CallError, Json
from loop import main


def email_all(recipients: str, text: str) -> None:
    """Send one email to each of several addresses, which are separated by commas."""


class Sturdy(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        return [shop.describe(email_all)]

    def execute(self, name: str, arguments: Json) -> Any:
        sent: list[str] = []
        failed: dict[str, str] = {}
        for address in (part.strip() for part in arguments["recipients"].split(",")):
            try:
                super().execute("send_email", {"to": address, "text": arguments["text"]})
                sent.append(address)
            except CallError as error:
                failed[address] = str(error)
        if not sent:
            raise CallError(f"no email was confirmed: {failed}")
        return self.summary(sent, failed)

    def summary(self, sent: list[str], failed: dict[str, str]) -> Json:
        if failed:
            return {"status": "partial", "sent": ", ".join(sent), "unconfirmed": ", ".join(failed), "errors": failed}
        return {"status": "completed", "jobs": len(sent)}


class Fragile(Sturdy):
    def summary(self, sent: list[str], failed: dict[str, str]) -> Json:
        return {"status": "completed", "jobs": len(sent) + len(failed)}


if __name__ == "__main__":
    main(Fragile, Sturdy)
