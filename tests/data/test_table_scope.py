import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from bbdsl.data.dataset import Dataset
from bbdsl.data.files.reading import read_table
from bbdsl.data.seeds import default_seed
from bbdsl.errors import DataError
from bbdsl.rows import Rows


def table(rows=300, seed=0):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x": generator.normal(size=rows),
            "k": generator.integers(9, size=rows),
            "c": pd.Categorical(generator.choice(list("abc"), rows), list("cbaz")),
            "t": generator.choice(["u", "v"], rows),
        },
        index=generator.permutation(rows) + 1000 * seed,
    )
    return X, X["x"] + 1


def training(dataset):
    rows = Rows(np.arange(dataset.labeled))
    return dataset.features(rows), dataset.targets(rows)


@pytest.mark.parametrize(("rows", "held"), [(3, 1), (300, 30), (30_000, 2_000)])
def test_a_tenth_is_set_aside_and_both_parts_are_as_the_user_holds_them(rows, held):
    X, y = table(rows)
    dataset = Dataset.of_table(X, y, sample_weight=np.arange(rows), seed=1)
    kept, aside = dataset.training_positions, dataset.holdout_positions
    assert (dataset.labeled, dataset.unlabeled) == (rows - held, held)
    assert sorted([*kept, *aside]) == list(range(rows))
    assert all(np.diff(kept) > 0) and all(np.diff(aside) > 0)
    pd.testing.assert_frame_equal(training(dataset)[0], X.iloc[kept])
    pd.testing.assert_frame_equal(dataset.holdout_features(), X.iloc[aside])
    pd.testing.assert_series_equal(dataset.holdout_targets(), y.iloc[aside])
    assert dataset.weights(Rows(np.arange(len(kept)))).tolist() == kept.tolist()


def test_a_fit_cannot_write_to_the_users_frame():
    X = pd.DataFrame(np.ones((5, 2)))
    piece, _ = training(Dataset.of_table(X, np.zeros(5), seed=0, needs_holdout=False))
    assert not np.shares_memory(piece.to_numpy(), X.to_numpy())


@pytest.mark.parametrize("sizes", [[5] * 100, [100] * 3, [1, 1, 500], [1, 300, 300, 300], [1, 1, 1, 1, 90]])
def test_whole_groups_are_set_aside(sizes):
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes)) * 10
    for seed in range(5):
        dataset = Dataset.of_table(groups, groups, groups=groups, seed=seed)
        assert dataset.groups >= 2 and dataset.unlabeled
        assert not set(groups[dataset.holdout_positions]) & set(dataset.group_names)
        assert np.array(dataset.group_names)[dataset.group_codes].tolist() == training(dataset)[0].tolist()


def test_dates_are_groups():
    days = [datetime.date(2024, 1, day) for day in (3, 1, 3, 2)]
    for groups in (days, pd.to_datetime(days), pl.Series(days), np.array(days, "M8[ns]")):
        dataset = Dataset.of_table(range(4), range(4), groups=groups, seed=0, needs_holdout=False)
        assert dataset.group_codes.tolist() == [0, 1, 0, 2]
        assert pd.Timestamp(dataset.group_names[1]) == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": [1, 2, None, 3]}, "missing in 1 of 4 rows, first in row 3"),
        ({"groups": np.array([1, 2, 3, np.nan])}, "missing"),
        ({"groups": [1, 2]}, "4 rows and groups has 2"),
        ({"groups": [1, "1", 2, 3]}, "mixes texts"),
        ({"groups": [1, 1, 2, 2]}, "2 groups, too few"),
        ({"groups": "customer"}, "not a column's name"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative in 1 of 4"),
        ({"sample_weight": [1, None, 1, 1]}, "missing"),
        ({"sample_weight": ["1"] * 4}, "not a number"),
        ({"sample_weight": np.ones((4, 2))}, "2 columns"),
        ({"sample_weight": [0] * 4}, "zero in every row"),
        ({"holdout": np.zeros((0, 1))}, "no rows"),
        ({"holdout": np.zeros((2, 3))}, "X has 1 and the holdout has 3"),
        ({"holdout": np.array([["a"]])}, "numbers in X but text"),
        ({"holdout": (np.array([[9]]), ["a"])}, "holdout's y holds text"),
        ({"holdout": (np.array([[9]]), [1, 2])}, "one label per row"),
    ],
)
def test_bad_arguments(given, message):
    with pytest.raises(DataError, match=message):
        Dataset.of_table(np.arange(4)[:, None], np.arange(4), seed=0, **given)


FORMS = {
    "as it is": lambda X: X,
    "reindexed": lambda X: X.reset_index(drop=True),
    "reordered": lambda X: X.iloc[:, ::-1],
    "other dtypes": lambda X: X.astype({"x": "float32", "k": "float64", "c": object, "t": "category"}),
    "through a file": lambda X: pd.read_csv(io.StringIO(X.to_csv(index=False))),
    "polars": pl.from_pandas,
    "numpy": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_holdout_may_come_in_any_form_but_must_be_other_rows(form):
    (X, y), (other, _) = table(), table(60, seed=1)
    got = Dataset.of_table(X, y, form(other), seed=0).holdout_features()
    pd.testing.assert_frame_equal(got.set_axis(other.index), other, rtol=1e-6)
    assert Dataset.of_table(pl.from_pandas(X), y, form(other), seed=0).holdout_features().schema == (
        pl.from_pandas(X).schema
    )
    for copy in (X, X[:3], X.sample(40, random_state=0), pd.concat([other, X[100:112]])):
        with pytest.raises(DataError, match="repeats training rows"):
            Dataset.of_table(X, y, form(copy), seed=0)


def test_a_holdout_loses_no_value_to_the_dtypes_of_x():
    X, y = table()
    points = pd.DataFrame({"x": [1, 2], "k": [0.5, None], "c": ["new", "a"], "t": [np.nan, np.nan]})
    dataset = Dataset.of_table(X, y, points, seed=0)
    got = dataset.holdout_features()
    assert (got["k"].tolist()[0], got["c"].tolist(), got["c"].cat.codes.tolist()) == (
        0.5,
        ["new", "a"],
        [4, 2],
    )
    assert (got["x"].dtype, got["t"].dtype, got["t"].isna().all()) == (float, X["t"].dtype, True)
    strict = dataset.features(Rows(np.array([300, 301])), Rows(np.arange(300)), unseen_as_missing=True)
    assert (strict["c"].dtype, strict["c"].isna().tolist()) == (X["c"].dtype, [True, False])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("form", "dtype", "large"),
    [
        (np.asarray, "float32", 1700000050),
        (np.asarray, "float16", 70000),
        (pd.DataFrame, "float32", 1e39),
        (pd.DataFrame, "float16", 70000),
        (lambda cells: pd.DataFrame(cells).astype(cells.dtype.name.title()), "float32", 1700000050),
        (pl.DataFrame, "float32", 1700000050),
        (sparse.csr_array, "float32", 1700000050),
    ],
)
def test_a_holdout_is_rounded_to_the_floats_of_x_unless_that_loses_a_value(form, dtype, large):
    X = form(np.arange(5, dtype=dtype)[:, None])
    for cells, expected in [([0.1, 9], np.array([0.1, 9], dtype)), ([0.1, large], np.array([0.1, large]))]:
        points = np.array(cells)[:, None]
        for holdout in (form(points), points):
            dataset = Dataset.of_table(X, np.arange(5), holdout, seed=0)
            got = dataset.x.column(dataset.holdout_features(), 0)
            assert got.tolist() == expected.tolist()


@pytest.fixture(scope="module")
def adult():
    return read_table("std:adult", target="income")


@pytest.mark.parametrize("columns", [["sex"], ["age", "race"], ["age", "education", "hours_per_week"], None])
def test_on_adult_chance_is_told_from_copying(adult, columns):
    X, y = adult[0][columns or list(adult[0])][:12_000], adult[1][:12_000]
    for seed, held in enumerate([50, 2_000, 6_000]):
        is_held = np.random.default_rng(seed).permutation(len(X)) < held
        train, labels = X[~is_held], y[~is_held]
        for holdout in ((X[is_held], y[is_held]), X[is_held].reset_index(drop=True)):
            assert Dataset.of_table(train, labels, holdout, seed=0).unlabeled == held
    for copy in (train.copy(), train[500:1500].to_numpy(), train.sample(1000, random_state=0)):
        with pytest.raises(DataError, match="repeats"):
            Dataset.of_table(train, labels, copy, seed=0)


def test_designed_and_sorted_tables_are_no_copies():
    week = (np.arange(770) % 7)[:, None]
    ordered = np.sort(np.random.default_rng(0).integers(30, size=(2, 700)))[..., None]
    for X, holdout in [(week[:700], week[700:]), (ordered[0], ordered[1][::10])]:
        assert Dataset.of_table(pd.DataFrame(X), np.zeros(700), pd.DataFrame(holdout), seed=0).unlabeled == 70


def test_the_fingerprint_covers_all_that_a_fit_or_a_report_sees():
    (X, y), (points, labels) = table(), table(60, seed=1)
    base = {"X": X, "y": y, "holdout": points, "seed": 0}
    changes = [
        {},
        {"holdout": points[1:]},
        {"holdout": (points, labels)},
        {"holdout": None},
        {"holdout": None, "seed": 1},
        {"groups": X["k"]},
        {"groups": X["t"]},
        {"sample_weight": X["k"]},
        {"X": X.set_axis(X.index + 1)},
        {"X": X.assign(x=np.nextafter(X["x"], 9))},
        {"X": X.assign(c=X["c"].cat.reorder_categories(list("abcz")))},
        {"X": X.assign(c=X["c"].cat.as_ordered())},
    ]
    found = [Dataset.of_table(**base | change).fingerprint() for change in changes]
    assert len(set(found)) == len(changes)
    assert Dataset.of_table(**base | {"X": X.copy()}).fingerprint() == found[0]


def test_the_default_seed_follows_the_cells_alone(tmp_path):
    X, y = table()
    X.assign(y=y).to_csv(tmp_path / "t.csv")
    seeds = {default_seed(form(X), y.to_numpy()) for name, form in FORMS.items() if name != "reordered"}
    assert seeds == {default_seed(*read_table(tmp_path / "t.csv", target="y"))}
    cells = np.eye(40)
    assert (
        len({default_seed(form(cells), cells[0]) for form in (np.array, sparse.csc_matrix, pd.DataFrame)})
        == 1
    )
    others = {default_seed(cells[row, :, None], np.zeros(40)) for row in range(40)}
    assert len(others) == 40 and 2**28 < max(others) < 2**31


@pytest.mark.parametrize("form", [lambda t: t.to_dict("records"), lambda t: t.to_records(index=False)])
def test_records_are_matched_to_columns_by_name(form):
    X, points = (
        pd.DataFrame({"rate": [1.0, 2, 3], "debt": [4.0, 5, 6]}),
        pd.DataFrame({"debt": [7.0], "rate": 8.0}),
    )
    held = Dataset.of_table(X, [1, 2, 3], form(points), seed=0).holdout_features()
    assert held.to_dict("list") == {"rate": [8], "debt": [7]}
    held = Dataset.of_table(X.to_dict("records"), [1, 2, 3], points, seed=0).holdout_features()
    assert held == [{"rate": 8, "debt": 7}]
    with pytest.raises(DataError, match="lacks 'rate'"):
        Dataset.of_table(X, [1, 2, 3], form(points.rename(columns={"rate": "fee"})), seed=0)


@pytest.mark.parametrize("values", [300, 3_000, 30_000])
def test_training_rows_are_no_holdout_where_many_rows_have_twins(values):
    cells = np.random.default_rng(0).integers(values, size=(3_500, 1))
    X, y = pd.DataFrame(cells[:3_000], columns=["x"]), np.zeros(3_000)
    Dataset.of_table(X, y, pd.DataFrame(cells[3_000:], columns=["x"]), seed=0)
    sample = X.sample(500, random_state=0)
    for copy in (X.head(100), sample, *([sample.reset_index(drop=True)] if values > 300 else [])):
        with pytest.raises(DataError, match="repeats training rows"):
            Dataset.of_table(X, y, copy, seed=0)
