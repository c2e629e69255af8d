"""A script that asks a random predictor twice cannot keep the calmer answer."""

import numpy as np
import pytest

import bbdsl

X = np.random.default_rng(0).normal(size=(4_000, 2))
POPULATION = """test t
claim { n = 30, epsilon = 0.3, delta = 0.15, alpha = 0.05 }
given { labeled = 4000, models = transparent }
evidence e = binomial(100, alpha)
repeat 100 {
    let rows = take(labeled, n)
    let probe = take(labeled, 1)
    let xi = fresh_seed()
    round full { data = rows, seed = xi, eval = POINTS }
    round reduced { data = drop(rows), seed = xi, eval = full.eval }
    observe OBSERVATION into e
}
certify when e.rejects
"""
MOVE = "abs(predict(full.model, probe)[0] - predict(reduced.model, probe)[0])"
ASKING_TWICE = [
    ("probe", f"{MOVE} > epsilon and {MOVE} > epsilon"),
    ("probe", f"min({MOVE}, {MOVE}) > epsilon"),
    ("probe", f"{MOVE} > epsilon and unstable(full, reduced) > 0"),
    (
        "concat(probe, probe)",
        "distances(full, reduced)[0] > epsilon and distances(full, reduced)[1] > epsilon",
    ),
]


def moves_one_answer_in_five(X, y, seed):
    generator, is_full = np.random.default_rng(seed), len(y) == 30
    return lambda points: is_full * (generator.random(len(points)) < 0.2).astype(float)


def stable_with_noise(X, y, seed):
    generator = np.random.default_rng(seed)
    return lambda points: generator.normal(size=len(points))


def stable(X, y, seed):
    return lambda points: points[:, 0] + y.mean() / 10


def run(points, observation, algorithm):
    source = POPULATION.replace("POINTS", points).replace("OBSERVATION", observation)
    return bbdsl.parse(source).run(algorithm, X, X[:, 1], jobs=1, seed=1)


@pytest.mark.parametrize(("points", "observation"), ASKING_TWICE)
def test_two_answers_at_a_point_certify_nothing(points, observation):
    result = run(points, observation, moves_one_answer_in_five)
    assert result.decision and not result.certified
    assert "two different answers" in result.withheld


@pytest.mark.parametrize(("points", "observation"), ASKING_TWICE)
def test_a_model_with_one_answer_may_be_asked_twice(points, observation):
    assert run(points, observation, stable).certified


def test_a_random_predictor_may_be_asked_once():
    assert run("probe", "unstable(full, reduced)", stable_with_noise).certified
