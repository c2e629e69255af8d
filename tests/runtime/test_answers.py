"""A script that asks a random predictor twice cannot keep the calmer answer."""

import itertools
import weakref

import numpy as np
import pytest

import bbdsl
from bbdsl.diagnostics.model import START
from bbdsl.rows import Rows
from bbdsl.runtime.answers import FirstAnswers
from bbdsl.runtime.backends.confirming import Confirming
from bbdsl.runtime.fits import Fit
from bbdsl.runtime.pairs import Side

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


def run(points, observation, algorithm, **options):
    source = POPULATION.replace("POINTS", points).replace("OBSERVATION", observation)
    return bbdsl.parse(source).run(algorithm, X, X[:, 1], jobs=1, seed=1, **options)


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


def passes_epsilon_by_a_hair_one_time_in_five(X, y, seed):
    generator, is_full = np.random.default_rng(seed), len(y) == 30
    return lambda points: is_full * (0.3 + 1e-5 * (generator.random(len(points)) - 0.8))


@pytest.mark.parametrize(("points", "observation"), ASKING_TWICE)
def test_answers_that_differ_by_rounding_are_one_answer(points, observation):
    result = run(points, observation, passes_epsilon_by_a_hair_one_time_in_five)
    # Two answers to choose from would leave 4 moves in 100, which certifies.
    assert not result.decision


def fails_one_answer_in_five(X, y, seed):
    generator, is_full, calls = np.random.default_rng(seed), len(y) == 30, itertools.count()

    def predict(points):
        # The first call is the round's own, and its failure would be that of every answer.
        if is_full and next(calls) and generator.random() < 0.2:
            raise ValueError("no answer")
        return points[:, 0]

    return predict


def test_a_failure_cannot_be_traded_for_a_second_answer():
    result = run(*ASKING_TWICE[0], fails_one_answer_in_five, failures="moved")
    assert result.decision and "two different answers" in result.withheld


def test_a_model_is_remembered_while_the_script_holds_it_and_no_longer():
    answers, points = FirstAnswers(lambda a, b: (a != b).any(), lambda side: False), Rows.between(1, 2)

    def ask(fit, answer):
        answers.as_first_given(fit, Side(fit.number, 7, fit.data, 0.5, points, answer))

    held, dropped = Fit(0, START, Rows.between(0, 1), 0.5, 0, points), np.zeros(1)
    ask(held, np.zeros(1))
    ask(held.unfitted(), dropped)
    dropped = weakref.ref(dropped)
    for _ in range(25_000):
        ask(held.unfitted(), np.ones(1))
    assert dropped() is None and answers.second_answer is None
    ask(held, np.ones(1))
    assert answers.second_answer == 7


FULL_ROUND_EACH_TIME = """test t
claim { scope = table, n = 40, epsilon = 0.3, delta = 0.15, alpha = 0.05 }
given { holdout = 5 }
evidence e = betting(60, alpha)
repeat 300 {
    round full { data = table, seed = own_seed, eval = holdout }
    if full.predictions[0] < 0.5 {
        let change = fresh_change(full)
        round refit { data = change.data, seed = change.seed, eval = holdout }
        observe unstable(full, refit) into e
    }
    stop when e.decided
}
certify when e.rejects
"""


def full_fit_is_often_far_off(X, y, seed):
    offset = float(len(y) == 40 and np.random.default_rng().random() < 0.5)
    return lambda points: offset + points[:, 0] / 1000


def run_on_a_table(algorithm):
    return bbdsl.parse(FULL_ROUND_EACH_TIME).run(algorithm, X[:40], X[:40, 1], holdout=X[50:55], jobs=1)


def test_a_script_cannot_pick_the_calmest_of_several_full_fits(monkeypatch):
    # The one round that is fitted again agrees by luck half of the time.
    monkeypatch.setattr(Confirming, "confirm", lambda *arguments, **options: None)
    result = run_on_a_table(full_fit_is_often_far_off)
    assert result.decision and "two different answers" in result.withheld


def test_a_full_fit_that_repeats_may_be_made_for_each_trial():
    assert run_on_a_table(lambda X, y, seed: lambda points: (points[:, 0] + y.mean()) / 100).certified
