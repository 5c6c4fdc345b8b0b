"""When a fault fires."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import PlainValidator, ValidationError

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.exchange import Boundary
from faultkeep.core.matching import fits, named
from faultkeep.core.settings import Mistake, Positive, Settings, Share, mistakes, of_kind, places
from faultkeep.core.step import Arrival
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault


def _times(value: object) -> int | Literal["always"]:
    if value == "always":
        return "always"
    if isinstance(value, bool) or not str(value).isdecimal() or int(str(value)) < 1:
        raise ValueError(f"expected a whole number from 1, or always, but found {value!r}.")
    return int(str(value))


class When(Settings):
    """Which calls a fault hits: from the `nth` that matches, until it has fired `times` times."""

    tool: str | None = None
    model: str | None = None
    where: JsonObject = {}
    nth: Positive = 1
    times: Annotated[int | Literal["always"], PlainValidator(_times)] = 1
    probability: Share | None = None

    def complaints(self) -> list[Mistake]:
        never: list[Mistake] = [(("probability",), "a probability of 0 never fires. Raise it, or remove the fault.")]
        return self.exactly_one("tool", "model") or (never if self.probability == 0 else [])

    @property
    def boundary(self) -> Boundary:
        return "model" if self.tool is None else "tool"

    @property
    def target(self) -> str:
        return self.tool or self.model or ""

    def names(self, call: Arrival) -> bool:
        """Whether `call` is to the target. A model goes by its name in the file or in the request."""
        if call.boundary != self.boundary or not call.counts:
            return False
        if call.boundary == "tool":
            return named(self.target, call.name)
        return any(fnmatchcase(name, self.target) for name in (call.name, str(call.arguments.get("model"))))

    def matches(self, call: Arrival) -> bool:
        return self.names(call) and fits(self.where, call.arguments)


class Trigger(Record):
    """A rule as a workflow sees it: plain data, with none of the fault's code."""

    kind: str
    when: When


class Rule(Record):
    """A fault, and when it fires."""

    fault: Fault
    when: When

    @property
    def trigger(self) -> Trigger:
        return Trigger(kind=self.fault.kind, when=self.when)


def _rule(data: object) -> Rule:
    if isinstance(data, Rule):
        return data
    given = dict(data) if isinstance(data, Mapping) else {"kind": data}
    found: list[Mistake] = []
    when = fault = None
    try:
        if "when" in given:
            when = When.model_validate(given.pop("when"))
        else:
            found.append(((), "'when' is missing. Say which calls it hits, as in when: {tool: NAME}."))
    except ValidationError as error:
        found += [(("when", *place), text) for place, text in places(error)]
    try:
        fault = of_kind(given, FAULTS, "fault")
    except ValidationError as error:
        found += places(error)
    if fault is None or when is None:
        raise mistakes(*found)
    if objection := fault.objection(when.boundary):
        raise mistakes(((), f"{fault.kind} {objection}."))
    if "times" not in when.model_fields_set:
        when = when.model_copy(update={"times": fault.usual_times()})
    return Rule(fault=fault, when=when)


WrittenRule = Annotated[Rule, PlainValidator(_rule)]
