"""New seeds must reach the user's own estimator, or it is not certified against them."""

import copy
import dataclasses

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

import bbdsl
from tests.algorithms.support import learner, predict, regression

X, y = regression(200)


@dataclasses.dataclass(slots=True)
class InSlots:
    seed: int = 0
    weights_: object = None

    def fit(self, X, y):
        self.weights_ = np.random.default_rng(self.seed).normal(size=4)
        return self

    def predict(self, X):
        return X @ self.weights_


def test_a_seed_in_a_slot_is_replaced():
    subject = learner(InSlots())
    assert subject.seeds == ["seed"]
    assert not np.array_equal(predict(subject, seed=1), predict(subject, seed=2))


def test_a_fit_in_a_slot_is_named():
    assert learner(InSlots().fit(X, y)).frozen_parts and not learner(InSlots()).frozen_parts


class DrawsWhenMade(BaseEstimator):
    def __init__(self, seed=0):
        self.seed, self.weights = seed, self.first_weights(seed)

    def first_weights(self, seed):
        return np.random.default_rng(seed).normal(size=4)

    def fit(self, X, y):
        self.level_ = y.mean()
        return self

    def predict(self, X):
        return X @ self.weights + self.level_


class DrawsNothing(DrawsWhenMade):
    def first_weights(self, seed):
        return np.ones(4)


def certify(algorithm):
    return bbdsl.certify(algorithm, X, y, epsilon=0.01, delta=0.3, change="seed")


def test_weights_that_a_parts_constructor_drew_are_not_certified_against_new_seeds():
    algorithm = make_pipeline(DrawsWhenMade())
    with pytest.raises(bbdsl.RunError, match="constructor of DrawsWhenMade"):
        certify(algorithm)


def test_a_function_that_makes_it_is_tested_and_fixed_weights_pass():
    assert not certify(lambda seed: DrawsWhenMade(seed)).certified
    assert certify(DrawsNothing()).certified


class InTheClass:
    random_state = 0

    def fit(self, X, y):
        self.weights_ = np.random.default_rng(self.random_state).normal(size=4)
        return self

    def predict(self, X):
        return X @ self.weights_


class Inherited(InTheClass):
    pass


@pytest.mark.parametrize("algorithm", [InTheClass(), InTheClass, Inherited()])
def test_a_seed_in_the_class_body_is_replaced(algorithm):
    assert bbdsl.certify(algorithm, X, y, epsilon=0.01, change="seed").outcome == "unstable"
    assert InTheClass.random_state == 0


def test_a_seed_in_the_class_body_stays_where_rows_are_dropped():
    assert bbdsl.certify(InTheClass(), X, y, epsilon=0.01).certified


class Averaged(BaseEstimator):
    def __init__(self, settings, n_seeds=2):
        self.settings, self.n_seeds = settings, n_seeds

    def get_params(self, deep=True):
        return copy.deepcopy(super().get_params(deep))

    def fit(self, X, y):
        self.weights_ = np.mean([np.random.default_rng(s).normal(size=4) for s in self.settings["seeds"]], 0)
        return self

    def predict(self, X):
        return X @ self.weights_


def test_a_list_of_seeds_is_replaced_although_get_params_hands_out_a_copy():
    assert learner(Averaged({"seeds": [1, 2]})).seeds == ["settings__seeds"]
    assert certify(Averaged({"seeds": [1, 2]})).outcome == "unstable"


def test_a_default_seed_under_a_plain_decorator_is_kept_for_the_table():
    def timed(function):
        return lambda *arguments, **options: function(*arguments, **options)

    @timed
    def fit(X, y, seed=6):
        return lambda X: X[:, 0] + y.mean() + seed

    result = bbdsl.certify(fit, X, y, epsilon=0.5, delta=0.5, holdout=X[:20] + 1)
    assert np.allclose(result.model.predict(X), fit(X, y)(X))
