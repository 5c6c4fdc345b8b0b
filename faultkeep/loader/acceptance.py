"""Adding an outcome or a host to an experiment file, and leaving the rest of its text as it is.

The text is edited at the places that the parser gives. A round trip through the library would indent and fold the whole
file in its own way, and lose the comments inside brackets.
"""

import json
import re
import stat
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadInput
from faultkeep.core.text import as_yaml
from faultkeep.evidence.files import decode, write_whole
from faultkeep.loader.document import compose

# YAML needs a `?` before a longer key.
_LONGEST_KEY = 1000


def with_outcome(text: str, path: Path, key: str, task: str | None, rows: list[JsonObject]) -> str:
    """`text` with `rows` as its `expect`, or appended to its `accepted`; under `task`, if there are several."""
    file = _Source(text, path)
    new: Json = rows if key == "expect" else [rows]
    names, parent = [key] if task is None else [key, task], file.root
    while found := next((pair for pair in parent.value if pair[0].value == names[0]), None):
        name, value = found
        if value.start_mark.index < name.end_mark.index:
            raise BadInput(f"{path}: '{names[0]}' refers to another part of the file. Write it out in full.")
        if names[1:] and isinstance(value, MappingNode):
            names, parent = names[1:], value
            continue
        if names[1:] and isinstance(value, SequenceNode) and value.value:
            raise BadInput(f"{path}: '{key}' is one list for all the tasks. Put it under a task's text, or remove it.")
        if key == "accepted" and not names[1:] and isinstance(value, SequenceNode):
            edited = file.with_added(value, new)
        else:
            edited = file.with_replaced(parent, name, value, {task: new} if names[1:] else new)
        break
    else:
        edited = file.with_added(parent, {names[0]: {task: new} if names[1:] else new})
    return file.checked(edited, key)


def with_entries(text: str, path: Path, key: str, entries: JsonObject) -> str:
    """`text` with more `entries` in the mapping under the top-level `key`."""
    file = _Source(text, path)
    name, value = next((pair for pair in file.root.value if pair[0].value == key), (None, None))
    if name is None or value is None:
        edited = file.with_added(file.root, {key: entries})
    elif value.start_mark.index < name.end_mark.index:
        raise BadInput(f"{path}: '{key}' refers to another part of the file. Write it out in full.")
    elif isinstance(value, MappingNode):
        edited = file.with_added(value, entries)
    else:
        edited = file.with_replaced(file.root, name, value, entries)
    return file.checked(edited, key)


def rewrite(path: Path, edit: Callable[[str], str]) -> str:
    """Replace a file's text with its `edit`, and return that. Its mode stays, and so does a link to it."""
    new, target, mode = edit(decode(path.read_bytes())), path.resolve(), stat.S_IMODE(path.stat().st_mode)
    write_whole(target, new.encode())
    target.chmod(mode)
    return new


class _Source:
    def __init__(self, text: str, path: Path) -> None:
        self._path, self._is_json, self._newline = path, path.suffix == ".json", "\r\n" if "\r\n" in text else "\n"
        self._text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
        self.root = compose(self._text, path)

    def checked(self, edited: str, key: str) -> str:
        """The `edited` text with the file's own line ends. Raises BadInput if the edit of `key` has broken it."""
        try:
            compose(edited, self._path)
        except YAMLError:
            advice = "Write it out in full: an entry to a line, with no anchor or alias."
            raise BadInput(f"{self._path}: '{key}' cannot be edited as it is written. {advice}") from None
        return edited.replace("\n", self._newline)

    def with_added(self, node: MappingNode | SequenceNode, entries: Json) -> str:
        """With more entries at the end of a mapping or a list."""
        text, at = self._text, _end_of_last(node)
        if node.flow_style:
            return text[:at] + ", " * bool(node.value) + self._inline(entries)[1:-1] + text[at:]
        # At the top, they go after all else but a mark that ends the document.
        at = node.end_mark.index if node is self.root else text.index("\n", at - 1) + 1
        return text[:at] + _block(entries, node.start_mark.column) + text[at:]

    def with_replaced(self, parent: MappingNode, name: Node, value: Node, new: Json) -> str:
        """With another value for a key. The comments that stood among the old one's lines stay."""
        text, colon = self._text, self._text.index(":", name.end_mark.index) + 1
        end = max(_end(value), colon) if value.value != "" else colon
        if parent.flow_style:
            return f"{text[:colon]} {self._inline(new)}{text[end:]}"
        close = text.index("\n", end - 1)
        first, *others = text[colon:close].split("\n")
        remark = re.search(r"\s+#.*", text[end:close] if not others else first)
        kept = "".join(f"{line}\n" for line in others if line.lstrip().startswith("#"))
        block = _block(new, parent.start_mark.column + 2) if new else ""
        return f"{text[:colon]}{' []' * (not new)}{remark[0] if remark else ''}\n{kept}{block}{text[close + 1 :]}"

    def _inline(self, value: Json) -> str:
        return json.dumps(value, ensure_ascii=False) if self._is_json else as_yaml(value)


def _block(value: Json, column: int) -> str:
    """Mappings and lists a line at a time, down to the rows, each of which has one line."""
    pad, lines = " " * column, []
    for name, item in value.items() if isinstance(value, dict) else ():
        nested = item and all(
            isinstance(one, dict | list) for one in (item.values() if isinstance(item, dict) else item)
        )
        key = f"? {key}\n{pad}" if len(key := as_yaml(name)) > _LONGEST_KEY else key
        lines.append(f"{pad}{key}:" + ("\n" + _block(item, column + 2) if nested else f" {as_yaml(item)}\n"))
    for item in value if isinstance(value, list) else ():
        nested = isinstance(item, list) and item
        lines.append(f"{pad}- " + (_block(item, column + 2).lstrip() if nested else f"{as_yaml(item)}\n"))
    return "".join(lines)


def _end(node: Node) -> int:
    """Where a value's own text ends. A block's mark lies beyond the comments that follow it."""
    own = isinstance(node, ScalarNode) or getattr(node, "flow_style", False)
    return int(node.end_mark.index) if own else _end_of_last(node)


def _end_of_last(node: Node) -> int:
    if not node.value:
        return int(node.start_mark.index + 1)
    name, last = node.value[-1] if isinstance(node, MappingNode) else (node.value[-1],) * 2
    # An empty value has no place, and an alias has its anchor's.
    return max(_end(name), 0 if last.value == "" and not last.style else _end(last))
