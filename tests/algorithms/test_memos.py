"""A fitted model that keeps a result of its fit among its settings, or in a helper."""

import itertools
import sqlite3
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from omegaconf import OmegaConf
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVR
from xgboost import XGBRegressor

import bbdsl
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.memos import check_keeps_no_memo
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.rows import Rows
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


def test_a_value_that_is_given_to_the_part_of_an_unfitted_model_is_a_setting():
    class Weighing(TuningItsPart):
        def fit(self, X, y):
            if self.part.alpha is None:
                self.part.alpha = np.array([float(len(y))])
            self.model_ = self.part.fit(X, y)
            return self

    assert bbdsl.certify(Weighing(Ridge(np.array([1.0]))), X, y, **QUICK).certified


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


class Noting(Configured):
    """It notes in its settings something that depends on the rows, if it finds the blank there."""

    def __init__(self, config, blank, note):
        self.config, self.blank, self.note = config, blank, note

    def fit(self, X, y):
        self.table_ = pd.DataFrame(X)
        if self.config.get("choice") == self.blank:
            self.config["choice"] = self.note(len(X) - ROWS)
        self.level_ = y.mean() + (self.config["choice"] == self.note(0))
        return self


ROWS = len(X)
MANY = {f"setting{number}": number + 1 for number in range(25)}


@pytest.mark.parametrize(
    ("config", "blank", "note"),
    [({}, None, str), ({}, None, "{}/1".format), ({"choice": "auto"}, "auto", np.int64), (MANY, None, int)],
    ids=["a text", "a text like a path", "numpy's zero", "after many settings"],
)
def test_a_choice_of_any_form_is_found_beside_compiled_code(config, blank, note):
    with pytest.raises(bbdsl.RunError, match="'choice' from an earlier fit"):
        bbdsl.certify(Noting(dict(config), blank, note).fit(X, y), X, y, **QUICK)


class WithArguments(Configured):
    def fit(self, X, y):
        if self.config.level is None:
            self.config.level = float(y.mean())
        self.level_ = self.config.level
        return self


class WithNoDefault(Configured):
    def fit(self, X, y):
        self.level_ = self.config = float(y.mean()) if self.config is None else self.config
        return self


class WithCandidates(Configured):
    def __init__(self, config=(0.0, 1.0)):
        self.config = config

    def fit(self, X, y):
        self.level_ = self.config = self.config[len(y) % 2] if np.ndim(self.config) else self.config
        return self


class ScalingItsPart(TuningItsPart):
    def fit(self, X, y):
        if self.part.gamma == "scale":
            self.part.gamma = 1 / len(y)
        self.model_ = self.part.fit(X, y)
        return self


class WithANumberByDefault(WithNoDefault):
    def __init__(self, config=1.0):
        self.config = config


class BehindAProperty(WithNoDefault):
    config = property(lambda self: self._kept, lambda self, value: setattr(self, "_kept", value))


class Deciding(Configured):
    def fit(self, X, y):
        if self.config["is_even"] is None:
            self.config = {"is_even": len(y) % 2 == 0}
        self.level_ = float(self.config["is_even"])
        return self


class Updating(Configured):
    def fit(self, X, y):
        if not self.config:
            self.config.update(level=float(y.mean()), spread=float(y.std()))
        self.level_ = self.config["level"] + self.config["spread"]
        return self


class SearchingOnAllRows(Configured):
    def fit(self, X, y):
        if self.config["level"] < 0:
            self.config["level"] = float(abs(y[150] + y.mean()))
        self.level_ = self.config["level"]
        return self


@pytest.mark.parametrize(
    "model",
    [
        WithArguments(Namespace(level=None)),
        WithNoDefault(None),
        WithANumberByDefault(None),
        BehindAProperty(None),
        WithCandidates(),
        Deciding({"is_even": None}),
        Updating({}),
        ScalingItsPart(SVR()),
        SearchingOnAllRows({"level": -1}),
    ],
)
def test_a_choice_is_found_whatever_stood_for_it_before(model):
    with pytest.raises(bbdsl.RunError, match="Give it unfitted"):
        bbdsl.certify(model.fit(X, y), X, y, **QUICK)


class Tuned(Configured):
    def fit(self, X, y):
        if self.config["needs_tuning"]:
            self.config.update(level=float(y.mean()), needs_tuning=False)
        self.level_ = self.config["level"]
        return self


def test_a_flag_that_a_fit_has_turned_off_is_found():
    with pytest.raises(bbdsl.RunError, match="'needs_tuning' from an earlier fit"):
        bbdsl.certify(Tuned({"level": 0, "needs_tuning": True}).fit(X, y), X, y, **QUICK)


def by_compiled_code(path):
    XGBRegressor(n_estimators=1).fit(X, y).save_model(path)


def by_a_program(path):
    subprocess.run([sys.executable, "-c", f"open({path!r}, 'w')"], check=True)


def by_a_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table models(level)")


def by_reading_and_appending(path):
    with open(path, "a+") as file:
        file.write("a row")


def by_renaming_a_folder(path):
    (folder := Path.cwd()).rename(folder.with_suffix(".old"))


class Saving(Configured):
    def __init__(self, config, save, stage="shipped"):
        self.config, self.save, self.stage = config, save, stage

    def fit(self, X, y):
        self.level_ = y.mean()
        if not self.config.get("dry_run"):
            self.save(f"{self.stage}.json")
        return self


@pytest.mark.parametrize(
    "model",
    [
        *(Saving({"dry_run": True}, save) for save in (by_compiled_code, by_a_program, by_a_database)),
        *(Saving({"dry_run": True}, save) for save in (by_reading_and_appending, by_renaming_a_folder)),
        Saving({}, by_compiled_code, stage="scratch"),
    ],
)
def test_no_check_turns_on_saving_that_cannot_be_undone(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    (shipped := tmp_path / "shipped.json").touch()
    with pytest.raises(bbdsl.RunError, match="cannot safely try others"):
        bbdsl.certify(model.fit(X, y), X, y, **QUICK)
    assert not shipped.read_bytes()


def test_nor_writing_to_a_file_that_is_open_already(tmp_path):
    with (tmp_path / "results.csv").open("a") as file:
        model = Saving({"dry_run": True}, lambda path: print(path, file=file)).fit(X, y)
        with pytest.raises(bbdsl.RunError, match="cannot safely try others"):
            bbdsl.certify(model, X, y, **QUICK)
    assert not (tmp_path / "results.csv").read_text()


class SavingUnlessDry(Configured):
    is_dry = False

    def fit(self, X, y):
        self.level_ = y.mean()
        if not self.is_dry:
            by_compiled_code("shipped.json")
        return self


def test_nor_saving_that_was_turned_off_by_hand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = SavingUnlessDry({})
    model.is_dry = True
    assert bbdsl.certify(model, X, y, **QUICK).certified
    assert not list(tmp_path.iterdir())


class Making(Wrapper):
    def __init__(self, kind, settings):
        self.kind, self.settings, self.model = kind, settings, None

    def fit(self, X, y):
        self.model = self.kind(**self.settings).fit(X, y)
        return self


def test_a_fitted_model_with_several_jobs_is_examined():
    model = Making(RandomForestRegressor, {"n_estimators": 2, "n_jobs": 2, "random_state": 0})
    assert bbdsl.certify(model.fit(X, y), X, y, **QUICK | {"epsilon": 20}).certified


class Searching(Configured):
    def fit(self, X, y):
        self.level_ = y.mean()
        for _ in itertools.islice(itertools.count(), self.config["trials"]):
            time.sleep(0.001)
        return self


@pytest.mark.slow
def test_a_fit_that_never_ends_without_its_setting_is_ended():
    with pytest.raises(bbdsl.RunError, match="did not end in time"):
        bbdsl.certify(Searching({"trials": 1}).fit(X, y), X, y, **QUICK)


class Shifting(Configured):
    def fit(self, X, y):
        self.shift_ = self.config.setdefault("shift", float(y.mean()))
        return self

    def transform(self, X):
        return X * (self.shift_ < X)


def test_a_fitted_model_that_uses_catboost_is_examined_and_writes_no_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"iterations": 1, "verbose": 0, "allow_writing_files": False}
    assert bbdsl.certify(Making(CatBoostRegressor, settings).fit(X, y), X, y, **QUICK).certified
    assert not list(tmp_path.iterdir())
    with pytest.raises(bbdsl.RunError, match="'shift' from an earlier fit"):
        bbdsl.certify(make_pipeline(Shifting({}), CatBoostRegressor(**settings)).fit(X, y), X, y, **QUICK)


class Cautious(Configured):
    def fit(self, X, y):
        if "level" not in self.config:
            try:
                with ThreadPool(1) as pool:
                    self.config["level"] = float(pool.apply(np.mean, [y]))
            except OSError:
                self.config["level"] = 0.0
        self.level_ = self.config["level"]
        return self


def test_a_fit_that_catches_what_stops_it_is_refused_all_the_same():
    with pytest.raises(bbdsl.RunError, match="cannot safely try others"):
        bbdsl.certify(Cautious({}).fit(X, y), X, y, **QUICK)


def test_an_unfitted_model_may_save_although_it_holds_a_frozen_part(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Saving({"teacher": FrozenEstimator(Ridge().fit(X, -y))}, by_compiled_code)
    assert bbdsl.certify(model, X, y, **QUICK).certified


def test_a_fitted_model_may_read_arrays_and_load_libraries(tmp_path):
    np.save(tmp_path / "level.npy", [0.0])
    np.savetxt(tmp_path / "level.txt", [0.0])

    def read(path):
        levels = [*np.load(tmp_path / "level.npy"), np.loadtxt(tmp_path / "level.txt")]
        return str(pd.DataFrame({"level": levels, "path": path}))

    assert bbdsl.certify(Saving({"dry_run": True}, read).fit(X, y), X, y, **QUICK).certified


def test_a_fitted_model_that_saves_from_python_is_examined(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shipped := tmp_path / "shipped.json").write_text("mine")
    model = Saving({"dry_run": True}, lambda path: Path(path).write_text("new")).fit(X, y)
    assert bbdsl.certify(model, X, y, **QUICK).certified
    assert shipped.read_text() == "mine"


def test_a_setting_that_no_fit_fills_costs_a_few_fits():
    def fits_to_check(settings):
        model = Weighted({"weight": 1.0} | dict.fromkeys(settings, 2)).fit(X, y)
        learner, rows = Learner.of(model, Dataset.of(X, y)), Rows(np.arange(len(X)))
        with learner.session():
            refit = learner.fit(rows, 0)
            check_keeps_no_memo(FittedRound(learner, refit, rows, learner.predict(refit, rows)))
        return learner.files.fits

    assert fits_to_check("abc") - fits_to_check("ab") == 3
