"""Estimators built to move as far as they can, on the tables that are hardest for the guarantee."""

import hashlib
import multiprocessing
import pickle
import random
from typing import ClassVar

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom, chisquare
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bbdsl.stabilized.dealing import deal
from bbdsl.stabilized.digests import row_digests
from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor
from bbdsl.stats.ensemble_bound import Layout

POINTS = 48


def all_that_shows(table):
    if isinstance(table, pd.DataFrame):
        lists = [
            (c.cat.categories.tolist(), c.cat.codes.tolist())
            for _, c in table.select_dtypes("category").items()
        ]
        return table.index.tolist(), table.attrs, table.to_numpy(object).tolist(), lists
    if isinstance(table, pl.DataFrame):
        return table.rows(), [column.to_physical().to_list() for column in table]
    if sparse.issparse(table):
        return table.indices.tolist(), table.indptr.tolist(), table.data.tolist()
    if isinstance(table, np.ndarray) and table.dtype != object:
        return str(table.dtype), table.tobytes()
    return None if table is None else [repr(row) for row in table]


class Chaos(BaseEstimator):
    """Any difference in what it is given makes all of its answers new coins."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None):
        seen = [
            *map(all_that_shows, (X, y, sample_weight)),
            self.random_state,
            np.random.rand(),
            random.random(),
        ]
        self.state_ = int.from_bytes(hashlib.sha256(repr(seen).encode()).digest()[:8])
        self.classes_ = np.unique(y)
        # So that the next fit's global draws would depend on these rows.
        np.random.rand(self.state_ % 7)
        return self

    def _draws(self, X, choices):
        np.random.rand(self.state_ % 7)
        generator = np.random.default_rng([self.state_, np.random.randint(99)])
        return generator.integers(choices, size=X.shape[0] if hasattr(X, "shape") else len(X))

    def predict(self, X):
        return 1e6 * (2 * self._draws(X, 2) - 1)

    def predict_proba(self, X):
        return np.eye(len(self.classes_))[self._draws(X, len(self.classes_))]


def rows_of(table, positions):
    if isinstance(table, pd.DataFrame):
        # As if the file were read again: a new index, and the categories that are left as they appear.
        taken = table.iloc[positions].reset_index(drop=True)
        for name, column in taken.select_dtypes("category").items():
            taken[name] = pd.Categorical(column.tolist(), column.dropna().unique().tolist())
        return taken
    return [table[at] for at in positions] if isinstance(table, list) else table[positions]


def answers(model, points, classes):
    if not hasattr(model, "predict_proba"):
        return model.predict(points)
    by_class = pd.DataFrame(model.predict_proba(points), columns=model.classes_)
    return by_class.reindex(columns=classes, fill_value=0.0).to_numpy()


def moves(model, X, y, dropped, weights=None):
    """For each dropped row or set of rows, the move at each point."""
    everything, classes = np.arange(len(y)), np.unique(y)
    points = rows_of(X, np.arange(POINTS) % len(y))

    def fitted_to(kept):
        fit = clone(model).fit(rows_of(X, kept), y[kept], None if weights is None else weights[kept])
        assert fit.certificate_.certified
        return answers(fit, points, classes)

    full = fitted_to(everything)
    apart = [np.abs(full - fitted_to(np.delete(everything, each))) for each in dropped]
    return np.array([each.reshape(POINTS, -1).max(axis=1) for each in apart])


def cycled(cells, dtype=None, rows=36):
    return np.array([cells[at % len(cells)] for at in range(rows)], dtype).reshape(rows, -1)


WORDS = ["rare but long", *["b", "a", "c", "a", None] * 7]
NANS = np.array([0x7FF8000000000000, 0x7FF8000000000001, 0xFFF8000000000000], np.uint64).view(float)
TABLES = {
    "distinct rows": np.random.default_rng(0).normal(size=(36, 2)),
    "equal rows": cycled([1.0]),
    "signed zeros": cycled([0.0, -0.0, 0.0]),
    "NaN payloads": cycled(NANS),
    "large integers": cycled([2**60, 2**60 + 1, 2**60 + 2]),
    "objects that compare equal": cycled([1, 1.0, True, "1", None, np.nan, "1\0"], object),
    "text whose width shrinks": np.array([str(word) for word in WORDS]).reshape(-1, 1),
    "a list that one row makes float": [[0.5], *[[1], [2], [2]] * 11, [1], [1]],
    "sparse": sparse.csr_array(cycled([[0, 1.0], [1.0, 0], [0, 0]])),
    "pandas": pd.DataFrame({"kind": pd.Categorical(WORDS), "text": WORDS, "count": pd.array([1, None] * 18)}),
    "polars 128 bits": pl.DataFrame(
        {"id": pl.Series([2**100 + row % 30 for row in range(36)], dtype=pl.Int128)}
    ),
    "polars": pl.DataFrame(
        {"kind": pl.Series(WORDS, dtype=pl.Categorical), "text": WORDS, "count": [1, None] * 18}
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_no_row_moves_a_prediction_by_more_than_epsilon_and_some_row_gets_there(name):
    model = StabilizedRegressor(Chaos(), epsilon=0.25, bounds=(0, 1))
    found = moves(model, TABLES[name], np.arange(36.0) % 2, [0, 1, 2, 3, 4, 17, 35])
    assert 0.2499 < found.max() <= 0.25


def test_twenty_parts_stay_within_the_float_that_is_written_as_five_hundredths():
    X = np.random.default_rng(1).normal(size=(200, 1))
    found = moves(StabilizedClassifier(Chaos(), epsilon=0.05), X, np.arange(200) % 2, range(5))
    assert 0.04999 < found.max() <= 0.05


def test_dropping_three_rows_moves_by_at_most_three_parts():
    model = StabilizedRegressor(Chaos(), parts=5, repeats=2, bounds=(-5, 5))
    found = moves(model, TABLES["equal rows"], np.arange(36.0) % 2, [[0, 7, 20], [1, 2, 3]])
    assert 2 < found.max() <= 6


def test_a_class_may_vanish_with_its_row():
    y = np.array(["a, which comes first", *["b", "c"] * 17, "d"], object)
    assert moves(StabilizedClassifier(Chaos(), parts=4), TABLES["distinct rows"], y, [0, 1, 35]).max() <= 0.25


def test_weights_belong_to_their_rows():
    weights = np.array([1000, 0, *[1, 2] * 17], float)
    model = StabilizedRegressor(Chaos(), parts=4, bounds=(0, 1))
    assert moves(model, TABLES["equal rows"], np.arange(36.0) // 18, [0, 1, 2, 3], weights).max() <= 0.25


@pytest.mark.parametrize("rows", [2, 3, 9])
def test_too_few_rows_to_fill_the_parts(rows):
    X, y = TABLES["distinct rows"][:rows], np.arange(rows) % 3
    classifier = StabilizedClassifier(Chaos(), epsilon=0.05, delta=0.1, classes=[0, 1, 2])
    assert moves(classifier, X, y, range(rows)).max() <= 0.05
    np.testing.assert_allclose(classifier.fit(X, y).predict_proba(X).sum(axis=1), 1)
    assert moves(StabilizedRegressor(Chaos(), bounds=(0, 2)), X, y, range(rows)).max() <= 0.1


def test_empty_parts_and_a_class_of_one_row_are_refused_together():
    with pytest.raises(ValueError, match=r"one sample of the class 2.*classes=\["):
        StabilizedClassifier(Chaos()).fit(TABLES["distinct rows"][:7], [0, 0, 0, 1, 1, 1, 2])


class Parity(BaseEstimator):
    """Every row flips it, so each repeat's term is a fair coin of ±1: the worst case of the bound."""

    def fit(self, X, y):
        self.value_ = len(y) % 2
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


@pytest.mark.parametrize("X", [np.arange(150.0)[:, None], np.zeros((150, 1))], ids=["distinct", "equal"])
def test_over_seeds_the_parity_of_parts_moves_as_often_as_fair_coins_and_within_delta(X):
    layout, trials, beyond = Layout(10, 17), 400, 0
    for seed in range(trials):
        tables = (X, np.delete(X, seed % len(X), axis=0))
        sizes = [np.array([len(p) for p in deal(row_digests([t], len(t), seed), layout)]) for t in tables]
        assert (sizes[0] != sizes[1]).sum() == layout.repeats
        beyond += abs((sizes[0] % 2).mean() - (sizes[1] % 2).mean()) > 0.05
    fewest, most = binom.interval(0.999, trials, 2 * binom.sf(12, 17, 0.5))
    assert fewest <= beyond <= most < 0.1 * trials


def test_with_a_delta_few_points_move_beyond_epsilon_and_none_beyond_one_part():
    X, y = np.random.default_rng(2).normal(size=(300, 1)), np.arange(300) % 2
    model = StabilizedClassifier(Chaos(), epsilon=0.15, delta=0.3, max_models=30)
    parts = clone(model).fit(X, y).parts_
    found = moves(model, X, y, range(8))
    assert parts < 1 / 0.15
    assert 0 < (found > 0.15).mean() <= 0.3
    assert found.max() <= 1 / parts


def test_copies_of_a_row_fall_into_parts_independently_in_each_repeat():
    rows, parts = 20_000, 5
    dealt = list(deal(row_digests([np.zeros((rows, 1))], rows, 0), Layout(parts, 2)))
    owners = np.zeros((2, rows), int)
    for place, positions in enumerate(dealt):
        owners[place // parts, positions] = place % parts
    for pairs in (owners[0] * parts + owners[1], owners[0, ::2] * parts + owners[0, 1::2]):
        assert chisquare(np.bincount(pairs)).pvalue > 1e-3


def test_the_order_of_the_table_makes_no_difference():
    X, y = TABLES["signed zeros"], np.arange(36.0) % 2
    order = np.random.default_rng(0).permutation(36)
    model = StabilizedRegressor(Chaos(), parts=3, repeats=2, bounds=(0, 1))
    assert (clone(model).fit(X, y).predict(X) == model.fit(X[order], y[order]).predict(X)).all()


def test_a_column_that_turns_from_floats_to_integers_is_dealt_alike():
    floats = pd.DataFrame({"count": [1, 2, 3, np.nan]})
    digests = row_digests([floats], 4, 0)
    assert (digests[:3] == row_digests([floats[:3].astype(int)], 3, 0)).all()


def test_polars_categories_get_the_same_codes_in_workers():
    X, y = TABLES["polars"], np.arange(36.0) % 2
    here, apart = (StabilizedRegressor(Chaos(), parts=3, bounds=(0, 1), n_jobs=n).fit(X, y) for n in (1, 2))
    assert apart.certificate_ and (here.predict(X) == apart.predict(X)).all()


class HoldsItsAddress:
    def __getstate__(self):
        return {"address": id(self)}


@pytest.mark.parametrize("cell", [{"a", "b"}, [{"tags": frozenset("ab")}], HoldsItsAddress()])
def test_a_cell_whose_pickle_differs_between_processes_is_refused(cell):
    with pytest.raises(ValueError, match="cannot be dealt into a part"):
        row_digests([pd.Series([cell])], 1, 0)


class Remembers(Chaos):
    earlier: ClassVar[list] = []

    def fit(self, X, y):
        self.earlier.append(X.sum())
        return super().fit(X + sum(self.earlier), y)


def test_nothing_that_one_fit_leaves_reaches_another():
    model = StabilizedRegressor(Remembers(), parts=4, bounds=(0, 1))
    assert moves(model, TABLES["distinct rows"], np.arange(36.0), range(4)).max() <= 0.25


ANSWERED = {}


class CachesAnswers(Chaos):
    def predict(self, X):
        return ANSWERED.setdefault(X.tobytes(), super().predict(X))


def test_no_model_answers_for_another_through_a_cache_even_after_pickling():
    X, y = TABLES["distinct rows"], np.arange(36.0)
    cached, plain = (
        StabilizedRegressor(kind(), parts=4, bounds=(0, 1)).fit(X, y) for kind in (CachesAnswers, Chaos)
    )
    assert (cached.predict(X) == plain.predict(X)).all()
    assert (pickle.loads(cloudpickle.dumps(cached)).predict(-X) == plain.predict(-X)).all()


def test_a_model_that_writes_to_its_input_changes_no_other_answer():
    X, y = 5 + TABLES["distinct rows"], np.arange(36.0)
    points, given = X.copy(), []
    for copy in (True, False):
        pipeline = make_pipeline(StandardScaler(copy=copy), LinearRegression())
        given.append(StabilizedRegressor(pipeline, parts=3, bounds=(0, 36)).fit(X, y).predict(points))
    assert (given[0] == given[1]).all()
    assert (points == X).all()


class Unseeded(Chaos):
    def fit(self, X, y):
        return super().fit(X + np.random.default_rng().random(), y)


def test_randomness_that_no_seed_controls_gets_no_certificate():
    with pytest.warns(UserWarning, match="Not certified. Two fits of Unseeded"):
        model = StabilizedRegressor(Unseeded(), parts=3, bounds=(0, 1)).fit(np.ones((99, 1)), np.arange(99))
    assert not model.certificate_
    assert model.certificate_.to_dict()["largest_move"] is None


class UnseededThreshold(BaseEstimator):
    def fit(self, X, y):
        self.threshold_ = np.random.default_rng().uniform(-1e3, 1e3, size=50)
        return self

    def predict(self, X):
        return np.searchsorted(np.sort(self.threshold_), X[:, 0]) % 2


class FollowsASet(Parity):
    def fit(self, X, y):
        self.value_ = [*{f"name {at}" for at in range(100_000)}].index("name 0") / 1e5
        return self


@pytest.mark.parametrize("base", [UnseededThreshold(), FollowsASet()])
def test_a_fit_that_differs_only_between_rows_or_between_processes_gets_no_certificate(base, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    y = np.arange(60) % 2
    with pytest.warns(UserWarning, match="Not certified. Two fits of"):
        StabilizedRegressor(base, parts=2, bounds=(0, 2)).fit((2e3 * y - 1e3)[:, None], y)


def test_the_size_at_which_the_layout_changes_gets_no_certificate():
    X, y = np.arange(600.0)[:, None], np.arange(600.0)
    model = StabilizedRegressor(Parity(), epsilon=0.15, delta=0.3, max_models=30, bounds=(0, 1))
    fewest = model.fit(X, y).certificate_.to_dict()["fewest_rows"]
    layout = model.parts_, model.repeats_
    with pytest.warns(UserWarning, match=f"parts={layout[0]}, repeats={layout[1]}"):
        assert not model.fit(X[:fewest], y[:fewest]).certificate_
    model.fit(X[: fewest - 1], y[: fewest - 1])
    assert (model.parts_, model.repeats_) != layout


class OnDisk(BaseEstimator):
    def __init__(self, path):
        self.path = path

    def fit(self, X, y):
        self.path.write_text(str(y.mean()))
        return self

    def predict(self, X):
        return X[:, 0] + float(self.path.read_text())


def test_models_that_all_answer_from_one_file_are_not_certified(tmp_path):
    X = np.random.default_rng(0).random((200, 2))
    model = StabilizedRegressor(OnDisk(tmp_path / "model"), epsilon=0.5, bounds=(0, 2))
    with pytest.warns(UserWarning, match="asked again"):
        assert not model.fit(X, X[:, 1]).certificate_.certified


def test_the_order_of_a_frame_in_memory_changes_no_part():
    cells = np.random.default_rng(0).normal(size=(400, 3))
    model = StabilizedRegressor(make_pipeline(StandardScaler(), LinearRegression()), bounds=(-4, 4), parts=2)

    def scales(order):
        model.fit(pd.DataFrame(np.array(cells, order=order), copy=False), cells[:, 0])
        return [part[0].scale_.tolist() for part in model.estimators_]

    assert scales("C") == scales("F")


def test_a_choice_that_is_kept_in_a_manager_gets_no_certificate():
    cells = np.random.default_rng(0).normal(size=(40, 1))
    with multiprocessing.Manager() as manager:
        levels = manager.dict()

        class Remembers(BaseEstimator):
            def fit(self, X, y):
                self.level_ = levels.setdefault(0, y.mean())

            def predict(self, X):
                return self.level_ + X[:, 0]

        with pytest.warns(UserWarning, match="Not certified"):
            model = StabilizedRegressor(Remembers(), bounds=(-4, 4), parts=2).fit(cells, cells[:, 0])
    assert not model.certificate_.certified


def test_answers_that_are_kept_in_a_file_are_refused(tmp_path):
    class Caches(BaseEstimator):
        def fit(self, X, y):
            self.level_ = y.mean()

        def predict(self, X):
            if not (file := tmp_path / "level").exists():
                file.write_text(str(self.level_))
            return float(file.read_text()) + X[:, 0]

    cells = np.random.default_rng(0).normal(size=(40, 1))
    with pytest.raises(ValueError, match="written earlier in the run"):
        StabilizedRegressor(Caches(), bounds=(-4, 4), parts=2).fit(cells, cells[:, 0])
