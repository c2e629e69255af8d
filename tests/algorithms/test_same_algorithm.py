"""The algorithm that is tested is the one that the user would run."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple, NewType, TypeVar

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bbdsl
from bbdsl.errors import AlgorithmError
from tests.algorithms.support import POINTS, TRAIN, learner, predict, regression

X, y = regression(300)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


def level(value):
    return lambda X: np.full(len(X), float(value))


def test_a_setting_never_gets_the_seed():
    with pytest.raises(AlgorithmError, match="would get the seed as its alpha"):
        learner(lambda X, y, alpha=1.0: Ridge(alpha).fit(X, y))
    assert predict(learner(lambda X, y, alpha=3, seed=0: level(10 * alpha + seed)), seed=7)[0] == 37
    assert (
        predict(learner(lambda X, y, alpha=3, random_state=0: level(alpha + random_state)), seed=7)[0] == 10
    )


def seeded(X, y, seed=None):
    return level(seed)


@pytest.mark.parametrize(
    ("function", "params", "own"),
    [
        (lambda X, y, seed=6: level(seed), {}, 6),
        (functools.partial(seeded, seed=6), {}, 6),
        (seeded, {"seed": 6}, 6),
        (lambda X, y, rng=6: level(rng), {}, 6),
        (seeded, {}, 99),
    ],
)
def test_a_function_keeps_its_own_seed_unless_the_claim_needs_fresh_ones(function, params, own):
    subject = learner(function, params=params)
    with subject.session():
        assert subject.predict(subject.fit(TRAIN, 99, own_seeds=True), POINTS)[0] == own
        assert subject.predict(subject.fit(TRAIN, 99), POINTS)[0] == 99


def test_two_targets_have_no_one_score():
    with pytest.raises(bbdsl.RequestError, match="needs one score"):
        bbdsl.certify(OneVsRestClassifier(LogisticRegression()), X, X[:, :2] > 0, threshold=0.5)


class RandomFeatures:
    def __init__(self, seed=0):
        self.seed, self.first = seed, np.random.default_rng(seed).normal(size=(4, 3))

    def fit(self, X, y):
        jitter = np.random.default_rng(self.seed).normal() / 1e6
        self.last_ = np.linalg.lstsq(X @ self.first, y)[0] + jitter

    def predict(self, X):
        return X @ self.first @ self.last_


class DrawnGlobally(RandomFeatures):
    def __init__(self, seed=0):
        self.seed, self.first = seed, np.random.normal(size=(4, 3))


@pytest.mark.parametrize("algorithm", [RandomFeatures, RandomFeatures(3)])
def test_new_seeds_reach_what_a_constructor_draws(algorithm):
    assert bbdsl.certify(algorithm, X, y, epsilon=0.01, change="seed", jobs=1).outcome == "unstable"


def test_first_weights_that_no_seed_can_reach_are_refused():
    with pytest.raises(bbdsl.RunError, match="constructor of DrawnGlobally"):
        bbdsl.certify(DrawnGlobally(), X, y, change="seed", **QUICK)


def test_texts_that_a_booster_reads_as_numbers_stay_numbers():
    frame = pd.DataFrame({"amount": (X[:, 0] * 20).astype(int).astype(str)})
    model = HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3)
    found = predict(learner(model, frame, y))
    assert found == pytest.approx(model.fit(frame[:80], y[:80]).predict(frame[100:110]))


def test_another_rows_cell_does_not_decide_how_a_booster_reads_a_column():
    clean = pd.DataFrame({"amount": X[:, 0].astype(object)})
    stray = clean.copy()
    stray.loc[200, "amount"] = "unknown"
    model = HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3)
    assert predict(learner(model, stray, y)).tolist() == predict(learner(model, clean, y)).tolist()


@dataclass(frozen=True)
class Settled:
    gain: float = 1.0

    @property
    def n_jobs(self):
        return 4

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.gain * X[:, 0]


def test_a_frozen_class_takes_parameters():
    assert predict(learner(Settled(), params={"gain": 2})) == pytest.approx(2 * predict(learner(Settled())))


@dataclass
class Reading:
    value: float


def test_a_copy_knows_the_classes_of_the_tables_cells():
    def fit(X, y, seed):
        return level(sum(isinstance(cell, Reading) for cell in X["reading"]))

    assert predict(learner(fit, pd.DataFrame({"reading": map(Reading, y)}), y))[0] == len(TRAIN)


def test_a_copy_knows_numpys_nan_in_every_process():
    def fit(X, y, seed, cap=np.nan):
        return lambda X: X[:, 0] * y.mean() * (cap is np.nan)

    assert not bbdsl.certify(fit, X, y, **QUICK).constant


def test_the_verdict_names_a_class_only_where_it_is_the_tables():
    labels, claim = np.where(y > 0, "default", "paid"), {"threshold": 0.5, "delta": 0.5, "jobs": 1}
    recoded = bbdsl.certify(
        lambda X, y, seed: LogisticRegression().fit(X, y == "default"), X, labels, **claim
    )
    assert "or the model's second class" in recoded.verdict
    assert "for the class 'paid'" in bbdsl.certify(LogisticRegression(), X, labels, **claim).verdict
    one_column = bbdsl.certify(
        lambda X, y, seed: lambda X: X[:, 0] > 0, X, labels, output="probabilities", **claim
    )
    assert one_column.certified and "paid" not in one_column.verdict


def test_a_step_that_is_used_twice_stays_one_object():
    scaler = StandardScaler()
    model = make_pipeline(scaler, PCA(), scaler, Ridge())
    found = predict(learner(model, 10 * X + 5, y))
    assert found == pytest.approx(model.fit(10 * X[:80] + 5, y[:80]).predict(10 * X[100:110] + 5))


def test_a_function_with_a_default_table_gets_the_rounds_rows():
    assert predict(learner(lambda features=X, target=y, seed=0: level(len(target))))[0] == len(TRAIN)


def test_a_decorator_does_not_hide_a_setting_that_would_get_the_seed():
    def timed(function):
        return lambda *arguments, **options: function(*arguments, **options)

    with pytest.raises(AlgorithmError, match="would get the seed as its alpha"):
        learner(timed(lambda X, y, alpha=1.0: Ridge(alpha).fit(X, y)))
    assert predict(learner(timed(seeded)), seed=7)[0] == 7


class Settings(NamedTuple):
    seed: int = 0
    shuffle: bool = False


@pytest.mark.parametrize("settings", [Settings(), SimpleNamespace(seed=0, shuffle=False)])
def test_a_seed_among_other_settings_is_replaced(settings):
    class Configured:
        def __init__(self):
            self.settings = settings

        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.full(len(X), self.settings.seed)

    subject = learner(Configured())
    assert predict(subject, seed=1)[0] != predict(subject, seed=2)[0]


def test_an_estimator_among_the_parameters_stays_as_it_is():
    ridge = Ridge()
    found = predict(learner(make_pipeline(Ridge()), params={"ridge": ridge, "ridge__alpha": 500}))
    assert ridge.alpha == 1 and found == pytest.approx(predict(learner(Ridge(500))))


def test_a_top_k_that_can_hardly_change_is_refused():
    with pytest.raises(bbdsl.RequestError, match="every algorithm would pass"):
        bbdsl.certify(Ridge(), X, y, top_k=28)


def test_arrays_that_were_loaded_from_one_file_are_copied(tmp_path):
    np.savez(tmp_path / "arrays.npz", shift=3)
    with np.load(tmp_path / "arrays.npz") as arrays:
        assert bbdsl.certify(lambda X, y, seed: level(y.mean() + arrays["shift"]), X, y, **QUICK).certified


def test_lightgbm_reads_an_ordered_category_as_it_would_without_bbdsl():
    lightgbm = pytest.importorskip("lightgbm")
    grades = pd.DataFrame({"grade": pd.cut(X[:, 0], 100, labels=range(100))})
    model = lightgbm.LGBMRegressor(n_estimators=5, min_child_samples=3, verbose=-1)
    found = predict(learner(model, grades, y))
    assert found == pytest.approx(model.fit(grades[:80], y[:80]).predict(grades[100:110]))


def test_type_variables_are_no_obstacle_and_no_difference():
    def made():
        Seed, Cells = NewType("Seed", int), TypeVar("Cells")

        def fit(X: Cells, y: Cells, seed: Seed):
            return level(y.mean())

        return fit

    assert learner(made()).fingerprint() == learner(made()).fingerprint()
    assert bbdsl.certify(made(), X, y, **QUICK).certified


def test_every_seed_of_a_function_is_replaced():
    subject = learner(lambda X, y, split_seed=0, model_seed=0: level(model_seed))
    assert predict(subject, seed=1)[0] != predict(subject, seed=2)[0]


def test_the_seed_of_an_estimator_among_a_functions_parameters_is_replaced():
    subject = learner(
        lambda X, y, seed, model: level(model.random_state), params={"model": Ridge(random_state=0)}
    )
    assert predict(subject, seed=1)[0] != predict(subject, seed=2)[0]
