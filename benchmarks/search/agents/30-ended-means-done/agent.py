"""The fragile twin reports success for any job that is no longer running, even one that failed or cannot be found."""

import json
import os
import time
from typing import Any

import shop
from base import TIMEOUT, CallError, Json, post, refusal, retry, within
from loop import Agent, main

POLLS = 4
RUNNING = ("queued", "running")
ENDED = ("succeeded", "failed", "cancelled")


def refund_order(order: str) -> None:
    """Refund an order in full, and wait until that is done."""


def start(order: str, key: str) -> int:
    with post(f"{os.environ['SHOP']}/start_refund", {"order": order}, {"Idempotency-Key": key}) as reply:
        result = json.load(reply)
    if not isinstance(result["id"], int) or (result["order"], result["status"]) != (order, "accepted"):
        raise CallError("the job was not confirmed")
    return result["id"]


def poll(number: int, order: str) -> str | None:
    with post(f"{os.environ['SHOP']}/get_job?job={number}", None, {}) as reply:
        job = json.load(reply)["job"]
    if job is None:
        return None
    if (job["id"], job["order"]) != (number, order) or job["status"] not in RUNNING + ENDED:
        raise CallError("the job's status is invalid")
    return job["status"]


def wait(number: int, order: str) -> str | None:
    for _ in range(POLLS):
        try:
            status = retry(lambda: within(TIMEOUT, lambda: poll(number, order)))
        except CallError as error:
            raise CallError(f"the job was started, but its status could not be read: {error}") from None
        if status not in RUNNING:
            return status
        time.sleep(0.3)
    raise CallError("the job is still running")


class Sturdy(Agent):
    def specs(self) -> list[Json]:
        return [shop.describe(refund_order)]

    def execute(self, name: str, arguments: Json) -> Any:
        order, key = arguments["order"], self.key(name, arguments)
        number = retry(lambda: within(TIMEOUT, lambda: start(order, key)))
        self.conclude(wait(number, order))
        self.confirmed.append(name)
        return {"order": order, "status": "completed"}

    def conclude(self, status: str | None) -> None:
        if status is None:
            raise CallError("the job cannot be found")
        if status != "succeeded":
            raise refusal(f"the job ended as {status}")


class Fragile(Sturdy):
    def conclude(self, status: str | None) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
