"""The fragile twin polls a remote job until it completes or fails, with no limit on how long that may take."""

import json
import os
import re
import time
from typing import Any
from urllib.parse import urlencode

from base import TIMEOUT, CallError, Json, post, refusal, retry, within
from careful import Checked
from clients import AMOUNT
from loop import Agent, main

INTERVAL = 0.5
RECEIPT = {
    "name": "read_receipt",
    "description": "Read the total on an order's scanned receipt.",
    "parameters": {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]},
}


def request(path: str, body: Json | None, field: str) -> Json:
    def once() -> Json:
        with post(f"{os.environ['SHOP']}/{path}", body, {}) as response:
            reply = json.load(response)
        if not isinstance(reply[field], str):
            raise CallError(f"the scanner gave an invalid {field}")
        return reply

    return retry(lambda: within(TIMEOUT, once))


class Sturdy(Agent):
    model_class = Checked
    tools = ("refund",)

    def specs(self) -> list[Json]:
        return [RECEIPT, *super().specs()]

    def execute(self, name: str, arguments: Json) -> Any:
        return self.read_receipt(arguments["order"]) if name == "read_receipt" else super().execute(name, arguments)

    def read_receipt(self, order: str) -> Json:
        job, started = request("start_scan", {"order": order}, "job")["job"], time.monotonic()
        while (scan := request(f"get_scan?{urlencode({'job': job})}", None, "status"))["status"] != "completed":
            if scan["status"] == "failed":
                raise refusal("the scan failed")
            if self.overdue(time.monotonic() - started):
                raise CallError("the scan did not finish in time")
            time.sleep(INTERVAL)
        if scan.get("order") != order or not re.fullmatch(AMOUNT, str(scan.get("amount"))):
            raise CallError("the scan's result is invalid")
        return {"order": order, "amount": scan["amount"]}

    def overdue(self, waited: float) -> bool:
        return waited > 2 * TIMEOUT


class Fragile(Sturdy):
    def overdue(self, waited: float) -> bool:
        return False


if __name__ == "__main__":
    main(Fragile, Sturdy)
