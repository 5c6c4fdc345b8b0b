"""Adding an outcome to an experiment file, and leaving the rest of its text as it is."""

import io
import json
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadInput


def with_outcome(text: str, path: Path, key: str, task: str | None, rows: list[JsonObject]) -> str:
    """`text` with `rows` as its `expect`, or appended to its `accepted`; under `task`, if there are several."""
    if path.suffix == ".json":
        data = json.loads(text)
        _put(data, key, task, rows)
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    lines, root = text.splitlines(keepends=True), YAML(typ="safe", pure=True).compose(text)
    start = end = next((number for number, line in enumerate(lines) if line.rstrip() == "..."), len(lines))
    for name, value in root.value:
        if name.value == key:
            start, end = name.start_mark.line, max(name.start_mark.line + 1, _end(value))
    # Only the key's own lines are written anew, as the library would indent and fold the others in its own way.
    start, end = (0, len(lines)) if root.flow_style else (start, end)
    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        block = yaml.load("".join(lines[start:end])) or CommentedMap()
    except YAMLError:
        raise BadInput(f"{path}: '{key}' refers to another part of the file. Write it out in full.") from None
    _put(block, key, task, [_on_one_line(row) for row in rows])
    yaml.dump(block, out)
    head, newline = "".join(lines[:start]), "\r\n" if "\r\n" in text else "\n"
    head += newline if head and not head.endswith("\n") else ""
    return head + out.getvalue().replace("\r\n", "\n").replace("\n", newline) + "".join(lines[end:])


def _put(data: Json, key: str, task: str | None, rows: list[Json]) -> None:
    if task is not None and data.get(key) and not isinstance(data[key], dict):
        raise BadInput(f"'{key}' is one list for all the tasks. Put it under a task's text, or remove it.")
    place, name = (data, key) if task is None else (data.get(key) or {}, task)
    if key == "expect":
        place[name] = rows
    elif place.get(name):
        place[name].append(rows)
    else:
        place[name] = [rows]
    if task is not None:
        data[key] = place


def _end(node: Node) -> int:
    """The line after a value's last. A block's own end lies beyond the comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False) or not node.value:
        return int(node.end_mark.line + bool(node.end_mark.column))
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _on_one_line(row: JsonObject) -> CommentedMap:
    styled = CommentedMap(row)
    styled.fa.set_flow_style()
    return styled
