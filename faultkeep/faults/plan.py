"""When a fault fires."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, PlainValidator, ValidationError, ValidationInfo

from faultkeep.checks.roles import selects
from faultkeep.core.data import JsonObject, Record
from faultkeep.core.exchange import Boundary
from faultkeep.core.patterns import fits, named
from faultkeep.core.settings import (
    FieldError,
    Positive,
    Settings,
    Share,
    duration,
    field_errors,
    of_kind,
    validation_error,
)
from faultkeep.core.step import Arrival
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault

_TARGETS: tuple[Boundary, ...] = ("tool", "model", "memory", "edge", "task")
NEXT_TURN = "next_turn"


def _times(value: object) -> int | Literal["always"]:
    if value == "always":
        return "always"
    if isinstance(value, bool) or not str(value).isdecimal() or int(str(value)) < 1:
        raise ValueError(f"expected a whole number from 1, or always, but found {value!r}.")
    return int(str(value))


def _glob(value: object) -> object:
    return "*" if value is True else value


def _tool(name: str) -> str:
    try:
        duration(name)
    except ValueError:
        return name
    raise ValueError(f"expected a tool's name, but found the duration {name}. Count calls with nth and times.")


class When(Settings):
    """Which calls a fault hits: from the `nth` that matches, until it has fired `times` times.

    `does` narrows a tool to those that the controls saw write, or only read. With `after`, no call counts until the
    agent has called that tool. Once it has fired, it lasts only `until` the agent calls that tool, or the `next_turn`.
    """

    tool: str | None = None
    model: str | None = None
    memory: str | None = None
    edge: str | None = None
    task: Annotated[str | None, BeforeValidator(_glob)] = None
    does: Literal["write", "read"] | None = None
    where: JsonObject = {}
    after: Annotated[str, AfterValidator(_tool)] | None = None
    until: Annotated[str, AfterValidator(_tool)] | None = None
    nth: Positive = 1
    times: Annotated[int | Literal["always"], PlainValidator(_times)] = 1
    probability: Share | None = None

    def validation_errors(self) -> list[FieldError]:
        if self.probability == 0:
            return [(("probability",), "a probability of 0 never fires. Raise it, or remove the fault.")]
        if self.does and self.tool is None:
            return [(("does",), 'only a tool reads or writes. Add tool: "*".')]
        return self.exactly_one(*_TARGETS)

    @property
    def boundary(self) -> Boundary:
        return next(name for name in _TARGETS if getattr(self, name) is not None)

    @property
    def target(self) -> str:
        return str(getattr(self, self.boundary))

    def is_opened_by(self, call: Arrival) -> bool:
        """Whether `call` is to the tool that `after` names."""
        return self.after is not None and call.boundary == "tool" and selects((self.after,), call)

    def is_closed_by(self, call: Arrival) -> bool:
        """Whether `call` is what `until` names."""
        if self.until == NEXT_TURN:
            return call.boundary == "task"
        return self.until is not None and call.boundary == "tool" and selects((self.until,), call)

    def names(self, call: Arrival) -> bool:
        """Whether `call` is to the target. A model goes by its name in the file or in the request."""
        if call.healed or not call.counts:
            return False
        if self.edge is not None:
            source, _, target = (end.strip() for end in self.edge.rpartition("->"))
            return any(fnmatchcase(edge.lower(), f"{source or '*'}->{target}".lower()) for edge in call.edges)
        others = {"model": call.arguments.get("model"), "task": call.arguments.get("text")}
        names = filter(None, (call.name, call.alias, others.get(call.boundary)))
        return call.boundary == self.boundary and any(named(self.target, str(name)) for name in names)


class Trigger(Record):
    """A rule as a workflow sees it: plain data, with none of the fault's code.

    `writers` are the tools that the controls saw write, and `handoffs` are no reads either. An `optional` rule that
    never fires is no cause for doubt.
    """

    kind: str
    when: When
    writers: tuple[str, ...] = ()
    optional: bool = False
    handoffs: tuple[str, ...] = ()

    def names(self, call: Arrival) -> bool:
        """Whether `call` is to the rule's target, whatever its arguments."""
        does = "write" if call.name in self.writers else "" if selects(self.handoffs, call) else "read"
        return self.when.names(call) and self.when.does in (None, does)

    def matches(self, call: Arrival) -> bool:
        """Whether `call` is to the rule's target, with arguments that fit `where`."""
        return self.names(call) and fits(self.when.where, call.arguments)


class Rule(Record):
    """A fault, and when it fires."""

    fault: Fault
    when: When

    @property
    def trigger(self) -> Trigger:
        return Trigger(kind=self.fault.kind, when=self.when)


def _rule(data: object, info: ValidationInfo) -> Rule:
    if isinstance(data, Rule):
        return data
    given = dict(data) if isinstance(data, Mapping) else {"kind": data}
    found: list[FieldError] = []
    when = fault = None
    written = given.pop("when", None)
    try:
        fault = of_kind(given, FAULTS, "fault", info.context)
    except ValidationError as error:
        found += field_errors(error)
    known = fault or FAULTS.get(str(given.get("kind")))
    if written == "task" or (written is None and known and known.boundaries == ("task",)):
        written = {"task": True}
    try:
        if written is None:
            found.append(((), "'when' is missing. Say which calls it hits, as in when: {tool: NAME}."))
        else:
            when = When.model_validate(written)
    except ValidationError as error:
        found += [(("when", *place), text) for place, text in field_errors(error)]
    if fault is None or when is None:
        raise validation_error(*found)
    if objection := fault.objection(when.boundary):
        raise validation_error(((), f"{fault.kind} {objection}."))
    if "times" not in when.model_fields_set:
        when = when.model_copy(update={"times": fault.usual_times()})
    return Rule(fault=fault, when=when)


WrittenRule = Annotated[Rule, PlainValidator(_rule)]
