"""Nothing that one fit leaves behind reaches another, wherever it is left."""

import dataclasses
import enum
import functools
import importlib.util
import logging
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
import time
import types
import typing
from contextlib import closing

import numpy as np
import pyarrow
import pytest
from pyarrow import parquet
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.loading import load_algorithm
from bbdsl.errors import AlgorithmError, FitError
from tests.algorithms.support import POINTS, ROOT, TRAIN, learner, predict, span

CACHE = {}
COUNT = 0
LOCK = threading.Lock()
CONNECTION = sqlite3.connect(":memory:", check_same_thread=False)


def constant(level):
    return lambda X: np.full(len(X), level)


def in_a_dict(X, y, seed):
    with LOCK:
        return constant(CACHE.setdefault(seed, len(y)))


def in_a_global(X, y, seed):
    global COUNT
    COUNT += len(y)
    return lambda X: np.full(len(X), COUNT)


def in_globals_by_name(X, y, seed):
    return constant(globals()["CACHE"].setdefault("level", len(y)))


def in_a_default(X, y, seed, seen=[]):  # noqa: B006
    seen.append(len(y))
    return constant(seen[0])


def on_the_function(X, y, seed):
    return constant(vars(on_the_function).setdefault("level", len(y)))


@functools.cache
def box(seed):
    return []


def in_a_cache(X, y, seed):
    box(seed).append(len(y))
    return constant(box(seed)[0])


def in_a_shared_variable():
    total = 0

    def add(count):
        nonlocal total
        total += count

    def fit(X, y, seed):
        add(len(y))
        return constant(total)

    return fit


class OnTheClass(BaseEstimator):
    level = None

    def fit(self, X, y):
        type(self).level = self.level or len(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.level)


class Singleton(type):
    made: typing.ClassVar = {}

    def __call__(cls):
        return cls.made.setdefault(cls, super().__call__())


class Store(metaclass=Singleton):
    __slots__ = ("level",)


def in_a_singleton(X, y, seed):
    Store().level = getattr(Store(), "level", len(y))
    return constant(Store().level)


def on_a_library_module(X, y, seed):
    if not hasattr(np, "left_by_a_fit"):
        np.left_by_a_fit = len(y)
    return lambda X: np.full(len(X), np.left_by_a_fit)


def on_a_library_class(X, y, seed):
    import sklearn.linear_model

    sklearn.linear_model.Lasso.left_by_a_fit = getattr(sklearn.linear_model.Lasso, "left_by_a_fit", len(y))
    return constant(sklearn.linear_model.Lasso.left_by_a_fit)


def in_the_environment(X, y, seed):
    return constant(int(os.environ.setdefault("LEFT_BY_A_FIT", str(len(y)))))


def in_views_of_one_array():
    weights = np.zeros(4)
    first = weights[:1]

    def fit(X, y, seed):
        weights[0] += len(y)
        return constant(first[0])

    return fit


class Preset(enum.Enum):
    FAST = {"depth": 1}  # noqa: RUF012
    PLAIN = Ridge()

    def level(self, y):
        return CACHE.setdefault("preset", len(y))


class Estimator(typing.Protocol):
    def fit(self, X, y): ...


class OnAClassOfAProtocol(Estimator):
    levels_: typing.ClassVar = {}

    def fit(self, X, y):
        self.levels_.setdefault(0, len(y))

    def predict(self, X):
        return np.full(len(X), self.levels_[0])


MANY = dict.fromkeys(range(1, 2_000), 0)
KEEPERS = [
    lambda X, y, seed: constant(Preset.FAST.level(y)),
    lambda X, y, seed: constant(Preset.FAST.value.setdefault("level", len(y))),
    lambda X, y, seed: constant(MANY.setdefault(0, len(y))),
    OnAClassOfAProtocol(),
    in_a_dict,
    in_a_global,
    in_globals_by_name,
    in_a_default,
    on_the_function,
    in_a_cache,
    OnTheClass(),
]
KEEPERS += [in_a_shared_variable(), in_a_singleton, on_a_library_module, on_a_library_class]
KEEPERS += [in_the_environment, in_views_of_one_array(), lambda: OnTheClass()]


def levels(subject):
    """What two fits on 80 and 79 rows predict, which is their number of rows if each began afresh."""
    with subject.session():
        models = [subject.fit(span(0, stop), 1) for stop in (80, 79)]
        return [subject.predict(model, POINTS)[0] for model in models]


@pytest.mark.parametrize("algorithm", KEEPERS)
def test_a_fit_sees_nothing_of_an_earlier_one(algorithm):
    first = learner(algorithm)
    assert levels(first) == levels(pickle.loads(pickle.dumps(first))) == [80, 79]
    again = learner(algorithm)
    assert (levels(again), again.fingerprint()) == ([80, 79], first.fingerprint())
    assert not first.is_sealed
    assert (CACHE, COUNT, OnTheClass.level, os.environ.get("LEFT_BY_A_FIT")) == ({}, 0, None, None)


def test_a_model_keeps_its_own_state_in_another_process():
    subject = learner(in_a_global)
    assert subject.predict(subject.load_model(subject.dump_model(subject.fit(TRAIN, 0))), POINTS)[0] == 80


def test_only_plain_library_estimators_are_sealed():
    assert learner(make_pipeline(StandardScaler(), RandomForestRegressor())).is_sealed
    for step in (FunctionTransformer(np.argsort), FunctionTransformer(lambda X: X)):
        assert not learner(make_pipeline(step, Ridge())).is_sealed


STATEFUL = "CACHE = {}\ndef level(count):\n    return CACHE.setdefault(0, count)\n"
IMPORTS = {
    "at the top": "import keeper\ndef level(count):\n    return keeper.level(count)\n",
    "inside": "def level(count):\n    import keeper\n    return keeper.level(count)\n",
    "inside, loaded": "import keeper as _\ndef level(n):\n    import keeper\n    return keeper.level(n)\n",
    "by name": "def level(n, name='keeper'):\n    return __import__(name).level(n)\n",
}
FIT = "def fit(X, y, seed):\n    found = level(len(y))\n    return lambda X: [found] * len(X)\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "keeper.py").write_text(STATEFUL)
    yield folder
    sys.modules.pop("keeper", None)


@pytest.mark.parametrize("installed", [False, True])
@pytest.mark.parametrize("style", IMPORTS)
def test_the_users_modules_begin_afresh(style, installed, project):
    if installed:
        (record := project / "keeper-1.dist-info").mkdir()
        (record / "METADATA").write_text("Name: keeper\nVersion: 1\n")
        (record / "RECORD").write_text("keeper.py,,\n")
    (project / "model.py").write_text(IMPORTS[style] + FIT)
    assert levels(learner(load_algorithm(f"{project}/model.py:fit"))) == [80, 79]


def test_libraries_are_known_by_their_records():
    assert all(map(is_library, ["numpy", "sklearn.base", "joblib", "logging", "os.path", "builtins"]))
    assert not any(map(is_library, [__name__, "__main__", "tests.algorithms.support"]))


@pytest.mark.parametrize("atomic", [False, True])
def test_a_file_left_by_an_earlier_fit_fails_the_round(tmp_path, atomic):
    path = tmp_path / "level.npy"

    def cached(X, y, seed):
        if not path.exists():
            np.save(written := tmp_path / "new.npy" if atomic else path, len(y))
            written.replace(path)
        return constant(np.load(path))

    def rewritten(X, y, seed):
        np.save(path, len(y))
        return constant(np.load(path))

    with pytest.raises(FitError, match=r"used .*level\.npy"):
        levels(learner(cached))
    assert levels(learner(rewritten)) == [80, 79]


def test_a_cache_that_only_compiled_code_opens_fails_the_round(tmp_path):
    def in_a_file(X, y, seed):
        if not (path := tmp_path / "level.parquet").exists():
            parquet.write_table(pyarrow.table({"level": [len(y)]}), str(path))
            time.sleep(0.05)
        return constant(parquet.read_table(str(path))["level"][0].as_py())

    def in_a_database(X, y, seed):
        with closing(sqlite3.connect(tmp_path / "levels")) as database:
            database.execute(f"create table if not exists levels as select {len(y)}")
            time.sleep(0.05)
            return constant(database.execute("select * from levels").fetchone()[0])

    for algorithm in (in_a_file, in_a_database):
        subject = learner(algorithm)
        time.sleep(0.05)
        with pytest.raises(FitError, match="written earlier in the run"):
            levels(subject)


def test_a_log_file_is_no_cache(tmp_path):
    def fit(X, y, seed):
        header = "" if (path := tmp_path / "log").exists() else "rows\n"
        with path.open("a") as log:
            log.write(f"{header}{len(y)}\n")
        return constant(len(y))

    def numbered(X, y, seed):
        next(path for count in range(9) if not (path := tmp_path / str(count)).exists()).write_text("done")
        return constant(len(y))

    assert levels(learner(fit)) == levels(learner(numbered)) == [80, 79]


def test_a_pipelines_cache_is_not_used(tmp_path):
    predict(learner(make_pipeline(StandardScaler(), Ridge(), memory=str(tmp_path))))
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_copied_is_refused_by_name():
    numbers = (number for number in range(9))
    with pytest.raises(AlgorithmError, match=r"cannot be copied.*generator.*inside the fit"):
        learner(lambda X, y, seed: constant(next(numbers)))


def test_harmless_things_outside_the_function_work(tmp_path, capsys):
    class Colour(enum.Enum):
        RED = 1

    @dataclasses.dataclass(frozen=True)
    class Settings(typing.Generic[typing.AnyStr]):
        colour: Colour = Colour.RED

    class Pair(typing.NamedTuple):
        size: int

    logger, out, large = logging.getLogger("fits"), sys.stdout, np.ones(1 << 20)
    with (tmp_path / "log").open("w", buffering=1) as log:

        def fit(X, y, seed):
            logger.debug("fit")
            print("fit", file=log), print("fit", file=out)
            assert dataclasses.replace(Settings()).colour is Colour.RED
            assert pickle.loads(pickle.dumps(OnTheClass())).level is None
            return constant(Pair(len(y)).size * large[0] * CONNECTION.execute("select 1").fetchone()[0])

        subject = learner(fit)
        assert levels(subject) == levels(pickle.loads(pickle.dumps(subject))) == [80, 79]
    assert (tmp_path / "log").read_text() == "fit\n" * 4


def test_a_class_with_a_hook_and_a_lock_is_copied():
    class Registered:
        def __init_subclass__(cls, key):
            cls.key = key

    class Counting(Registered, key=1):
        @functools.cached_property
        def scale(self):
            return self.key

    subject = learner(lambda X, y, seed: constant(len(y) * Counting().scale))
    assert levels(pickle.loads(pickle.dumps(subject))) == [80, 79]


def test_a_patched_library_estimator_is_not_sealed(monkeypatch):
    monkeypatch.setattr(Ridge, "predict", lambda self, X: X[:, 0])
    assert not learner(Ridge()).is_sealed


def test_a_large_array_outside_cannot_carry_state():
    large = np.zeros(1 << 20)

    def fit(X, y, seed):
        large[0] += 1

    with pytest.raises(FitError, match="copy it there"):
        predict(learner(fit))
    assert large.flags.writeable


def test_a_formula_finds_the_globals_that_it_names():
    def fit(X, y, seed):
        return constant(eval("int(types.SimpleNamespace(rows=len(y)).rows)"))

    assert levels(learner(fit)) == [80, 79]


def test_logs_fill_up_but_no_fit_sees_them():
    log, spy = [], types.SimpleNamespace(points=[])

    def fit(X, y, seed):
        log.append(len(y))
        return lambda X: spy.points.append(len(X)) or np.full(len(X), len(log))

    first = learner(fit)
    assert levels(first) == levels(learner(fit)) == [1, 1]
    assert (log, spy.points) == ([80, 79, 80, 79], [10] * 4)
    assert learner(fit).fingerprint() == first.fingerprint()
    # To other code, the log is input.
    assert levels(learner(lambda X, y, seed: constant(len(log)))) == [4, 4]
    log[:] = ["another", "start"]
    assert levels(learner(fit)) == [3, 3]
    assert log == ["another", "start"]
    assert learner(fit).fingerprint() != first.fingerprint()


def test_a_generator_outside_follows_the_seed():
    generator = np.random.default_rng(0)
    subject = learner(lambda X, y, seed: constant(generator.random()))
    first, other, again = (predict(subject, seed)[0] for seed in (1, 2, 1))
    assert first == again != other
    assert subject.predict(subject.fit(TRAIN, 1, own_seeds=True), POINTS)[0] == generator.random()


NETWORK = """
import torch
from tests.algorithms.support import *
network = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
def fit(X, y, seed):
    torch.nn.functional.mse_loss(network(torch.tensor(X).float())[:, 0], torch.tensor(y).float()).backward()
    optimizer.step()
    return lambda X: network(torch.tensor(X).float())
subject = learner(fit)
first, again = predict(subject), predict(subject)
assert subject.fingerprint() == learner(fit).fingerprint() and subject.holds_network
X, y = regression()
assert np.array_equal(first, again) and np.allclose(first, fit(X[:80], y[:80], 0)(X[100:110]).detach()[:, 0])
"""


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="needs torch")
def test_a_network_made_outside_begins_afresh():
    assert subprocess.run([sys.executable, "-c", NETWORK], cwd=ROOT).returncode == 0


IDENTITY = """
import enum
from tests.algorithms.support import *
WORDS = {"a", "b", "c", ("d", 1)}
class Size(enum.Enum):
    LARGE = %d
def fit(X, y, seed):
    return lambda X: X[:, 0] * len(WORDS) * Size.LARGE.value * ("a" in {"a", "e", "f"})
print(learner(fit).fingerprint())
"""


def test_identity_does_not_depend_on_the_hash_seed():
    def fingerprint(size, hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", IDENTITY % size], cwd=ROOT, env=environment)

    assert fingerprint(1, "1") == fingerprint(1, "2") != fingerprint(2, "1")


SPECIAL_FUNCTION = """
import multiprocessing
from scipy.special import expit
import bbdsl
from tests.algorithms.support import regression
assert bbdsl.certify(lambda X, y, seed: lambda X: expit(X[:, 0]), *regression(), epsilon=0.1, delta=0.5)
"""


def test_a_special_function_of_scipy_is_found_in_another_process():
    assert subprocess.run([sys.executable, "-c", SPECIAL_FUNCTION], cwd=ROOT).returncode == 0
