"""In the population scope, what a fit is handed depends on its own rows alone."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bbdsl.data.containers.base import Kept
from bbdsl.data.dataset import Dataset
from bbdsl.errors import EvaluationError
from bbdsl.rows import Rows

DAYS = pd.date_range("2024-01-01", periods=6, name="day")


def rows(*positions):
    return Rows(np.array(positions, np.int64))


def handed(X, y, *positions):
    dataset = Dataset.of(X, y)
    return dataset.features(rows(*positions)), dataset.targets(rows(*positions))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(6),
        pd.Index([9, 8, 7, 6, 5, 4]),
        pd.Index([f"row{at}" for at in range(6)]),
        pd.CategoricalIndex(list("abcdef")),
        pd.MultiIndex.from_product([["a", "b"], range(3)]),
    ],
)
def test_an_index_does_not_tell_where_rows_stood(index):
    X = pd.DataFrame({"x": np.ones(6)}, index=index)
    X.attrs["mean"] = 1
    first, second = handed(X, X["x"], 4, 0, 2), handed(X, X["x"], 1, 3, 5)
    for piece in (*first, *second):
        assert piece.index.identical(first[0].index) and piece.index.is_monotonic_increasing
        assert not piece.attrs
        assert all(len(level) == 3 for level in getattr(piece.index, "levels", ()))
    assert X.index.identical(index) and X.attrs


def test_dates_stay_with_their_rows():
    X = pd.DataFrame({"x": range(6)}, index=DAYS)
    for piece in handed(X, pd.Series(range(6)), 0, 2, 4):
        assert (piece.index.tolist(), piece.index.freq) == (DAYS[::2].tolist(), None)
    mixed = Dataset.of(X[:4], range(4), X[4:]).features(rows(5, 1))
    assert mixed.index.tolist() == [DAYS[5], DAYS[1]]
    panel, _ = handed(X.set_index("x", append=True, drop=False), range(6), 5, 1)
    assert panel.index.tolist() == [(DAYS[5], 0), (DAYS[1], 1)]
    assert len(panel.index.levels[0]) == 2


def test_x_and_y_are_paired_by_position_in_both_scopes():
    X, y = pd.DataFrame({"x": [1, 2, 3]}, index=[2, 0, 1]), pd.Series([1, 2, 3])
    for dataset in (Dataset.of(X, y), Dataset.of_table(X, y, seed=0, needs_holdout=False)):
        assert (dataset.features(rows(2, 0))["x"] - dataset.targets(rows(2, 0))).tolist() == [0, 0]


@pytest.mark.parametrize("ordered", [False, True])
def test_pandas_categories_are_the_fits_own_and_points_share_their_codes(ordered):
    column = pd.Categorical(list("cacbd"), list("dcbaz"), ordered)
    dataset = Dataset.of(pd.DataFrame({"c": column}), pd.Series(column))
    fit, own = rows(0, 1, 2), list("ca" if ordered else "ac")
    for seen in (dataset.features(fit)["c"], dataset.targets(fit)):
        assert (seen.tolist(), seen.cat.categories.tolist(), seen.cat.ordered) == (list("cac"), own, ordered)
    assert dataset.features(rows(1), fit)["c"].dtype == seen.dtype
    points = dataset.features(rows(3, 1), fit)["c"]
    assert (points.tolist(), points.cat.codes.tolist()) == (["b", "a"], [2, own.index("a")])
    strict = dataset.features(rows(3, 1), fit, unseen_as_missing=True)["c"]
    assert (strict.dtype, strict.isna().tolist()) == (seen.dtype, [True, False])


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(list("zabcd"))])
def test_polars_categories_are_the_fits_own_and_points_share_their_codes(dtype):
    column = pl.Series("c", ["d", "b", "c", "a", None], dtype)
    dataset, fit = Dataset.of(column.to_frame(), range(5)), rows(2, 3, 4)
    seen = dataset.features(fit)["c"]
    assert (seen.to_list(), seen.to_physical().to_list()) == (["c", "a", None], [1, 0, None])
    assert seen.to_pandas().cat.categories.sort_values().tolist() == ["a", "c"]
    points = dataset.features(rows(0, 2), fit)["c"]
    assert (points.to_list(), points.to_physical().to_list()) == (["d", "c"], [2, 1])
    strict = dataset.features(rows(0, 2), fit, unseen_as_missing=True)["c"]
    assert (strict.dtype, strict.to_list()) == (seen.dtype, [None, "c"])


@pytest.mark.parametrize("inner", [pl.Categorical, pl.Enum(list("abc"))])
def test_nested_polars_categories_tell_of_no_other_row(inner):
    X = pl.DataFrame({"c": pl.Series(list("abc"), dtype=inner)}).select(
        listed=pl.concat_list("c"), fixed=pl.concat_list("c").list.to_array(1), record=pl.struct("c")
    )
    seen, _ = handed(X, range(3), 2)
    assert seen.dtypes == [pl.List(pl.String), pl.Array(pl.String, 1), pl.Struct({"c": pl.String})]
    assert seen.rows() == [(["c"], ["c"], {"c": "c"})]


def test_an_arrow_dictionary_is_the_fits_own():
    coded = pa.array(list("abc")).dictionary_encode()
    X, _ = handed(pd.DataFrame({"c": pd.array(coded, pd.ArrowDtype(coded.type))}), range(3), 2)
    assert pa.array(X["c"].array).dictionary.to_pylist() == ["c"]


WORDS = pa.dictionary(pa.int8(), pa.string())


@pytest.mark.parametrize(
    ("stored", "cell"),
    [
        (pa.list_(WORDS), lambda word: [word]),
        (pa.list_(WORDS, 1), lambda word: [word]),
        (
            pa.struct({"tags": pa.large_list(WORDS), "size": pa.int8()}),
            lambda word: {"tags": [word], "size": 1},
        ),
        (pa.map_(pa.string(), WORDS), lambda word: [("key", word)]),
    ],
)
def test_a_nested_arrow_dictionary_is_the_fits_own(stored, cell):
    cells = pa.array([cell("other"), None, cell("mine")], stored)
    X, _ = handed(pd.DataFrame({"c": pd.array(cells, pd.ArrowDtype(stored))}), range(3), 1, 2)
    seen = pa.array(X["c"].array)
    assert seen.type == stored and seen.to_pylist() == [None, cell("mine")]
    assert "mine" in seen.to_string() and "other" not in seen.to_string()


def test_arrays_tell_neither_their_width_nor_their_base():
    texts = np.array(["a", "bb", "a very long one"])
    X, y = handed(np.rec.fromarrays([texts, np.arange(3)]), texts, 0, 1)
    assert X["f0"].dtype == y.dtype == "U2"
    for table in (np.ones((9, 2)), np.ones((2, 9)).T, list(np.ones((9, 2)))):
        for cells in handed(table, range(9), 0, 1)[0]:
            assert cells.base is None or cells.base.size <= 4


def test_a_type_read_from_a_file_is_the_one_that_the_fits_rows_would_give(read):
    head = "k,flag,real,y\n1,true,1.0,3\n2,false,2.0,4\n"
    alone, with_others = read(head), read(head + "2.5,,7.0,0.5\n")
    assert with_others[0].dtypes.tolist() == [float] * 3
    X, y = handed(*with_others, 0, 1)
    pd.testing.assert_frame_equal(X, alone[0])
    pd.testing.assert_series_equal(y, alone[1])
    assert handed(*with_others, 0, 2)[0]["k"].tolist() == [1, 2.5]


def test_a_number_has_no_spelling():
    with pytest.raises(EvaluationError, match="`column`"):
        Dataset.of(pd.DataFrame({"k": [1.0]}), [0]).text_column(rows(0), "k")


def test_fingerprints_are_those_that_old_journals_hold():
    tables = [
        np.arange(6.0).reshape(3, 2),
        [[1, "a"], [2, "b"], [3, None]],
        [datetime.date(2020, 1, 1), decimal.Decimal(1), {"a": {1, 2}, "b": np.arange(2.0)}],
        pd.DataFrame({"c": pd.Categorical([3, 1, 3]), "k": pd.array([1, None, 3], "Int64")}, index=DAYS[:3]),
        pl.DataFrame({"t": ["a", "b", None], "d": [datetime.date(2020, 1, 1)] * 3}),
    ]
    found = [Dataset.of(X, np.arange(3.0)).fingerprint()[:12] for X in tables]
    assert found == ["1c2683898168", "bf7404849b40", "6d609977ab66", "73232bc9a1d8", "682d79cfb5c7"]


def test_many_category_columns_keep_their_places_and_their_neighbours():
    X = pd.DataFrame(np.arange(90).reshape(3, 30)).astype(dict.fromkeys(range(1, 26), "category"))
    X[0] = pd.Series(list("abc"), dtype=object)
    got, _ = handed(X.set_axis(DAYS[:3]), range(3), 2, 0)
    assert got.to_numpy().tolist() == X.iloc[[2, 0]].to_numpy().tolist()
    assert (got.dtypes.astype(str).tolist(), got.index[0]) == (X.dtypes.astype(str).tolist(), DAYS[2])
    assert got[25].cat.categories.tolist() == [25, 85]


@pytest.mark.parametrize(
    ("index", "has_labels"),
    [
        (pd.Index(list("abab"), name="region"), True),
        (pd.Index([7, 7, 8, 8], name="shop"), True),
        (pd.MultiIndex.from_arrays([pd.date_range("2024", periods=4), list("abab")]), True),
        (pd.Index([0, 1, 0, 1]), False),
        (pd.Index(list("abcd")), True),
    ],
)
def test_a_twin_keeps_the_index_labels(index, has_labels):
    X = pd.DataFrame({"x": [1.0, 2, 3, 4]}, index)
    dataset, rows = Dataset.of(X, X["x"]), Rows(np.array([3, 0]))
    twin = dataset.keeping(Kept.INDEX)
    assert (Kept.INDEX in dataset.x.labels_at_stake()) == has_labels
    assert twin.features(rows).index.tolist() == twin.targets(rows).index.tolist() == index[[3, 0]].tolist()
    assert dataset.features(rows).index.get_level_values(-1).tolist() == [0, 1]


def test_polars_codes_do_not_follow_an_unpickled_column():
    dataset = Dataset.of(pl.Series("c", ["q", "p", "r"], pl.Categorical), [1, 2, 3])
    rows = Rows(np.arange(3))
    saved = pickle.dumps(dataset.features(rows))
    unpickled = pickle.loads(saved)
    assert dataset.features(rows).to_physical().to_list() == [1, 0, 2]
    assert unpickled.to_list() == ["q", "p", "r"]
