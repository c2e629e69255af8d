"""The algorithm that is tested is the one that the user would get from `fit` and `predict`."""

import collections
import contextlib
import dataclasses
import datetime
import functools
import threading

import lightgbm
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import DMatrix, XGBRegressor

from bbdsl.errors import AlgorithmError, FitError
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


class Built(BaseEstimator):
    def __init__(self):
        self.columns = []

    def add(self, column):
        self.columns.append(column)
        return self

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.columns].sum(1)


class ListsNothing(BaseEstimator):
    def __init__(self, scale=1):
        self.scale = scale

    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.level_ = self.scale * y.mean()
        return self

    def predict(self, X):
        return X[:, 0] + self.level_


@pytest.mark.parametrize(
    "make",
    [
        InThousands,
        lambda: Built().add(2),
        lambda: ListsNothing(5),
        lambda: AnyKeywords(alpha=50),
        lambda: PassesKeywordsOn(alpha=50),
        lambda: make_pipeline(StandardScaler(), AnyKeywords(alpha=50)),
    ],
)
def test_the_predictions_are_those_of_the_users_own_fit(make):
    own = make()
    own.fit(X[:80], y[:80])
    assert np.array_equal(predict(learner(make())), own.predict(X[100:110]))


def test_a_fitted_estimator_that_cannot_be_made_anew_is_refused():
    for algorithm in (AnyKeywords(alpha=50), make_pipeline(StandardScaler(), ListsNothing(5))):
        with pytest.raises(AlgorithmError, match="Give it unfitted"):
            learner(algorithm.fit(X, y))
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


@pytest.mark.parametrize("booster", [HistGradientBoostingRegressor(max_iter=3), XGBRegressor(n_estimators=3)])
def test_objects_that_are_numbers_or_dates_are_no_categories(booster):
    days = np.arange(120.0) % 50
    numbers = pd.DataFrame({"size": X[:, 0], "flag": 1.0 * (X[:, 1] > 0), "day": days})
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in days]
    objects = numbers.assign(flag=X[:, 1] > 0, day=dates).astype(object)
    numbers.iloc[0], objects.iloc[0] = np.nan, None
    target = y + days
    assert np.array_equal(*(predict(learner(booster, table, target)) for table in (numbers, objects)))


@pytest.mark.parametrize(
    ("model", "output"),
    [
        (GridSearchCV(SGDClassifier(), {"loss": ["log_loss"]}, cv=2), "probabilities"),
        (GridSearchCV(SGDClassifier(), {"loss": ["hinge"]}, cv=2), "labels"),
        (
            make_pipeline(StandardScaler(), StackingClassifier([("a", SGDClassifier())], cv=2)),
            "probabilities",
        ),
    ],
)
def test_probabilities_that_come_only_with_the_fit_are_compared(model, output):
    for algorithm in (model, lambda X, y, seed: model.fit(X, y)):
        predict(subject := learner(algorithm, X, y > 0))
        assert subject.output == output


def halved(values):
    return values / 2


@dataclasses.dataclass
class WithFormula:
    formula: str

    def fit(self, X, y):
        return self

    def predict(self, X):
        return eval(self.formula.partition("~")[2])


def test_a_formula_among_the_settings_finds_its_globals():
    assert np.array_equal(predict(learner(WithFormula("y ~halved(X[:, 0])"))), X[100:110, 0] / 2)


def test_columns_that_cannot_be_read_are_named():
    table = pd.DataFrame({"town": ["Oslo"] * 120, "day": pd.Timestamp(0), "size": y})
    with pytest.raises(FitError, match=r"categories: '?town.*Dates: '?day"):
        predict(learner(Ridge(), table, y))


class Centring(BaseEstimator):
    def __init__(self, column=0):
        self.column, self.name, self.mean = column, f"column {column}", None

    def fit(self, X, y):
        self.mean, self.rows = float(X[:, self.column].mean()), len(X)
        return self

    def predict(self, X):
        return X[:, self.column] - self.mean


def test_what_a_fit_or_a_constructor_derives_is_no_setting():
    subject = learner(Centring().fit(X, y), params={"column": 1})
    assert np.array_equal(predict(subject), X[100:110, 1] - X[:80, 1].mean())


def test_a_table_in_a_boosters_own_memory_is_refused():
    outside = DMatrix(X, y)
    with pytest.raises(AlgorithmError, match="memory of compiled code"):
        learner(lambda X, y, seed: lambda X: X[:, 0] * outside.num_row())


@contextlib.contextmanager
def timed():
    yield


def test_a_context_manager_may_decorate_a_fit():
    assert np.array_equal(predict(learner(timed()(lambda X, y, seed: lambda X: X[:, 0]))), X[100:110, 0])


def test_a_column_of_numbers_and_texts_holds_categories():
    table = pd.DataFrame({"code": [1, 2] * 20 + [1, "A"] * 40})
    booster = LGBMRegressor(n_estimators=50, min_child_samples=2, min_data_per_group=2)
    assert predict(learner(booster, table, table.code == "A"))[:2] == pytest.approx([0, 1], abs=0.1)


def test_a_fit_that_breaks_the_convention_is_named():
    assert learner(Centring().fit(X, y)).frozen_parts and not learner(Centring()).frozen_parts


@pytest.mark.parametrize("booster", [XGBRegressor, LGBMRegressor])
def test_the_parameters_of_a_boosters_subclass_are_no_fit(booster):
    class Own(booster):
        pass

    assert not learner(Own(n_estimators=3, max_bin=7)).frozen_parts
    assert not learner(AnyKeywords(alpha=50)).frozen_parts


def test_numbers_that_catboost_is_told_are_categories_stay_so():
    table = pd.DataFrame({"code": [1, 2] * 60}, dtype=object)
    booster = CatBoostRegressor(iterations=2, cat_features=["code"], verbose=0, allow_writing_files=False)
    first, second = predict(learner(booster, table, table.code * 1.0))[:2]
    assert first < second


def test_a_search_may_leave_its_last_step_to_the_grid():
    search = GridSearchCV(Pipeline([("model", "passthrough")]), {"model": [Ridge()]}, scoring="r2")
    assert np.array_equal(predict(learner(search)), predict(learner(Ridge())))


class Scaled(BaseEstimator):
    def __init__(self, link):
        self.link, self.level = link, 0.0

    def fit(self, X, y):
        self.level = self.level_ = self.link(y.mean())
        return self

    def predict(self, X):
        return X[:, 0] + self.level


class SavedWithoutLink(Scaled):
    def __getstate__(self):
        return vars(self) | {"link": float}


class WithOwnClosure(Scaled):
    def __init__(self, link):
        super().__init__(link)
        self.shift = lambda values: values + self.level

    def predict(self, X):
        return self.shift(X[:, 0])


class WithFallback(Scaled):
    def __init__(self, link):
        super().__init__(link)
        self.levels = collections.defaultdict(lambda: self.level)

    def predict(self, X):
        return X[:, 0] + self.levels["unseen"]


class WithCachedMethod(Scaled):
    def __init__(self, link):
        super().__init__(link)
        self.cached = functools.cache(self.read)

    def read(self):
        return self.level

    def predict(self, X):
        return X[:, 0] + self.cached()


@pytest.mark.parametrize("kind", [SavedWithoutLink, WithOwnClosure, WithFallback, WithCachedMethod])
@pytest.mark.parametrize("way", ["object", "factory", "pipeline", "function"])
def test_a_copy_keeps_what_pickle_or_deepcopy_would_lose(kind, way):
    model = kind(lambda mean: 100 * mean)
    algorithm = {
        "object": model,
        "factory": lambda: kind(model.link),
        "pipeline": make_pipeline(model),
        "function": lambda X, y, seed: model.fit(X, y),
    }[way]
    assert predict(learner(algorithm)) == pytest.approx(X[100:110, 0] + 100 * y[:80].mean())
    assert model.level == 0


UNSET = object()
LEVELS = {}


class WithSentinel(Scaled):
    def __init__(self, link=UNSET):
        super().__init__(link)

    def fit(self, X, y):
        self.level = y.mean() if self.link is UNSET else 0
        return self


class WithView(Scaled):
    def __init__(self):
        self.weights = np.zeros(3)
        self.level = self.weights[:1]

    def fit(self, X, y):
        self.weights[:] = y.mean()
        return self


class WithGlobal:
    def __init__(self):
        self.levels = LEVELS

    def fit(self, X, y):
        self.levels["mean"] = y.mean()

    def predict(self, X):
        return X[:, 0] + LEVELS.get("mean", 0)


@pytest.mark.parametrize("kind", [WithSentinel, WithView, WithGlobal])
def test_an_object_still_shares_what_it_shared_with_its_code(kind):
    for algorithm in (kind, kind()):
        assert predict(learner(algorithm)) == pytest.approx(X[100:110, 0] + y[:80].mean())
    assert not LEVELS


def test_a_log_fills_up_through_its_append_method():
    log = []
    record = log.append
    predict(learner(lambda X, y, seed: record(len(y)) or (lambda X: X[:, 0])))
    assert log == [80]


class WithSentinelInside(Scaled):
    def __init__(self, scale=1):
        self.scale, self.link = scale, UNSET

    def fit(self, X, y):
        self.level = self.level_ = self.scale * y.mean() if self.link is UNSET else 0
        return self


def test_an_estimator_that_is_made_anew_keeps_its_sentinel():
    fitted = learner(WithSentinelInside(2).fit(X, y))
    for subject in (fitted, learner(WithSentinelInside(), params={"scale": 2})):
        assert predict(subject) == pytest.approx(X[100:110, 0] + 2 * y[:80].mean())


class Bare:
    def __init__(self, seed=0, **attributes):
        vars(self).update(attributes, seed=seed, inner=Ridge())

    def fit(self, X, y):
        self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


class WithOtherGetter(Bare):
    def get_params(self):
        return {"seed": self.seed}


class WithOnlyASetter(Bare):
    def set_params(self, **params):
        vars(self).update(params)


class Delegating(Bare):
    def __getattr__(self, name):
        return getattr(self.inner, name)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Bare(steps=100),
        lambda: Bare(steps=[1, 2]),
        lambda: Bare(param_grid=np.arange(3)),
        lambda: Bare(table=lightgbm.Dataset(X, y)),
        WithOtherGetter,
        WithOnlyASetter,
        Delegating,
    ],
)
def test_scikit_learns_names_may_mean_something_else(make):
    for algorithm in (make, make()):
        assert np.array_equal(predict(learner(algorithm)), predict(learner(Ridge())))


class Penalized(BaseEstimator):
    def __init__(self, lambda_=0.5, random_state=0):
        self.lambda_, self.random_state = lambda_, random_state
        self.coef_, self.seen_ = np.array([]), set()

    def fit(self, X, y):
        self.coef_ = Ridge(self.lambda_).fit(X, y).coef_
        return self

    def predict(self, X):
        return X @ self.coef_


def test_neither_a_parameter_nor_an_empty_array_is_a_fit():
    subject = learner(make_pipeline(Penalized()))
    assert not subject.frozen_parts and subject.seeds == ["penalized__random_state"]
