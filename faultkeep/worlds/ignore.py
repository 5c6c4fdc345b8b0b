"""Which tables and columns stay out of the ledger."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase

from faultkeep.core.bulk import every_row
from faultkeep.core.step import Effect
from faultkeep.worlds.definitions import only_adds

_WRITES = {"thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel"}
# LangGraph's checkpointers for SQLite and Postgres. The columns tell their tables from a user's of the same name.
_CHECKPOINTS = {
    "checkpoints": {"thread_id", "checkpoint_ns", "checkpoint", "metadata"},
    "writes": _WRITES,
    "checkpoint_writes": _WRITES,
    "checkpoint_blobs": {"thread_id", "checkpoint_ns", "channel", "blob"},
    "checkpoint_migrations": {"v"},
}


class IgnoreRules:
    """Ignores checkpoint tables, additions to the `schema` resource, and what `patterns` match.

    The last matching pattern decides, and one that starts with `!` includes its matches again.
    """

    def __init__(self, patterns: Sequence[str], schema: str | None) -> None:
        self.schema = schema
        self._patterns = [pattern.lower() for pattern in patterns]
        self._unmatched = {pattern.removeprefix("!") for pattern in self._patterns}

    def hides(self, name: str, columns: Iterable[str] = (), *, hidden: bool = False) -> bool:
        """Whether the resource or column `name` is ignored. `columns` are a table's, and `hidden` is the default."""
        with suppress(KeyError):
            hidden = _CHECKPOINTS[name.rpartition(".")[2]] <= set(columns)
        for pattern in self._patterns:
            if fnmatchcase(name.lower(), glob := pattern.removeprefix("!")):
                hidden = glob == pattern
                self._unmatched.discard(glob)
        return hidden

    def mark_all(self, effects: Iterable[Effect]) -> Iterator[Effect]:
        """`effects` as `mark` leaves them. A bulk update of an ignored column may change only that in some rows."""
        for effect in effects:
            marked = self.mark(effect)
            if effect.more and effect.op == "update" and marked.generated != effect.generated:
                rows = list(map(self.mark, every_row([effect])))
                if any(row.ignored != marked.ignored for row in rows):
                    yield from rows
                    continue
            yield marked

    def mark(self, effect: Effect) -> Effect:
        """`effect`, marked as ignored if it is, and with its ignored columns marked as generated."""
        if effect.unobserved:
            return effect.replace(unobserved=0) if self.hides(effect.resource) else effect
        if effect.resource == self.schema and not effect.ignored:
            unwanted = self.hides(effect.resource) or self.hides(effect.values["of"])
            incidental = not unwanted and self.hides(effect.resource, hidden=only_adds(effect))
            return effect.replace(ignored=unwanted or incidental, incidental=incidental)
        columns = [name for name in effect.values if self.hides(f"{effect.resource}.{name}")]
        dropped = effect.before is not None and effect.before.keys() - effect.values.keys()
        only_those = effect.op == "update" and not dropped and set(effect.changed) <= set(columns)
        ignored = effect.ignored or only_those or self.hides(effect.resource, effect.values)
        generated = tuple(dict.fromkeys((*effect.generated, *columns)))
        return effect.replace(ignored=ignored, generated=generated, muted=tuple(columns))

    def misspelt(self, resources: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """The patterns that have matched nothing and resemble a name in `resources`, each with that name."""
        names = [*resources, *(f"{table}.{column}" for table, columns in resources.items() for column in columns)]
        for name in (lowered := [name.lower() for name in names]):
            self.hides(name)
        close = {pattern: get_close_matches(pattern, lowered, 1, 0.75) for pattern in sorted(self._unmatched)}
        return {pattern: found[0] for pattern, found in close.items() if found}
