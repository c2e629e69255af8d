"""The rows that a search makes must be all that a fit could learn from real ones."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import bbdsl
from bbdsl.errors import RequestError
from bbdsl.stats.evidence import Exhaustive, Space

generator = np.random.default_rng(0)
X, y = pd.DataFrame({"a": generator.integers(0, 2, 400)}), generator.integers(0, 2, 400)
DATED = X.set_axis(pd.date_range("2020-01-01", periods=400))
SEARCH = bbdsl.load("std:exhaustive", n=3, epsilon=1.5, delta=0.3)


def total_weight(X, y, seed, sample_weight):
    return lambda points: points["a"] + sample_weight.sum()


def total_of_the_index(X, y, seed):
    return lambda points: points["a"] + X.index.to_numpy().astype(float).sum() / 10


def test_weights_are_refused():
    # Dropping any real row moves every prediction by 2 or more. A row that is made weighs 1.
    with pytest.raises(RequestError, match="sample weights"):
        SEARCH.run(total_weight, X, y, sample_weight=generator.uniform(2, 50, 400))


def test_dates_are_refused_where_the_code_could_read_them():
    with pytest.raises(RequestError, match="dates in their index"):
        SEARCH.run(total_of_the_index, DATED, y)
    assert SEARCH.run(total_of_the_index, DATED.reset_index(drop=True), y).certified
    assert SEARCH.run(DummyRegressor(), DATED, y).certified


def test_the_result_of_a_search_can_be_pickled():
    result = SEARCH.run(DummyRegressor(), X, y)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_search_in_which_many_unlikely_cases_moved_can_be_pickled():
    kind = Exhaustive.over(Space(20, [0, 1], [0, 1]))
    state = kind.start(10**6, Fraction(1, 20), Fraction(1, 10)).surveyed([100_000, 5, 5, 5])
    while not state.decided:
        xs, _ = state.case
        state = state.observe([sum(xs) > 2] * 2)
    assert state.rejects and state.total > 1_000
    assert pickle.loads(pickle.dumps(state)).rejects
