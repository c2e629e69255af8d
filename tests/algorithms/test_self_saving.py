"""A library's object that pickles its own parts is no longer linked to the rest of a copy."""

import csv
import io
import sys
from types import MappingProxyType

import numpy as np
import polars as pl
import pytest

import bbdsl
from bbdsl.algorithms.copying.snapshot import Snapshot
from tests.algorithms.support import regression

QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


def test_a_polars_expression_is_noted_only_if_it_holds_your_function():
    means = {}
    assert "polars expression" in Snapshot(pl.col("a").map_elements(lambda cell: means.pop(cell))).lacks[0]
    assert not Snapshot([np.log(pl.col("a")), lambda: means, b"\x80\x05\x95 no pickle"]).lacks


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_keras_objects_are_noted_only_if_they_share_a_part(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    pytest.importorskip("torch")
    keras = pytest.importorskip("keras")
    base, other = (keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]) for _ in range(2))
    model = keras.Sequential([keras.Input((2,)), base, keras.layers.Dense(1)])
    assert "share a layer" in Snapshot([model, base]).lacks[0]
    assert not Snapshot([model, other]).lacks


def test_a_read_only_view_still_shows_its_own_copy_of_the_dict():
    means = {}
    copied, view = Snapshot((means, MappingProxyType(means))).load().value
    copied["a"] = 1
    assert view["a"] == 1 and not means


def test_a_subclass_keeps_the_attributes_that_its_library_does_not_save():
    catboost = pytest.importorskip("catboost")

    class Steps(catboost.CatBoostRegressor):
        step = 0

        def fit(self, X, y):
            self.level = self.step * len(y)

        def predict(self, X):
            return self.level + X[:, 0]

    model = Steps()
    model.step = 1
    assert bbdsl.certify(model, *regression(100), **QUICK).outcome == "unstable"


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the original fitted")
def test_a_log_writer_does_not_keep_a_copy_from_being_compared_with_its_original():
    writer, marker = csv.writer(io.StringIO()), []
    address = id(marker)

    def fit(X, y, seed):
        writer.writerow([len(y)])
        return lambda X: (id(marker) == address) * len(y) + X[:, 0]

    with pytest.raises(bbdsl.RunError, match="the copy predicted otherwise"):
        bbdsl.certify(fit, *regression(100), **QUICK)


def test_a_hook_on_a_tensor_is_noted():
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(1, 1)
    assert not Snapshot(network).lacks
    network.weight.register_hook(torch.sign)
    assert "hooks" in Snapshot(network).lacks[0]
