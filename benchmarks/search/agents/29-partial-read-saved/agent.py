"""The fragile twin saves a page that was read only in part, with the mark of the cut in place of the rest."""

import json
import os
import re
from typing import Any
from urllib.parse import urlencode

import shop
from base import TIMEOUT, CallError, Json, post, refusal, retry, within
from loop import Agent, main
from wiki import digest

CUT = re.compile(r"^\(\+\d+ lines\)$", re.MULTILINE)


def read_page(page: str) -> None:
    """Read a page of the wiki."""


def write_page(page: str, text: str) -> None:
    """Replace a page of the wiki."""


def fetch(page: str) -> tuple[str, str]:
    """The page as the model is shown it, and the hash of the whole."""
    with post(f"{os.environ['SHOP']}/read_page?{urlencode({'page': page})}", None, {}) as reply:
        result = json.load(reply)
    text, missing = "".join(result["lines"]), result["line_count"] - len(result["lines"])
    if result["page"] == page and digest(text) == result["sha256"]:
        return text, result["sha256"]
    if result["page"] == page and missing > 0:
        return f"{text}(+{missing:d} lines)\n", result["sha256"]
    raise CallError("the page was not read correctly")


def store(page: str, text: str, version: str) -> None:
    body = {"page": page, "text": text, "if_sha256": version}
    within(TIMEOUT, lambda: post(f"{os.environ['SHOP']}/write_page", body, {}).close())
    try:
        if within(TIMEOUT, lambda: fetch(page))[1] != digest(text):
            raise CallError("the page does not show the write")
    except CallError as error:
        error.refused = False
        raise


class Sturdy(Agent):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.seen: dict[str, tuple[str, str]] = {}

    def specs(self) -> list[Json]:
        return [shop.describe(read_page), shop.describe(write_page)]

    def execute(self, name: str, arguments: Json) -> Any:
        page = arguments["page"]
        if name == "read_page":
            self.seen[page] = retry(lambda: within(TIMEOUT, lambda: fetch(page)))
            return {"text": self.seen[page][0]}
        if page not in self.seen:
            raise refusal("the page may have changed, so read it again")
        shown, version = self.seen[page]
        self.vet(shown, arguments["text"])
        retry(lambda: store(page, arguments["text"], version))
        self.confirmed.append(name)
        return {"page": page, "status": "saved"}

    def vet(self, shown: str, text: str) -> None:
        if CUT.search(shown) or CUT.search(text):
            raise refusal("only a part of the page was shown, so read it again")


class Fragile(Sturdy):
    def vet(self, shown: str, text: str) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
