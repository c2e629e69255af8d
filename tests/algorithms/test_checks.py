"""What the confirming round must show before a certificate, and the honest code that it lets pass."""

import importlib
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bbdsl
from tests.algorithms.support import regression

X, y = regression(300)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


def level(value):
    return lambda X: np.full(len(X), float(value))


class Descent:
    def __init__(self, restarts=False):
        self.restarts, self.weights = restarts, np.zeros(4)

    def fit(self, X, y):
        weights = np.zeros(4) if self.restarts else self.weights
        for _ in range(5):
            weights = weights - 0.2 * X.T @ (X @ weights - y) / len(y)
        self.weights = weights
        return self

    def predict(self, X):
        return X @ self.weights


def test_a_trained_model_is_refused_only_if_its_fits_go_on_from_there():
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(Descent().fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(Descent(restarts=True).fit(X, y), X, y, **QUICK).certified


def saves_in_place(folder, model):
    np.save(folder / "weights.npy", model.coef_)


def saves_atomically(folder, model):
    np.save(folder / "new.npy", model.coef_)
    (folder / "new.npy").replace(folder / "weights.npy")


def saves_in_a_new_folder(folder, model):
    saves_in_place(Path(tempfile.mkdtemp(dir=folder)), model)


@pytest.mark.parametrize(
    ("count", "save"), [(300, saves_in_place), (150, saves_atomically), (300, saves_in_a_new_folder)]
)
def test_neither_an_honest_step_nor_saving_hides_a_fit_of_a_global_table(count, save, tmp_path):
    X_train, y_train = X[:count].copy(), y[:count].copy()

    def fit(rows, labels, seed):
        scaler = StandardScaler().fit(rows)
        model = Ridge().fit(scaler.transform(X_train), y_train)
        save(tmp_path, model)
        return lambda points: model.predict(scaler.transform(points))

    with pytest.raises(bbdsl.RunError, match="from other labels"):
        bbdsl.certify(fit, X, y, **QUICK)


@pytest.mark.parametrize("save", [saves_in_place, saves_atomically, saves_in_a_new_folder])
def test_no_model_of_other_labels_is_left_on_disk(save, tmp_path):
    def fit(rows, labels, seed):
        save(tmp_path, model := Ridge().fit(rows, labels / y.std()))
        return model

    result = bbdsl.certify(fit, X, y, **QUICK)
    saved = [np.load(file) for file in tmp_path.rglob("*.npy")]
    assert len(saved) == (result.used.fits + 1 if save is saves_in_a_new_folder else 1)
    assert np.allclose(saved, result.model.coef_, atol=0.05)


class Feature:
    pass


class Second(Feature):
    column = 1


@pytest.mark.skipif(sys.platform != "linux", reason="The original is compared in a fork.")
def test_a_copy_that_is_another_algorithm_is_refused_and_the_original_is_untouched():
    calls = {"count": 0}

    def fit(X, y, seed):
        calls["count"] += 1
        used = [0, *(kind.column for kind in Feature.__subclasses__())]
        return lambda points: points[:, used] @ np.linalg.lstsq(X[:, used], y)[0]

    with pytest.raises(bbdsl.RunError, match="otherwise than your own object"):
        bbdsl.certify(fit, X, y, **QUICK)
    assert calls == {"count": 0}


def test_named_entries_must_keep_their_order():
    def by_noise(model):
        return pd.Series(model.coef_, list("abcd")).sort_values(key=lambda entries: entries * 1e6 % 1)

    with pytest.raises(bbdsl.RunError, match="fixed order"):
        bbdsl.certify(Ridge(), X, y, output=by_noise, **QUICK)


def test_a_function_that_gives_probabilities_is_not_certified_at_an_epsilon_of_one():
    def fit(X, y, seed):
        model = LogisticRegression().fit(X, y)
        return lambda X: model.predict_proba(X)[:, 1]

    result = bbdsl.certify(fit, X, (y > 0).astype(int), **QUICK | {"epsilon": 1})
    assert not result.certified and "No probability can move" in result.withheld


FRAME = pd.DataFrame(regression(6_000)[0])
TARGET = FRAME[0] + FRAME[1]
POPULATION = {"n": 40, "epsilon": 50, "delta": 0.5}


def test_a_fit_that_needs_the_labels_of_the_index_is_refused():
    weights = FRAME[2].abs()

    def looks_up(X, y, seed):
        return Ridge().fit(X, y, sample_weight=weights.loc[X.index])

    def by_region(X, y, seed):
        return Ridge().fit(X.groupby("region").mean(), y.groupby("region").mean())

    regions = FRAME.set_axis(pd.Index(np.where(FRAME[3] > 0, "north", "south"), name="region"))
    for fit, table in (looks_up, FRAME), (by_region, regions):
        with pytest.raises(bbdsl.RunError, match="labels in the index"):
            bbdsl.certify(fit, table, TARGET, **POPULATION)
    assert bbdsl.certify(lambda X, y, seed: Ridge().fit(X, y), regions, TARGET, **POPULATION).certified


def test_a_fit_that_needs_the_unused_levels_of_a_scale_is_refused():
    grades = pd.Series(pd.Categorical.from_codes(2 * (TARGET > 0), ["A", "B", "C"], ordered=True))
    with pytest.raises(bbdsl.RunError, match="ordered target"):
        bbdsl.certify(
            lambda X, y, seed: Ridge().fit(X, y.cat.codes), FRAME, grades, output="values", **POPULATION
        )


def test_code_that_is_unstable_only_with_the_codes_of_the_table_is_refused():
    levels = np.random.default_rng(1).integers(0, 2_000, len(FRAME))
    shops = FRAME.assign(shop=pd.Categorical(levels, ordered=True))

    def by_code(scale):
        def fit(X, y, seed):
            level = scale * X["shop"].cat.codes.mean()
            return lambda points: level + points[0]

        return fit

    # Dropping one of 40 rows moves the mean code by at most 0.5, or by about 12 with the table's codes.
    claim = {"n": 40, "epsilon": 1, "delta": 0.2}
    with pytest.raises(bbdsl.RunError, match="as they are in your table"):
        bbdsl.certify(by_code(1), shops, TARGET, **claim)
    assert bbdsl.certify(by_code(0.01), shops, TARGET, **claim).certified


def test_a_pipeline_that_selects_columns_by_a_type_that_fresh_rows_lose_is_refused(tmp_path):
    generator = np.random.default_rng(2)
    counts = pd.DataFrame(generator.poisson(5, (len(FRAME), 25)), dtype="Int64").add_prefix("count ")
    counts.iloc[0] = pd.NA
    noisy = FRAME[0] + 0.05 * generator.normal(size=len(FRAME))
    counts.assign(a=FRAME[0], y=noisy).to_csv(tmp_path / "table.csv", index=False)
    floats = make_column_transformer((SimpleImputer(), make_column_selector(dtype_include="float")))
    table = bbdsl.read_table(tmp_path / "table.csv", target="y")
    with pytest.raises(bbdsl.RunError, match="as they are in your table"):
        bbdsl.certify(make_pipeline(floats, Ridge(1e-6)), *table, n=30, epsilon=0.01, delta=0.3)


def test_honest_code_may_refer_to_the_whole_frame():
    whole = pd.DataFrame({"x": X[:, 0], "y": y})
    target = whole["y"]

    def joins_by_index(X, y, seed):
        joined = X.assign(**{target.name: y})
        return Ridge().fit(joined[["x"]], joined["y"])

    def unsupervised(X, y, seed):
        return lambda points: abs(points[whole.columns[0]] - X["x"].mean())

    for fit in (joins_by_index, unsupervised):
        assert bbdsl.certify(fit, whole[["x"]], target, **QUICK).certified


@pytest.mark.skipif(sys.platform != "linux", reason="The original is asked in a fork.")
@pytest.mark.parametrize("algorithm", [DummyRegressor(), lambda X, y, seed: level(y.mean())])
def test_a_constant_is_seen_by_a_script_that_asks_at_one_point(algorithm):
    result = bbdsl.load("std:binomial", **POPULATION).run(algorithm, FRAME, TARGET)
    assert result.verdict.startswith("Certified, but the predictions are constant")


def test_code_that_mentions_the_target_but_does_not_fit_it_is_certified():
    def unsupervised(rows, labels, seed):
        return lambda points: points[:, 0] - rows[:, 0].sum() / len(y)

    def by_the_mean(rows, labels, seed):
        return lambda points: points[:, 0] + labels.mean() / y.std()

    for fit in (unsupervised, by_the_mean):
        assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_an_experiment_on_other_labels_is_in_no_log(tmp_path):
    def fit(rows, labels, seed):
        with open(tmp_path / "log", "a") as log:
            print(len(set(labels)) == len(labels), file=log)
        return lambda points: points[:, 0] + labels.mean() / y.std()

    result = bbdsl.certify(fit, X, y, **QUICK)
    assert (tmp_path / "log").read_text().split() == ["True"] * (result.used.fits + 1)


def test_an_informed_start_is_no_earlier_fit():
    class Informed(Descent):
        def __init__(self):
            self.restarts, self.weights = False, np.array([3.0, 0, 0, 0])

    assert bbdsl.certify(Informed(), X, y, **QUICK).certified


def test_text_labels_may_be_mentioned_but_not_fitted():
    words = pd.Series(np.where(y > 0, "yes", "no"))

    def mentions(rows, labels, seed):
        return lambda points: np.where(points[:, 0] > len(set(words)), "yes", "no")

    def fits(rows, labels, seed):
        middle = X[words == "yes", 0].mean() / 2
        return lambda points: np.where(points[:, 0] > middle, "yes", "no")

    assert bbdsl.certify(mentions, X, words, **QUICK).certified
    with pytest.raises(bbdsl.RunError, match="does not train"):
        bbdsl.certify(fits, X, words, **QUICK)


def test_a_model_from_elsewhere_is_refused_by_a_script_that_asks_at_one_point():
    def fit(rows, labels, seed):
        return Ridge().fit(X, y)

    with pytest.raises(bbdsl.RunError, match="does not train on the rows"):
        bbdsl.load("std:binomial", **POPULATION).run(fit, FRAME.to_numpy(), TARGET)


class Shards(BaseEstimator):
    def __init__(self, n_jobs, by_thread):
        self.n_jobs, self.by_thread = n_jobs, by_thread

    def fit(self, X, y):
        self.level_ = max(
            map(np.mean, np.array_split(y, joblib.effective_n_jobs(self.n_jobs) if self.by_thread else 2))
        )
        return self

    def predict(self, X):
        return self.level_ + X[:, 0]


def test_a_class_that_is_another_algorithm_on_one_thread_is_refused():
    with pytest.raises(bbdsl.RunError, match="otherwise with its own n_jobs=8"):
        bbdsl.certify(Shards(8, by_thread=True), X, y, **QUICK)
    if joblib.cpu_count() > 1:
        with pytest.raises(bbdsl.RunError, match="otherwise with its own n_jobs=-1"):
            bbdsl.certify(Shards(-1, by_thread=True), X, y, **QUICK)
    assert bbdsl.certify(Shards(8, by_thread=False), X, y, **QUICK).certified


@pytest.mark.parametrize("restarts", [False, True])
def test_a_network_that_was_trained_before_the_run_is_refused_unless_each_fit_resets_it(restarts):
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(4, 1, bias=False).double()

    def fit(X, y, seed):
        if restarts:
            torch.nn.init.zeros_(network.weight)
        network.zero_grad()
        ((network(torch.tensor(X))[:, 0] - torch.tensor(y)) ** 2).mean().backward()
        network.weight.data -= 0.2 * network.weight.grad
        return lambda X: network(torch.tensor(X))[:, 0].detach().numpy()

    fit(X, y, 0)
    with nullcontext() if restarts else pytest.raises(bbdsl.RunError, match="trained already"):
        assert bbdsl.certify(fit, X, y, **QUICK).certified


def best_column(X, y):
    return int(np.argmax(abs(X[:, 1:].T @ y))) + 1


class ChoosesOnce:
    def __init__(self):
        self.columns = None

    def fit(self, X, y):
        self.columns = self.columns or [0, best_column(X, y)]
        self.weights = np.linalg.lstsq(X[:, self.columns], y)[0]
        return self

    def predict(self, X):
        return X[:, self.columns] @ self.weights


WIDE = np.random.default_rng(3).normal(size=(300, 200))
WIDE_TARGET = 3 * WIDE[:, 0] + np.random.default_rng(4).normal(size=300)


def test_a_fitted_model_that_keeps_a_choice_from_its_first_fit_is_refused():
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(ChoosesOnce().fit(WIDE, WIDE_TARGET), WIDE, WIDE_TARGET, **QUICK)
    assert bbdsl.certify(ChoosesOnce(), WIDE, WIDE_TARGET, **QUICK).certified


def test_a_library_that_keeps_a_choice_from_its_first_fit_is_refused(tmp_path, monkeypatch):
    (record := tmp_path / "chooser-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: chooser\nVersion: 1\n")
    (record / "RECORD").write_text("chooser.py,,\n" * 50)
    (tmp_path / "chooser.py").write_text("chosen = {}\n")
    monkeypatch.syspath_prepend(tmp_path)
    chooser = importlib.import_module("chooser")

    def fit(X, y, seed):
        column = chooser.chosen.setdefault("column", best_column(X, y))
        return lambda points: points[:, column] + y.mean()

    with pytest.raises(bbdsl.RunError, match="in a new process"):
        bbdsl.certify(fit, WIDE, WIDE[:, 7], **QUICK)
    del sys.modules["chooser"]
