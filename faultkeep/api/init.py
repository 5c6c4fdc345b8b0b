"""Writing a first experiment."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from faultkeep.api.discovery import discover
from faultkeep.api.watcher import Watcher
from faultkeep.core.errors import BadInput
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.home import Home
from faultkeep.loader.draft import as_lines, proposed_roles
from faultkeep.loader.schema import schema


async def write_experiment(
    command: Sequence[str], path: Path, watcher: Watcher, *, task: str | None = None, upstream: str | None = None
) -> list[str]:
    """Run `command` once in the folder of `path`, and write its experiment there. Returns notes for the user."""
    if path.exists():
        raise BadInput(f"{path} exists. Delete it first, or name another file with -o.")
    if not (folder := path.absolute().parent).is_dir():
        raise BadInput(f"there is no folder {path.parent}.")
    derived, home = await discover(command, folder, watcher, task=task, upstream=upstream), Home.find()
    closing, problems = derived.run.closing, [f"To fix before it runs: {problem}" for problem in derived.problems]
    names = {
        *(closing.tools if closing else ()),
        *(name for own in (closing.resources.values() if closing else ()) for name in own),
    }
    lines = [
        f"# yaml-language-server: $schema={os.path.relpath(home.path / 'experiment.schema.json', folder)}",
        *as_lines(derived.data),
        *(f"# {''.join(filter(str.isprintable, line))}" for problem in problems for line in problem.splitlines()),
        *proposed_roles(names),
        "packs: [ambiguous-write]  # for `run`; `explore` needs none, and `faultkeep list packs` has more",
        "trials: 3",
    ]
    home.create()
    write_whole(home.path / "experiment.schema.json", json.dumps(schema()).encode())
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [*derived.notes, *problems]
