"""A stabilized model is certified only if the next run of the program would fit the same parts alike."""

import attrs
import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor
from bbdsl.stabilized.members import Base
from bbdsl.stabilized.tables import WholeTable

X = np.arange(400.0)[:, None]
y = X[:, 0] / 400


class RandomOnLateRows(BaseEstimator):
    def fit(self, X, y):
        self.level_ = np.random.default_rng().random()
        return self

    def predict(self, X):
        return np.where(X[:, 0] < 250, 0, self.level_)


def test_fits_are_compared_all_over_a_sorted_table():
    with pytest.warns(UserWarning, match="Not certified. Two fits of"):
        StabilizedRegressor(RandomOnLateRows(), parts=2, bounds=(0, 1)).fit(X, y)


class OneProbability(BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.share_ = np.unique(y), y.mean()
        return self

    def predict_proba(self, X):
        return np.full(len(X), self.share_)


def test_a_fit_that_cannot_be_repeated_in_a_new_process_gets_no_certificate():
    with pytest.warns(UserWarning, match="could not be repeated in a new process"):
        StabilizedClassifier(OneProbability(), parts=2).fit(X, y > 0.5)


class FirstWeights(BaseEstimator):
    def __init__(self):
        self.weights = np.random.rand(1)

    def fit(self, X, y):
        self.level_ = self.weights[0] * y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


def test_first_weights_count_as_given_only_if_their_generator_was_seeded(unseeded_numpy):
    with pytest.warns(UserWarning, match="draws other numbers in its constructor"):
        StabilizedRegressor(FirstWeights(), parts=2, bounds=(0, 1)).fit(X, y)
    np.random.seed(0)
    assert StabilizedRegressor(FirstWeights(), parts=2, bounds=(0, 1)).fit(X, y).certificate_


class FillsAtRandom(FirstWeights):
    def __init__(self):
        pass

    def fit(self, X, y):
        self.level_ = np.random.default_rng().random() if np.isnan(X).any() else 0
        return self


@pytest.mark.parametrize("row", range(3))
def test_a_draw_that_only_one_part_needs_is_found(row):
    with_a_gap = np.where(row == X, np.nan, X)
    with pytest.warns(UserWarning, match="Not certified. Two fits of"):
        StabilizedRegressor(FillsAtRandom(), parts=5, bounds=(0, 1)).fit(with_a_gap, y)


def test_only_the_known_libraries_are_spared_the_checks():
    table = WholeTable.of(X, y, None)
    assert Base(Ridge(), table).is_sealed
    assert not Base(make_pipeline(FunctionTransformer(attrs.evolve), Ridge()), table).is_sealed
