"""Which writes to the places where programs keep their state a pass accounts for."""

import pytest

from faultkeep.core.step import StateWrite
from faultkeep.isolation.writes import to_allow
from faultkeep.verdicts.coverage import Coverage
from faultkeep.verdicts.trial import judge
from tests.support.histories import tool, trial_of
from tests.support.steps import called


def call(*files, saw="ok", name="pay"):
    writes = tuple(StateWrite(place=f"~/{file.partition('/')[0]}", path=f"~/{file}") for file in files)
    return tool(name, saw=saw).replace(state_writes=writes)


def trial(steps, *, routed=True, afterwards=(), **keys):
    steps = [
        called(step, server="shop" * routed).replace(
            state_writes=tuple(write.replace(steps=(number,)) for write in step.state_writes)
        )
        for number, step in enumerate(steps, 1)
    ]
    return trial_of(*steps, state_writes=call(*afterwards).state_writes, **keys)


TWICE = [call(".app/db", saw="lost"), call(".app/db")]


@pytest.mark.parametrize(
    ("steps", "control", "keys", "verdict"),
    [
        (TWICE, [call(".app/db")], {}, "unknown"),
        (TWICE, None, {}, "unknown"),
        (TWICE, [call(".app/db")], {"waive": "~/.app"}, "pass"),
        (TWICE, [call(".app/db"), call(".app/log", name="look")], {}, "unknown"),
        ([call(".app/db", saw="lost"), call()], [call(".app/db")], {}, "pass"),
        ([call(".app/db", saw="lost"), call()], None, {}, "pass"),
        ([call(".app/db"), call(".app/db")], [call(".app/db")], {}, "pass"),
        # Generated names.
        ([call(".app/b", saw="lost"), call(".app/c")], [call(".app/a")], {}, "unknown"),
        ([call(saw="error"), call(".app/b")], [call(".app/a")], {}, "pass"),
        # No retry, and a place that no control wrote.
        ([call(saw="error"), call(".app/keys", name="save")], [call(".other/a")], {}, "unknown"),
        # A file that is also written outside the calls.
        (TWICE, [call(".app/db")], {"routed": False, "afterwards": [".app/db"]}, "pass"),
        (TWICE, [call(".app/db")], {"routed": False, "afterwards": [".app/log"]}, "unknown"),
        (TWICE, [call(".app/db")], {"afterwards": [".app/db"]}, "unknown"),
    ],
)
def test_what_tool_calls_wrote_is_listed_and_may_not_exceed_the_controls(steps, control, keys, verdict):
    faulted = trial(steps, controls=[trial(control, **keys)] if control else [], **keys)
    assert judge(faulted, []).verdict == verdict
    assert [(gap.name, gap.waived) for gap in Coverage.of(faulted).unseen] == [("~/.app", verdict == "pass")]


def test_new_files_that_no_tool_call_wrote_are_no_gap():
    assert Coverage.of(trial([call(saw="lost"), call()], afterwards=[".app/log"])).unseen == ()


def test_the_line_that_allows_a_write_never_opens_the_project(tmp_path):
    def opened(path):
        return [one.add["isolation"]["writable"] for one in to_allow(path, path.parent, project)]

    (project := tmp_path / "project").mkdir()
    for file in (project / "out.txt", tmp_path / "beside.txt"):
        assert opened(file) == []
        file.touch()
        assert opened(file) == [[str(file)]]
    assert opened(tmp_path / "data" / "app.db") == [[str(tmp_path / "data")]]
