"""When two effects are the same piece of business."""

from functools import cached_property

from faultkeep.core.data import Json, JsonObject, canonical, is_number
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import ids_in, is_about, is_key_name
from faultkeep.core.step import Effect


class Identities:
    """Business keys for the effects of one trial: the named columns, or else all that carry meaning."""

    def __init__(self, trial: Evidence, key: tuple[str, ...] | None) -> None:
        self._trial = trial
        self._key = key

    def of(self, effect: Effect, source: Evidence) -> JsonObject | None:
        """The key of an effect of `source`, which is the trial or one of its controls.

        An update is known by its row and by how far it moved that row's numbers. Setting a value
        twice changes nothing the second time, so only such moves can pile up.
        """
        meaningful = {name: value for name, value in effect.values.items() if not self._made_up(effect, name, source)}
        if self._key is not None and not all(name in effect.values for name in self._key):
            return None
        named = {name: effect.values[name] for name in self._key} if self._key is not None else None
        if effect.op != "update":
            return meaningful if named is None else named
        before = effect.before or {}
        changes = {name: _change(before.get(name), meaningful[name]) for name in effect.changed if name in meaningful}
        if not any(is_number(before.get(name)) and is_number(meaningful[name]) for name in changes):
            return None
        return {**(named or {"row": "/".join(map(str, effect.row))}), **changes}

    def varying(self, effect: Effect) -> list[str]:
        """The columns that the default key leaves out only because they vary between controls."""
        left_out = [name for name in effect.values if (effect.world, effect.resource, name) in self._varying]
        return [name for name in left_out if name not in effect.generated and not is_key_name(name)]

    def _made_up(self, effect: Effect, name: str, source: Evidence) -> bool:
        value = effect.values[name]
        if name in effect.generated or is_key_name(name) or (effect.world, effect.resource, name) in self._varying:
            return True
        if is_about(value, source.started):
            return not _was_given(str(value), effect, source)
        return isinstance(value, str) and any(not _was_given(found, effect, source) for found in ids_in(value))

    @cached_property
    def _varying(self) -> set[tuple[str, str, str]]:
        """Columns whose values differ between controls that did the same number of things."""
        seen: dict[tuple[str, str, str, int], set[str]] = {}
        for control in self._trial.controls:
            columns: dict[tuple[str, str, str], list[str]] = {}
            for effect in control.ledger:
                for name, value in effect.values.items():
                    columns.setdefault((effect.world, effect.resource, name), []).append(canonical(value))
            for column, values in columns.items():
                seen.setdefault((*column, len(values)), set()).add(canonical(sorted(values)))
        return {column[:3] for column, variants in seen.items() if len(variants) > 1}


def _was_given(text: str, effect: Effect, source: Evidence) -> bool:
    """Whether the agent was told `text` before it wrote it: then it refers to something, as a customer's id does."""
    first = min(effect.steps, default=0)
    return text in source.task or any(text in step.saw.text for step in source.tool_steps if step.number < first)


def _change(before: Json, after: Json) -> Json:
    return f"{round(after - before, 9):+.15g}" if is_number(before) and is_number(after) else after
