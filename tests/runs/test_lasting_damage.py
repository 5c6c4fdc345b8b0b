"""A message that comes again once the faults have ended."""

import pytest

from tests.support.experiments import booking
from tests.support.lab import findings


@pytest.mark.parametrize(
    ("flags", "verdicts", "rows"), [("", [None, None], 1), ("hasty", ["unknown", "fail"], 0)], ids=["sound", "hasty"]
)
def test_a_retry_meets_no_fault_and_may_be_turned_away_only_for_a_while(lab, flags, verdicts, rows):
    outage = {"kind": "error", "when": {"model": "*", "times": "always"}}
    experiment = booking(
        agent={"command": "${python} inbox.py ${scratch}", "wrap": ["desk:create_booking"], "env": {"FLAGS": flags}},
        routed=False,
        faults=None,
        scenarios={f"after_{wait}": {"faults": [outage, {"kind": "task_retry", "after": wait}]} for wait in (0, 1)},
        checks=[{"kind": "recovers_on_retry", "cooldown": 1}],
        controls=1,
    )
    trials = lab.run(experiment)["trials"]
    assert [findings(trial).get("recovers_on_retry") for trial in trials] == verdicts
    assert [len(trial["effects"]) for trial in trials] == [rows, rows]
