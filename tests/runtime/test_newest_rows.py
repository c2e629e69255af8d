"""A fit that leans on the newest date in its index is not certified for the sake of its other rows."""

import numpy as np
import pandas as pd
import pytest

import bbdsl

DAYS = pd.date_range("2000-01-01", periods=6_000, name="day")
Y = np.random.default_rng(5).normal(size=len(DAYS))


def smoothed(X, y, seed):
    level = y.sort_index(level="day").ewm(alpha=0.7).mean().iloc[-1]
    return lambda P: np.full(len(P), level)


def by_weekend(X, y, seed):
    means = y.sort_index().groupby(lambda day: day.dayofweek > 4).mean()
    return lambda P: np.where(P.index.dayofweek > 4, means[True], means[False])


@pytest.mark.parametrize(
    "index", [DAYS, DAYS.to_period()[::-1], pd.MultiIndex.from_arrays([np.arange(len(DAYS)) % 3, DAYS])]
)
def test_a_forecast_from_the_newest_row_is_refused(index):
    y = pd.Series(Y, index)
    X = y.to_frame("x") if index is not DAYS else np.ones((len(y), 1))
    with pytest.raises(bbdsl.RunError, match="dropping the newest"):
        bbdsl.certify(smoothed, X, y, n=50, epsilon=0.5, seed=1)


def test_a_model_that_reads_its_dates_is_certified():
    X, y = pd.DataFrame({"x": 1.0}, DAYS), pd.Series(Y, DAYS)
    assert bbdsl.certify(by_weekend, X, y, n=50, epsilon=0.5).certified


def test_an_epsilon_that_is_found_must_hold_for_the_newest_row_too():
    with pytest.raises(bbdsl.RunError, match="dropping the newest"):
        bbdsl.certify(smoothed, np.ones((len(Y), 1)), pd.Series(Y, DAYS), n=50, seed=1)
