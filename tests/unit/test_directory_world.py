import os
import subprocess
from contextlib import ExitStack
from random import Random

import pytest

from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.errors import Diverged
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Arrival, Step
from faultkeep.evidence.files import fingerprint
from tests.support.worlds import restored


def sh(folder, script, check=True):
    return subprocess.run(["sh", "-ec", script], cwd=folder, check=check, capture_output=True, text=True).stdout


@pytest.fixture
def seed(tmp_path):
    sh(tmp_path, "mkdir -p seed/src; cd seed; printf one > a.txt; printf two > src/b.txt; chmod 644 a.txt src/b.txt")
    return tmp_path / "seed"


@pytest.fixture
def fresh(seed):
    with ExitStack() as stack:

        def restore(**settings):
            return stack.enter_context(restored(seed.parent, w={"directory": "seed", **settings})).live["w"]

        yield restore


def seen(world, script):
    sh(world.location, script)
    return [(e.op, e.values["path"], e.values["content"]) for e in world.observe() if not e.ignored]


def contents(folder):
    return sh(folder, "find . -exec ls -ld {} + | awk '{print $1, $NF}' | sort; find . -type f -exec cksum {} + | sort")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("touch a.txt; printf two > src/b.txt; mkdir empty; mkfifo pipe", []),
        ("printf new > src/c.txt; rm a.txt", [("delete", "a.txt", "one"), ("insert", "src/c.txt", "new")]),
        ("cp -p a.txt ../t; printf eno > a.txt; touch -r ../t a.txt", [("update", "a.txt", "eno")]),
        ("chmod +x a.txt", [("update", "a.txt", "one")]),
        ("ln -s src link", [("insert", "link", {"link": "src"})]),
        (r"printf '\377\0' > blob", [("insert", "blob", {"base64": "/wA="})]),
        ("rm -r src; printf x > src", [("delete", "src/b.txt", "two"), ("insert", "src", "x")]),
        ("rm a.txt; mkdir a.txt", [("delete", "a.txt", "one")]),
    ],
)
def test_the_ledger_shows_what_changed_and_only_that(fresh, seed, script, expected):
    world, before = fresh(), contents(seed)
    assert seen(world, script) == expected
    assert world.observe(thorough=True) == []
    assert contents(seed) == before


def test_rewrites_of_one_size_within_a_tick_of_the_clock_are_each_seen(fresh):
    world = fresh()
    for number in range(100, 150):
        with open(f"{world.location}/a.txt", "w") as file:
            file.write(str(number))
        assert [effect.values["content"] for effect in world.observe()] == [str(number)]


@pytest.mark.parametrize(
    ("write", "verdict"),
    [
        ("echo Ada >> log", "fail"),
        ("echo Ada > src/mail{}", "fail"),
        ("echo Ada > mail", "pass"),
        ("echo Ada at 12:00:0{} > mail", "pass"),
    ],
)
def test_a_retry_that_adds_to_what_the_first_try_wrote_is_a_duplicate(fresh, write, verdict):
    world, steps = fresh(), []
    for number, saw in enumerate([ParsedReply(text="timed out", error=True), ParsedReply(text="sent")], 1):
        sh(world.location, write.format(number))
        effects = [effect.replace(steps=(number,), order=number) for effect in world.observe()]
        steps.append(Step(call=Arrival(number=number, boundary="tool", name="send"), saw=saw, effects=effects))
    assert NoDuplicateEffect().judge(Evidence(steps=steps)).verdict == verdict


def test_a_large_file_is_known_by_its_digest_and_can_be_undone_but_not_redone(fresh, tmp_path):
    world = fresh()
    sh(world.location, "head -c 300000 /dev/urandom > big")
    made, before = world.observe(), contents(world.location)
    assert list(made[0].values["content"]) == ["sha256"]
    sh(world.location, "echo >> big")
    assert contents(world.fork(tmp_path / "fork", world.observe()).location) == before
    with pytest.raises(Diverged, match="too large"):
        fresh().redo(made)


SCRIPTS = [
    "echo {0} >> a.txt",
    "rm -r src",
    "mkdir -p src/deep/{0}; echo {0} > src/deep/f",
    "rm -rf src; echo > src",
    "rm -rf a.txt; ln -s src a.txt",
    "rm -f a.txt; mkdir -p a.txt/in",
    "chmod 7{0}0 src",
    "mkdir -p .git; printf '\\37{0}' > .git/index",
    "mv src moved{0}",
]


@pytest.mark.parametrize("number", range(3))
def test_the_ledger_can_be_redone_in_a_fresh_world_and_undone_in_a_fork(fresh, tmp_path, number):
    first, second, chance = fresh(), fresh(), Random(number)
    for step, script in enumerate(chance.sample(SCRIPTS, len(SCRIPTS))):
        before = contents(first.location)
        sh(first.location, script.format(chance.randint(1, 4)), check=False)
        second.redo(effects := first.observe())
        assert second.observe() == effects
        assert contents(second.location) == contents(first.location)
        assert contents(first.fork(tmp_path / f"fork{step}", effects).location) == before


def test_a_write_cannot_be_redone_in_a_world_that_differs(fresh):
    world = fresh()
    sh(world.location, "echo more >> a.txt")
    with pytest.raises(Diverged, match=r"a\.txt is not as it was"):
        world.redo(world.observe())


def test_it_ignores_what_git_does_as_the_seed_has_it(fresh, seed):
    (seed / ".gitignore").write_text("*.log\n!keep.log\nbuild/\n!build/x\n/top\n!\n")
    (seed / "src" / ".gitignore").write_text("!own.log\ngen\n")
    sh(seed, "git init -q; echo private > .git/info/exclude")
    world = fresh()
    names = "x.log keep.log src/own.log src/y.log build/x src/build top src/top gen src/gen private"
    found = {path for _, path, _ in seen(world, f"mkdir build; touch {names} .git/new")}
    assert found == set(names.split()) - set(sh(world.location, f"git check-ignore {names}").split())
    assert [path for _, path, _ in seen(world, "echo '*' > .gitignore; touch hidden")] == [".gitignore", "hidden"]


def test_the_users_patterns_add_to_gits_and_overrule_them(fresh, seed):
    (seed / ".gitignore").write_text(".env\n*.log\n")
    world = fresh(ignore=["!.env", "src/"])
    assert seen(world, "touch .env x.log src/c") == [("insert", ".env", "")]
    assert list(world.resources()) == ["top-level"]


def test_a_flood_of_ignored_files_is_not_recorded_so_it_cannot_be_redone(fresh):
    world = fresh(ignore="cache")
    sh(world.location, "mkdir cache; cd cache; touch $(seq 600)")
    effects = world.observe()
    assert len(effects) == 1
    with pytest.raises(Diverged, match="not recorded in full"):
        fresh(ignore="cache").redo(effects)


def test_nothing_in_the_copy_leads_back_to_the_seed_and_links_out_are_named(fresh, seed):
    sh(seed, "ln -s $PWD/a.txt absolute; ln -s ../../seed/a.txt src/around; echo x > ../other; ln -s ../other out")
    (seed / ".git").write_text(f"gitdir: {seed.parent}/repository/.git/worktrees/seed\n")
    world = fresh()
    assert seen(world, "printf 1 >> absolute; printf 2 >> src/around; test -s out") == [("update", "a.txt", "one12")]
    assert (seed / "a.txt").read_text() == "one"
    assert not os.path.lexists(f"{world.location}/.git")
    assert world.unobserved() == ["out"]


def test_the_home_is_never_copied_and_is_no_part_of_the_seeds_digest(fresh, seed, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_HOME", str(seed / "src" / "state"))
    before = fingerprint(seed)
    sh(seed, "mkdir src/state; echo secret > src/state/key")
    assert os.listdir(f"{fresh().location}/src") == ["b.txt"]
    assert fingerprint(seed) == before
    sh(seed, "printf changed > src/b.txt")
    assert fingerprint(seed) != before
