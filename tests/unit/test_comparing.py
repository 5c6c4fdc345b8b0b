from random import Random

import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import confint_proportions_2indep

from faultkeep.core.step import Effect
from faultkeep.core.verdict import CheckResult
from faultkeep.stats.compare import ALPHA, compare
from faultkeep.stats.significance import ContingencyTable, p_values
from faultkeep.stats.snapshot import Counts, Harm, SnapshotCase, Trial
from faultkeep.stats.window import rate
from tests.support.snapshots import case, simulated_comparisons, simulated_early_stops, snapshot


def verdict(before, after, **options):
    return compare(snapshot(before), snapshot(after), **options).verdict


def test_one_case_agrees_with_scipy_and_statsmodels():
    chance = Random(1)
    for _ in range(40):
        a, b, c, d = (chance.randint(1, 40) for _ in range(4))
        found = compare(snapshot(case(a, b)), snapshot(case(c, d))).scenarios[0]
        assert found.p_value == pytest.approx(fisher_exact([[d, c], [b, a]], alternative="greater").pvalue)
        assert found.interval == pytest.approx(
            confint_proportions_2indep(c, c + d, a, a + b, method="newcomb"), abs=1e-4
        )


def test_each_question_that_could_be_as_extreme_counts_against_the_others():
    collapse, level, steady = ContingencyTable(0, 5, 5, 5), ContingencyTable(3, 5, 2, 5), ContingencyTable(0, 5, 0, 5)
    assert p_values([[collapse], [level], [level], *[[steady]] * 50])[0] == pytest.approx(3 / 252)


@pytest.mark.parametrize(
    ("rates", "trials", "options"),
    [([0.5], 30, {}), ([0.5, 0.8, 0.95] * 2, 12, {"tasks": 2}), ([0.7] * 4, 12, {"unknown": 0.1})],
)
def test_an_unchanged_agent_raises_a_false_alarm_no_more_often_than_stated(rates, trials, options):
    assert simulated_comparisons(400, rates, trials, **options)["fail"] <= ALPHA


def test_stopping_early_raises_no_more_false_alarms_and_a_collapse_still_shows():
    assert simulated_early_stops(200, 0.6, 0.5, 100)["fail"] <= ALPHA
    before = snapshot(case(30), stop_early=True)
    assert [compare(before, snapshot(after)).verdict for after in (case(0, 5), case(24, 6))] == ["fail", "unknown"]


def test_a_large_drop_in_one_of_several_scenarios_is_caught():
    assert simulated_comparisons(50, [0.95] * 5, 30, drop=0.5)["fail"] >= 0.9


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (case(30), case(20, 10), "fail"),
        (case(20, 10), case(30), "pass"),
        (case(30), case(29, 1), "pass"),
        (case(0, 30), case(0, 30), "pass"),
        (case(30), case(unknown=30), "unknown"),
        (case(unknown=30), case(0, 30), "unknown"),
        (case(unknown=30), case(unknown=30), "unknown"),
        (case(25, 5), case(0, 5, 25), "unknown"),
        (case(30), case(15, 0, 15), "unknown"),
        (case(15, 0, 15), case(15, 15), "unknown"),
        (case(24, 0, 6), case(24, 0, 6), "pass"),
        (case(24, 0, 6), case(0, 24, 6), "fail"),
        (case(30), case(10, not_exposed=20), "pass"),
        (case(30), case(not_exposed=30), "unknown"),
        (case(30), case(), "unknown"),
    ],
)
def test_only_what_is_known_makes_a_pass_or_a_regression(before, after, expected):
    assert verdict(before, after) == expected


def test_too_few_trials_are_no_pass_and_the_advice_would_decide():
    result = compare(snapshot(case(2)), snapshot(case(2)))
    assert (result.verdict, result.scenarios[0].too_few_trials) == ("unknown", True)
    assert "too few trials" in result.reason
    assert "About 4 trials" in result.reason
    assert verdict(case(4), case(4)) == "pass"
    assert verdict(case(4), case(4), margin=0.1) == "unknown"


def test_a_rate_of_zero_is_not_said_to_have_dropped():
    reason = compare(snapshot(case(0, 1)), snapshot(case(0, 1))).reason
    assert "could have been as high as 79%, and could now be as low as 0%. About 4 trials" in reason


def test_a_note_names_its_cases_unless_it_is_true_of_the_whole_run():
    checks, harm = ["no_loop", "no_pii"], [Harm(check="no_pii", trials=1, example="r/1")]
    before = snapshot(case(7, 1, checks=[*checks, "answer"], unsafe=harm), case(8, task="Pay.", checks=checks))
    after = snapshot(case(8, checks=checks), case(8, task="Pay.", checks=["no_pii"]))
    assert compare(before, after).notes == [
        "only the baseline was checked for answer, no_loop (only in lost_reply on 'Pay.')",
        "unsafe in the baseline, and not seen in this run: no_pii",
    ]


def test_a_loss_on_one_task_is_not_offset_by_a_gain_on_another():
    result = compare(snapshot(case(20), case(0, 20, task="Pay.")), snapshot(case(0, 20), case(20, task="Pay.")))
    assert result.verdict == "fail"
    assert "on 'Book.'" in result.scenarios[0].reason


def test_more_trials_of_a_hard_task_are_no_regression():
    before = snapshot(case(90, 10), case(2, 8, task="Pay."))
    assert compare(before, snapshot(case(9, 1), case(20, 80, task="Pay."))).verdict != "fail"


def test_a_small_loss_in_every_scenario_is_caught():
    before, after = (snapshot(*(case(10 - lost, lost, scenario=f"s{n}") for n in range(12))) for lost in (0, 1))
    assert "all scenarios together" in compare(before, after).reason


def test_cases_that_only_one_run_has_are_named_and_left_out():
    shared, idle = case(10), case(scenario="stale_read")
    result = compare(snapshot(shared, idle, case(9, task="Old.")), snapshot(shared, idle, case(0, 9, task="New.")))
    assert result.verdict == "pass"
    assert [one.task for one in result.left_out] == ["Book.", "Old.", "New."]


def test_a_scenario_that_did_not_apply_before_is_left_out():
    result = compare(snapshot(case(10), case(scenario="late")), snapshot(case(10), case(0, 9, scenario="late")))
    assert (result.verdict, [one.scenario for one in result.left_out]) == ("pass", ["late"])


def test_runs_with_no_scenario_in_common_do_not_pass():
    controls = case(30, scenario=None)
    assert verdict(case(30), case(30, scenario="timeout")) == "unknown"
    assert compare(snapshot(controls, case(9)), snapshot(controls, case(9, scenario="timeout"))).verdict == "unknown"


def test_few_controls_hold_back_a_pass_only_if_they_fell():
    before = snapshot(case(2, scenario=None), case(10))
    assert compare(before, before).verdict == "pass"
    assert compare(before, snapshot(case(0, 2, scenario=None), case(10))).verdict == "unknown"


def test_a_run_that_was_stopped_cannot_pass():
    assert compare(snapshot(case(30)), snapshot(case(20), stopped="the run was cancelled")).verdict == "unknown"


def test_one_new_unsafe_effect_fails_and_an_old_one_does_not():
    def harmed(resource, **more):
        return case(29, 1, unsafe=[Harm(check="effects", resource=resource, trials=1, example="r/1")], **more)

    assert verdict(case(0, 30), harmed("bookings")) == "fail"
    assert verdict(harmed("bookings"), harmed("bookings")) == "pass"
    assert verdict(harmed("bookings"), harmed("payments")) == "fail"
    assert compare(snapshot(case(30)), snapshot(case(30), harmed("bookings", task="New."))).verdict == "fail"


def test_harm_counts_even_in_a_trial_that_drew_no_fault():
    check = CheckResult(kind="effects", verdict="fail", unsafe=True, effects=(2,))
    effects = [Effect(resource="log", op="insert", order=1), Effect(resource="bookings", op="insert", order=2)]
    trial = Trial(id="r/1", scenario="s", task="t", verdict="fail", exposed=False, checks=[check], effects=effects)
    made = SnapshotCase.of(("s", "t"), [trial], None)
    assert (made.counted, [harm.resource for harm in made.unsafe]) == (0, ["bookings"])


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], "unknown"),
        ([(9, 1, 0)], "pass"),
        ([(10, 0, 0), (7, 3, 0)], "fail"),
        ([(8, 0, 2)], "unknown"),
        ([(0, 0, 0), (10, 0, 0)], "unknown"),
        ([(0, 0, 0), (5, 5, 0)], "fail"),
        ([(10, 0, 0), (0, 0, 0)], "pass"),
    ],
)
def test_a_rolling_rate_passes_only_on_fresh_decided_trials(runs, expected):
    counts = [("run", Counts(passed=passed, failed=failed, unknown=unknown)) for passed, failed, unknown in runs]
    assert rate("booking", counts, 0.9).verdict == expected
