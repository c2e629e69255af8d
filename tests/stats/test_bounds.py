import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest

from bbdsl.stats import bounds
from bbdsl.stats.evidence import Betting, Census

LEVEL, DELTA = Fraction(1, 20), Fraction(1, 10)


def certifies(observations, planned, delta=DELTA):
    state = Betting.start(planned, LEVEL, delta, 0.0)
    for value in observations:
        state = state.observe(value)
    return state.rejects


def exponential(rng, trials, probes):
    """Distances for which δ*(ε) = exp(−ε)."""
    return list(rng.exponential(size=(trials, probes)))


def test_shares_count_strictly_larger_and_non_finite_distances_in_trials_of_any_shape():
    trials = [np.array([[0.5, 0.6], [0.0, np.nan]]), np.array([np.inf]), np.zeros(300)]
    assert bounds.shares(trials, 0.5) == [0.5, 1.0, 0.0]
    assert bounds.shares(trials, math.inf) == [0.25, 1.0, 0.0]


@pytest.mark.parametrize("seed", range(10))
def test_smallest_epsilon_is_where_a_scan_from_above_first_fails(seed):
    # Distances in tenths lie on the grid, so a plain scan sees all that the bound does.
    trials = [trial.round(1) for trial in exponential(np.random.default_rng(seed), 80, 2)]
    expected = None
    for epsilon in np.unique(trials)[::-1]:
        if not certifies([np.mean(trial > epsilon) for trial in trials], 80):
            break
        expected = epsilon
    assert bounds.smallest_epsilon(trials, 80, DELTA, LEVEL) == expected


@pytest.mark.parametrize("probes", [1, 8])
def test_each_bound_misses_no_more_often_than_its_level(probes):
    rng, level, runs = np.random.default_rng(probes), Fraction(1, 5), 150
    epsilon, truth = 1.0, math.exp(-1)
    misses, widths = np.zeros(3, dtype=int), []
    for _ in range(runs):
        trials = exponential(rng, 25, probes)
        high = bounds.smallest_delta(trials, 25, epsilon, level)
        low = bounds.delta_lower_bound(trials, 25, epsilon, level)
        found = bounds.smallest_epsilon(trials, 25, Fraction(truth), level)
        misses += [high < truth, low > truth, found < epsilon]
        widths.append(high - low)
    for count in misses:
        assert binomtest(count, runs, 0.2, alternative="greater").pvalue > 0.01
    assert np.median(widths) < 0.35


def test_no_moves_give_epsilon_zero_and_the_rule_of_three():
    trials = [np.zeros(4)] * 300
    assert bounds.smallest_epsilon(trials, 300, DELTA, LEVEL) == 0
    assert bounds.smallest_delta(trials, 300, 0.0, LEVEL) == 0.01  # 1 − 0.05^(1/300) = 0.00994
    assert bounds.delta_lower_bound(trials, 300, 0.0, LEVEL) == 0


@pytest.mark.parametrize("trials", [[], [np.zeros(1)] * 28, [np.array([np.nan, np.inf])] * 100])
def test_no_epsilon_from_too_few_trials_or_failed_fits(trials):
    assert bounds.smallest_epsilon(trials, 100, DELTA, LEVEL) is None


def test_failed_fits_show_instability():
    trials = [np.array([np.nan])] * 100
    assert bounds.smallest_delta(trials, 100, 1.0, LEVEL) is None
    assert bounds.delta_lower_bound(trials, 100, 1.0, LEVEL) > 0.9
    assert bounds.curve(trials, 100, LEVEL) == {0.0: 1.0}


def test_the_curve_follows_the_true_one():
    points = bounds.curve(exponential(np.random.default_rng(0), 150, 10), 150, LEVEL)
    assert len(points) >= 15
    assert list(points) == sorted(points)
    gaps = [high - math.exp(-epsilon) for epsilon, high in points.items()]
    assert sum(gap < 0 for gap in gaps) <= 2
    assert min(gaps) > -0.04 and max(gaps) < 0.15


@pytest.mark.parametrize(("probes", "rate"), [(1, 0.05), (10, 0.07), (40, 0.05)])
def test_the_estimated_trials_usually_certify_and_a_third_of_them_do_not(probes, rate):
    rng = np.random.default_rng(0)
    seen = rng.binomial(probes, rate, 40) / probes
    trials = bounds.trials_to_decide(seen.tolist(), DELTA, LEVEL)

    def power(count):
        return np.mean([certifies(rng.choice(seen, count).tolist(), count) for _ in range(100)])

    assert power(trials) >= 0.7 > power(trials // 3)


def test_no_estimate_without_a_margin():
    assert bounds.trials_to_decide([], DELTA, LEVEL) is None
    assert bounds.trials_to_decide([0.0, 0.2], DELTA, LEVEL) is None
    assert bounds.trials_to_decide([0.0, 0.21], DELTA, LEVEL) > bounds.trials_to_decide(
        [0, 0.3], DELTA, LEVEL
    )


def test_a_census_gives_exact_answers():
    # Of the 40 distances, the 4 above 3.6 are a tenth.
    trials = list((np.arange(1, 41) / 10).reshape(4, 10))
    assert bounds.smallest_epsilon(trials, 4, DELTA, LEVEL, Census) == 3.6
    assert bounds.smallest_epsilon(trials, 4, Fraction(0), LEVEL, Census) == 4.0
    assert bounds.smallest_delta(trials, 4, 3.0, LEVEL, Census) == 0.25
    assert bounds.delta_lower_bound(trials, 4, 3.0, LEVEL, Census) == 0.25
    for epsilon, high in bounds.curve(trials, 4, LEVEL, Census).items():
        assert high == pytest.approx(1 - epsilon / 4)


def test_an_unfinished_census_allows_for_the_changes_that_it_did_not_try():
    trials = [np.zeros(5)] * 8
    assert bounds.smallest_epsilon(trials, 10, DELTA, LEVEL, Census) is None
    assert bounds.smallest_delta(trials, 10, 0.0, LEVEL, Census) == 0.2
