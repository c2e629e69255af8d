"""The fits that std:table makes, on algorithms whose δ* is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

import bbdsl
from tests.stats.table_level import CASES, false_certificates

ROWS, POINTS = 600, 100


def certify(groups, shares, epsilon=0.5, **options):
    """Dropping group g moves the share `shares[g]` of the holdout by 1. One share stands for all."""
    moved = np.broadcast_to(np.round(np.multiply(shares, POINTS)), groups)

    def algorithm(X, y, seed):
        count = moved[np.bincount(y.astype(int), minlength=len(moved)) == 0].sum()
        return lambda points: points[:, 0] + (points[:, 0] < count)

    codes = np.arange(ROWS) % groups
    X, holdout = -1.0 - np.arange(ROWS)[:, None], np.arange(POINTS, dtype=float)[:, None]
    return bbdsl.certify(
        algorithm, X, codes + 0.5, epsilon=epsilon, holdout=holdout, groups=codes, seed=0, jobs=1, **options
    )


@pytest.mark.parametrize("groups", [33, 56, 57, 224, 600])
def test_thirty_fits_where_nothing_moves(groups):
    result = certify(groups, 0)
    assert (result.certified, result.used.fits) == (True, 30)


@pytest.mark.parametrize(("groups", "most"), [(40, 70), (56, 86), (57, 60), (600, 60)])
def test_fits_at_half_of_delta(groups, most):
    result = certify(groups, 0.05)
    assert result.certified and result.used.fits <= most


@pytest.mark.parametrize("groups", [40, 600])
def test_a_plainly_unstable_model_ends_the_run_early(groups):
    result = certify(groups, 0.4)
    assert result.outcome == "unstable" and result.used.fits <= 8


@pytest.mark.parametrize("groups", [2, 12, 32])
@pytest.mark.parametrize(("share", "outcome"), [(0, "certified"), (0.1, "certified"), (0.11, "unstable")])
def test_few_groups_are_each_tried_once(groups, share, outcome):
    result = certify(groups, share)
    assert (result.outcome, result.used.fits) == (outcome, groups + 1)
    assert result.instability == pytest.approx(share)


@pytest.mark.parametrize("groups", [40, 80, 200])
def test_a_census_settles_a_close_call_in_about_twice_as_many_fits_as_groups(groups):
    result = certify(groups, 0.1)
    assert result.certified and result.used.fits <= 2 * groups + 1


def test_a_close_call_with_too_many_groups_to_list_is_given_up():
    result = certify(600, 0.1 + 0.01 * (np.arange(600) % 4 == 0))
    assert not result.certified and result.used.fits <= 120


@pytest.mark.parametrize(("groups", "fits"), [(12, 13), (100, 101), (101, 101), (600, 101)])
def test_epsilon_is_found_in_at_most_101_fits(groups, fits):
    calm, moving = certify(groups, 0.05, epsilon=None), certify(groups, 0.2, epsilon=None)
    assert (calm.claim.epsilon, moving.claim.epsilon) == (0, 1)
    assert calm.certified and moving.certified and calm.used.fits == moving.used.fits == fits


def test_a_delta_of_zero_takes_every_group_unless_one_moves():
    assert certify(300, 0, delta=0).used.fits == 301
    result = certify(300, 0.01, delta=0)
    assert (result.outcome, result.used.fits) == ("unstable", 2)


@pytest.mark.parametrize(("delta", "alpha", "fewest"), [(0.05, 0.05, 59), (0.1, 0.001, 66), (0.5, 0.05, 5)])
def test_other_levels_cost_little_more_than_the_limit(delta, alpha, fewest):
    result = certify(600, 0, delta=delta, alpha=alpha)
    assert result.certified and fewest < result.used.fits <= 1.03 * fewest + 2


@pytest.mark.parametrize("budget", [{"budget.train": 57 * ROWS}, {"budget.eval": 57 * POINTS}])
def test_the_stakes_suit_a_tight_budget(budget):
    # 56 refits are the fewest that can certify δ* = 0.05.
    result = certify(600, 0.05, values=budget)
    assert (result.certified, result.used.fits) == (True, 57)


@pytest.mark.parametrize("name", CASES)
def test_a_claim_that_is_just_false_is_certified_no_more_often_than_alpha(name):
    runs, alpha = 20, 0.2
    false = false_certificates(CASES[name], runs, alpha, stop_early=True)
    assert binomtest(false, runs, alpha, alternative="greater").pvalue > 0.01 / len(CASES)
