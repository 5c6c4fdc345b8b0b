"""The fragile twin gives an MCP error result no failure code, so the model is told that the call succeeded."""

from dataclasses import dataclass
from typing import Any

from base import CallError, Json
from clients import Mcp
from loop import main
from tidy import Careful


@dataclass
class Execution:
    output: Any = None
    problem: str = ""
    code: int = 0


class Coded(Mcp):
    def unpack(self, result: Json) -> Any:
        return result

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        text = "".join(block.get("text", "") for block in result["content"])
        execution = self.failed(text) if result.get("isError") else Execution(super().check(name, arguments, text))
        if execution.code:
            raise CallError(execution.problem)
        return {"success": True, "output": execution.output}

    def failed(self, text: str) -> Execution:
        return Execution(problem=text, code=1)


class Uncoded(Coded):
    def failed(self, text: str) -> Execution:
        return Execution(problem=text)


class Sturdy(Careful):
    client_class = Coded


class Fragile(Sturdy):
    client_class = Uncoded


if __name__ == "__main__":
    main(Fragile, Sturdy)
