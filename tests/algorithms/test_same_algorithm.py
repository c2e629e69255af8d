"""The algorithm that is tested is the one that the user would run."""

import functools
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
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


class Descent:
    def __init__(self, restarts=False):
        self.restarts, self.weights = restarts, np.zeros(4)

    def fit(self, X, y):
        weights = np.zeros(4) if self.restarts else self.weights
        for _ in range(5):
            weights = weights - 0.2 * X.T @ (X @ weights - y) / len(y)
        self.weights = weights
        return self

    def predict(self, X):
        return X @ self.weights


def test_a_trained_model_is_refused_only_if_its_fits_go_on_from_there():
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(Descent().fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(Descent(restarts=True).fit(X, y), X, y, **QUICK).certified


def test_an_honest_step_does_not_hide_a_fit_of_the_global_table():
    def fit(rows, labels, seed):
        scaler = StandardScaler().fit(rows)
        model = Ridge().fit(scaler.transform(X), y)
        return lambda points: model.predict(scaler.transform(points))

    with pytest.raises(bbdsl.RunError, match="labels shuffled"):
        bbdsl.certify(fit, X, y, **QUICK)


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


class Feature:
    pass


class Second(Feature):
    column = 1


@pytest.mark.skipif(sys.platform != "linux", reason="The original is compared in a fork.")
def test_a_copy_that_is_another_algorithm_is_refused_and_the_original_is_untouched():
    calls = {"count": 0}

    def fit(X, y, seed):
        calls["count"] += 1
        used = [0, *(kind.column for kind in Feature.__subclasses__())]
        return lambda points: points[:, used] @ np.linalg.lstsq(X[:, used], y)[0]

    with pytest.raises(bbdsl.RunError, match="otherwise than your own object"):
        bbdsl.certify(fit, X, y, **QUICK)
    assert calls == {"count": 0}


def test_named_entries_must_keep_their_order():
    def by_noise(model):
        return pd.Series(model.coef_, list("abcd")).sort_values(key=lambda entries: entries * 1e6 % 1)

    with pytest.raises(bbdsl.RunError, match="fixed order"):
        bbdsl.certify(Ridge(), X, y, output=by_noise, **QUICK)


def test_a_function_that_gives_probabilities_is_not_certified_at_an_epsilon_of_one():
    def fit(X, y, seed):
        model = LogisticRegression().fit(X, y)
        return lambda X: model.predict_proba(X)[:, 1]

    result = bbdsl.certify(fit, X, (y > 0).astype(int), **QUICK | {"epsilon": 1})
    assert not result.certified and "No probability can move" in result.withheld


def test_the_verdict_names_a_class_only_where_it_is_the_tables():
    labels, claim = np.where(y > 0, "default", "paid"), {"threshold": 0.5, "delta": 0.5, "jobs": 1}
    recoded = bbdsl.certify(
        lambda X, y, seed: LogisticRegression().fit(X, y == "default"), X, labels, **claim
    )
    assert "for the model's second class" in recoded.verdict
    assert "for the class 'paid'" in bbdsl.certify(LogisticRegression(), X, labels, **claim).verdict


FRAME = pd.DataFrame(regression(6_000)[0])
TARGET = FRAME[0] + FRAME[1]
POPULATION = {"n": 40, "epsilon": 50, "delta": 0.5}


def test_a_fit_that_needs_the_labels_of_the_index_is_refused():
    weights = FRAME[2].abs()

    def looks_up(X, y, seed):
        return Ridge().fit(X, y, sample_weight=weights.loc[X.index])

    def by_region(X, y, seed):
        return Ridge().fit(X.groupby("region").mean(), y.groupby("region").mean())

    regions = FRAME.set_axis(pd.Index(np.where(FRAME[3] > 0, "north", "south"), name="region"))
    for fit, table in (looks_up, FRAME), (by_region, regions):
        with pytest.raises(bbdsl.RunError, match="labels in the index"):
            bbdsl.certify(fit, table, TARGET, **POPULATION)
    assert bbdsl.certify(lambda X, y, seed: Ridge().fit(X, y), regions, TARGET, **POPULATION).certified


def test_a_fit_that_needs_the_unused_levels_of_a_scale_is_refused():
    grades = pd.Series(pd.Categorical.from_codes(2 * (TARGET > 0), ["A", "B", "C"], ordered=True))
    with pytest.raises(bbdsl.RunError, match="ordered category"):
        bbdsl.certify(
            lambda X, y, seed: Ridge().fit(X, y.cat.codes), FRAME, grades, output="values", **POPULATION
        )


def test_a_step_that_is_used_twice_stays_one_object():
    scaler = StandardScaler()
    model = make_pipeline(scaler, PCA(), scaler, Ridge())
    found = predict(learner(model, 10 * X + 5, y))
    assert found == pytest.approx(model.fit(10 * X[:80] + 5, y[:80]).predict(10 * X[100:110] + 5))


def test_honest_code_may_refer_to_the_whole_frame():
    whole = pd.DataFrame({"x": X[:, 0], "y": y})
    target = whole["y"]

    def joins_by_index(X, y, seed):
        joined = X.assign(**{target.name: y})
        return Ridge().fit(joined[["x"]], joined["y"])

    def unsupervised(X, y, seed):
        return lambda points: abs(points[whole.columns[0]] - X["x"].mean())

    for fit in (joins_by_index, unsupervised):
        assert bbdsl.certify(fit, whole[["x"]], target, **QUICK).certified


@pytest.mark.skipif(sys.platform != "linux", reason="The original is asked in a fork.")
@pytest.mark.parametrize("algorithm", [DummyRegressor(), lambda X, y, seed: level(y.mean())])
def test_a_constant_is_seen_by_a_script_that_asks_at_one_point(algorithm):
    result = bbdsl.load("std:binomial", **POPULATION).run(algorithm, FRAME, TARGET)
    assert result.verdict.startswith("Certified, but the predictions are constant")
