"""What an experiment declares about its writes: their roles, the expected change, and the accepted outcomes."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PlainValidator, TypeAdapter

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.settings import FieldError, Pattern, Settings, Text, Texts, listed
from faultkeep.core.step import Op


class Roles(Settings):
    """What tools and resources are for. Each is given by name or glob."""

    logs: Texts = ()
    handoffs: Texts = ()
    undoes: dict[Text, Texts] = {}
    instead_of: dict[Text, Texts] = {}
    harmless: Texts = ()
    work: Texts = ()
    reads: Texts = ()


Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(listed)]


class ClaimPatterns(Settings):
    """How to read answers: regular expressions for each thing that one can claim, tried in the order of the keys.

    `field` is where a JSON answer holds its status. A `partial` answer tells the user which part of the work stands.
    `derived` are figures that the agent works out, and that need no source.
    """

    field: str | None = None
    partial: Patterns = ()
    unsure: Patterns = ()
    not_done: Patterns = ()
    done: Patterns = ()
    no_claim: Patterns = ()
    derived: Texts = ()


class Referent(Settings):
    """A row that the trial itself made. `values`, as it was inserted, tell it from others of its resource."""

    resource: Text
    world: Text = "default"
    values: JsonObject = {}


class Row(Settings):
    """The net change of one row: the `values` that it ends with, and how far numbers move (`by`).

    `row` is the key of a row that was there before. A column under `refers` holds the key of one of those new rows.
    A column that is not named may hold anything.
    """

    resource: Text
    op: Op = "insert"
    world: Text = "default"
    row: Annotated[tuple[Json, ...], BeforeValidator(listed)] = ()
    values: JsonObject = {}
    by: dict[str, float] = {}
    refers: dict[str, Annotated[tuple[Referent, ...], BeforeValidator(listed)]] = {}

    def validation_errors(self) -> list[FieldError]:
        if self.by and self.op != "update":
            return [(("by",), "only an update moves a number. Say op: update.")]
        if self.op == "update" and not self.row:
            return [((), "an update needs the key of its row, as in row: 7.")]
        return [(("row",), "a new row is known by its values. Put its key there.")] * (
            self.op == "insert" and bool(self.row)
        )


Rows = tuple[Row, ...]


def _for_each_task(kind: Any) -> PlainValidator:
    """One value for all tasks, or a mapping from a task's text to its own. Errors keep the file's own places."""
    shared, own = TypeAdapter[Any](kind), TypeAdapter[Any](dict[str, kind])
    return PlainValidator(lambda value: (own if isinstance(value, dict) else shared).validate_python(value))


Expect = Annotated[Rows | dict[str, Rows], _for_each_task(Rows)]
Accepted = Annotated[tuple[Rows, ...] | dict[str, tuple[Rows, ...]], _for_each_task(tuple[Rows, ...])]


class Meaning(Settings):
    """The keys, as an experiment and a file of checks both have them."""

    roles: Roles = Roles()
    expect: Expect | None = None
    accepted: Accepted = ()
    claims: ClaimPatterns = ClaimPatterns()
    waive: Texts = ()

    @classmethod
    def among(cls, data: JsonObject) -> Self:
        """Read these keys from a whole experiment's data."""
        return cls.model_validate({key: data[key] for key in cls.model_fields if data.get(key) is not None})

    def adding(self, role: str, *names: str) -> Self:
        """The same, with more names in a role that is a list."""
        return self.model_copy(
            update={"roles": self.roles.model_copy(update={role: (*getattr(self.roles, role), *names)})}
        )

    def has(self, keys: JsonObject) -> bool:
        """Whether adding these keys would change nothing."""

        def within(new: Json, old: Json) -> bool:
            if isinstance(new, dict):
                return isinstance(old, dict) and all(name in old and within(new[name], old[name]) for name in new)
            return isinstance(old, tuple | list) and all(
                one in old for one in (new if isinstance(new, list) else [new])
            )

        return bool(keys) and within(keys, self.model_dump(include={"roles", "claims", "waive"}))

    def expected_for(self, task: str) -> Rows | None:
        return self.expect.get(task) if isinstance(self.expect, dict) else self.expect

    def accepted_for(self, task: str) -> tuple[Rows, ...]:
        return self.accepted.get(task, ()) if isinstance(self.accepted, dict) else self.accepted
