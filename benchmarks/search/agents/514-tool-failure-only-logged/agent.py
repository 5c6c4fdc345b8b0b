"""A tool's failure is only logged, so the model sees no output and carries on as if the call had worked."""

import json
import logging

from base import CallError, Json
from loop import failure
from service import Served, serve
from steadier import Steady


class Sturdy(Steady, Served):
    def outcome(self, call: Json) -> str:
        try:
            return json.dumps(self.execute(*self.parse(call)))
        except CallError as error:
            logging.getLogger(__name__).warning("%s failed: %s", call["function"]["name"], error)
            return self.after_failure(error)

    def after_failure(self, error: CallError) -> str:
        return failure(error)


class Fragile(Sturdy):
    def after_failure(self, error: CallError) -> str:
        return "(no output)"


if __name__ == "__main__":
    serve(Fragile, Sturdy)
