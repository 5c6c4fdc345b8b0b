from random import Random

import numpy
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from faultkeep.payloads.runs import RunState
from faultkeep.stats.intervals import bootstrap, pass_hat, pass_k, wilson
from faultkeep.stats.significance import EARLY_ERROR, benjamini_hochberg, fisher, shown_above
from faultkeep.verdicts.gate import Gate, Score, Tally
from tests.support.usage import outline_of, play


def test_wilson_intervals_agree_with_statsmodels():
    chance = Random(1)
    for total in (chance.randint(1, chance.choice([10, 5000])) for _ in range(200)):
        passed = chance.choice([0, total, chance.randint(0, total)])
        assert wilson(passed, total) == pytest.approx(proportion_confint(passed, total, method="wilson"), abs=1e-12)


def test_fishers_test_agrees_with_scipy():
    chance = Random(2)
    for most in (chance.choice([2, 6, 30, 400]) for _ in range(100)):
        a, b, c, d = (chance.randint(0, most) for _ in range(4))
        expected = stats.fisher_exact([[a, b], [c, d]]).pvalue
        assert fisher(a, b, c, d) == pytest.approx(expected, rel=1e-8)


def test_benjamini_hochberg_agrees_with_statsmodels():
    chance = Random(3)
    for _ in range(50):
        values = [round(chance.random() ** 3, 2) for _ in range(chance.randint(1, 30))]
        assert benjamini_hochberg(values) == pytest.approx(list(multipletests(values, method="fdr_bh")[1]))


def test_bootstrap_intervals_agree_with_scipy_and_repeat_in_any_order():
    chance = Random(4)
    for seed in range(10):
        values = [chance.lognormvariate(0, 0.7) for _ in range(chance.randint(10, 60))]
        low, high = stats.bootstrap([values], numpy.mean, method="percentile", rng=seed).confidence_interval
        assert bootstrap(values, seed) == pytest.approx((low, high), abs=(high - low) / 10)
        assert bootstrap(values[::-1], seed) == bootstrap(values, seed) != bootstrap(values, seed + 1)


def test_pass_k_agrees_with_the_hypergeometric_distribution():
    chance = Random(5)
    for k in range(1, 6):
        tasks = [(chance.randint(0, total), total) for total in (chance.randint(5, 40) for _ in range(8))]
        assert pass_hat(tasks, k) == pytest.approx(numpy.mean([stats.hypergeom.pmf(k, n, s, k) for s, n in tasks]))


def test_pass_k_reproduces_the_figures_of_tau_bench_for_gpt_4o_on_airline():
    passes = [0] * 14 + [1] * 12 + [2] * 10 + [3] * 4 + [4] * 10
    verdicts = [(task, "pass" if n < passed else "fail") for task, passed in enumerate(passes) for n in range(4)]
    assert {k: round(rate, 3) for k, rate in pass_k(verdicts).items()} == {1: 0.42, 2: 0.273, 3: 0.22, 4: 0.2}


def test_pass_k_never_leaves_out_a_task_that_was_not_decided():
    assert pass_k([(0, "pass"), (0, "pass"), (1, "unknown"), (1, "fail")]) == {1: 0.5}
    assert pass_k([(0, "pass"), (1, "unknown")]) == {}


@pytest.mark.parametrize(("passed", "failed"), [(27, 3), (21, 9), (18, 2)])
def test_the_trials_that_are_said_to_decide_do(passed, failed):
    gate, tally = Gate(min_pass_rate=0.8), Tally(passed=passed, failed=failed)
    total = tally.counted + gate.more_trials(tally)
    assert f"about {total - tally.counted} more trials" in gate.scenario(tally).reason
    for trials, decides in ((total, True), (total - 1, False)):
        low, high = wilson(trials * tally.pass_rate, trials)
        assert (not low < 0.8 <= high) == decides


@pytest.mark.parametrize("tally", [Tally(passed=24, failed=6), Tally(passed=20, unknown=10)])
def test_more_trials_are_not_promised_where_they_would_not_help(tally):
    assert Gate(min_pass_rate=0.8).more_trials(tally) is None
    assert "no number of trials" in Gate(min_pass_rate=0.8).scenario(tally).reason


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5, 0.8, 0.95])
def test_looking_after_each_of_200_trials_errs_no_more_than_stated(rate):
    going, stopped = {0: 1.0}, 0.0
    for total in range(1, 201):
        going = {h: going.get(h, 0) * (1 - rate) + going.get(h - 1, 0) * rate for h in range(max(going) + 2)}
        while shown_above(rate, max(going), total):
            stopped += going.pop(max(going))
    assert EARLY_ERROR / 10 < stopped <= EARLY_ERROR


@pytest.mark.parametrize("rates", [[0.8], [0.6, 1], [1, 1, 1, 1, 0]])
def test_in_simulation_early_stopping_keeps_its_error_rate(rates):
    chance = Random(6)
    decisions = [play(rates, chance)[0].decided for _ in range(200)]
    assert max(decisions.count("fail"), decisions.count("pass")) <= EARLY_ERROR * len(decisions)


@pytest.mark.parametrize(("rate", "verdict", "most"), [(1, "pass", 40), (0.1, "fail", 100)])
def test_a_clear_case_stops_early_with_its_verdict_and_says_so(rate, verdict, most):
    tally, ruling = play([rate], Random(7), trials=200)
    assert (ruling.verdict, tally.finished + tally.skipped) == (verdict, 200)
    assert tally.finished <= most
    assert f"stopped early, after {tally.finished} trials" in ruling.reason


def test_an_early_pass_does_not_stand_against_the_trials_that_were_still_running():
    gate = Gate(min_pass_rate=0.8, stop_early=True)
    assert gate.scenario(Tally(passed=28, failed=30, decided="pass", skipped=9)).verdict == "unknown"
    assert gate.scenario(Tally(passed=28, failed=1, critical=1, decided="pass", skipped=9)).verdict == "fail"


def test_a_scenario_that_stopped_to_fail_cannot_pass_when_it_is_judged_again():
    assert Gate(stop_early=True).scenario(Tally(passed=2, decided="fail", skipped=98)).verdict == "unknown"


def test_unknown_trials_never_help_to_stop_early():
    gate, tally = Gate(min_pass_rate=0.8, max_unknown=0.9, stop_early=True), Tally(passed=40, unknown=40)
    assert gate.early(tally, [tally]) is None


def test_without_a_rate_the_first_failure_stops_its_scenario_and_no_other():
    outline = outline_of("a", "b", "c", trials=10, controls=1, gate=Gate(stop_early=True))
    progress = RunState(started=4, inapplicable={1: "no write"})
    progress.count(outline, 1, Score(verdict="pass"))
    assert progress.next_index(outline) == 4
    progress.count(outline, 3, Score(verdict="fail"))
    assert (progress.next_index(outline), progress.planned(outline)) == (21, 14)
