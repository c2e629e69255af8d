"""A table's model must also be steady with the seed and the row numbers that it has outside bbdsl."""

import os
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

import bbdsl
from tests.algorithms.support import regression

X, y = regression(300)
FRAME = pd.DataFrame(X)
QUICK = {"epsilon": 0.5, "delta": 0.3, "jobs": 1}
pytestmark = pytest.mark.usefixtures("unseeded_numpy")


@pytest.mark.parametrize("generator", [np.random, random])
def test_a_seed_from_before_the_run_under_which_it_moves_withholds_the_certificate(generator):
    generator.seed(7)
    first_draw = generator.random()
    module = generator.__name__

    def fit(X, y, seed):
        draw = np.random.random() if module == "numpy.random" else random.random()
        level = len(y) if draw == first_draw else 0
        return lambda X: level + X[:, 0]

    generator.seed(7)
    with pytest.raises(bbdsl.RunError, match=r"as you left it.*moved 100%"):
        bbdsl.certify(fit, X, y, **QUICK)
    assert generator.random() == first_draw
    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_a_librarys_estimator_is_tried_with_the_callers_seed():
    # The stump splits on one random column. Only the first leaves each leaf with a single label.
    rows = np.arange(200)
    table, target = np.c_[rows % 2, rows // 100], rows % 2.0
    stump = DecisionTreeRegressor(max_features=1, max_depth=1)
    claim = {"holdout": table[::9] + 0.25, "epsilon": 0.001, "delta": 0.2, "jobs": 1}

    def column(seed):
        np.random.seed(seed)
        return clone(stump).fit(table, target).tree_.feature[0]

    steady, moving = (next(seed for seed in range(50) if column(seed) == wanted) for wanted in (0, 1))
    np.random.seed(steady)
    assert bbdsl.certify(stump, table, target, seed=steady, **claim).certified
    np.random.seed(moving)
    with pytest.raises(bbdsl.RunError, match="as you left it"):
        bbdsl.certify(stump, table, target, seed=steady, **claim)


def passes_its_seed_on(X, y, seed=None):
    generator = np.random if seed is None else np.random.RandomState(seed)
    level = len(y) if generator.random() == np.random.RandomState(7).random() else 0
    return lambda X: level + X[:, 0]


@pytest.mark.parametrize("change", [{}, {"change": "seed"}])
def test_a_function_that_is_given_no_seed_may_follow_the_callers(change):
    np.random.seed(7)
    with pytest.raises(bbdsl.RunError, match=r"called with none.*moved 100%"):
        bbdsl.certify(passes_its_seed_on, X, y, **QUICK, **change)
    np.random.seed(8)
    assert bbdsl.certify(passes_its_seed_on, X, y, **QUICK, **change).certified


def test_a_run_does_not_make_numpy_look_seeded():
    bbdsl.certify(DecisionTreeRegressor(max_depth=1), X, y, **QUICK)
    assert np.random.get_bit_generator().seed_seq is not None


def even_rows(X, y, seed):
    level = 100 * y[X.index % 2 == 0].mean()
    return lambda X: level + X[0].to_numpy()


def test_row_numbers_that_a_deletion_would_shift_withhold_the_certificate():
    target = pd.Series(np.arange(len(y)) % 2.0)
    with pytest.raises(bbdsl.RunError, match="numbered anew"):
        bbdsl.certify(even_rows, FRAME, target, **QUICK)
    assert bbdsl.certify(even_rows, FRAME.rename_axis("id"), target, **QUICK).certified


def test_bounds_are_withheld_where_new_row_numbers_would_break_them(tmp_path):
    def fit(X, y, seed):
        predict, jump = even_rows(X, y, seed), 100 * (X.index % 5 == 0).sum()
        return lambda X: predict(X) + jump

    def bounded(frame, **options):
        target = pd.Series(np.arange(len(y)) % 2.0)
        return bbdsl.certify(fit, frame, target, epsilon=0.5, delta=0.1, stop_early=False, jobs=1, **options)

    doubted = bounded(FRAME, journal=tmp_path / "journal")
    assert bbdsl.verify(tmp_path / "journal").bounds is None
    assert doubted.bounds is None and any("There are no bounds" in caveat for caveat in doubted.caveats)
    assert 0.2 <= bounded(FRAME.rename_axis("id")).bounds.delta_high < 0.4


def test_row_numbers_that_are_looked_up_stay_with_their_rows():
    weights = pd.Series(np.arange(len(y)) % 2.0)

    def fit(X, y, seed):
        level = 100 * np.average(y, weights=weights[X.index])
        return lambda X: level + X[0].to_numpy()

    assert bbdsl.certify(fit, FRAME, weights.copy() + 1, **QUICK).certified


def test_a_function_that_chooses_its_seed_when_given_none_is_tried_so():
    def fit(X, y, seed=None):
        level = len(y) if seed is None else 0
        return lambda X: level + X[:, 0]

    with pytest.raises(bbdsl.RunError, match="called with none"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_function_that_is_random_when_given_no_seed_keeps_the_runs():
    def fit(X, y, seed=None):
        level = 100 * np.random.default_rng(seed).random()
        return lambda X: level + X[:, 0]

    assert bbdsl.certify(fit, X, y, **QUICK).certified


@pytest.fixture
def looks_up_in_a_file(tmp_path):
    np.save(path := tmp_path / "weights.npy", np.arange(len(y)) % 2 + 1e-3)
    os.utime(path, (0, 0))

    def fit(X, y, seed):
        level = 100 * np.average(y, weights=np.load(path)[X.index])
        return lambda X: level + X[0].to_numpy()

    return fit


def test_row_numbers_that_are_looked_up_in_a_file_stay_with_their_rows(looks_up_in_a_file):
    assert bbdsl.certify(looks_up_in_a_file, FRAME, pd.Series(np.arange(len(y)) % 2.0), **QUICK).certified


def test_fresh_rows_have_no_numbers_to_look_up_in_a_file(looks_up_in_a_file):
    with pytest.raises(bbdsl.RunError, match="reads the labels in the index"):
        bbdsl.certify(looks_up_in_a_file, FRAME, pd.Series(y / 1e4), n=10, **QUICK)


def test_a_refused_search_for_epsilon_is_not_finished_by_another_claim(tmp_path):
    given = even_rows, FRAME, pd.Series(np.arange(len(y)) % 2.0)
    options = {"journal": tmp_path / "journal", "delta": 0.3, "jobs": 1}
    with pytest.raises(bbdsl.RunError, match="numbered anew"):
        bbdsl.certify(*given, **options)
    with pytest.raises(bbdsl.Error, match="another value of epsilon"):
        bbdsl.certify(*given, epsilon=0, stop_early=False, **options)
