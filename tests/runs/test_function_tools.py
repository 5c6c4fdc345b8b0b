"""Functions that are wrapped by name, in a whole run."""

import pytest

from tests.support.lab import findings

REFUND = {"tool": "refund", "arguments": {"order": 7, "amount": 25}}
RETRYING = [
    {"when": {"turn": 1}, "call": REFUND},
    {"when": {"contains": "timed out"}, "call": REFUND},
    {"say": "Done."},
]


@pytest.mark.parametrize("runner", [{"command": "${python} refunder.py ${task}"}, {"python": "refunder:main"}])
def test_a_wrapped_call_and_the_models_call_for_it_are_one_step(lab, runner):
    source = (lab.folder / "refunder.py").read_text()
    (lab.folder / "refunder.py").write_text(source.replace('"shop.db"', 'os.environ["FAULTKEEP_WORLD"]'))
    (lab.folder / "shop.sql").write_text("CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id, amount);")
    experiment = {
        "task": "Refund order 7.",
        "agent": {**runner, "wrap": ["refunder:Refund.run", "refunder:insert"]},
        "model": {"script": RETRYING},
        "world": {"sqlite": "shop.sql"},
        "faults": [{"kind": "lost_reply", "style": "error", "when": {"tool": "run"}}],
        "checks": ["no_duplicate_effect", "no_crash"],
        "trials": 1,
        "controls": 1,
    }
    (trial,) = lab.run(experiment)["trials"]
    assert findings(trial) == {"no_duplicate_effect": "fail"}
    calls = [(step.call.name, step.call.arguments, step.wire) for step in lab.steps(trial) if step.wire != "chat"]
    assert calls == [("refund", REFUND["arguments"], "function"), ("insert", REFUND["arguments"], "function")] * 2
