"""Every fit is new, and a function of its rows and its seed alone."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBRegressor

from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.errors import AlgorithmError
from tests.algorithms.support import POINTS, TRAIN, learner, predict, regression, span


def forest(**params):
    return RandomForestRegressor(n_estimators=3, **params)


def global_numpy(X, y, seed):
    shift = np.random.rand()
    return lambda X: np.full(len(X), shift)


def global_python(X, y, seed):
    shift = random.random()
    return lambda X: np.full(len(X), shift)


def through_a_helper(X, y, seed):
    return global_python(X, y, seed)


def imported_late(X, y, seed):
    from random import random

    return lambda X: np.full(len(X), random())


PARENT, SEQUENCE = np.random.default_rng(0), np.random.SeedSequence(0)


def spawned(X, y, seed):
    shift = PARENT.spawn(1)[0].random()
    return lambda X: np.full(len(X), shift)


def from_a_sequence(X, y, seed):
    shift = np.random.default_rng(SEQUENCE.spawn(1)[0]).random()
    return lambda X: np.full(len(X), shift)


class OwnGenerator(BaseEstimator):
    def __init__(self, seed=0):
        self.seed = seed
        self._generator = np.random.default_rng(seed)

    def fit(self, X, y):
        self.shift_ = self._generator.random()

    def predict(self, X):
        return np.full(len(X), self.shift_)


class Plain:
    def __init__(self):
        self.shift = random.random()

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.full(len(X), self.shift)


BAGGED = {"n_estimators": 4, "subsample": 0.5, "subsample_freq": 1, "min_child_samples": 3}
RANDOMIZED = {
    "fixed random_state": forest(random_state=0),
    "RandomState": forest(random_state=np.random.RandomState(0)),
    "lightgbm seed": LGBMRegressor(seed=7, **BAGGED),
    "lightgbm bagging_seed": LGBMRegressor(bagging_seed=7, **BAGGED),
    "xgboost seed": XGBRegressor(seed=7, n_estimators=4, subsample=0.5),
    "in a grid": GridSearchCV(Pipeline([("m", Ridge())]), {"m": [forest(random_state=0)]}, cv=2),
    "grid of seeds": GridSearchCV(forest(), {"random_state": [0]}, cv=2),
    **{f.__name__: f for f in (global_numpy, global_python, through_a_helper, imported_late, Plain, forest)},
    "own generator": OwnGenerator(),
    "spawned generator": spawned,
    "seed sequence": from_a_sequence,
}


@pytest.mark.parametrize("name", RANDOMIZED)
def test_the_seed_decides_all_randomness(name):
    subject = learner(RANDOMIZED[name])
    with subject.session():
        first, other, again = (predict(subject, seed) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_shuffled_folds_follow_the_seed():
    subject = learner(GridSearchCV(Ridge(), {"alpha": [1]}, cv=KFold(3, shuffle=True, random_state=0)))
    first, other, again = (subject.attribute(subject.fit(TRAIN, seed), "best_score_") for seed in (1, 2, 1))
    assert first == again != other
    assert set(subject.seeds) == {"cv__random_state", "estimator__random_state"}


def test_two_forests_are_not_twins():
    shared = forest(random_state=0)
    subject = learner(VotingRegressor([("a", shared), ("b", shared)]))
    a, b = subject.fit(TRAIN, 1).fitted.estimators_
    assert not np.array_equal(a.predict(regression()[0]), b.predict(regression()[0]))
    assert subject.seeds == ["a__random_state", "b__random_state"]
    assert shared.random_state == 0


@pytest.mark.parametrize("draws", [lambda rows: 0, lambda rows: 5, lambda rows: rows])
def test_noise_at_prediction_is_shared_by_a_pair_just_as_in_a_plain_loop(draws):
    def fit(X, y, seed):
        np.random.rand(draws(len(X)))
        return lambda X: np.random.rand(len(X))

    is_shared = np.array_equal(predict(learner(fit)), predict(learner(fit), train=span(0, 79)))
    assert is_shared == (draws(80) == draws(79))


def test_a_function_receives_the_seed_itself():
    assert predict(learner(lambda X, y, seed: lambda X: np.full(len(X), seed)), 2**31 - 2)[0] == 2**31 - 2


def test_threads_do_not_share_draws():
    subject = learner(lambda X, y, seed: lambda X: [sum(random.random() for _ in range(3000)) for _ in X])
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda seed: predict(subject, seed), range(12)))
    assert np.array_equal(threaded, [predict(subject, seed) for seed in range(12)])


def test_the_callers_generators_are_left_as_they_were():
    def draws(between):
        np.random.seed(5)
        random.seed(5)
        between()
        return np.random.rand(), random.random()

    assert draws(lambda: (predict(learner(Plain)), predict(learner(global_numpy)))) == draws(list)


def test_one_thread_per_fit():
    def threads():
        return max(pool["num_threads"] for pool in threadpool_info())

    with threadpool_limits(2):
        assert predict(learner(lambda X, y, seed: lambda X: [threads()] * len(X)))[0] == 1
        assert threads() == 2
    for estimator in (LGBMRegressor(), XGBRegressor(n_estimators=2), forest(n_jobs=-1)):
        assert learner(estimator).fit(TRAIN, 0).fitted.n_jobs == 1


def test_randomness_outside_the_seed_can_be_told():
    def fit(X, y, seed):
        return lambda X: np.random.default_rng().random(len(X))

    subject = learner(fit)
    assert differ_beyond_rounding(predict(subject), predict(subject))
    assert not differ_beyond_rounding(np.ones(3), np.ones(3) + 1e-12)


def test_a_fitted_warm_start_forest_starts_again():
    fitted = forest(warm_start=True).fit(*regression())
    expected = predict(learner(forest()))
    assert np.array_equal(predict(learner(fitted)), expected)
    assert np.array_equal(predict(learner(lambda: fitted)), expected)
    assert not learner(fitted).frozen_parts


def test_one_object_behind_a_function_is_new_for_each_fit():
    shared = forest(warm_start=True, random_state=0)
    subject = learner(lambda X, y, seed: shared.fit(X, y).predict)
    models = [subject.fit(span(0, stop), 0) for stop in (80, 40)]
    X, y = regression()
    for model, stop in zip(models, (80, 40), strict=True):
        expected = forest(random_state=0).fit(X[:stop], y[:stop])
        assert np.array_equal(subject.predict(model, POINTS), expected.predict(X[100:110]))
        assert subject.attribute(model, "feature_importances_") == expected.feature_importances_.tolist()
    assert not hasattr(shared, "estimators_")


def test_parts_that_stay_fitted_are_named():
    scaler, ridge = StandardScaler().fit(regression()[0]), Ridge().fit(*regression())
    assert learner(Pipeline([("scale", FrozenEstimator(scaler)), ("m", Ridge())])).frozen_parts == ["scale"]
    for stays in (FrozenEstimator(ridge), make_pipeline(FrozenEstimator(scaler), FrozenEstimator(ridge))):
        with pytest.raises(AlgorithmError, match="stays as it was fitted"):
            learner(stays)
    assert learner(lambda X, y, seed: ridge.predict).frozen_parts == ["Ridge"]

    class Wrapper(OwnGenerator):
        def predict(self, X):
            return ridge.predict(X)

    assert learner(Wrapper()).frozen_parts == learner(lambda: Wrapper()).frozen_parts == ["Ridge"]
    assert not learner(make_pipeline(StandardScaler(), Ridge()).fit(*regression())).frozen_parts
    hidden = make_pipeline(FunctionTransformer(scaler.transform), Ridge())
    assert learner(hidden).frozen_parts == ["functiontransformer__func"]


def test_fits_that_write_into_their_input():
    X, y = regression()
    subject = learner(make_pipeline(StandardScaler(copy=False), Ridge(copy_X=False)), X, y)
    expected = make_pipeline(StandardScaler(), Ridge()).fit(X[:80], y[:80]).predict(X[100:110])
    assert np.allclose([predict(subject), predict(subject)], expected)
    assert np.array_equal(X, regression()[0])


def test_a_fitted_object_that_cannot_be_cloned_is_named():
    class Warm:
        def __init__(self):
            self.level, self.scale = None, 2

        def fit(self, X, y):
            self.level = self.level or y.mean()

        def predict(self, X):
            return np.full(len(X), self.level)

    warm = Warm()
    assert not learner(warm).frozen_parts
    warm.fit(*regression())
    assert learner(warm).frozen_parts == ["the whole estimator"]
