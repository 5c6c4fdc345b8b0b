"""The parts of isolation that need no confinement to test."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.isolation import seatbelt
from faultkeep.isolation.base import Layout
from faultkeep.isolation.clone import clone
from faultkeep.isolation.fallback import Fallback
from faultkeep.isolation.resolver import Resolver


def test_a_clone_borrows_what_it_can_and_its_links_lead_to_the_same_things(tmp_path):
    project, copy = tmp_path / "project", tmp_path / "deeper" / "copy"
    for name in ("data/app.db", "env/pyvenv.cfg", "web/node_modules/x", ".faultkeep/key", "logs/one", "../outside"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(name)
    links = {"relative": "data", "absolute": project / "data", "around": "../project/data", "out": "../outside"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.test", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "data"], ["commit", "-m", "first"]):
        subprocess.run([*git, *words], cwd=project, check=True, capture_output=True)
    objects = sorted((project / ".git/objects").rglob("*"))
    copy.parent.mkdir()
    clone(project, copy, left_out=[project / ".faultkeep"], linked=[project / "logs"])

    assert [(copy / name).resolve() for name in links] == [*[copy / "data"] * 3, tmp_path / "outside"]
    for name in ("env", "web/node_modules", "logs"):
        assert (copy / name).readlink() == project / name
    assert {"pipe", ".faultkeep"}.isdisjoint(os.listdir(copy))
    assert (copy / "data/app.db").stat().st_mtime_ns == (project / "data/app.db").stat().st_mtime_ns
    (copy / "data/app.db").write_text("changed")
    subprocess.run([*git, "commit", "-am", "second"], cwd=copy, check=True, capture_output=True)
    assert (project / "data/app.db").read_text() == "data/app.db"
    assert sorted((project / ".git/objects").rglob("*")) == objects


def query(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return b"id\1\0\0\1\0\0\0\0\0\0" + labels + b"\0" + kind.to_bytes(2) + b"\0\1"


def test_each_name_keeps_an_address_of_its_own():
    resolver = Resolver()
    one, same, other = (resolver.answer(query(name))[1] for name in (b"a.test", b"A.test", b"b.test"))
    assert (one == same, resolver.name(one), resolver.name(other)) == (True, "a.test", "b.test")
    assert resolver.answer(query(b"app.localhost"))[1] == "127.0.0.1"


@pytest.mark.parametrize(("name", "kind"), [(b"a.test", 28), (b"a\r\nHost: b", 1), (b"1.0.0.10.in-addr.arpa", 1)])
def test_no_address_is_given_for_another_kind_of_record_or_what_is_no_host(name, kind):
    reply, address = Resolver().answer(query(name, kind))
    assert (reply[:2], reply[6:8], address) == (b"id", b"\0\0", "")


@given(st.binary(max_size=40))
def test_any_bytes_get_a_reply_to_them_or_none(data):
    assert Resolver().answer(data)[0][:2] in {b"", data[:2]}


def test_a_path_never_becomes_part_of_the_seatbelt_profile():
    odd = Path('/work/") (allow default')
    *words, profile = seatbelt.prefix([odd], {8000})
    assert (f"W0={odd}" in words, "/work" in profile, '"localhost:8000"' in profile) == (True, False, True)


def test_only_paths_in_the_project_are_moved_to_the_clone():
    fallback = Fallback()
    fallback._layout, fallback._copy = Layout(Path("/app"), Path("/w/scratch"), Path("/w/private")), Path("/copy")
    paths = ["/app", "--db=/app/x", "/bin:/app/bin", "file:///app/x", "sqlite:////app/x", "cd /app; ls"]
    assert [fallback._moved(text) for text in paths] == [text.replace("/app", "/copy") for text in paths]
    others = ["http://app:8000", "postgres://app@db/app", "~/app", "${HOME}/app", "$(pwd)/app", "http://[::1]/app"]
    assert [fallback._moved(text) for text in others] == others
