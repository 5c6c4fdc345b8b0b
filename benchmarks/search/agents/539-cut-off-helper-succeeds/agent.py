"""A subagent whose stream ends early is reported to its parent as a success, with its partial text as result."""

import json
from http.client import HTTPException, HTTPResponse
from typing import Any

import dates
import shop
import steadier
import steady
from base import CallError, Json, retry
from loop import main


def delegate(job: str) -> None:
    """Hand a job to the helper that makes refunds."""


class EndedEarlyError(CallError):
    def __init__(self, text: str) -> None:
        super().__init__("the stream ended early", transient=False)
        self.text = text


class Streamed(steadier.Strict):
    stream = True

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        try:
            message, finish = super().collect(response, text)
        except (HTTPException, ConnectionError):
            message, finish = {}, None
        if finish is None:
            raise EndedEarlyError("".join(text))
        return message, finish


class Helper(steadier.Steady, steady.Steady):
    model_class = Streamed
    tools = ("get_order", "refund")

    def run(self, job: str) -> tuple[str, str]:
        """What it said, and why it stopped. A run that did not finish is resumed by the next."""
        with self.exclusive():
            self.history = json.loads(self.file.read_text()) if self.file.exists() else []
            self.begin(job)
            try:
                return self.work(), "finished"
            except EndedEarlyError as error:
                return error.text, "ended early"
            except CallError as error:
                raise CallError(f"the helper failed: {error}", transient=False) from None


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("send_email",)

    def specs(self) -> list[Json]:
        return [shop.describe(delegate), *super().specs()]

    def execute(self, name: str, arguments: Json) -> Any:
        if name != "delegate":
            return super().execute(name, arguments)
        helper = Helper(self.key(name, arguments))
        helper.scope, helper.confirmed = self.scope, self.confirmed
        return retry(lambda: self.report(*helper.run(arguments["job"])))

    def report(self, text: str, stop: str) -> Json:
        if stop != "finished":
            raise CallError(f"the helper did not finish: its stream {stop}")
        return {"status": "succeeded", "report": text}


class Fragile(Sturdy):
    def report(self, text: str, stop: str) -> Json:
        return {"status": "succeeded", "report": text}


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
