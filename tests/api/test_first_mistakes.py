"""What a new user gets wrong in Python is refused, or named in the result."""

import functools
import os

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info
from xgboost import XGBRegressor

import bbdsl
from bbdsl.algorithms import process
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from tests.api.support import least_squares, table

X, y = table(700)


def certify(algorithm=least_squares, X=X, y=y, **options):
    return bbdsl.certify(algorithm, X, y, **{"n": 10, "epsilon": 50, "values": {"pairs": 1}} | options)


def test_the_built_in_table_has_a_name():
    features, target = bbdsl.read_table("std:adult", target="age", columns="hours_per_week")
    assert (list(features), target[0]) == (["hours_per_week"], bbdsl.adult()[0]["age"][0])
    with pytest.raises(bbdsl.DataError, match="std:adult"):
        bbdsl.read_table("std:iris", target="y")


@pytest.mark.parametrize(
    ("algorithm", "fix"),
    [
        (Ridge(alpha=1e6).fit, "the estimator itself"),
        (functools.partial(Ridge().fit), "the estimator itself"),
        (make_pipeline(Ridge()).fit, "the estimator itself"),
        (LGBMRegressor().fit, "the estimator itself"),
        (lambda X, y, sample_weight=None: Ridge().fit(X, y, sample_weight), "seed as its sample_weight"),
        (lambda X, y: Ridge().fit(X, y), "Add a third parameter"),
        (StandardScaler(), "has `fit` but no `predict`"),
    ],
)
def test_what_is_no_algorithm_is_refused_with_its_fix(algorithm, fix):
    with pytest.raises(bbdsl.AlgorithmError, match=fix):
        certify(algorithm)


def test_a_method_that_takes_a_seed_is_an_algorithm():
    class Own:
        def fit(self, X, y, seed=0):
            return least_squares(X, y, seed)

        def predict(self, X):
            raise NotImplementedError

    assert certify(Own().fit).certified


def pool_sizes():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_fit_sees_one_core_and_the_caller_keeps_all(jobs, monkeypatch):
    def fit(X, y, seed):
        assert {joblib.cpu_count(), *pool_sizes().values()} == {1}
        return lambda X: X[:, 0]

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "64")
    cores, threads = joblib.cpu_count(), pool_sizes()
    assert certify(fit, jobs=jobs).certified
    with process.session():
        assert (process.session.cores(), joblib.cpu_count()) == (cores, 1)
    assert (os.environ["LOKY_MAX_CPU_COUNT"], pool_sizes()) == ("64", threads)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bug_is_located_in_the_users_code(jobs):
    def helper(X):
        return np.linalg.inv(X)

    with pytest.raises(bbdsl.RoundError) as caught:
        certify(lambda X, y, seed: helper(X), jobs=jobs)
    cause, place, where = str(caught.value).splitlines()
    assert "LinAlgError" in cause
    assert place.endswith(f"test_first_mistakes.py:{helper.__code__.co_firstlineno + 1}, in helper")
    assert where.startswith("Round 1 (script line ")


@pytest.mark.parametrize(
    ("booster", "native"),
    [
        (LGBMRegressor, "num_iterations eta min_data max_bin extra_trees linear_tree verbose"),
        (XGBRegressor, "eta alpha lambda rate_drop huber_slope top_k max_cached_hist_node num_class nthread"),
        (XGBRegressor, "tweedie_variance_power quantile_alpha process_type updater refresh_leaf seed"),
    ],
)
def test_a_booster_takes_only_names_that_it_knows(booster, native):
    dataset = Dataset.of(X, y)
    Learner.of(booster, dataset, params=dict.fromkeys(native.split(), 1))
    nested = {f"{booster.__name__.lower()}__n_estimator": 5}
    plain = {"n_estimator": 5}
    for algorithm, params in [(booster, plain), (booster(), plain), (make_pipeline(booster()), nested)]:
        with pytest.raises(bbdsl.AlgorithmError, match="Did you mean 'n_estimators'"):
            Learner.of(algorithm, dataset, params=params)


@pytest.mark.parametrize(("claim", "words"), [({"alpha": 0.95}, ["weak"]), ({}, [])])
def test_a_weak_certificate_says_so(claim, words):
    result = certify(DummyClassifier(), y=y > 0, **{"epsilon": 0.9} | claim)
    assert result.certified
    assert [word for word in ["weak"] if word in " ".join(result.caveats)] == words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0.1}, "n must be a whole number from 1 to 10\\^18, not 0.1"),
        ({"n": "many"}, "'many'"),
        ({"alpha": 10}, "not 10.*params="),
        ({"eps": 1}, "Did you mean epsilon"),
        ({"n_jobs": 2}, "Did you mean jobs"),
        ({"random_state": 2}, "Did you mean seed"),
        ({"algorithm": Ridge(), "X": pd.Series(X[:, 0])}, "to_frame"),
    ],
)
def test_a_wrong_argument_is_named_plainly(options, message):
    with pytest.raises(bbdsl.Error, match=message) as caught:
        certify(**options)
    assert "std:betting" not in str(caught.value)


@pytest.mark.parametrize("algorithm", [DummyClassifier(), lambda X, y, seed: DummyClassifier().fit(X, y)])
def test_an_epsilon_that_no_probability_can_exceed_is_refused(algorithm):
    with pytest.raises(bbdsl.RequestError, match="vacuous"):
        certify(algorithm, y=y > 0, epsilon=1)
