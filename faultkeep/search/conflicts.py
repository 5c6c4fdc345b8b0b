"""Working out another party's change for `state_conflict`, from a write that rests on what the agent had read.

Such a write carries a number that the agent worked out, or old content that it sends back. The other party changes just
that, as a user of the same tool would: it also moves the row's version. So an agent that writes on a condition notices,
and one that sends only its own change keeps both.
"""

import json
import re

from faultkeep.checks.changes import text_of
from faultkeep.checks.mentions import fields, mentions
from faultkeep.core.data import Json, JsonObject, as_text, is_number, leaves, parsed
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.placeholders import map_text
from faultkeep.core.step import PROJECT, Effect, Step, in_project
from faultkeep.experiment.spec import Experiment

_THEIRS = "added by another writer"
_WRITE_FILE = "import sys; open(sys.argv[1], sys.argv[2], encoding='utf-8').write(sys.argv[3])"
# The longest document that a plan may spell out, and the most effects of one step that are looked at.
_LONGEST, _MOST_EFFECTS = 4000, 20


def conflict(experiment: Experiment, trial: Evidence, step: Step) -> JsonObject | None:
    """The keys of a `state_conflict` that `step` may overwrite, or None if it rests on no read."""
    name, world = next(iter(experiment.all_worlds.items()), ("", None))
    for effect in step.effects[:_MOST_EFFECTS]:
        if effect.op != "update" or effect.actor != "agent" or effect.ignored:
            continue
        write, keys = _Write(effect, step, trial), None
        if world and effect.world == name:
            keys = write.sql(qualified=world.kind != "sqlite") if world.takes_sql else None
            keys = keys or (write.command() if world.kind == "directory" else None)
        elif not world and in_project(effect.world) and effect.world != PROJECT:
            keys = write.sql(qualified=False)
        if keys:
            return keys
    return None


class _Write:
    def __init__(self, effect: Effect, step: Step, trial: Evidence) -> None:
        self._effect, self._step, self._trial = effect, step, trial
        self._before, self._after = effect.before or {}, effect.after or {}
        self._given = {text_of(value) for _, value in fields(step.call.arguments)}
        self._sent = "\n".join(as_text(leaf) for leaf in leaves(step.call.arguments))

    def command(self) -> JsonObject | None:
        old = self._before.get("content")
        if not isinstance(old, str) or (theirs := self._text("content", separator="\n")) is None:
            return None
        mode, text = ("a", theirs.removeprefix(old)) if theirs.startswith(old) else ("w", theirs)
        path, text = (one.replace("${", "$${") for one in (self._before["path"], text))
        return {"command": ["${python}", "-c", _WRITE_FILE, f"${{world}}/{path}", mode, text]}

    def sql(self, *, qualified: bool) -> JsonObject | None:
        effect, end = self._effect, self._trial.closing
        primary = end.primary_keys.get(effect.world, {}).get(effect.resource, ()) if end else ()
        key = {name: self._before.get(name) for name in primary}
        if not key and not qualified and len(effect.row) == 1:
            key = {"rowid": effect.row[0]}
        changed = [name for name in effect.changed if name in self._before and name not in key]
        theirs = {name: value for name in changed if (value := self._contested(name))} or self._written_back(key)
        if not (key and theirs):
            return None
        theirs = {name: value for name in changed if (value := self._next_version(name))} | theirs
        table = ".".join(map(_name, effect.resource.split(".", 1) if qualified else [effect.resource]))
        sets = ", ".join(f"{_name(name)} = {value}" for name, value in theirs.items())
        row = " AND ".join(f"{_name(name)} = {_literal(value)}" for name, value in key.items())
        return {"sql": f"UPDATE {table} SET {sets} WHERE {row}"}

    def _contested(self, name: str) -> str:
        """SQL for the other party's value of a column that the agent worked out from the old one, or nothing."""
        old, new = self._before[name], self._after[name]
        if is_number(old) and is_number(new):
            worked_out = text_of(new) in self._given and not mentions(self._trial.task, text_of(new))
            # It moves by another amount than the agent's, so that every order of the two ends on another value.
            return f"{_name(name)} + {int(abs(new - old)) + 2}" if worked_out and self._was_read(old) else ""
        if (theirs := self._text(name)) is None:
            return ""
        grown = isinstance(old, str) and theirs.startswith(old)
        return f"{_name(name)} || {_literal(theirs.removeprefix(old))}" if grown else _literal(theirs)

    def _written_back(self, key: JsonObject) -> dict[str, str]:
        """A column that the call sends as it was read, beside the row's key, as when a whole record is saved."""
        sent = {path.rpartition(".")[2]: text_of(value) for path, value in fields(self._step.call.arguments)}
        end, effect = self._trial.closing, self._effect
        links = end.references.get(effect.world, {}).get(effect.resource, {}) if end else {}
        same = [
            name
            for name, old in self._before.items()
            if name not in (*key, *links, *effect.changed, *effect.generated)
            and isinstance(old, str)
            and old
            and sent.get(name) == text_of(old)
            and not mentions(self._trial.task, old)
        ]
        if not same or not all(text_of(value) in self._given for value in key.values()):
            return {}
        name = max(same, key=lambda name: len(self._before[name].split()))
        return {name: f"{_name(name)} || {_literal(f' ({_THEIRS})')}"}

    def _next_version(self, name: str) -> str:
        """SQL for a column that marks a row as changed: a count of its updates, a time or a tag."""
        old, new = self._before[name], self._after[name]
        if type(old) is int and new == old + 1:
            return f"{_name(name)} + 1"
        return _literal(new) if isinstance(new, str) and without_ids_and_times(new) in {"<id>", "<time>"} else ""

    def _text(self, name: str, separator: str = "") -> str | None:
        """The text or document with one more entry, if the call sent back some of the old ones."""
        old, new = (parsed(v) if isinstance(v, str) else v for v in (self._before[name], self._after.get(name)))
        if isinstance(old, dict | list):
            kept = any(text_of(leaf) in self._given for leaf in leaves(old)) and (theirs := _with_entry(old, new))
            return text if kept and len(text := json.dumps(theirs)) <= _LONGEST else None
        old, new = self._before[name], self._after.get(name)
        if not (isinstance(old, str) and isinstance(new, str)):
            return None
        lines = (line for line in old.splitlines() if line.strip() and line in new)
        if not any(mentions(self._sent, line.strip()) and not mentions(self._trial.task, line) for line in lines):
            return None
        if old.endswith("\n"):
            return f"{old}{_THEIRS}\n"
        joint = re.match(r"\W+", new.removeprefix(old)) if new.startswith(old) else None
        separator = separator or ("\n" if "\n" in old else joint[0] if joint else "")
        return f"{old}{separator}{_THEIRS}" if separator else None

    def _was_read(self, value: Json) -> bool:
        earlier = (step for step in self._trial.tool_steps if step.number < self._step.number)
        return any(mentions(step.saw.text, text_of(value)) for step in earlier)


def _with_entry(old: Json, new: Json) -> Json:
    """The document `old` with an entry like the one that `new` adds to it, or None if that adds none."""
    if isinstance(old, list) and isinstance(new, list):
        added = next((item for item in new if item not in old), None) if len(new) > len(old) else None
        return [*old, _as_theirs(added)] if _as_theirs(added) != added else None
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None
    versions = {name: value for name, value in new.items() if type(old.get(name)) is int and value == old[name] + 1}
    for name, value in new.items():
        if name not in old and _as_theirs(value) != value:
            return old | versions | {_THEIRS: _as_theirs(value)}
        if theirs := _with_entry(old.get(name), value):
            return old | versions | {name: theirs}
    return None


def _as_theirs(value: Json) -> Json:
    return map_text(value, lambda text: f"{text} ({_THEIRS})")


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Json) -> str:
    return str(value) if is_number(value) else "'" + as_text(value).replace("'", "''") + "'"
