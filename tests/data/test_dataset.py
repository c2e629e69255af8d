import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from bbdsl.data.dataset import Dataset
from bbdsl.errors import DataError, EvaluationError
from bbdsl.rows import Rows
from tests.algorithms.support import ROOT, regression, rows, span, towns

CELLS = np.arange(12).reshape(6, 2)
CONTAINERS = {
    "numpy": lambda cells: cells.astype(np.int16),
    "fortran": np.asfortranarray,
    "pandas": lambda cells: pd.DataFrame(cells, columns=["a", "b"]).astype({"a": "Int32", "b": "float32"}),
    "polars": lambda cells: pl.DataFrame(cells, schema={"a": pl.Int32, "b": pl.Float32}, orient="row"),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "lists": np.ndarray.tolist,
    "dicts": lambda cells: [{"a": a, "b": b} for a, b in cells.tolist()],
}


@pytest.fixture(params=CONTAINERS)
def container(request):
    return CONTAINERS[request.param]


def test_mixed_rows_keep_their_order_container_and_dtypes(container):
    data = pickle.loads(pickle.dumps(Dataset.of(container(CELLS), np.arange(6), container(CELLS + 100))))
    mixed = rows(7, 2) + Rows.made([[50.0, 51.0]]) + rows(0, 2)
    expected = container(np.array([[102, 103], [4, 5], [50, 51], [0, 1], [4, 5]]))
    got = data.features(mixed)
    assert type(got) is type(expected)
    assert Dataset.of(got, np.zeros(5)).fingerprint() == Dataset.of(expected, np.zeros(5)).fingerprint()
    assert data.column(mixed, 1) == [103, 5, 51, 1, 5]
    assert (data.labeled, data.unlabeled, data.column(rows(), 0)) == (6, 6, [])


def test_fingerprint_sees_one_cell(container):
    changed = CELLS.copy()
    changed[5, 1] += 1
    tables = [(CELLS, np.zeros(6)), (changed, np.zeros(6)), (CELLS, np.eye(6)[5])]
    assert len({Dataset.of(container(X), y).fingerprint() for X, y in tables}) == 3


def test_fingerprint_is_the_same_in_another_process():
    code = "from tests.algorithms.support import *; print(Dataset.of(*towns()).fingerprint())"
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip()
        == Dataset.of(*towns()).fingerprint()
    )


def test_pieces_are_writable_and_separate():
    X, y = regression()
    X.flags.writeable = y.flags.writeable = False
    data = Dataset.of(X, y)
    data.features(span(0, 120))[:] = data.targets(span(0, 120))[:] = 0
    assert np.array_equal(X, regression()[0])
    for nested in ([[1, 2], [3]], pd.Series([[1, 2], [3]])):
        Dataset.of(nested, [0, 1]).features(rows(0))[0].clear()
        assert nested[0] == [1, 2]


def test_chunked_text_gives_what_iloc_gives():
    text = pd.array(
        pa.chunked_array([["a", None], [], ["c", "d", "e"]], pa.string()), dtype="string[pyarrow]"
    )
    X = pd.DataFrame(
        {"text": text, "kind": pd.Categorical(list("xyxyz")), "when": pd.date_range("2020", periods=5)}
    )
    X["object"] = pd.Series(list("vwxyz"), dtype=object)
    X.index = pd.Index(list("pqrst"), name="key")
    data = Dataset.of_table(X, np.zeros(5), seed=0, needs_holdout=False)
    for index in ([4, 1, 2, 2, 0], []):
        pd.testing.assert_frame_equal(data.features(rows(*index)), X.iloc[index])


def test_texts_and_one_dimension():
    data = Dataset.of(["ab", "c"], ["yes", "no"])
    assert data.features(rows(1) + Rows.made(["new"])) == ["c", "new"]
    assert Dataset.of(np.array(["a"]), [0]).features(Rows.made(["longer"])).tolist() == ["longer"]
    assert Dataset.of(np.arange(3), [0, 1, 2]).features(rows(2) + Rows.made([0.5])).tolist() == [2, 0.5]


@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.Series, pl.Series, lambda y: pd.Series(y, dtype="category")]
)
def test_text_labels_are_codes_among_the_sorted_classes(wrap):
    data = Dataset.of(np.arange(3), wrap(["pear", "fig", "plum"]))
    assert data.label_numbers(span(0, 3)) == [1, 0, 2]
    assert list(data.targets(rows(0) + rows(0, 1).relabeled([2.0, "kiwi"]))) == ["pear", "plum", "kiwi"]
    with pytest.raises(EvaluationError, match="from 0 to 2"):
        data.targets(rows(0).relabeled([3]))


def test_relabelling_never_wraps_or_truncates():
    data = Dataset.of(np.arange(2), np.array([1, 2], np.uint8))
    assert data.targets(rows(0).relabeled([7.0])).dtype == np.uint8
    assert data.label_numbers(rows(0, 1).relabeled([-1, 0.5])) == [-1, 0.5]


@pytest.mark.parametrize(
    "y",
    [
        [1, None],
        [1, math.inf],
        ["a", math.nan],
        ["a", " "],
        pd.Series([1, None], dtype="Int8"),
        pl.Series(["a", None]),
    ],
)
def test_missing_target_is_refused(y):
    with pytest.raises(DataError, match=r"first in row 2.*--unlabeled"):
        Dataset.of(np.zeros((2, 1)), y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CELLS, [1, 2]), "6 rows and y has 2"),
        (("table.csv", [1]), "X is a str"),
        (([1, 2], [1, "a"]), "only numbers or only texts"),
        ((CELLS, np.zeros(6), CELLS[:, :1]), "columns of X"),
        ((CELLS, np.zeros(6), CELLS / 2), "float64 in the unlabelled"),
        ((CELLS, np.zeros(6), pd.DataFrame(CELLS)), "pandas frame"),
    ],
)
def test_bad_tables(arguments, message):
    with pytest.raises(DataError, match=message):
        Dataset.of(*arguments)


def test_a_copy_of_the_labelled_rows_is_no_unlabelled_table(container):
    cells = np.arange(400).reshape(200, 2)
    for copy in (cells, cells[::-1], cells[:60], np.vstack([cells, cells + 1000])):
        with pytest.raises(DataError, match="repeats the rows"):
            Dataset.of(container(cells), np.zeros(200), container(copy))


@pytest.mark.parametrize("values", [1, 2, 50, 1000, 100_000])
def test_rows_that_repeat_by_chance_are_accepted(values):
    generator = np.random.default_rng(values)
    for length in [30, 1000, 3000] * 10:
        X, extra = generator.integers(values, size=(1000, 1)), generator.integers(values, size=(length, 1))
        assert Dataset.of(X, np.zeros(1000), extra).unlabeled == length


def test_reading_columns_names_the_cause():
    X, y = towns()
    data = Dataset.of(X, y, X.assign(age=math.nan))
    assert data.text_column(rows(119), "town") == ["Aden"]
    for call, message in [
        (lambda: data.column(rows(0), "town"), "not a number"),
        (lambda: data.column(rows(0), "height"), "no column 'height'.*'town', 'age'"),
        (lambda: data.column(rows(120), "age"), "missing"),
        (lambda: data.targets(rows(120)), "no label"),
        (lambda: data.features(Rows.made([1.0])), "has 1 values"),
        (lambda: data.features(Rows.made([["Oslo", "old"]])), "holds numbers"),
    ]:
        with pytest.raises(EvaluationError, match=message):
            call()


def test_a_listed_space_speaks_of_every_key_of_every_row():
    with pytest.raises(DataError, match="Give every row the same keys"):
        Dataset.of([{"a": 0}, {"a": 1, "b": 7.5}], [0, 1]).check_spaces([0, 1], [0, 1])


def test_spaces():
    data = Dataset.of(np.array([[0, 0.1], [1, 0.1], [0, 0.1]], np.float32), ["b", "a", "b"])
    x_space = [[1, 0.1], [0, 0.1], [2, 2]]
    data.check_spaces(x_space, ["b", "a"])
    data.check_spaces(2, 2**4096)
    assert data.positions(span(0, 3), x_space, ["b", "a"]) == ([1, 0, 1], [0, 1, 0])
    for spaces in [(1, math.inf), (math.inf, 1), (x_space[:1], math.inf), (math.inf, ["a"]), ([0, 1], 2)]:
        with pytest.raises(DataError, match="_space"):
            data.check_spaces(*spaces)


@pytest.mark.parametrize(
    ("known", "given", "listed"),
    [([1, 2], [2.0, np.nan, 9.0], ["1", "2", "9"]), ([False, True], [1, 0, 0], ["False", "True"])],
)
def test_a_holdouts_numbers_leave_the_type_of_a_list_of_categories_alone(known, given, listed):
    table = pd.DataFrame({"shop": pd.Categorical(known), "size": 0.5})
    dataset = Dataset.of_table(table, [0.5, 1.5], pd.DataFrame({"shop": given, "size": 1.5}), seed=0)
    shops = dataset.holdout_features()["shop"]
    assert (list(map(str, shops.cat.categories)), shops.iloc[0]) == (listed, known[1])
