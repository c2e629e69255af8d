"""The algorithm that is tested is the one that the user would get from `fit` and `predict`."""

import dataclasses
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bbdsl.errors import AlgorithmError
from tests.algorithms.support import learner, predict, regression, span

X, y = regression()


class InThousands:
    def __init__(self):
        self.inner, self.lock = Ridge(), threading.Lock()

    def fit(self, X, y):
        with self.lock:
            return self.inner.fit(X, y / 1000)

    def predict(self, X):
        return 1000 * self.inner.predict(X)


class AnyKeywords(BaseEstimator):
    def __init__(self, **options):
        self.options = options

    def fit(self, X, y):
        self.inner_ = Ridge(**self.options).fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


class PassesKeywordsOn(Ridge):
    def __init__(self, **options):
        super().__init__(**options)

    def fit(self, X, y):
        self.coef_, self.intercept_ = X.T @ y / self.alpha, 0
        return self


class WithDefault(BaseEstimator):
    scale = 1

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.scale * X[:, 0]


@pytest.mark.parametrize(
    "make",
    [
        InThousands,
        lambda: AnyKeywords(alpha=50),
        lambda: PassesKeywordsOn(alpha=50),
        lambda: make_pipeline(StandardScaler(), AnyKeywords(alpha=50)),
    ],
)
def test_the_predictions_are_those_of_the_users_own_fit(make):
    own = make()
    own.fit(X[:80], y[:80])
    assert np.array_equal(predict(learner(make())), own.predict(X[100:110]))


def test_a_setting_that_a_clone_would_lose_is_refused():
    changed = WithDefault()
    changed.scale = 5
    for algorithm in (changed, make_pipeline(StandardScaler(), changed)):
        with pytest.raises(AlgorithmError, match="lack your value of scale"):
            learner(algorithm)
    with pytest.raises(AlgorithmError, match="Give it unfitted"):
        learner(AnyKeywords(alpha=50).fit(X, y))
    assert np.array_equal(predict(learner(AnyKeywords().fit(X, y))), predict(learner(Ridge())))


@dataclasses.dataclass
class Row:
    uses: int = 0


@pytest.mark.parametrize("hold", [list, np.array, pd.Series])
def test_a_fit_cannot_change_the_objects_in_a_table(hold):
    cells = [None] * 110 + [Row() for _ in range(10)]

    def fit(X, y, seed):
        def count(X):
            for row in X:
                row.uses += 1
            return [row.uses for row in X]

        return count

    subject = learner(fit, hold(cells), y)
    assert [predict(subject, points=span(110, 120))[0] for _ in range(2)] == [1, 1]
    assert cells[-1].uses == 0
