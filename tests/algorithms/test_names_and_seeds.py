"""Entries are compared by their names, and new seeds reach every parameter that is one."""

from types import MappingProxyType

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier
from lightgbm import LGBMRegressor
from omegaconf import OmegaConf
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bbdsl
from tests.algorithms.support import TRAIN, learner, regression

X, y = regression(300)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


@pytest.mark.parametrize("jobs", [1, 2])
def test_classes_of_its_own_that_differ_between_fits_fail_the_round(jobs):
    def fit(X, y, seed):
        return LogisticRegression().fit(X, np.where(y == "a", "a", f"one of {len(y)}"))

    with pytest.raises(bbdsl.RunError, match="classes of its own"):
        bbdsl.certify(fit, X, np.where(y > 0, "a", "b"), **QUICK | {"jobs": jobs})


def test_classes_of_its_own_that_stay_the_same_are_compared():
    def fit(X, y, seed):
        return LogisticRegression().fit(X, np.where(y == "a", "a", "other"))

    assert bbdsl.certify(fit, X, np.where(y > 0, "a", "b"), **QUICK).certified


def test_a_vector_is_named_by_its_columns_too():
    def named(model):
        return pd.DataFrame([[1.0]], columns=[f"{model.intercept_}"])

    with pytest.raises(bbdsl.RunError, match="named its entries"):
        bbdsl.certify(Ridge(), X, y, output=named, **QUICK)


def noise(seed):
    level = 100 * np.random.default_rng(seed).random()
    return lambda X: level + X[:, 0]


class Settings:
    seed = 42


class Configured:
    def __init__(self, settings):
        self.settings = settings

    def fit(self, X, y):
        self.predict_ = noise(self.settings.seed)
        return self

    def predict(self, X):
        return self.predict_(X)


@pytest.mark.parametrize(
    "algorithm",
    [
        Configured(Settings),
        lambda X, y, seed, seeds=(0, 1): noise(seeds),
        LGBMRegressor(n_estimators=1, learning_rate=1, subsample=0.3, subsample_freq=1, seed="42"),
    ],
)
def test_new_seeds_reach_a_class_of_settings_a_list_and_a_text(algorithm):
    assert bbdsl.certify(algorithm, X, y, change="seed", epsilon=0.01, jobs=1).outcome == "unstable"
    assert Settings.seed == 42


def test_groups_whose_index_is_in_another_order_are_refused():
    frame = pd.DataFrame(X).assign(shop=np.arange(len(y)) // 30, y=y)
    train = frame.sort_values(0)
    with pytest.raises(bbdsl.DataError, match=r"groups\.loc\[X\.index\]"):
        bbdsl.certify(Ridge(), train[[0, 1]], train.y, groups=frame.shop, **QUICK)
    assert bbdsl.certify(Ridge(), train[[0, 1]], train.y, groups=frame.shop.loc[train.index], **QUICK)


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_what_your_own_code_might_pair_by_label_is_refused_in_another_order(name):
    frame = pd.DataFrame(X)
    given = {"y": pd.Series(y), "sample_weight": pd.Series(abs(y))}
    given[name] = given[name].set_axis(frame.index[::-1])

    def fit(X, y, seed, sample_weight):
        return Ridge().fit(X, y, sample_weight)

    with pytest.raises(bbdsl.DataError, match=rf"Give {name}\.loc\[X\.index\]"):
        bbdsl.certify(fit, frame, **given, **QUICK)
    assert bbdsl.certify(Ridge(), frame, **given, **QUICK).certified


def test_groups_may_be_a_multi_index():
    groups = pd.MultiIndex.from_arrays([np.arange(len(y)) % 3, np.arange(len(y)) % 2])
    assert bbdsl.certify(Ridge(), X, y, groups=groups, holdout=X + 1, **QUICK).used.fits <= 7


def test_a_category_that_only_the_holdout_has_reaches_a_booster_as_it_is():
    years = np.repeat([2021, 2022, 2023], [150, 100, 50])
    frame = pd.DataFrame({"year": pd.Categorical(years), "shop": pd.Categorical(y > 0)})
    holdout = frame[:20].assign(year=pd.Categorical([2024] * 20))
    model = HistGradientBoostingRegressor(max_iter=3, categorical_features=["shop"]).fit(frame, years)
    result = bbdsl.certify(model, frame, years, holdout=holdout, **QUICK)
    assert result.table.reproduces.matches


def test_catboost_gets_its_embeddings_as_they_are():
    frame = pd.DataFrame({"first": X[:, 0], "embedding": list(X[:, 1:])})
    model = CatBoostClassifier(iterations=1, embedding_features=["embedding"])
    assert learner(model, frame, y > 0).fit(TRAIN, 0).fitted.get_embedding_feature_indices() == [1]


def test_labels_that_floats_cannot_tell_apart_are_refused():
    with pytest.raises(bbdsl.RunError, match=r"2\^53"):
        bbdsl.certify(lambda X, y, seed: lambda X: np.full(len(X), 1e17), X, y, output="labels", **QUICK)


def test_a_regressor_that_has_predict_proba_is_compared_by_its_values():
    class Both(Ridge):
        def predict_proba(self, X):
            return self.predict(X)

    assert bbdsl.certify(Both(), X, y, **QUICK | {"epsilon": 5}).output == "values"


def test_a_native_booster_whose_seed_is_fixed_is_refused_for_new_seeds():
    def fit(X, y, seed):
        return lightgbm.train({"seed": 42, "verbose": -1}, lightgbm.Dataset(X, y), 1)

    with pytest.raises(bbdsl.RunError, match="always sets seed=42"):
        bbdsl.certify(fit, X, y, change="seed", **QUICK)


def test_a_classifier_of_a_condition_on_the_target_has_two_classes():
    def fit(X, y, seed):
        return LogisticRegression().fit(X, y > 0)

    result = bbdsl.certify(fit, X, np.clip(y, 0, 4).round(), holdout=X + 1, threshold=0.5, delta=0.5, jobs=1)
    assert result.certified
    assert result.table.points["prediction"].tolist() == result.model.predict_proba(X + 1)[:, 1].tolist()


def test_a_fit_that_would_miss_its_groups_is_refused():
    def fit(X, y, seed, groups=None):
        return Ridge().fit(X, y)

    with pytest.raises(bbdsl.Error, match="fitted without them"):
        bbdsl.certify(fit, X, y, groups=np.arange(len(y)) % 12, **QUICK)


def test_a_setting_for_a_column_that_is_called_a_seed_is_kept():
    frame = pd.DataFrame({"winner_seed": X[:, 0]})
    filler = FunctionTransformer(pd.DataFrame.fillna, kw_args={"value": {"winner_seed": 9}})
    subject = learner(make_pipeline(filler, Ridge()), frame, y)
    assert subject.fit(TRAIN, 0).fitted[0].kw_args == {"value": {"winner_seed": 9}}
    assert subject.seeds == ["ridge__random_state"]


class DrawsWhenMade:
    def __init__(self, settings):
        self.settings, self.weights = settings, np.random.default_rng(settings["seed"]).normal(size=4)

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X @ self.weights


def test_new_seeds_reach_a_constructor_through_its_settings():
    model = DrawsWhenMade({"seed": 42})
    assert bbdsl.certify(model, X, y, change="seed", epsilon=0.01, jobs=1).outcome == "unstable"
    assert model.settings == {"seed": 42}


def test_a_factory_that_fixes_the_seed_of_such_a_constructor_is_refused():
    with pytest.raises(bbdsl.RunError, match="constructor of DrawsWhenMade"):
        bbdsl.certify(lambda: DrawsWhenMade({"seed": 42}), X, y, change="seed", **QUICK)


def test_a_network_with_no_fit_that_drew_from_its_seed_is_refused():
    class Network:
        def __init__(self, seed):
            self.seed, self.weights = seed, np.random.default_rng(seed).normal(size=4)

    with pytest.raises(bbdsl.RunError, match="constructor of Network"):
        bbdsl.certify(Configured(Network(42)), X, y, change="seed", epsilon=200, delta=0.5, jobs=1)


def test_such_a_setting_is_kept_where_a_factory_takes_it():
    def make(fill):
        return make_pipeline(FunctionTransformer(pd.DataFrame.fillna, kw_args={"value": fill}), Ridge())

    subject = learner(make, pd.DataFrame({"winner_seed": X[:, 0]}), y, params={"fill": {"winner_seed": 9}})
    assert subject.fit(TRAIN, 0).fitted[0].kw_args == {"value": {"winner_seed": 9}}


class NestedConfig:
    def __init__(self, config):
        self.config = config

    def fit(self, X, y):
        self.line_ = noise(self.config["model"]["seed"])
        return self

    def predict(self, X):
        return self.line_(X)


def test_new_seeds_reach_a_config_of_hydra():
    config = OmegaConf.create({"seed": 1, "path": "???", "model": {"seed": "${seed}", "to": "${path}"}})
    assert bbdsl.certify(NestedConfig(config), X, y, change="seed", **QUICK).outcome == "unstable"
    assert config.model.seed == 1


def test_a_seed_that_cannot_be_replaced_is_refused():
    model = NestedConfig({"model": MappingProxyType({"seed": 1})})
    with pytest.raises(bbdsl.RunError, match="read-only"):
        bbdsl.certify(model, X, y, change="seed", **QUICK)
    assert bbdsl.certify(model, X, y, **QUICK).certified


def test_weights_that_are_lists_are_refused():
    with pytest.raises(bbdsl.DataError, match="not a number"):
        bbdsl.certify(Ridge(), X, y, sample_weight=pd.Series(list(X)), **QUICK)


def test_a_certificate_against_new_seeds_says_if_it_found_none_to_replace():
    for model, has_none in ((LinearRegression(), True), (Ridge(), False)):
        assert ("No seed parameter" in str(bbdsl.certify(model, X, y, change="seed", **QUICK))) == has_none


def test_a_native_xgboost_must_get_the_new_seeds_whatever_the_columns_are_called():
    def fit(X, y, seed, settings):
        booster = xgboost.train({"subsample": 0.3, **settings}, xgboost.DMatrix(X, y), 3)
        return lambda X: booster.predict(xgboost.DMatrix(X))

    frame, claim = pd.DataFrame(X).set_axis(["seed", "b", "c", "d"], axis=1), QUICK | {"epsilon": 0.01}
    with pytest.raises(bbdsl.RunError, match="never reach the Booster"):
        bbdsl.certify(fit, frame, y, change="seed", params={"settings": {}}, **claim)
    seeded = {"settings": {"seed": 1, "eta": 0.5}}
    assert bbdsl.certify(fit, frame, y, change="seed", params=seeded, **claim).outcome == "unstable"


def test_a_librarys_function_pairs_labels_in_another_order_by_position():
    model = make_pipeline(FunctionTransformer(np.arcsinh), Ridge())
    assert bbdsl.certify(model, pd.DataFrame(X), pd.Series(y, index=range(300)[::-1]), **QUICK).certified
