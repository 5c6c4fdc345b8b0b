"""Which write of a killed agent's is cut short."""

import os
from contextlib import closing

import pytest

from faultkeep.trial.tearing import ScratchFiles


def append(file):
    with file.open("ab") as log:
        log.write(b"second\n")


def replace_twice(file):
    for _ in range(2):
        (draft := file.with_suffix(".new")).write_bytes(b"second\n")
        draft.replace(file)


def append_among_many(file):
    for number in range(50):
        file.with_suffix(f".{number}").touch()
    append(file)


def append_then_mark(file):
    append(file)
    (mark := file.with_suffix(".done")).touch()
    os.utime(mark, ns=(0, file.stat().st_mtime_ns + 1))


@pytest.mark.parametrize(
    ("first", "save", "left"),
    [
        (b"first\n", append, b"first\nsec"),
        (b"first\n", lambda file: file.write_bytes(b"two\n"), b"tw"),
        (b"first\n", replace_twice, None),
        (b"first\n", append_then_mark, None),
        (b"first\n", append_among_many, None),
        (b"first\n", lambda _: None, None),
        (b"SQLite format 3\0", append, None),
    ],
)
def test_only_the_last_write_is_torn_and_only_if_it_was_made_in_place(tmp_path, first, save, left):
    (file := tmp_path / "state").write_bytes(first)
    with closing(ScratchFiles(str(tmp_path))) as files:
        files.look()
        save(file)
        whole = file.read_bytes()
        files.look()
        assert (files.tear(), file.read_bytes()) == (left is not None, left or whole)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_outside_the_folder_is_never_torn(tmp_path, link):
    (real := tmp_path / "real").write_bytes(b"first\n")
    (scratch := tmp_path / "scratch").mkdir()
    link(real, scratch / "state")
    (scratch / "up").symlink_to(tmp_path)
    with closing(ScratchFiles(str(scratch))) as files:
        files.look()
        append(real)
        files.look()
        assert (files.tear(), real.read_bytes()) == (False, b"first\nsecond\n")
