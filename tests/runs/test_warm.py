"""Python agents forked from a warm process."""

import json
import sysconfig
import venv

import pytest

from tests.support.experiments import program

pytestmark = pytest.mark.isolated

AGENT = """
import os, random, sys
{before}
import library
calls, url = [], os.environ["OPENAI_BASE_URL"]

def run(task):
    calls.append(task), library.notes.append(task)
    left, os.environ["LEFT"] = os.environ.get("LEFT"), "over"
    own = [url == os.environ["OPENAI_BASE_URL"], library.sound(), left is None, len(calls) == len(library.notes) == 1]
    return dict(forked=library.importer != os.getpid(), own=all(own), draw=random.random(), argv=sys.argv[1:])
"""


def forking(lab, library, before="", **settings):
    """Whether each trial's library was imported by another process. All must have seen only what is theirs."""
    venv.create(folder := lab.folder.parent / "venv", symlinks=True)
    packages = sysconfig.get_path("purelib", vars={"base": folder})
    with open(f"{packages}/library.py", "w") as file:
        file.write(f"import os, threading\nimporter, notes, sound = os.getpid(), [], lambda: True\n{library}\n")
    (lab.folder / "mine.py").write_text(AGENT.format(before=before))
    (lab.folder / "settings.py").write_text("import os\nTRIAL = os.environ['FAULTKEEP_TRIAL']\n")
    agent = {"python": "mine:run", "interpreter": str(folder / "bin" / "python"), **settings}
    answers = [json.loads(trial["answer"]) for trial in lab.run(program("", agent=agent, trials=3))["trials"]]
    assert [(answer["own"], answer["argv"]) for answer in answers] == [(True, [])] * 3
    assert (len({answer["draw"] for answer in answers}), lab.survivors()) == (3, [])
    return sorted(answer["forked"] for answer in answers)


def test_libraries_are_imported_once_and_nothing_of_one_trial_reaches_the_next(lab):
    assert forking(lab, "os.environ.get('LIBRARY_LOG')") == [False, True, True]


def test_a_library_that_reads_the_trials_own_variable_is_imported_by_each_trial(lab):
    library = "url = os.getenv('OPENAI_BASE_URL'); sound = lambda: url == os.environ['OPENAI_BASE_URL']"
    assert forking(lab, library) == [False] * 3


def test_a_wrapped_script_and_its_tool_server_are_forked_inside_isolation(lab, tmp_path):
    (site := tmp_path / "site-packages").mkdir()
    (site / "library.py").write_text("import os\nimporter = os.getpid()")
    note = "import library, os\nforked = library.importer != os.getpid()\n"
    (lab.folder / "server.py").write_text(
        f"{note}open(os.environ['FAULTKEEP_SCRATCH'] + '/server', 'w').write(str(forked))\nimport sys; sys.stdin.read()"
    )
    (lab.folder / "mine.py").write_text(
        f"{note}def look():\n    return open(os.environ['FAULTKEEP_SCRATCH'] + '/server').read()\nprint(forked, look())"
    )
    agent = {"command": "${python} mine.py", "wrap": "mine:look"}
    servers = {"desk": {"command": "${python} server.py"}}
    experiment = program("", agent=agent, servers=servers, trials=2, concurrency=1)
    trials = lab.run(experiment, FAULTKEEP_ISOLATION="namespaces", PYTHONPATH=str(site))["trials"]
    assert [trial["answer"] for trial in trials] == ["False False", "True True"]
    assert [[step.call.name for step in lab.steps(trial) if step.call.wrapped] for trial in trials] == [["look"]] * 2
    assert lab.survivors() == []


THREAD = "one = threading.Thread(target=threading.Event().wait, daemon=True); one.start(); sound = one.is_alive"
LOGGING = "import logging; logging.basicConfig(level=10); sound = lambda: logging.root.level == 40"
PLUGIN = "import settings; sound = lambda: settings.TRIAL == os.environ['FAULTKEEP_TRIAL']"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "before", "settings"),
    [
        ("seen = dict(os.environ); sound = lambda: seen['DB'] == os.environ['DB']", "", {"env": {"DB": "${world}"}}),
        ("mode = os.getenv('MODE'); sound = lambda: mode == 'test'", "os.environ['MODE'] = 'test'", {}),
        ("os.environ['MODE'] = 'set'; sound = lambda: os.getenv('MODE') == 'set'", "", {}),
        (THREAD, "", {}),
        ("file = open(__file__); sound = lambda: bool(file.read())", "", {}),
        ("import mmap; used = mmap.mmap(-1, 1); sound = lambda: not used[0] and used.write(b'x')", "", {}),
        ("import multiprocessing; lock = multiprocessing.Lock(); sound = lambda: lock.acquire(False)", "", {}),
        ("root = os.getcwd(); sound = lambda: root == os.getcwd()", "os.chdir(os.environ['FAULTKEEP_SCRATCH'])", {}),
        ("import pathlib; pathlib.Path('seed.sql').read_text()", "", {}),
        (LOGGING, "import logging; logging.basicConfig(level=40)", {}),
        (PLUGIN, "", {}),
        (PLUGIN, "import settings", {}),
        ("", "", {"warm": False}),
        ("", "", {"env": {"PYTHONPATH": "${scratch}"}}),
    ],
)
def test_a_library_that_would_carry_something_over_is_imported_by_each_trial(lab, library, before, settings):
    assert forking(lab, library, before, **settings) == [False] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("os.kill(os.getpid(), 9)", "killed"),
        ("os.system('setsid sleep 99 &'); exit(7)", "7"),
    ],
)
def test_a_fork_ends_as_a_process_of_its_own_would(lab, body, told):
    (lab.folder / "mine.py").write_text(f"import os\ndef run():\n    {body}\n")
    warm, cold = (lab.run(program("", agent={"python": "mine:run", "warm": warm}, linger=0)) for warm in (True, False))
    reason = warm["trials"][0]["reason"]
    assert (reason, told in reason, lab.survivors()) == (cold["trials"][0]["reason"], True, [])


@pytest.mark.slow
def test_langchain_is_shared_and_numpy_draws_anew(lab):
    (lab.folder / "mine.py").write_text(
        "import sys\nwarm = {'langchain_openai', 'numpy.random'} <= sys.modules.keys()\n"
        "import langchain.agents, langchain_openai, numpy.random\n"
        "def run():\n    return [warm, numpy.random.random()]\n"
    )
    result = lab.run(program("", agent={"python": "mine:run"}, trials=3, concurrency=1))
    warm, draws = zip(*(json.loads(trial["answer"]) for trial in result["trials"]), strict=True)
    assert (warm, len(set(draws))) == ((False, True, True), 3)


@pytest.mark.slow
def test_a_second_copy_of_the_agent_has_a_hash_seed_of_its_own(lab):
    (lab.folder / "mine.py").write_text("def run(task):\n    return hash(task)\n")
    faults = [{"kind": "concurrent_request", "when": {"task": "*"}}]
    [trial] = lab.run(program("", agent={"python": "mine:run"}, faults=faults), PYTHONHASHSEED="random")["trials"]
    assert len(set(trial["answers"])) == 2
