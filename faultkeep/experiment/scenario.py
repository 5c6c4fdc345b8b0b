"""A named plan of faults, with checks of its own."""

from typing import Annotated

from pydantic import Field, PlainValidator, ValidationInfo

from faultkeep.checks import CHECKS
from faultkeep.checks.base import Check
from faultkeep.core.settings import Settings, Text, of_kind
from faultkeep.faults.plan import Trigger, WrittenRule


def _check(data: object, info: ValidationInfo) -> Check:
    return data if isinstance(data, Check) else of_kind(data, CHECKS, "check", info.context)


WrittenCheck = Annotated[Check, PlainValidator(_check)]


class Scenario(Settings):
    """Its `checks` join the experiment's. An `optional` one, as a pack's are, may have nothing to hit in this agent."""

    name: Annotated[Text, Field(min_length=1, max_length=100)]
    description: Text = ""
    faults: tuple[WrittenRule, ...] = ()
    checks: tuple[WrittenCheck, ...] = ()
    optional: bool = False

    def plan(self, handoffs: tuple[str, ...] = ()) -> tuple[Trigger, ...]:
        """The triggers of its faults. `handoffs` are the tools that have that role."""
        return tuple(rule.trigger.replace(optional=self.optional, handoffs=handoffs) for rule in self.faults)
