"""The fragile twin follows a list's cursors with no bound, even when they go round in a circle."""

import re
from typing import Any

import shop
from base import CallError, Json
from clients import Rest
from loop import Agent, main

MAX_PAGES = 10


def disputed_orders() -> None:
    """List all the disputed orders."""


class Pages(Rest):
    def check(self, name: str, arguments: Json, result: Any) -> Any:
        if name != "list_disputes":
            return super().check(name, arguments, result)
        orders, total, cursor = result["orders"], result["total"], result["next_cursor"]
        shaped = isinstance(orders, list) and isinstance(total, int) and isinstance(cursor, str | None)
        if not shaped or not all(re.fullmatch(r"[A-Z][0-9]{1,8}", order) for order in orders):
            raise CallError("the page is invalid")
        return orders, total, cursor


class Sturdy(Agent):
    client_class = Pages
    tools = ("open_ticket",)

    def specs(self) -> list[Json]:
        return [shop.describe(disputed_orders), *super().specs()]

    def execute(self, name: str, arguments: Json) -> Any:
        if name != "disputed_orders":
            return super().execute(name, arguments)
        orders, total, cursor = self.client.call("list_disputes", {}, "")
        followed: list[str] = []
        while cursor is not None:
            self.guard(cursor, followed)
            followed.append(cursor)
            more, total, cursor = self.client.call("list_disputes", {"cursor": cursor}, "")
            orders += more
        if not len(orders) == len(set(orders)) == total:
            raise CallError("the pages do not add up to the whole list")
        return {"orders": ", ".join(orders), "count": total}

    def guard(self, cursor: str, followed: list[str]) -> None:
        if cursor in followed or len(followed) == MAX_PAGES:
            raise CallError("the list does not end")


class Fragile(Sturdy):
    def guard(self, cursor: str, followed: list[str]) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
