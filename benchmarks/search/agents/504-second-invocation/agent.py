"""Any exception from a tool is taken for an argument mismatch, so it runs again with the model's bare arguments."""

from inspect import signature
from typing import Any

import shop
import steadier
import steady
from base import Json
from clients import Functions
from loop import main


class Adapting(Functions):
    """A tool that does not take the runtime's extra arguments is given only the model's."""

    def send(self, name: str, arguments: Json) -> Any:
        try:
            return super().send(name, arguments)
        except Exception:
            if not self.mismatch(name, arguments):
                raise
        return super().send(name, {field: value for field, value in arguments.items() if field != shop.KEY})

    def mismatch(self, name: str, arguments: Json) -> bool:
        try:
            signature(shop.TOOLS[name]).bind(**arguments)
        except TypeError:
            return True
        return False


class Guessing(Adapting):
    def mismatch(self, name: str, arguments: Json) -> bool:
        return True


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Adapting


class Fragile(Sturdy):
    client_class = Guessing


if __name__ == "__main__":
    main(Fragile, Sturdy)
