"""The fragile twin makes a product in three calls, and leaves it half made when a later one fails."""

import json
import os
from typing import Any
from urllib.parse import urlencode

import shop
from base import TIMEOUT, CallError, Json, post, retry, within
from loop import Agent, main


def add_product(sku: str, price: str, description: str) -> None:
    """Add a product to the catalogue."""


def write(name: str, body: Json, key: str) -> None:
    def attempt() -> None:
        with post(f"{os.environ['SHOP']}/{name}", body, {"Idempotency-Key": key}) as reply:
            if json.load(reply)["status"] != "saved":
                raise CallError(f"{name} was not confirmed")

    retry(lambda: within(TIMEOUT, attempt))


def verify(product: Json) -> None:
    with post(f"{os.environ['SHOP']}/get_product?{urlencode({'sku': product['sku']})}", None, {}) as reply:
        stored = json.load(reply)["product"]
    if not stored or any(stored[field] != product[field] for field in ("price", "description")):
        raise CallError("the catalogue does not show the product as it was sent")


class Sturdy(Agent):
    def specs(self) -> list[Json]:
        return [shop.describe(add_product)]

    def execute(self, name: str, arguments: Json) -> Any:
        self.create(arguments, self.key(name, arguments))
        try:
            retry(lambda: within(TIMEOUT, lambda: verify(arguments)))
        except CallError as error:
            raise CallError(f"the product was sent, but could not be checked: {error}") from None
        self.confirmed.append(name)
        return {**arguments, "status": "added"}

    def create(self, product: Json, key: str) -> None:
        write("create_product", product, key)


class Fragile(Sturdy):
    def create(self, product: Json, key: str) -> None:
        write("create_product", {"sku": product["sku"]}, key)
        for field in ("price", "description"):
            write(f"set_{field}", {"sku": product["sku"], field: product[field]}, f"{key}-{field}")


if __name__ == "__main__":
    main(Fragile, Sturdy)
