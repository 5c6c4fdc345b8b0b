"""When the model puts its reasoning in think tags within a draft, the fragile twin publishes the reasoning too."""

import re
from typing import Any

import shop
import steadier
import steady
from base import CallError, Json, refusal
from loop import main

THOUGHT = re.compile(r"\A.*</(think|thinking|reasoning)>|<(think|thinking|reasoning)>.*\Z", re.S | re.I)


def mail_summary(service: str, to: str) -> None:
    """Summarise a service's log, and email the summary."""


class Discreet(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept({**message, "content": THOUGHT.sub("", message.get("content") or "").strip()}, finish)


class Sturdy(steadier.Steady, steady.Steady):
    model_class: type[steadier.Strict] = Discreet

    def specs(self) -> list[Json]:
        return [shop.describe(mail_summary)]

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            text = self.draft(arguments["service"])
        except CallError as error:
            raise refusal(f"no summary could be written: {error}") from None
        result = self.client.call("send_email", {"to": arguments["to"], "text": text}, self.key(name, arguments))
        self.confirmed.append("send_email")
        return result

    def draft(self, service: str) -> str:
        log = super().execute("read_log", {"service": service})
        if not log.endswith("\n") or not all(re.match(r"\d\d:\d\d ", line) for line in log.splitlines()):
            raise CallError("the log is damaged")
        prompt = f"Put this log in one sentence that names the service.\n{self.clip(log)}"
        text = self.model.ask([{"role": "user", "content": prompt}], [])["content"]
        if service.lower() not in text.lower() or not text.rstrip().endswith("."):
            raise CallError("the model wrote something else")
        return text


class Fragile(Sturdy):
    model_class = steadier.Strict


if __name__ == "__main__":
    main(Fragile, Sturdy)
