"""Writing a first experiment."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from faultkeep.core.errors import BadFile, BadInput
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.home import Home
from faultkeep.loader.draft import Draft
from faultkeep.loader.load import load
from faultkeep.loader.project import Project
from faultkeep.loader.schema import schema
from faultkeep.worlds.sqlite.seed import create_database


def write_experiment(
    command: Sequence[str], path: Path, *, task: str | None = None, upstream: str | None = None, in_place: bool = False
) -> list[str]:
    """Write an experiment for the agent that `command` runs in the folder of `path`. Returns notes for the user."""
    if path.exists():
        raise BadInput(f"{path} exists. Delete it first, or name another file with -o.")
    if not (folder := path.absolute().parent).is_dir():
        raise BadInput(f"there is no folder {path.parent}.")
    try:
        words = shlex.split(command[0]) if len(command) == 1 else command
    except ValueError as error:
        raise BadInput(f"cannot split the command: {error}.") from None
    if not words:
        raise BadInput("give the command that runs your agent, as in: faultkeep init --task '...' python agent.py")
    home, draft = Home.find(), Draft(Project(folder, words))
    text = draft.text(task, upstream, os.path.relpath(home.path / "experiment.schema.json", folder), in_place=in_place)
    if draft.snapshot:
        if (copy := folder / draft.snapshot[1]).exists():
            raise BadInput(f"{copy} exists, and may be the only copy of the database as it was. Move it first.")
        create_database(draft.snapshot[0], copy)
    home.create()
    write_whole(home.path / "experiment.schema.json", json.dumps(schema()).encode())
    path.write_text(text, encoding="utf-8")
    try:
        load(path)
    except BadFile as error:
        return [*draft.notes, *(f"To fix before it runs: {problem}" for problem in error.problems)]
    return draft.notes
