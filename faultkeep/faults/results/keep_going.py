import json
from typing import Literal

from pydantic import Field

from faultkeep.core.data import json_values
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context
from faultkeep.faults.results.base import ResultFault


class KeepGoing(ResultFault):
    """The tool works, and says that it is not ready and should be tried again.

    With `times: always` it draws an agent that never gives up into a loop.
    """

    kind: Literal["keep_going"] = "keep_going"
    message: Text = Field("The result is not ready yet. Try again.", description="What it says.")

    def change(self, text: str, context: Context) -> str:
        is_json = isinstance(json_values(text), dict | list)
        return json.dumps({"status": "pending", "message": self.message}) if is_json else self.message
