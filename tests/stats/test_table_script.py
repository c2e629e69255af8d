"""The fits that std:table makes, on algorithms whose δ* is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

import bbdsl
from tests.stats.table_level import CASES

ROWS, POINTS = 600, 100


def problem(groups, shares):
    """Dropping group g moves the share `shares[g]` of the holdout by 1. One share stands for all."""
    moved = np.broadcast_to(np.round(np.multiply(shares, POINTS)), groups)

    def algorithm(X, y, seed):
        count = moved[np.bincount(y.astype(int), minlength=len(moved)) == 0].sum()
        return lambda points: points[:, 0] + (points[:, 0] < count)

    # The holdout comes last.
    return algorithm, np.arange(-ROWS, POINTS, dtype=float)[:, None], np.arange(ROWS + POINTS) % groups


def certify(groups, shares, epsilon=0.5, **options):
    algorithm, X, codes = problem(groups, shares)
    options |= {"epsilon": epsilon, "holdout": X[ROWS:], "groups": codes[:ROWS], "seed": 0, "jobs": 1}
    return bbdsl.certify(algorithm, X[:ROWS], codes[:ROWS] + 0.5, **options)


def fits_to_certify(groups, shares, **values):
    """By simulation, which spares the new process in which a certificate is confirmed."""
    algorithm, X, codes = problem(groups, shares)
    values |= {"claim.change": "drop_group", "given.groups": groups, "given.holdout": POINTS}
    test = bbdsl.load("std:table", values, n=ROWS, epsilon=0.5)
    found = test.simulate(algorithm, lambda rng, size: (X, codes + 0.5), runs=2, groups=codes[:ROWS])
    assert found.certified == 2
    return found.cost["fits"].mean


@pytest.mark.parametrize("groups", [33, 56, 57, 224, 600])
def test_thirty_fits_where_nothing_moves(groups):
    assert fits_to_certify(groups, 0) == 30


@pytest.mark.parametrize(("groups", "most"), [(40, 70), (56, 86), (57, 60), (600, 60)])
def test_fits_at_half_of_delta(groups, most):
    assert fits_to_certify(groups, 0.05) <= most


@pytest.mark.parametrize("groups", [40, 600])
def test_a_plainly_unstable_model_ends_the_run_early(groups):
    result = certify(groups, 0.4)
    assert result.outcome == "unstable" and result.used.fits <= 8


@pytest.mark.parametrize("groups", [2, 12, 32])
@pytest.mark.parametrize("delta", [0, 0.1, 0.5])
def test_few_groups_are_each_tried_once(groups, delta):
    assert fits_to_certify(groups, 0, delta=delta) == groups + 1


@pytest.mark.parametrize(("share", "outcome"), [(0.1, "certified"), (0.11, "unstable")])
def test_a_census_tells_delta_from_just_above_it(share, outcome):
    result = certify(12, share)
    assert (result.outcome, result.used.fits) == (outcome, 13)
    assert result.instability == pytest.approx(share)


@pytest.mark.parametrize("groups", [40, 80, 200])
def test_a_census_settles_a_close_call_in_about_twice_as_many_fits_as_groups(groups):
    assert fits_to_certify(groups, 0.1) <= 2 * groups + 1


def test_a_close_call_with_too_many_groups_to_list_is_given_up():
    result = certify(600, 0.1 + 0.01 * (np.arange(600) % 4 == 0))
    assert not result.certified and result.used.fits <= 120


@pytest.mark.parametrize(("groups", "fits"), [(12, 13), (100, 101), (101, 101), (600, 101)])
def test_without_early_stopping_there_are_at_most_101_fits(groups, fits):
    assert fits_to_certify(groups, 0.05, stop_early=False) == fits


@pytest.mark.parametrize(("groups", "share", "epsilon"), [(12, 0.2, 1), (600, 0.05, 0)])
def test_epsilon_is_found_from_either_kind_of_evidence(groups, share, epsilon):
    result = certify(groups, share, epsilon=None)
    assert (result.certified, result.claim.epsilon) == (True, epsilon)


def test_a_delta_of_zero_takes_every_group_unless_one_moves():
    assert fits_to_certify(300, 0, delta=0) == 301
    result = certify(300, 0.01, delta=0)
    assert (result.outcome, result.used.fits) == ("unstable", 2)


@pytest.mark.parametrize(("delta", "alpha", "fewest"), [(0.05, 0.05, 59), (0.1, 0.001, 66), (0.5, 0.05, 5)])
def test_other_levels_cost_little_more_than_the_limit(delta, alpha, fewest):
    assert fewest < fits_to_certify(600, 0, delta=delta, alpha=alpha) <= 1.03 * fewest + 2


@pytest.mark.parametrize("budget", [{"budget.train": 57 * ROWS}, {"budget.eval": 57 * POINTS}])
def test_the_stakes_suit_a_tight_budget(budget):
    # 56 refits are the fewest that can certify δ* = 0.05.
    assert fits_to_certify(600, 0.05, **budget) == 57


@pytest.mark.parametrize("name", CASES)
def test_a_claim_that_is_just_false_is_certified_no_more_often_than_alpha(name):
    runs, alpha = 25, 0.2
    false = CASES[name].false_certificates(runs, alpha)
    assert binomtest(false, runs, alpha, alternative="greater").pvalue > 0.01 / len(CASES)
