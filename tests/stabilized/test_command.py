"""`bbdsl stabilize`, in a process of its own."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import Ridge

from bbdsl.data.files.fragile import fragile_columns, fragile_option, fragile_stored_columns, has_fragile_type
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.tables import read_tables
from bbdsl.stabilized.digests import row_digests
from bbdsl.stabilized.estimators import StabilizedRegressor
from bbdsl.stabilized.tables import WholeTable

OWN_CLASS = """
class Majority:
    def fit(self, X, y):
        self.label = max(set(y), key=list(y).count)
        return self

    def predict(self, X):
        return [self.label] * len(X)
"""


@pytest.fixture
def table(tmp_path):
    x = np.arange(60) / 4
    frame = pd.DataFrame({"x": x, "y": (x > 1).astype(int)})
    frame.to_csv(tmp_path / "table.csv", index=False)
    return frame


def stabilize(folder, options):
    words = [sys.executable, "-m", "bbdsl", "stabilize", "--data", "table.csv", "--target", "y", "-j", "1"]
    return subprocess.run([*words, *options.split()], cwd=folder, capture_output=True, encoding="utf-8")


def test_it_saves_the_model_that_python_fits_and_keeps_an_earlier_one(table, tmp_path):
    options = (
        "--algorithm sklearn.linear_model:Ridge --param alpha=9 --bounds -1 1 --epsilon 0.5 --save m.pkl"
    )
    done = stabilize(tmp_path, f"{options} --report m.html --json")
    assert (done.returncode, json.loads(done.stdout)["models"]) == (0, 4)
    assert "Certified by construction" in (tmp_path / "m.html").read_text(encoding="utf-8")
    saved = (tmp_path / "m.pkl").read_bytes()
    expected = StabilizedRegressor(Ridge(9), epsilon=0.5, bounds=(-1, 1)).fit(table[["x"]], table.y)
    assert (pickle.loads(saved).predict(table[["x"]]) == expected.predict(table[["x"]])).all()

    again = stabilize(tmp_path, f"{options} --seed 1")
    assert (again.returncode, (tmp_path / "m.pkl").read_bytes()) == (2, saved)
    assert "--force" in again.stderr


def test_a_model_from_the_users_own_file_loads_without_that_file(table, tmp_path):
    (tmp_path / "own.py").write_text(OWN_CLASS)
    done = stabilize(
        tmp_path, "--algorithm own.py:Majority --parts 2 --class 0 --class 1 --class 2 --save m.pkl"
    )
    assert done.returncode == 0, done.stderr
    (tmp_path / "own.py").unlink()
    model = pickle.loads((tmp_path / "m.pkl").read_bytes())
    np.testing.assert_allclose(model.predict_proba(table[["x"]][:1]), [[0, 1, 0]])


def test_a_regressor_needs_bounds(table, tmp_path):
    done = stabilize(tmp_path, "--algorithm sklearn.linear_model:Ridge")
    assert done.returncode == 2
    assert "--bounds LOW HIGH" in done.stderr


DRAWS = """
import numpy as np

class Shifted:
    def __init__(self):
        self.shift = %s.random()

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.shift)
"""


def test_what_a_constructor_draws_is_the_same_in_each_run_or_is_refused(table, tmp_path):
    (tmp_path / "own.py").write_text(DRAWS % "np.random")
    options, answers = "--algorithm own.py:Shifted --bounds 0 1 --parts 2", []
    for name in ("first", "second"):
        assert stabilize(tmp_path, f"{options} --save {name}").returncode == 0
        answers.append(pickle.loads((tmp_path / name).read_bytes()).predict(table[["x"]]))
    assert np.array_equal(*answers)
    (tmp_path / "own.py").write_text(DRAWS % "np.random.default_rng()")
    done = stabilize(tmp_path, options)
    assert done.returncode == 2 and "differs from the last" in done.stderr


@pytest.mark.parametrize(
    ("cells", "is_fragile"),
    [
        (["true", "false"] * 5 + ["unknown"], True),
        (["12", "NA"] * 5 + ["007"], True),
        ([None] * 5 + [pd.Timestamp("2024-01-05")], True),
        (["007", "008", "12", "13"], False),
        (["Oslo", "Lima", None], False),
        ([1.5, None], False),
        (pd.array([None, None], "string"), False),
    ],
)
def test_a_type_that_hangs_on_one_cell_is_found(cells, is_fragile):
    assert has_fragile_type(pd.Series(cells), ReadOptions()) == is_fragile


@pytest.mark.parametrize(
    ("name", "cells", "found"),
    [
        ("y", ["unknown", "true", "false"], ("y", "text")),
        ("x", ["", "-0", "3"], ("x", "float")),
        ("x", ["", "10000000000000001", "3"], ("x", "float")),
        ("x", ["3.0", "1", "2"], ("x", "float")),
        ("index", ["", "1", "2"], ("index", "number")),
        ("x", ["", "0", "-3"], None),
        ("x", ["2.5", "1", "2"], None),
        ("x", ["", "-0.0", "2.0"], None),
    ],
)
def test_one_cell_may_decide_how_a_files_other_rows_are_read(tmp_path, name, cells, found):
    columns = {name: cells[:1] + cells[1:] * 5}
    pd.DataFrame(columns | {"z": 0.5, "y": 0.5} | columns).to_csv(path := tmp_path / "t.csv", index=False)
    assert next(fragile_columns(str(path), read_tables(path, target="y")), None) == found


@pytest.mark.parametrize(
    ("usual", "odd", "kind"),
    [
        ([1, 2], [1, None], None),
        ([True], [None], None),
        ([1, 2], None, None),
        ([1, 2], None, pa.list_(pa.int64(), 2)),
        ([1.5], [None], None),
        ({"a": 1}, {"a": None}, None),
        ({"a": [1]}, {"a": [None]}, None),
        ({"a": "x"}, {"a": None}, None),
        ([("a", 1)], [("a", None)], pa.map_(pa.string(), pa.int64())),
    ],
)
def test_a_gap_in_a_nested_column_is_found_if_it_changes_the_other_rows(tmp_path, usual, odd, kind):
    def read(cells):
        pq.write_table(pa.table({"x": pa.array(cells, kind), "y": [0.5] * len(cells)}), path)
        return read_tables(path, target="y")

    path = tmp_path / "t.parquet"
    without, tables = read([usual] * 5), read([usual] * 5 + [odd])
    is_changed = pickle.dumps(without.X["x"][0]) != pickle.dumps(tables.X["x"][0])
    assert fragile_stored_columns(str(path), tables) == (["x"] if is_changed else [])


@pytest.mark.parametrize(("rows", "found"), [(1, ["when"]), (2, [])])
def test_a_part_of_one_row_may_decide_a_columns_type(tmp_path, rows, found):
    for unit, count in (("ms", 5), ("ns", rows)):
        part = pa.table({"when": pa.array([0] * count, pa.timestamp(unit)), "y": [0.5] * count})
        pq.write_table(part, tmp_path / f"{unit}.parquet")
    assert fragile_stored_columns(str(tmp_path), read_tables(tmp_path, target="y")) == found


@pytest.mark.parametrize(
    ("usual", "odd", "option"),
    [("Città".encode(), "Köln".encode("cp1252"), "encoding"), (b"77.864", b"1.234.567", "decimal")],
)
def test_one_row_may_decide_how_a_whole_file_is_read(tmp_path, usual, odd, option):
    def asked(*cells):
        (path := tmp_path / "t.csv").write_bytes(b"x,y\n" + b"".join(b"%s,0\n" % cell for cell in cells))
        return fragile_option(str(path), read_tables(path, target="y"), ReadOptions())

    assert option in asked(usual, usual, odd)
    assert asked(usual, usual) is None
    assert asked(b"Roma", "Köln".encode("cp1252")) is None


def test_a_parquet_columns_one_null_makes_floats_only_in_its_own_part(tmp_path):
    cells = {"code": pd.array([None, 1, 2], "Int32"), "long": pd.array([None, 1, 2**60], "Int64"), "y": 0}
    pd.DataFrame(cells).to_parquet(path := tmp_path / "t.parquet")
    tables = read_tables(path, target="y")
    whole = WholeTable.of(tables.X, np.zeros(3), None)
    assert [whole.part(np.array(rows)).X.code.dtype for rows in ([0, 1], [1, 2])] == ["float64", "int32"]
    assert list(fragile_columns(str(path), tables)) == [("long", "float")]


@pytest.mark.parametrize("forms", [("float32", "int8"), ("category", "category")])
def test_whole_numbers_are_dealt_alike_beside_a_missing_cell(forms):
    with_gap, without = pd.Series([1, 2, None]).astype(forms[0]), pd.Series([1, 2]).astype(forms[1])
    assert (row_digests([with_gap], 3, 0)[:2] == row_digests([without], 2, 0)).all()


def test_a_column_that_one_cell_makes_text_needs_its_type(table, tmp_path):
    table.assign(code=["01234", *["20001"] * 59]).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "own.py").write_text(OWN_CLASS)
    done = stabilize(tmp_path, "--algorithm own.py:Majority --parts 2")
    assert done.returncode == 2 and "--column-type 'code=text'" in done.stderr
    assert (
        stabilize(tmp_path, "--algorithm own.py:Majority --parts 2 --column-type code=text").returncode == 0
    )


def test_the_model_never_replaces_the_algorithms_file(table, tmp_path):
    (tmp_path / "own.py").write_text(OWN_CLASS)
    assert stabilize(tmp_path, "--algorithm own.py:Majority --parts 2 --save own.py --force").returncode == 2
    assert (tmp_path / "own.py").read_text() == OWN_CLASS


def test_a_file_must_make_the_estimator_that_every_other_run_would(table, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    (tmp_path / "model.py").write_text(
        "from sklearn.linear_model import Ridge\n"
        "model = Ridge([*{f'name {at}' for at in range(100_000)}].index('name 0'))\n"
    )
    done = stabilize(tmp_path, "--algorithm model.py:model --bounds -1 1 --epsilon 0.5")
    assert done.returncode == 2 and "Sort any set of names" in done.stderr


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*(f"{10**17 + row}" for row in range(29)), "5,5"], "float"),
        ([f"{row},{row % 5 == 0:d}" for row in range(30)], None),
    ],
)
def test_one_odd_cell_is_found_among_decimal_commas(tmp_path, cells, kind):
    (path := tmp_path / "t.csv").write_text("a;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert dict(fragile_columns(str(path), read_tables(path, target="y"))).get("a") == kind


@pytest.mark.parametrize(
    ("name", "codes", "found"),
    [
        ("table.csv", ["47.1", *["01", "02", "10"] * 9], {"a": "float"}),
        ("table.parquet", ["$5", *["10", "20", "35"] * 9], {"a": "text"}),
        ("table.parquet", ["$5", "$10", "$20", "$35"] * 7, {}),
    ],
)
def test_one_cell_that_makes_numbers_of_codes_is_found(tmp_path, name, codes, found):
    path, table = tmp_path / name, pd.DataFrame({"a": codes, "y": range(len(codes))})
    (table.to_csv if path.suffix == ".csv" else table.to_parquet)(path, index=False)
    assert dict(fragile_columns(str(path), read_tables(path, target="y"))) == found
