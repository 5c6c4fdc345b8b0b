"""Where a check's `command` runs, given a directory world's `seed` and the experiment's `folder`."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

_WORD = re.compile(r"""[^\s'";|&<>()=]+""")


def working_folder(seed: Path, folder: Path, command: Sequence[str]) -> Path | None:
    """Its folder within the copy of `seed`, or None if it names a file that only `folder` has."""
    seed, folder = seed.resolve(), folder.resolve()
    if folder.is_relative_to(seed):
        return folder.relative_to(seed)
    own = any(os.path.exists(folder / word) and not os.path.exists(seed / word) for word in _paths(command))
    return None if own else Path()


def seed_argument(seed: Path, folder: Path, command: Sequence[str]) -> str:
    """An argument that points into `seed` itself, if `command` never names the trial's copy."""
    if any("${world" in word or "FAULTKEEP_WORLD" in word for word in command):
        return ""
    seed, outside = seed.resolve(), working_folder(seed, folder, command) is None
    paths = [word for word in _paths(command) if outside and os.path.exists(folder / word)]
    return next((word for word in paths if (folder / word).resolve().is_relative_to(seed)), "")


def ambiguous_argument(seed: Path, folder: Path, command: Sequence[str]) -> str:
    """An argument of `command` that exists both in `seed` and in `folder`, as `tests` may."""
    if folder.resolve().is_relative_to(seed.resolve()):
        return ""
    paths = [word for word in _paths(command) if word.strip("./")]
    return next((word for word in paths if os.path.exists(folder / word) and os.path.exists(seed / word)), "")


def _paths(command: Sequence[str]) -> list[str]:
    """The words that may be relative paths, those within a shell's script included. A bare program is on the PATH."""
    words = [*command, *(word for text in command for word in _WORD.findall(text))]
    modules = [name.replace(".", "/") for flag, name in pairwise(words) if flag == "-m"]
    words = [*(word.partition("::")[0] for word in words), *modules, *(f"{module}.py" for module in modules)]
    return [word for word in words if word and not os.path.isabs(word) and (word != command[0] or "/" in word)]
