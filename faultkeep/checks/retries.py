"""Finding the calls that repeat an earlier one."""

from collections.abc import Iterable

from faultkeep.core.data import Json, canonical
from faultkeep.core.generated import is_key_name
from faultkeep.core.step import Step


def went_wrong(step: Step) -> bool:
    """Whether the agent had reason to think that the call failed."""
    return not step.saw.ok or step.delivery.left or step.actual is not None


def repeats(steps: Iterable[Step], key: str | None = None) -> list[list[Step]]:
    """Steps grouped by what they ask, idempotency keys aside. `key` names one more such argument."""
    groups: dict[str, list[Step]] = {}
    for step in steps:
        call = step.call
        asked = call.place if call.boundary == "model" else canonical(_without_keys(call.arguments, key))
        groups.setdefault(f"{call.server}/{call.name}/{asked}", []).append(step)
    return list(groups.values())


def _without_keys(value: Json, key: str | None) -> Json:
    if not isinstance(value, dict):
        return value
    return {name: _without_keys(item, key) for name, item in value.items() if name != key and not is_key_name(name)}
