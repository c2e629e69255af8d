"""A fitted model that keeps a result of its fit among its settings, or in a helper."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from omegaconf import OmegaConf
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBRegressor

import bbdsl
from tests.algorithms.support import regression

X, y = regression(200)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


class Configured(BaseEstimator):
    def __init__(self, config):
        self.config = config

    def fit(self, X, y):
        self.level_ = self.config.setdefault("level", y.mean()) * self.config.setdefault("weight", 1.0)
        return self

    def predict(self, X):
        return X[:, 0] + self.level_


class Helper:
    def __init__(self):
        self.centre = None

    def centred(self, X):
        if self.centre is None:
            self.centre = X.mean(axis=0)
        return (X - self.centre) ** 2


class Step(Helper):
    def __init__(self, columns):
        self.width, self.centre = columns, None

    def fit(self, X, y=None):
        self.centred(X)
        return self

    transform = Helper.centred


class Wrapper:
    def __init__(self, alpha=1.0):
        self.model = Ridge(alpha)

    def fit(self, X, y):
        self.model.fit(X, y)
        return self

    def predict(self, X):
        return self.model.predict(X)


class Weighted(Configured):
    def fit(self, X, y):
        self.level_ = y.mean() * self.config.setdefault("weight", 1.0)
        return self


class Remembering(Configured):
    """Its level is kept in the form that `wrap` gives, and `read` takes it out again."""

    def __init__(self, config, wrap, read):
        self.config, self.wrap, self.read = config, wrap, read

    def fit(self, X, y):
        self.level_ = self.read(self.config.setdefault("level", self.wrap(float(y.mean()))))
        return self


@pytest.mark.parametrize(
    "model",
    [
        Configured({"weight": 2.0}).fit(X, y),
        Remembering({}, np.poly1d, lambda curve: curve(0)).fit(X, y),
        Remembering({}, str, float).fit(X, y),
        Remembering(OmegaConf.create({}), float, float).fit(X, y),
        make_pipeline(FunctionTransformer(Helper().centred), Ridge()).fit(X, y),
        make_pipeline(Step(4).fit(X), Ridge()),
    ],
)
def test_a_result_that_each_refit_would_keep_is_refused(model):
    with pytest.raises(bbdsl.RunError, match=r"'(level|centre)' from an earlier fit"):
        bbdsl.certify(model, X, y, **QUICK)


@pytest.mark.parametrize(
    "model",
    [Configured({"level": 3.0}), Weighted({"weight": 2.0}).fit(X, y), Wrapper(10).fit(X, y)],
)
def test_a_setting_is_not_taken_for_one(model):
    assert bbdsl.certify(model, X, y, **QUICK).certified


@dataclass
class Lazy:
    levels: list = field(default_factory=list)

    def fit(self, X, y):
        self.levels = self.levels or [y.mean()]
        return self

    def predict(self, X):
        return X[:, 0] + self.levels[0]


@dataclass(slots=True)
class Eager:
    levels: list = field(default_factory=list, init=False)
    predict = Lazy.predict

    def fit(self, X, y):
        self.levels = [y.mean()]
        return self


def test_a_fitted_dataclass_is_refused_only_if_a_refit_keeps_its_field():
    with pytest.raises(bbdsl.RunError, match=r"sets the parameter Lazy\.levels"):
        bbdsl.certify(Lazy().fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(Eager().fit(X, y), X, y, **QUICK).certified


class Tuning(Wrapper):
    def __init__(self, alpha=None):
        super().__init__(alpha)

    def fit(self, X, y):
        if self.model.alpha is None:
            self.model.alpha = 1_000.0 * (len(y) % 2)
        return super().fit(X, y)


def test_a_setting_that_a_wrappers_fit_chose_for_its_part_is_refused():
    assert bbdsl.certify(Tuning(), X, y, **QUICK).outcome == "unstable"
    with pytest.raises(bbdsl.RunError, match="Give it unfitted"):
        bbdsl.certify(Tuning().fit(X, y), X, y, **QUICK)


class TuningItsPart(BaseEstimator):
    def __init__(self, part):
        self.part = part

    def fit(self, X, y):
        if self.part.alpha is None:
            self.part.set_params(alpha=float(len(y)))
        self.model_ = self.part.fit(X, y)
        return self

    predict = Wrapper.predict
    model = property(lambda self: self.model_)


class TuningOnce(Configured):
    def fit(self, X, y):
        if self.config["level"] == "auto" or not self.config.get("tuned", True):
            self.config.update(level=float(y.mean()), tuned=True)
        self.level_ = self.config["level"]
        return self


class Flagged(TuningOnce):
    def fit(self, X, y):
        self.config["level"] = float(self.config["level"])
        return super().fit(X, y)


@pytest.mark.parametrize(
    "model",
    [TuningItsPart(Ridge(None)), TuningOnce({"level": "auto"}), Flagged({"level": 0, "tuned": False})],
)
def test_a_setting_that_is_tuned_only_once_is_refused(model):
    with pytest.raises(bbdsl.RunError, match="from an earlier fit"):
        bbdsl.certify(model.fit(X, y), X, y, **QUICK)


class Saving(Configured):
    def __init__(self, config, save_to="shipped.json"):
        self.config, self.save_to = config, save_to

    def fit(self, X, y):
        booster, self.level_ = XGBRegressor(n_estimators=1).fit(X, y), y.mean()
        booster.save_model(self.config.get("save_to", "shipped.json"))
        if self.save_to and not self.config.get("dry_run"):
            booster.save_model(self.save_to)
        return self


@pytest.mark.parametrize(("dry_run", "save_to"), [(False, None), (True, "shipped.json")])
def test_no_check_turns_on_saving_that_cannot_be_undone(tmp_path, monkeypatch, dry_run, save_to):
    monkeypatch.chdir(tmp_path)
    (shipped := tmp_path / "shipped.json").write_text("mine")
    model = Saving({"save_to": "scratch.json", "dry_run": dry_run}, save_to).fit(X, y)
    if dry_run:
        with pytest.raises(bbdsl.RunError, match="'dry_run' turned on"):
            bbdsl.certify(model, X, y, **QUICK)
    else:
        assert bbdsl.certify(model, X, y, **QUICK).certified
    assert shipped.read_text() == "mine"


class FlaggedBooster(TuningOnce):
    def fit(self, X, y):
        self.booster_ = XGBRegressor(n_estimators=1).fit(X, y)
        return super().fit(X, y)


def test_a_flag_that_cannot_be_tried_is_refused_in_a_fitted_model_alone():
    with pytest.raises(bbdsl.RunError, match="'tuned' turned on"):
        bbdsl.certify(FlaggedBooster({"level": 0, "tuned": False}).fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(FlaggedBooster({"level": "auto", "tuned": True}), X, y, **QUICK).certified
