"""One thread, fresh seeds and a copy of the code must not make a steadier algorithm than the user's."""

from __future__ import annotations

import abc
import importlib
import logging
import random
import sqlite3
import subprocess
import sys
import typing
from functools import partial
from pathlib import Path
from typing import ClassVar

import joblib
import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.ensemble import VotingRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import Binarizer, FunctionTransformer
from sklearn.tree import ExtraTreeRegressor
from xgboost import XGBRegressor

import bbdsl
from bbdsl.algorithms.side_by_side import load_side_by_side
from bbdsl.runtime.backends import confirming
from tests.algorithms.support import TRAIN, learner, predict, regression

X, y = regression(300)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


def line(level):
    return lambda X: level + X[:, 0]


@pytest.mark.parametrize("draw", [np.random.rand, np.random.normal, random.gauss])
def test_noise_that_a_fit_shifts_counts_as_a_move(draw):
    def fit(X, y, seed):
        np.random.seed(seed)
        random.seed(seed)
        [draw() for _ in X]
        return lambda X: [10 * draw() for _ in X]

    assert bbdsl.certify(fit, X, y, **QUICK).outcome == "unstable"


@pytest.mark.parametrize(
    ("rows", "neighbours", "claim"),
    [
        (1_500, 100, {"epsilon": 0.001, "delta": 0.2}),
        pytest.param(1_000, 100, {"epsilon": 0.001, "delta": 0.2, "holdout": 2_500}, marks=pytest.mark.slow),
        (30_000, 5, {"epsilon": 0.05, "n": 513}),
    ],
)
def test_neighbours_whose_ties_follow_the_threads_are_tried_on_those(monkeypatch, rows, neighbours, claim):
    generator = np.random.default_rng(0)
    flags, labels = 1.0 * (generator.random((rows, 30)) < 0.1), generator.random(rows) < 0.5
    if "holdout" in claim:
        claim = claim | {"holdout": 1.0 * (generator.random((claim["holdout"], 30)) < 0.1)}
    certify = partial(bbdsl.certify, X=flags, y=labels, seed=0, jobs=1, **claim)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert certify(KNeighborsClassifier(neighbours)).certified
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(bbdsl.RunError, match="passes on one thread"):
        certify(KNeighborsClassifier(neighbours))
    assert certify(LogisticRegression(), epsilon=0.1).certified


def test_a_program_is_tried_on_the_callers_threads(monkeypatch):
    program = """import os, sys
rows, points = (len(open(path).readlines()) - 1 for path in sys.argv[1:3])
open(sys.argv[4], "w").write(f"{rows * (int(os.environ['OMP_NUM_THREADS']) - 1)}\\n" * points)"""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(bbdsl.RunError, match="passes on one thread"):
        bbdsl.certify(bbdsl.Command([sys.executable, "-S", "-c", program]), X, y, **QUICK)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="One core is all there is.")
def test_a_function_that_counts_the_cores_is_refused():
    with pytest.raises(bbdsl.RunError, match="two cores"):
        bbdsl.certify(lambda X, y, seed: line(len(y) * (joblib.cpu_count() - 1)), X, y, **QUICK)


COUNTS_CORES = """
import os, sys
rows, points = (len(open(name).readlines()) - 1 for name in sys.argv[1:3])
level = rows * (int(os.environ["LOKY_MAX_CPU_COUNT"]) - 1)
open(sys.argv[4], "w").write(f"{level}\\n" * points)
"""


def test_a_program_that_counts_the_cores_is_refused():
    with pytest.raises(bbdsl.RunError, match="two cores"):
        bbdsl.certify(bbdsl.Command([sys.executable, "-S", "-c", COUNTS_CORES]), X, y, **QUICK)


@pytest.mark.parametrize(
    "booster",
    [
        XGBRegressor(booster="gblinear"),
        XGBRegressor(sampling_method="gradient_based", subsample=0.9),
        LGBMRegressor(data_sample_strategy="goss", n_jobs=4),
    ],
)
def test_a_booster_whose_threads_change_it_is_tested_on_one_only(booster):
    with pytest.raises(bbdsl.Error, match="Set n_jobs=1"):
        bbdsl.certify(booster, X, y, **QUICK)
    assert bbdsl.certify(booster, X, y, params={"n_jobs": 1, "n_estimators": 1}, **QUICK).certified


def test_such_a_booster_is_found_inside_a_function():
    with pytest.raises(bbdsl.RunError, match="Set n_jobs=1"):
        bbdsl.certify(lambda X, y, seed: XGBRegressor(booster="gblinear").fit(X, y), X, y, **QUICK)


def clip_in_place(X):
    return np.clip(X, 0, 0.1, out=X)


def union_after(step, jobs):
    return make_pipeline(make_union(step, FunctionTransformer(), n_jobs=jobs), Ridge())


class OwnUnion(FeatureUnion):
    pass


def own_union_after(step, jobs):
    return make_pipeline(OwnUnion([("first", step), ("second", FunctionTransformer())], n_jobs=jobs), Ridge())


def vote_after(step, jobs):
    return VotingRegressor([("first", make_pipeline(step, Ridge())), ("second", Ridge())], n_jobs=jobs)


def columns_after(step, jobs):
    branches = [("first", step, slice(0, 2)), ("second", "passthrough", slice(0, 2))]
    return make_pipeline(ColumnTransformer(branches, n_jobs=jobs), Ridge())


@pytest.mark.parametrize("model", [union_after, own_union_after, vote_after, columns_after])
@pytest.mark.parametrize("step", [Binarizer(copy=False), FunctionTransformer(clip_in_place)])
def test_a_branch_that_changes_the_next_ones_rows_only_with_one_job_is_refused(model, step):
    with pytest.raises(bbdsl.RunError, match=r"n_jobs=2.*in place"):
        bbdsl.certify(model(step, 2), X, y, **QUICK)
    assert bbdsl.certify(model(step, 1), X, y, **QUICK).certified


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="One core is all there is.")
def test_a_function_is_tried_on_the_cores_that_scikit_learn_counts():
    def fit(X, y, seed):
        return union_after(Binarizer(copy=False), -1).fit(X, y)

    with pytest.raises(bbdsl.RunError, match="two cores"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_topics_that_depend_on_the_number_of_jobs_are_refused():
    topics = LatentDirichletAllocation(3, max_iter=1, random_state=0, n_jobs=2)
    with pytest.raises(bbdsl.RunError, match="n_jobs=2"):
        bbdsl.certify(make_pipeline(topics, Ridge()), abs(X), y, **QUICK | {"epsilon": 3, "delta": 0.9})


def test_weights_do_not_hide_a_member_that_changes_the_rows():
    members = [("first", LinearRegression(copy_X=False)), ("second", Ridge())]
    weighted = {"sample_weight": np.linspace(1, 2, len(y)), **QUICK}
    with pytest.raises(bbdsl.RunError, match="in place"):
        bbdsl.certify(VotingRegressor(members, n_jobs=2), X + 3, y, **weighted)
    assert bbdsl.certify(VotingRegressor(members[::-1], n_jobs=2), X, y, **weighted).certified


def test_one_output_that_changes_the_next_ones_rows_is_refused():
    model, targets = MultiOutputRegressor(LinearRegression(copy_X=False), n_jobs=2), np.c_[y, -y]
    with pytest.raises(bbdsl.RunError, match="in place"):
        bbdsl.certify(model, X + 3, targets, **QUICK)


class FailsOnThreads(RegressorMixin, BaseEstimator):
    def __init__(self, n_jobs=1):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        self.level_ = [y.mean()][self.n_jobs - 1]
        return self

    def predict(self, X):
        return self.level_ + X[:, 0]


def test_code_that_cannot_be_tried_with_its_own_threads_is_refused():
    with pytest.raises(bbdsl.RunError, match="n_jobs=4, with which it failed"):
        bbdsl.certify(FailsOnThreads(n_jobs=4), X, y, **QUICK)


def test_parallel_folds_of_the_users_steps_are_certified():
    steps = make_pipeline(FunctionTransformer(np.tanh), LogisticRegression())
    assert bbdsl.certify(CalibratedClassifierCV(steps, cv=2, n_jobs=-1), X, y > 0, **QUICK).certified


def test_parallel_branches_that_leave_their_rows_alone_are_certified():
    first = make_pipeline(FunctionTransformer(np.tanh), ExtraTreeRegressor(max_depth=1))
    model = VotingRegressor([("first", first), ("none", "drop"), ("second", Ridge())], n_jobs=-1)
    assert bbdsl.certify(model, X, y, **QUICK).certified


class Posterior:
    def __init__(self, level):
        self.level = level

    def predict(self, X):
        return line(self.level)(X)


class Prior(Posterior):
    def __init__(self):
        """It has no level, so it cannot predict."""

    def fit(self, X, y):
        return Posterior(len(y))


class Doubled:
    def __init__(self):
        self.inner = Ridge()

    def fit(self, X, y):
        return self.inner.fit(X, y)

    def predict(self, X):
        return 2 * self.inner.predict(X)


def test_what_fit_returns_is_the_model_unless_it_is_a_part():
    assert predict(learner(Prior())) - predict(learner(lambda X, y, seed: line(0))) == pytest.approx(80)
    assert predict(learner(Doubled())) == pytest.approx(2 * predict(learner(Ridge())))


def test_parts_to_which_a_factory_gives_one_seed_keep_it():
    def make(seed):
        return VotingRegressor([(name, ExtraTreeRegressor(random_state=seed)) for name in "ab"])

    seeds = [[tree.random_state for tree in learner(make).fit(TRAIN, n).fitted.estimators_] for n in (1, 2)]
    assert seeds[0][0] == seeds[0][1] != seeds[1][0] == seeds[1][1]


class Centred(RegressorMixin, BaseEstimator):
    def __init__(self, centre=None, scale=None):
        self.centre, self.scale = centre, scale

    def fit(self, X, y):
        self.centre = len(y) if self.centre is None else self.centre
        self.scale = self.scale or 2
        self.level_ = self.centre + y.mean()
        return self

    def predict(self, X):
        return self.scale * line(self.level_)(X)


def test_a_parameter_that_an_earlier_fit_may_have_learned_is_refused():
    with pytest.raises(bbdsl.RunError, match=r"Centred\.centre"):
        bbdsl.certify(Centred().fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(Centred(centre=3), X, y, **QUICK).certified


def test_a_method_that_is_set_on_a_library_step_is_kept():
    words = CountVectorizer()
    words.build_tokenizer = lambda: str.split
    texts = np.array(["a b", "c"] * 60)
    fitted = learner(make_pipeline(words, Ridge()), texts, y[:120]).fit(TRAIN, 1).fitted
    assert sorted(fitted[0].vocabulary_) == ["a", "b", "c"]


def test_a_batch_is_tried_where_each_round_asks_at_one_point():
    def fit(X, y, seed):
        return lambda X: X[:, 0] - X[:, 0].mean()

    with pytest.raises(bbdsl.RunError, match="other points in its batch"):
        bbdsl.load("std:binomial", n=5, epsilon=0.5).run(fit, X, y)


def test_a_decoy_on_which_the_fit_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(confirming, "patience", lambda seconds: 0.2)

    def fit(X, y, seed):
        while np.abs(y - X[:, 0]).max():
            pass
        return line(y.mean())

    assert bbdsl.certify(fit, X, X[:, 0], **QUICK).certified


class Settings:
    level: ClassVar[int] = 3


def test_annotations_can_be_evaluated_in_a_fit():
    def fit(X, y, seed):
        return lambda X: np.full(len(X), len(typing.get_type_hints(Settings)))

    assert predict(learner(fit))[0] == 1


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(**modules):
        for name, source in modules.items():
            path = tmp_path / f"{name.replace('__', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(source)

    yield write
    for name in [name for name in sys.modules if name.startswith("shop")]:
        del sys.modules[name]


def test_a_setting_in_a_module_that_is_found_by_name_is_never_lost(project):
    project(shop_settings="WEIGHT = 0")
    name = "Shop_Settings".lower()
    importlib.import_module(name).WEIGHT = 1

    def fit(X, y, seed):
        # The fork with the user's own objects gives up here.
        sqlite3.connect(":memory:").close()
        return line(importlib.import_module(name).WEIGHT * len(y) + y.mean())

    with pytest.raises(bbdsl.RunError, match="import shop_settings"):
        bbdsl.certify(fit, X, y, **QUICK)


TRAINING = """
import importlib
from shop.registry import MODELS
def fit(X, y, seed, name="mean"):
    importlib.import_module(f"shop.{name}")
    return MODELS[name](y)
"""
PLUGIN = """
import logging
from shop.registry import MODELS
log = logging.getLogger("shop")
log.addHandler(logging.StreamHandler())
MODELS["mean"] = lambda y: lambda X: y.mean() + X[:, 0]
"""


def test_a_plugin_registers_itself_in_each_fit_and_adds_one_handler(project, monkeypatch):
    monkeypatch.setattr(logging.getLogger("shop"), "handlers", [])
    project(shop__registry="MODELS = {}", shop__training=TRAINING, shop__mean=PLUGIN, shop__version="")
    assert bbdsl.certify(importlib.import_module("shop.training").fit, X, y, **QUICK).certified
    assert len(logging.getLogger("shop").handlers) == 1


def test_no_file_changes_the_model_of_another(project):
    variant = "from shop_base import ridge\nmodel = {}.set_params(alpha={})"
    project(
        shop_base="from sklearn.linear_model import Ridge\nridge = Ridge()",
        shop_weak=variant.format("ridge", 0.1),
        shop_plain="from shop_base import ridge as model",
        shop_strong=variant.format("ridge", 100),
    )
    references = {name: f"shop_{name}:model" for name in ("weak", "plain", "strong")}
    assert [model.algorithm.alpha for model in load_side_by_side(references, {}).values()] == [0.1, 1, 100]


SETTING_ITS_SURROUNDINGS = """
import os
os.environ.setdefault("SHOP", "{0}")
os.chdir(os.path.dirname(__file__))
import shop_level

def fit(X, y, seed):
    from shop_level import LEVEL
    level = LEVEL + 10 * int(os.environ["SHOP"]) + 100 * int(os.path.basename(os.getcwd()))
    return lambda X: X[:, 0] * 0 + level
"""


def test_each_file_keeps_its_own_modules_variables_and_folder(tmp_path):
    for level in "12":
        (folder := tmp_path / level).mkdir()
        (folder / "shop_level.py").write_text(f"LEVEL = {level}")
        (folder / "model.py").write_text(SETTING_ITS_SURROUNDINGS.format(level))
    models = load_side_by_side({level: f"{tmp_path}/{level}/model.py:fit" for level in "12"}, {})
    results = bbdsl.compare(models, X, y, **QUICK)
    assert [set(results[level].points.prediction) for level in "12"] == [{111}, {222}]


FROM_ITS_SOURCES = """import os, sys
os.chdir(os.path.dirname(__file__))
sys.path.append("src")
from shop_training import LEVEL
other = LEVEL
"""


@pytest.fixture
def two_projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for level in "12":
        (folder := tmp_path / level / "src").mkdir(parents=True)
        (folder / "shop_training.py").write_text(f"LEVEL = {level}")
        (folder.parent / "model.py").write_text(FROM_ITS_SOURCES)
    yield
    sys.modules.pop("shop_training", None)
    importlib.invalidate_caches()


def test_a_folder_that_a_file_adds_to_the_search_path_is_its_own_and_comes_first(two_projects):
    Path("shop_training.py").write_text("LEVEL = 0")
    models = load_side_by_side({level: f"{level}/model.py:LEVEL" for level in "12"}, {})
    assert [model.algorithm for model in models.values()] == [1, 2]


def test_a_file_that_changes_the_folder_may_have_two_models(two_projects):
    models = load_side_by_side({name: f"2/model.py:{name}" for name in ("LEVEL", "other")}, {})
    assert models == {"LEVEL": 2, "other": 2}


def test_a_linked_file_finds_itself_at_the_link(two_projects):
    Path("2/model.py").unlink()
    Path("2/model.py").symlink_to("../1/model.py")
    models = load_side_by_side({level: f"{level}/model.py:LEVEL" for level in "12"}, {})
    assert [model.algorithm for model in models.values()] == [1, 2]


def test_each_file_keeps_its_own_settings_of_libraries(project):
    strict = (
        "import numpy, sklearn\nsklearn.set_config(transform_output='pandas')\nnumpy.seterr(over='raise')"
    )
    project(shop_strict=f"{strict}\nmodel = 1", shop_plain="model = 2")
    found = []
    for model in load_side_by_side({name: f"shop_{name}:model" for name in ("strict", "plain")}, {}).values():
        with model.home.entered():
            found.append((get_config()["transform_output"], np.geterr()["over"]))
    assert found == [("pandas", "raise"), ("default", "warn")]


def test_a_file_that_changes_the_model_of_another_through_a_library_is_refused(project, monkeypatch):
    monkeypatch.setattr("sklearn.linear_model.shared", Ridge(), raising=False)
    variant = "from sklearn.linear_model import shared\nmodel = shared.set_params(alpha={})"
    project(shop_weak=variant.format(1), shop_strong=variant.format(100))
    with pytest.raises(bbdsl.Error, match="changed shop_weak:model"):
        load_side_by_side({name: f"shop_{name}:model" for name in ("weak", "strong")}, {})


def test_a_file_with_two_models_is_run_once(project, tmp_path):
    project(shop_base="RUNS = []")
    (file := tmp_path / "two.py").write_text("from shop_base import RUNS\nRUNS.append(1)\na = b = len(RUNS)")
    assert load_side_by_side({name: f"{file}:{name}" for name in "ab"}, {}) == {"a": 1, "b": 1}


def test_no_copy_of_a_fitted_model_clears_its_files_away(tmp_path):
    class OnDisk(Ridge):
        def __del__(self):
            if hasattr(self, "file_"):
                self.file_.unlink()

    mine = OnDisk().fit(X, y)
    mine.file_ = tmp_path / "weights"
    mine.file_.touch()
    with pytest.raises(bbdsl.Error, match="Give it unfitted"):
        bbdsl.certify(mine, X, y, **QUICK)
    assert mine.file_.exists()


def test_a_stabilized_model_whose_answers_move_on_is_not_certified():
    gaps = np.where(np.arange(len(X))[:, None] % 3 == np.arange(X.shape[1]), np.nan, X)
    drawing = make_pipeline(IterativeImputer(sample_posterior=True, max_iter=1), Ridge())
    with pytest.warns(UserWarning):
        model = bbdsl.StabilizedRegressor(drawing, bounds=(-9, 9), epsilon=9, delta=0).fit(gaps, y)
    assert not model.certificate_.certified


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a fork.")
def test_a_fit_that_runs_a_program_is_still_compared_with_the_original():
    class Counted(abc.ABC):  # noqa: B024
        pass

    Counted.register(np.ndarray)

    def fit(X, y, seed):
        subprocess.run(["true"], check=True)
        return line(len(y) * isinstance(X, Counted) + y.mean())

    with pytest.raises(bbdsl.RunError, match="your own object"):
        bbdsl.certify(fit, X, y, **QUICK)
