"""Copying a folder so that nothing in the copy leads back into the original."""

import os
import shutil
import stat
from pathlib import Path

from faultkeep.evidence.files import walk


def copy(source: Path, target: Path) -> list[str]:
    """Returns the links that lead out of the folder, and so to things that were not copied."""
    source, outward, folders = source.resolve(), [], []
    target.mkdir(parents=True)
    way_to_target = {target.resolve(), *target.resolve().parents}

    def skip(path: str, is_folder: bool) -> bool:
        if is_folder:
            return source / path in way_to_target or os.path.basename(path) == ".faultkeep"
        return os.path.basename(path) == ".git" and _leads_to_a_repository_outside(source / path, source)

    for path, status in walk(source, skip):
        if stat.S_ISDIR(status.st_mode):
            (target / path).mkdir()
            folders.append(path)
        elif not stat.S_ISLNK(status.st_mode):
            shutil.copy2(source / path, target / path)
        else:
            link = source / path
            text, end = os.readlink(link), Path(os.path.realpath(link))
            if not end.is_relative_to(source):
                outward.append(path)
                text = text if os.path.isabs(text) else str(end)
            elif os.path.isabs(text) or os.path.normpath(os.path.join(os.path.dirname(path), text)).startswith("../"):
                text = os.path.relpath(end, link.parent)
            (target / path).symlink_to(text)
    for path in reversed(folders):
        shutil.copystat(source / path, target / path)
    return outward


def _leads_to_a_repository_outside(file: Path, source: Path) -> bool:
    """A worktree's `.git` names the user's own repository, where a commit in the copy would land."""
    if file.is_symlink():
        return not Path(os.path.realpath(file)).is_relative_to(source)
    named = file.read_text(errors="replace").removeprefix("gitdir:").strip()
    return os.path.isabs(named) or not (file.parent / named).resolve().is_relative_to(source)
