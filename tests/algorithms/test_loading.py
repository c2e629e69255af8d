import importlib.util
import pickle
import random
import subprocess
import sys
import typing
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from lightgbm import LGBMRegressor
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline

from bbdsl.algorithms.loading import load_algorithm
from bbdsl.errors import AlgorithmError
from tests.algorithms.support import ROOT, learner, predict, regression

SOURCE = """
import dataclasses
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from beside_the_model import SHIFT

WORDS = {"a", "b", "c"}

@dataclasses.dataclass
class Settings:
    scale: float = 2.0

class Mean(BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean() * Settings().scale + len(WORDS) + SHIFT

    def predict(self, X):
        return np.full(len(X), self.mean_)

def make():
    return RandomForestRegressor(3)

def fit(X, y, seed):
    return lambda X: np.full(len(X), y.mean() + SHIFT)

instance = Mean()
"""
NAMES = ["Mean", "make", "fit", "instance"]


@pytest.fixture
def model_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "beside_the_model.py").write_text("SHIFT = 1")
    (tmp_path / "random.py").write_text(SOURCE)
    yield tmp_path / "random.py"
    cloudpickle.unregister_pickle_by_value(sys.modules.pop("beside_the_model"))


def test_algorithms_from_a_file_are_the_same_in_another_process(model_file):
    subjects = [learner(load_algorithm(f"{model_file}:{name}")) for name in NAMES]
    code = f"""
import pickle, sys
from bbdsl.algorithms.loading import load_algorithm
from tests.algorithms.support import learner, predict
sent = [predict(subject) for subject in pickle.load(sys.stdin.buffer)]
prints = [learner(load_algorithm({str(model_file)!r} + ":" + name)).fingerprint() for name in {NAMES}]
pickle.dump((sent, prints), sys.stdout.buffer)
"""
    answer = subprocess.check_output(
        [sys.executable, "-c", code], input=cloudpickle.dumps(subjects), cwd=ROOT
    )
    predictions, prints = pickle.loads(answer)
    assert np.array_equal(predictions, [predict(subject) for subject in subjects])
    assert prints == [subject.fingerprint() for subject in subjects]
    assert predictions[0][0] == pytest.approx(regression()[1][:80].mean() * 2 + 4)


@pytest.mark.parametrize(("old", "new"), [("2.0", "3.0"), ('"c"', '"d"'), ("y.mean() *", "y.max() *")])
def test_an_edit_changes_the_fingerprint(model_file, old, new):
    before = learner(load_algorithm(f"{model_file}:Mean")).fingerprint()
    model_file.write_text("# A comment moves every line.\n" + SOURCE)
    assert learner(load_algorithm(f"{model_file}:Mean")).fingerprint() == before
    model_file.write_text(SOURCE.replace(old, new))
    assert learner(load_algorithm(f"{model_file}:Mean")).fingerprint() != before


def test_fingerprints_tell_parameters_and_closures_apart():
    def shifted(shift):
        return lambda X, y, seed: lambda X: X[:, 0] + shift

    algorithms = [Ridge(1), Ridge(2), make_pipeline(Ridge(1)), LGBMRegressor(), LGBMRegressor(max_bin=7)]
    algorithms += [shifted(1), shifted(2), shifted(np.zeros(10)), shifted(np.ones(10))]
    assert len({learner(algorithm).fingerprint() for algorithm in algorithms}) == len(algorithms)
    assert learner(Ridge(1)).fingerprint() == learner(Ridge(1).fit(*regression())).fingerprint()
    assert {"lightgbm", "numpy"} <= set(learner(LGBMRegressor()).versions())


def test_a_log_of_calls_is_no_part_of_the_algorithm():
    log, counts = [], {"fits": 0, "depth": 1}

    def fit(X, y, seed):
        log.append(seed)
        counts["fits"] += 1
        return lambda X: X[:, counts["depth"]]

    before = learner(fit).fingerprint()
    predict(learner(fit))
    assert learner(fit).fingerprint() == before
    counts["depth"] = 2
    assert learner(fit).fingerprint() != before


def test_parameters():
    expected = predict(learner(Ridge(alpha=50)))
    original = Ridge()
    for algorithm, name in [
        (original, "alpha"),
        (load_algorithm("sklearn.linear_model:Ridge"), "alpha"),
        (lambda: make_pipeline(Ridge()), "ridge__alpha"),
        (lambda strength: Ridge(strength), "strength"),
        (lambda X, y, seed, alpha=1: Ridge(alpha).fit(X, y).predict, "alpha"),
    ]:
        assert np.array_equal(predict(learner(algorithm, params={name: 50})), expected)
        with pytest.raises(AlgorithmError):
            learner(algorithm, params={"alhpa": 50})
    assert original.alpha == 1


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("sklearn.linear_model.Ridge", "such as sklearn.linear_model:Ridge"),
        ("sklearn.linear_model:Rigde", "Did you mean 'Ridge'"),
        ("no_such_package.models:Ridge", "no module 'no_such_package'"),
        ("absent.py:fit", "no file absent.py"),
        ("broken.py:fit", "SyntaxError"),
        ("leaves.py:fit", "sys.exit"),
        ("math:pi", "is a float"),
        ("os.path:relpath", "cannot be called"),
        ("sklearn.preprocessing:StandardScaler", "`fit` but no `predict`"),
    ],
)
def test_bad_references(reference, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("broken.py").write_text("def fit(:")
    Path("leaves.py").write_text("raise SystemExit")
    with pytest.raises(AlgorithmError, match=message):
        learner(load_algorithm(reference))


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="needs torch")
def test_the_torch_example_follows_the_seed():
    subject = learner(load_algorithm(f"{ROOT}/examples/torch_network.py:fit"))
    first, other, again = (predict(subject, seed) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.corrcoef(first, regression()[1][100:110])[0, 1] > 0.7


def test_the_state_of_the_global_generators_is_no_part_of_the_algorithm():
    draw = random.random
    search = RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 10)})
    algorithms = [search, lambda X, y, seed: lambda X: [draw()]]
    before = [learner(algorithm).fingerprint() for algorithm in algorithms]
    draw(), np.random.rand()
    assert [learner(algorithm).fingerprint() for algorithm in algorithms] == before


@pytest.mark.parametrize("first", ["own_settings", "steps_{}"])
def test_a_file_never_gets_the_module_beside_another_file(tmp_path, monkeypatch, first):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for version in (1, 2):
        (folder := tmp_path / f"v{version}").mkdir()
        (folder / "own_settings.py").write_text(f"DEPTH = {version}")
        (folder / f"steps_{version}.py").write_text("from own_settings import DEPTH")
        (folder / "model.py").write_text(f"from {first.format(version)} import DEPTH")
    assert load_algorithm(f"{tmp_path}/v1/model.py:DEPTH") == 1
    with pytest.raises(AlgorithmError, match="in place of the one beside it"):
        load_algorithm(f"{tmp_path}/v2/model.py:DEPTH")
    for name in {"own_settings", first.format(1)}:
        cloudpickle.unregister_pickle_by_value(sys.modules.pop(name))


def test_a_private_setting_of_a_class_that_fits_share_is_in_the_fingerprint():
    class Model(typing.Protocol):
        def fit(self, X, y): ...

    class Shifted(Model):
        _SETTINGS: typing.ClassVar = {"shift": 0}

        def predict(self, X):
            return X[:, 0] + self._SETTINGS["shift"]

    before = learner(Shifted()).fingerprint()
    assert learner(Shifted()).fingerprint() == before
    Shifted._SETTINGS["shift"] = 1
    assert learner(Shifted()).fingerprint() != before
