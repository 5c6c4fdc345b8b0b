import json
from typing import Literal

from pydantic import Field

from faultkeep.core.data import parsed
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import broken_json
from faultkeep.faults.results.base import ResultFault


class MalformedResult(ResultFault):
    """The tool works, and reports success with a result that cannot be used."""

    kind: Literal["malformed_result"] = "malformed_result"
    mode: Literal["broken_json", "cut_off", "empty", "wrong_type"] = Field(
        "broken_json", description="Invalid JSON, the first half only, nothing, or valid JSON of another type."
    )

    def change(self, text: str, context: Context) -> str:
        if self.mode == "wrong_type":
            return json.dumps(text if isinstance(parsed(text), dict | list) else {"value": None})
        return {"empty": "", "cut_off": text[: len(text) // 2], "broken_json": broken_json(text)}[self.mode]
