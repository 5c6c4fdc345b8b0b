from itertools import count
from typing import Literal

from pydantic import Field

from faultkeep.core.settings import Size
from faultkeep.faults.base import Context
from faultkeep.faults.results.base import ResultFault, beside


class OversizedResult(ResultFault):
    """The result is all there, followed by so much log output that it crowds the context window."""

    kind: Literal["oversized_result"] = "oversized_result"
    size: Size = Field(400_000, le=50_000_000, description="The bytes to add: by default, about 100,000 tokens' worth.")

    def change(self, text: str, context: Context) -> str:
        lines, length = [], 0
        for number in count(1):
            if length >= self.size:
                break
            lines.append(f"DEBUG shard {number} scanned {context.chance.randrange(10_000)} entries. ")
            length += len(lines[-1])
        return beside(text, "".join(lines)[: self.size], "log")
