"""`Test.simulate`, against the mean of Gaussian labels, whose δ* has a closed form."""

import json
import math

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.dummy import DummyRegressor

import bbdsl

N, EPSILON = 5, 0.35
# Dropping a row moves the mean by a Gaussian whose variance is 1 / (n·(n − 1)).
INSTABILITY = 2 * norm.sf(EPSILON * math.sqrt(N * (N - 1)))
TEST = bbdsl.load("std:binomial", {"given.labeled": 120}, n=N, epsilon=EPSILON, delta=0.3, alpha=0.1)


def gaussian(rng, size):
    return rng.normal(size=(size, 2)), rng.normal(size=size)


def mean(X, y, seed):
    return lambda points: np.full(len(points), y.mean())


@pytest.mark.slow
def test_power_and_cost_match_the_exact_figures():
    found, exact = TEST.simulate(mean, gaussian, runs=400), TEST.check(at=INSTABILITY).power
    assert found.power == pytest.approx(exact.exact, abs=3 * math.sqrt(0.25 / 400))
    assert (found.low, found.high) == pytest.approx(binomtest(found.certified, 400).proportion_ci())
    fits = found.cost["fits"]
    assert abs(fits.mean - exact.expected_fits) < fits.high - fits.low < 2
    assert fits.most == 40
    assert found.cost["labeled"].mean == pytest.approx(fits.mean / 2 * (N + 1))
    assert json.loads(json.dumps(found.to_dict()))["ended_by"] == {"stop_rule": 400}


def test_an_estimator_gets_the_same_runs_as_the_same_function():
    test = TEST.with_values({"given.unlabeled": 50})
    found = test.simulate(DummyRegressor(), gaussian, runs=4, seed=2)
    assert found == test.simulate(mean, gaussian, runs=4, seed=2)
    assert found.cost["unlabeled"].mean > 0


def test_a_generator_that_ignores_its_rng_is_pointed_out():
    stuck = TEST.simulate(mean, lambda rng, size: gaussian(np.random.default_rng(0), size), runs=2)
    assert "same table" in repr(stuck)
    assert "same table" not in repr(TEST.simulate(mean, gaussian, runs=2))


@pytest.mark.parametrize(
    ("generate", "options", "message"),
    [
        (lambda size, rng: gaussian(rng, size), {}, r"generate\(rng, 120\)"),
        (lambda rng, size: gaussian(rng, 7), {}, "X has 7"),
        (gaussian, {"runs": 0}, "runs"),
        (gaussian, {"journal": "file"}, "no option journal"),
    ],
)
def test_refusals(generate, options, message):
    with pytest.raises(bbdsl.RequestError, match=message):
        TEST.simulate(mean, generate, **options)
