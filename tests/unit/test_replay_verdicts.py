import pytest

from faultkeep.checks.containment.no_loop import NoLoop
from faultkeep.core.evidence import Playback, Recording
from faultkeep.verdicts.replay import judge_replay
from faultkeep.verdicts.trial import judge
from tests.support.histories import tool, trial_of


@pytest.mark.parametrize(("was", "now", "expected"), [(0, 0, "pass"), (0, 1, "fail"), (1, 1, "pass"), (1, 0, "pass")])
def test_a_replay_fails_on_a_crash_that_its_record_does_not_have(was, now, expected):
    recorded, trial = (trial_of(tool("look"), code=code) for code in (was, now))
    judgement = judge_replay(
        lambda checks, cut_short: judge(trial, checks, (), (), cut_short),
        [NoLoop()],
        trial,
        Playback(mode="replay"),
        Recording(id="r/1", trial=recorded),
    )
    assert judgement.verdict == expected
    assert any("export this replay" in check.reason for check in judgement.checks) == (expected == "fail")
