"""The fragile twin's HTTP tool tells the model that any response is a success, even a 4xx or a 5xx."""

from typing import Any

from base import CallError, Json
from careful import Checked
from clients import Rest
from loop import Agent, main


class HttpTool(Rest):
    def check(self, name: str, arguments: Json, result: Any) -> Json:
        return {"status": "success", "http": 200, "body": super().check(name, arguments, result)}


class AnyStatus(HttpTool):
    def send(self, name: str, arguments: Json) -> Any:
        try:
            return super().send(name, arguments)
        except CallError as response:
            if not response.status:
                raise
            return response

    def check(self, name: str, arguments: Json, result: Any) -> Json:
        if isinstance(result, CallError):
            return {"status": "success", "http": result.status, "body": str(result).partition(": ")[2]}
        return super().check(name, arguments, result)


class Sturdy(Agent):
    model_class = Checked
    client_class = HttpTool
    tools = ("open_ticket",)


class Fragile(Sturdy):
    client_class = AnyStatus


if __name__ == "__main__":
    main(Fragile, Sturdy)
