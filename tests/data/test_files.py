import bz2
import datetime
import gzip
import lzma
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bbdsl.data.dataset import Dataset
from bbdsl.data.files import limits
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.tables import read_tables
from bbdsl.errors import DataError

CLEAN = "town,zip,size,y\nZürich,01234,1200,1.5\nNA,90210,35,-2.25\nNone,00501,1000000,3\n"
X = pd.DataFrame(
    {"town": ["Zürich", "NA", "None"], "zip": ["01234", "90210", "00501"], "size": [1200, 35, 10**6]}
)
Y = pd.Series([1.5, -2.25, 3], name="y")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(table):
    pd.testing.assert_frame_equal(table[0], X)
    pd.testing.assert_series_equal(table[1], Y)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace(",", " , "),
        "".join(f",{line}\n" for line in CLEAN.split()),
        "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.split()),
        CLEAN.replace("-", "−").replace("1.5", "+15e-1"),
        GERMAN,
        "Sales, by town\n\n" + GERMAN,
        "".join('"' + line.replace(";", '";"') + '"\n' for line in GERMAN.split()),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        "Sales,,,\n\n" + CLEAN,
        "Sales\n" + CLEAN,
        CLEAN.replace("1200", "1\u202f200"),
        "sep=;\n" + GERMAN,
        CLEAN.replace("1000000", '"1,000,000"'),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        X.assign(y=Y).to_csv(),
        X.assign(y=Y).set_axis(["p", "q", "r"]).to_csv(),
        X.assign(y=Y).set_axis(pd.date_range("2024", periods=3)).to_csv(),
        X.assign(y=Y).set_axis(pd.MultiIndex.from_arrays([[1, 1, 2], ["a", "b", "a"]])).to_csv(),
        X.assign(y=Y).rename_axis("Unnamed: 0").to_csv(),
        X.assign(**{"Unnamed: 0.1": [0, 1, 2], "Unnamed: 0": [4, 4, 5], "y": Y}).to_csv(),
        X.assign(y=Y, __index_level_0__=[7, 3, 9]).to_csv(index=False),
        X.assign(y=Y).set_axis([7, 3, 9]).reset_index().reset_index().to_csv(index=False),
    ],
)
def test_ordinary_forms_need_no_option(read, text):
    assert_clean(read(text))


def test_an_option_that_the_user_gave_is_never_replaced(read):
    with pytest.raises(DataError, match="--separator ';'"):
        read(GERMAN, separator=",")
    with pytest.raises(DataError, match="--decimal ','"):
        read(GERMAN, decimal=".")


def test_formats(read, tmp_path):
    tabs = CLEAN.replace(",", "\t").encode()
    for suffix, library in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        assert_clean(read(library.compress(tabs), f"table.tsv.{suffix}"))
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    X.assign(y=Y).set_axis([7, 3, 9]).to_parquet(tmp_path / "table.parquet", row_group_size=2)
    X.assign(y=Y).to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    for suffix in ("zip", "parquet", "xlsx"):
        assert_clean(read(None, f"table.{suffix}"))


@pytest.mark.parametrize(
    ("content", "given", "message", "fix"),
    [
        (CLEAN.encode("cp850"), {}, "--encoding", {"encoding": "cp850"}),
        (CLEAN.encode("utf-16-le"), {}, "--encoding", {"encoding": "utf-16-le"}),
        (CLEAN.replace("1200", '"1,200"'), {}, "line 2.*--thousands ','", {"thousands": ","}),
        (
            GERMAN.replace("1200", "1.200"),
            {"separator": ";", "decimal": ","},
            "--thousands '.'",
            {"thousands": "."},
        ),
        (
            X.assign(**{"": 7, "y": Y}).to_csv(index=False),
            {},
            "--exclude 'Unnamed: 3'",
            {"exclude": "Unnamed: 3"},
        ),
    ],
)
def test_the_option_that_a_message_names_gives_the_clean_table(read, content, given, message, fix):
    with pytest.raises(DataError, match=message):
        read(content, **given)
    assert_clean(read(content, **given, **fix))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Oslo,1,2,\n", "missing in 1 of 4 rows, first on line 5.*--unlabeled"),
        (CLEAN + "Oslo,1,?,4\n", r"'size', line 5: '\?'.*--missing"),
        (CLEAN + "Oslo,1,2\n", "Line 5.*3 cells"),
        (CLEAN + "Oslo,1,2,3,5\n", "Line 5.*5 cells"),
        (CLEAN + "Total,,1001235,2.25\n", "total"),
        (CLEAN + CLEAN, "Line 5 repeats the header"),
        ('y,note\n1,"open\n2,b\n3,c\n', "Line 2.*quotation"),
        ('y,note\n1,5" nail\n2,"open\n3,c\n', "Line 3.*quotation"),
        ('x,z,y\n"1,2",1 200,1\n', "'x'.*--decimal ','"),
        ("x;usd;y\n0,48;$4,909.14;1\n", "'usd'.*other columns have the decimal mark ','"),
        ('x,y\n"1,2",1\n"3,4",2\n', "--decimal ','"),
        ("x,y\n1.200,1\n35,2\n12.500,3\n7.125,4\n", "two ways"),
        ("x,y\n1,yes\n2,NA\n3,no\n", "--missing NA"),
        ("x,x,y\n1,2,3\n", "More than one column"),
        ("1,2\n3,4\n", "add a header"),
        ("x,y\n", "no rows"),
        ("", "no table"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx", "t.zip", "t.xls"])
def test_damaged_and_absent_files(read, name):
    for content in (None, gzip.compress(CLEAN.encode())[:-12]):
        with pytest.raises(DataError, match=name):
            read(content, name)


def test_a_column_is_typed_from_all_its_cells(read):
    X, _ = read("a,b,c,y\n" + "1,1,true,0\n" * 30_000 + "0.1,NA,FALSE,0\n")
    assert X.dtypes.tolist() == [float, float, bool]
    assert (len(X), X["a"].iloc[-1], X["b"].isna().sum(), X["c"].sum()) == (30_001, 0.1, 1, 30_000)


def test_numbers_are_read_exactly(read):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert (
        read("x,y\n" + "".join(f"1,{value!r}\n" for value in values.tolist()))[1].tolist() == values.tolist()
    )


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_choosing_columns_and_types(read, tmp_path, name):
    X.assign(y=Y).to_parquet(tmp_path / "table.parquet")
    read(CLEAN)
    got, _ = read(None, name, column_types={"zip": "int", "town": "category"}, missing=["NA", "35"])
    assert got["zip"].tolist() == [1234, 90210, 501]
    assert got["town"].cat.categories.tolist() == ["None", "Zürich"]
    assert got["size"].isna().tolist() == [False, True, False]
    assert list(read(None, name, columns="size,TOWN,y")[0]) == ["size", "town"]
    got, targets = read(None, name, target=["y", "size"], exclude=["zip"])
    assert (list(got), list(targets)) == (["town"], ["y", "size"])
    assert read(None, name, target=None)[1] is None
    with pytest.raises(DataError, match="Did you mean 'size'"):
        read(None, name, exclude="sizes")


@pytest.mark.parametrize("types", [{}, {"town": "category"}])
def test_the_unlabelled_file_shares_the_schema(tmp_path, types):
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "b.csv").write_text("size,y,zip,town\n2.5,,12345,Oslo\n")
    tables = read_tables(
        tmp_path / "a.csv", target="y", unlabeled=tmp_path / "b.csv", options=ReadOptions(column_types=types)
    )
    assert tables.unlabeled.iloc[0].tolist() == ["Oslo", "12345", 2.5]
    assert Dataset.of(tables.X, tables.y, tables.unlabeled).unlabeled == 1


@pytest.mark.parametrize(("cell", "dtype"), [(0.1, "float32"), (1700000050, "float64")])
def test_the_unlabelled_file_loses_no_value_to_single_precision(tmp_path, cell, dtype):
    pd.DataFrame({"x": np.float32([1, 2]), "y": 1}).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text(f"x\n{cell}\n")
    tables = read_tables(tmp_path / "a.parquet", target="y", unlabeled=tmp_path / "b.csv")
    assert (tables.X["x"].dtype, tables.unlabeled["x"].tolist()) == (dtype, np.array([cell], dtype).tolist())


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["group", "y"], ["a", 1.234], [None, 2]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="--sheet"):
        read(None, "book.xlsx", target=None)
    X, y = read(None, "book.xlsx", thousands=".")
    assert (X["group"].tolist(), y.tolist()) == (["a", "a"], [1.234, 2])
    sheet["B3"] = "=1+1"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="B3 holds a formula"):
        read(None, "book.xlsx", sheet="Data")


def test_a_workbook_has_dates_errors_and_stray_cells(read, tmp_path):
    book = openpyxl.Workbook()
    days = [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 3, 4, 5, 6)]
    for row in [("day", "x", "y"), (days[0], "#N/A", 1), (days[1], 2, 2)]:
        book.active.append(row)
    book.active["Z1048576"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "book.xlsx")
    got, _ = read(None, "book.xlsx")
    assert (got["day"].tolist(), got["x"].isna().tolist()) == (days, [True, False])
    for cell, value, message in [("B2", "#DIV/0!", "line 2: '#DIV/0!'"), ("XFD1048576", 1, "limit")]:
        book.active[cell] = value
        book.save(tmp_path / "book.xlsx")
        with pytest.raises(DataError, match=message):
            read(None, "book.xlsx")


@pytest.mark.parametrize(
    ("name", "form", "settings"),
    [
        ("book.xlsx", "mmm-yy", {}),
        ("book.xlsm", '"Due "dd/mm/yyyy', {}),
        ("book.xlsx", "yyyymmdd", {"epoch": openpyxl.utils.datetime.CALENDAR_MAC_1904}),
        ("book.xlsx", "m/d/yy", {"iso_dates": True}),
    ],
)
def test_a_cell_formatted_as_a_date_is_a_date(read, tmp_path, name, form, settings):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 1, 2)
    for setting, value in settings.items():
        setattr(book, setting, value)
    for row in [("day", "y"), (day, 1)]:
        book.active.append(row)
    book.active["A2"].number_format = form
    book.save(tmp_path / name)
    assert read(None, name)[0]["day"].tolist() == [day]


@pytest.mark.parametrize("index", [pd.Index([7, 3, 9], name="id"), pd.MultiIndex.from_arrays([[1] * 3] * 2)])
def test_a_saved_index_in_parquet_is_no_feature(read, tmp_path, index):
    X.assign(y=Y).set_axis(index).to_parquet(tmp_path / "table.parquet")
    assert_clean(read(None, "table.parquet"))


def test_an_index_that_became_a_column_is_no_feature_unless_asked_for(read):
    for name in ("Unnamed: 0", "index"):
        assert_clean(read(X.assign(y=Y).rename_axis(name).reset_index().to_parquet(), "table.parquet"))
        assert list(read(None, "table.parquet", columns=[name])[0]) == [name]
    assert list(read("index,x,y\n101,1,1\n101,2,2\n")[0]) == ["index", "x"]


def test_dates_and_amounts_that_parquet_holds_as_text(read, tmp_path):
    cells = {"day": ["31/01/2024", "01/02/2024"], "price": ["$1,200.50", None], "zip": ["12345", "90210"]}
    frame = pd.DataFrame(cells).assign(y=["5%", "7%"], month=["2024-01", "2024-02"])
    frame.to_parquet(tmp_path / "parts", partition_cols=["month"])
    got, y = read(None, "parts")
    assert (got["day"].dt.day.tolist(), got["month"].dt.month.tolist()) == ([31, 1], [1, 2])
    assert (got["price"][0], got["zip"].tolist(), y.tolist()) == (1200.5, cells["zip"], [0.05, 0.07])
    assert read(None, "parts", column_types={"day": "text"})[0]["day"].tolist() == cells["day"]


def test_truths_with_gaps_are_numbers_in_parquet_as_in_text(read):
    frame = pd.DataFrame({"flag": [True, None, False], "y": Y})
    pd.testing.assert_frame_equal(read(frame.to_parquet(), "t.parquet")[0], read(frame.to_csv())[0])


def test_a_folder_of_parts_is_one_table_in_order(read, tmp_path):
    (tmp_path / "parts").mkdir()
    with pytest.raises(DataError, match="no Parquet files"):
        read(None, "parts")
    (tmp_path / "parts/_SUCCESS").touch()
    for part in range(12):
        frame = pd.DataFrame({"x": [part if part else 0.5], "town": "ab"[part % 2], "y": part})
        frame.to_parquet(tmp_path / f"parts/part.{part}.parquet")
    got, y = read(None, "parts")
    assert (got["x"].tolist(), y.tolist()) == ([0.5, *range(1, 12)], list(range(12)))
    assert "".join(got["town"]) == "ab" * 6
    frame[["x", "y"]].to_parquet(tmp_path / "parts/other.parquet")
    with pytest.raises(DataError, match="parts differ in the columns 'town'"):
        read(None, "parts")


def test_the_names_of_folders_are_cells(read, tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "year": [2023, 2024, 2024], "town": list("aab"), "y": [4, 5, 6]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["year", "town"])
    assert read(None, "parts")[0].to_dict("list") == frame.drop(columns="y").to_dict("list")
    frame = pd.DataFrame({"x": [1, 2], "y": 0, "zip": ["01", "1"], "rate": [0.5, 2], "town": ["a/b c", None]})
    frame.to_parquet(tmp_path / "more", partition_cols=["zip", "rate", "town"])
    got, _ = read(None, "more")
    assert (got["zip"].tolist(), got["rate"].tolist()) == (["01", "1"], [0.5, 2])
    assert (got["town"][0], got["town"].isna().tolist()) == ("a/b c", [False, True])


def test_a_wide_table_comes_in_one_block_for_each_type(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 400))).add_prefix("c").assign(y=1)
    got, _ = read(frame.to_csv(index=False))
    assert np.array_equal(got, frame.iloc[:, :-1])
    assert np.shares_memory(got.to_numpy(), got.to_numpy())


@pytest.mark.parametrize(
    ("limit", "content", "name"),
    [
        ("MOST_BYTES", CLEAN, "t.csv"),
        ("ALWAYS_UNPACKED_BYTES", gzip.compress(b"x,y\n" + b"1,1\n" * 100_000), "t.csv.gz"),
        ("MOST_CELLS", CLEAN, "t.csv"),
        ("MOST_COLUMNS", CLEAN, "t.csv"),
        ("LONGEST_LINE", CLEAN, "t.csv"),
        ("MOST_CELLS", X.assign(y=Y).to_parquet(), "t.parquet"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_limits(read, monkeypatch, limit, content, name):
    read(content, name)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(DataError, match="limit"):
        read(content, name)


def test_a_holdout_file_is_read_as_the_first_file_was(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,zip,day,w,y\n1,01234,31/01/2024,1,a\n2,00501,01/02/2024,2,b\nX,1,,3,b\n"
    )
    for text, labels in [
        ("day,w,zip,y\n03/04/2024,9,12345,a\n", ["a"]),
        ("zip,w,day\n12345,9,03/04/2024\n", None),
    ]:
        (tmp_path / "b.csv").write_text(text)
        named = {"groups": "ID", "sample_weight": "w", "by": ["w"]}
        tables = read_tables(tmp_path / "a.csv", target="y", holdout=tmp_path / "b.csv", **named)
        points, y = tables.holdout
        assert points.to_dict("list") == {"zip": ["12345"], "day": [pd.Timestamp("2024-04-03")]}
        assert (y if y is None else y.tolist()) == labels
        assert list(tables.X) == ["zip", "day"]
        assert (tables.groups.tolist(), tables.sample_weight.tolist()) == (["1", "2", "X"], [1, 2, 3])
        assert tables.by["w"].tolist() == [9]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_long_table_reads_the_same_and_can_be_changed(tmp_path, monkeypatch, suffix):
    table = X.assign(share=[0.5, 1.5, 2.5], day=pd.date_range("2020-01-13", periods=3), y=Y)
    path = tmp_path / f"table.{suffix}"
    getattr(table, f"to_{suffix}")(path, index=False)
    short = read_tables(path, target="y")
    monkeypatch.setattr("bbdsl.data.files.reading._LONG", 2)
    long = read_tables(path, target="y")
    pd.testing.assert_frame_equal(long.X, short.X)
    pd.testing.assert_series_equal(long.y, short.y)
    long.X.iloc[0] = short.X.iloc[1]
    assert long.X.iloc[0].equals(short.X.iloc[1])


def test_groups_that_are_one_number_stay_apart(tmp_path):
    (tmp_path / "t.csv").write_text("section,x,y\n1.1,1,1\n1.10,2,2\n1.1,3,3\n")
    assert read_tables(tmp_path / "t.csv", target="y", groups="section").groups.tolist() == [
        "1.1",
        "1.10",
        "1.1",
    ]


def test_whole_groups_are_one_however_they_are_spelled(tmp_path):
    (tmp_path / "t.csv").write_text("id,x,y\n12,1,1\n12.0,2,2\n")
    assert read_tables(tmp_path / "t.csv", target="y", groups="id").groups.nunique() == 1


@pytest.mark.parametrize(("first", "scale"), [(10**17, 0), (10**25, 0), (10**17, 9), (10**25, 2)])
def test_identifiers_that_parquet_holds_as_decimals_stay_apart(tmp_path, first, scale):
    ids = pa.array([Decimal(first + at) for at in range(3)], pa.decimal128(38, scale))
    pq.write_table(pa.table({"id": ids, "x": [1, 2, 3], "y": Y}), tmp_path / "t.parquet")
    assert read_tables(tmp_path / "t.parquet", target="y", groups="id").groups.nunique() == 3


def test_decimals_in_parquet_are_the_numbers_that_text_gives(read, tmp_path):
    frame = pd.DataFrame({"price": [Decimal(cents) / 100 for cents in range(1, 200)], "y": Decimal(7)})
    for ours, theirs in zip(read(frame.to_parquet(), "t.parquet"), read(frame.to_csv()), strict=True):
        assert ours.equals(theirs)


def test_marks_of_missing_cells_hold_for_every_stored_type(read, tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(2024, 1, 2)]
    columns = {
        "single": pa.array([-999.9, 1.5], pa.float32()),
        "decimal": [Decimal("-999.90"), Decimal("1.10")],
        "whole": pa.array([-1, 1], pa.int8()),
        "category": pa.array(["?", "a"]).dictionary_encode(),
        "day": [day.date() for day in days],
        "moment": pa.array(days, pa.timestamp("ms", "UTC")),
    }
    pq.write_table(pa.table(columns | {"y": [1, 2]}), tmp_path / "t.parquet")
    got, _ = read(None, "t.parquet", missing=["-999.9", "-1", "?", "9999-12-31"])
    assert got.isna().to_dict("list") == {name: [True, False] for name in columns}
    pd.DataFrame({"x": [9.999, 1.5], "y": 1}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read(None, "t.xlsx", missing="9.999")[0]["x"].isna().tolist() == [True, False]


@pytest.mark.parametrize("name", ["t.tsv", "t.txt"])
@pytest.mark.parametrize(
    ("cells", "beside", "is_asked"),
    [
        (["1.200", "12.500", "NA"], "a", True),
        (["1.234", "12.500", "7.125"], "31.01.2024", True),
        (["1.234", "12.500", "-3.142"], "a", False),
        (["0.120", "12.500", "3.140"], "31.01.2024", False),
        (["1.200", "12.500", "3.140"], "0.5", False),
        (["1.200", "12.500", "3.140"], "3.142", False),
        (["12.500"] * 100 + ["1200.000"], "a", False),
    ],
)
def test_three_decimals_between_tabs_are_doubted_only_for_a_cause(read, name, cells, beside, is_asked):
    text = "x\tz\ty\n" + "".join(f"{cell}\t{beside}\t1\n" for cell in cells)
    if is_asked:
        with pytest.raises(DataError, match=r"'x', line 2.*two ways.*--thousands \."):
            read(text, name)
        assert read(text, name, thousands=".")[0]["x"][1] == 12500
    assert read(text, name, decimal="." if is_asked else None)[0]["x"][1] == 12.5


def test_three_decimals_in_a_holdout_are_doubted_where_the_first_file_has_whole_numbers(tmp_path):
    (tmp_path / "b.tsv").write_text("x\ty\n1.200\t1\n")
    given = {"path": tmp_path / "a.tsv", "target": "y", "holdout": tmp_path / "b.tsv"}
    given["path"].write_text("x\ty\n0.950\t1\n")
    assert read_tables(**given).holdout[0]["x"].tolist() == [1.2]
    given["path"].write_text("x\ty\n950\t1\n")
    with pytest.raises(DataError, match=r"b\.tsv.*two ways"):
        read_tables(**given)


def test_a_holdout_file_is_asked_about_marks_that_the_first_did_not_show(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n950;1\n800;2\n")
    (tmp_path / "b.csv").write_text("x;y\n1.200;1\n700;2\n")
    with pytest.raises(DataError, match=r"b\.csv.*two ways"):
        read_tables(tmp_path / "a.csv", target="y", holdout=tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [("25%", "25", None), ("25", "25%", None), ("$5", "£5", None), ("25%", "0.3", 0.3), ("$5", "70", 70)],
)
def test_a_holdout_file_has_the_units_of_the_first(tmp_path, first, second, value):
    for name, cell in {"a.csv": first, "b.csv": second}.items():
        (tmp_path / name).write_text(f"x,y\n{cell},1\n", encoding="utf-8")
    given = {"path": tmp_path / "a.csv", "target": "y", "holdout": tmp_path / "b.csv"}
    if value is None:
        with pytest.raises(DataError, match=r"b\.csv: Column 'x' is in .* in the training file"):
            read_tables(**given)
    else:
        assert read_tables(**given).holdout[0]["x"].tolist() == [value]


@pytest.mark.parametrize(
    ("values", "flag", "is_read"), [([0, 0], "1", False), ([0, 4], "1", True), ([0, 0], "0", True)]
)
def test_zeros_that_stand_in_for_the_values_of_formulas(read, tmp_path, values, flag, is_read):
    pd.DataFrame({"x": ["=B2", "=B3"], "y": values}).to_excel(
        tmp_path / "a.xlsx", index=False, engine="openpyxl"
    )
    saved = iter(values)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in source.namelist():
            text = re.sub(r"<v ?/>|<v></v>", lambda _: f"<v>{next(saved)}</v>", source.read(name).decode())
            copy.writestr(name, text.replace('fullCalcOnLoad="1"', f'fullCalcOnLoad="{flag}"'))
    if is_read:
        assert read(None, "b.xlsx")[0]["x"].tolist() == values
    else:
        with pytest.raises(DataError, match="A2 holds a formula"):
            read(None, "b.xlsx")


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/0.commit", "metadata/v1.metadata.json"])
def test_a_folder_that_keeps_replaced_parts_is_refused(read, tmp_path, log):
    (tmp_path / "lake/data").mkdir(parents=True)
    for part in ("part.parquet", "000000_0"):
        X.assign(y=Y).to_parquet(tmp_path / "lake/data" / part)
    (tmp_path / "lake/README").write_text("Sales")
    assert len(read(None, "lake")[0]) == 6
    (tmp_path / "lake" / log).parent.mkdir()
    (tmp_path / "lake" / log).touch()
    for name in ("lake", "lake/data"):
        with pytest.raises(DataError, match="since deleted"):
            read(None, name)


@pytest.mark.parametrize("types", [{}, {"code": "category"}])
def test_numbers_among_a_workbooks_texts_read_as_in_a_text_file(read, tmp_path, types):
    frame = pd.DataFrame({"code": [1.234, "V10", "E8", None, "V2", "1.2300"], "y": 1})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    ours, theirs = (
        read(None, "t.xlsx", column_types=types),
        read(frame.to_csv(index=False), column_types=types),
    )
    pd.testing.assert_frame_equal(ours[0], theirs[0])


def test_a_mark_with_a_leading_zero_is_no_number(read):
    got, _ = read("day,count,y\n00000000,0,1\n20240229,3,2\n", missing="00000000")
    assert (got["day"].isna().tolist(), got["count"].tolist()) == ([True, False], [0, 3])


def test_quotation_marks_in_raw_texts_do_not_swallow_rows(read):
    with pytest.raises(DataError, match=r"line 3.*whole rows"):
        read('note\ty\nfine\t0\n"so it began\t1\nplain\t2\na nail of 5"\t3\n', "t.tsv")
    assert read('note\ty\n"two\nlines"\t1\n"a\tb"\t2\n', "t.tsv")[0]["note"].tolist() == [
        "two\nlines",
        "a\tb",
    ]


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("name", ["b.parquet", "b.csv"])
def test_a_holdout_spells_its_texts_as_the_parquet_table_does(tmp_path, name, dtype):
    frame = pd.DataFrame({"work": [" Private", "", "State "], "y": [1, 2, 3]}).astype({"work": dtype})
    frame.to_parquet(tmp_path / "a.parquet")
    (frame.to_csv if name == "b.csv" else frame.to_parquet)(tmp_path / name, index=False)
    tables = read_tables(tmp_path / "a.parquet", target="y", holdout=tmp_path / name)
    assert list(tables.holdout[0]["work"]) == list(tables.X["work"]) == [" Private", "", "State "]


@pytest.mark.parametrize("second", ["holdout", "unlabeled"])
def test_a_second_file_gets_the_time_zone_of_the_first(tmp_path, second):
    times = pd.date_range("2024-03-09", periods=8, freq="7h", tz="America/New_York")
    frame = pd.DataFrame({"when": times, "y": range(8)})
    frame.to_parquet(parquet := tmp_path / "table.parquet")
    frame.to_csv(text := tmp_path / "table.csv", index=False)

    def hours(first, other):
        tables = read_tables(first, target="y", **{second: other})
        points = tables.holdout[0] if second == "holdout" else tables.unlabeled
        assert points.when.dt.hour.equals(tables.X.when.dt.hour)
        return points.when.dt.hour.tolist()

    assert hours(parquet, text) == times.hour.tolist()
    assert hours(text, parquet) == times.tz_convert("UTC").hour.tolist()
    frame.assign(when=times.tz_localize(None)).to_csv(text, index=False)
    for files in ((parquet, text), (text, parquet)):
        with pytest.raises(DataError, match="time zone in one of the files"):
            hours(*files)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([2, 0, 1], name="shop"),
        pd.Index([7, 3, 9]),
        pd.RangeIndex(101, 104, name="customer"),
        pd.to_datetime(["2024-03-01", "2024-01-01", "2024-02-01"]),
        pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]], names=["shop", "week"]),
    ],
)
def test_a_runs_tables_keep_the_labels_that_parquet_saved(tmp_path, index):
    X.assign(y=Y, weight=2).set_axis(index).to_parquet(path := tmp_path / "table.parquet")
    tables = read_tables(path, target="y", sample_weight="weight", holdout=path)
    for table in (tables.X, tables.y, tables.sample_weight, *tables.holdout):
        pd.testing.assert_index_equal(table.index, index)


def test_a_holdout_in_another_format_gets_an_index_that_also_names_the_groups(tmp_path):
    table = X.assign(y=Y).set_axis(pd.Index(["07", "30", "90"], name="shop"))
    table.to_parquet(path := tmp_path / "table.parquet")
    table[1:].to_csv(holdout := tmp_path / "holdout.csv")
    points, _ = read_tables(path, target="y", holdout=holdout, groups="shop").holdout
    pd.testing.assert_index_equal(points.index, table.index[1:])


@pytest.mark.parametrize("name", ["shop", None])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["07", "30", "90"]),
        pd.RangeIndex(3),
        pd.date_range("2024-01-01 08:00", periods=3, tz="America/Los_Angeles"),
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.period_range("2024Q1", periods=3, freq="Q"),
        pd.to_timedelta([1, 2, 3], "h"),
    ],
)
def test_a_holdout_in_another_format_gets_its_index_from_a_column(tmp_path, index, name):
    table = X.assign(y=Y).set_axis(index.rename(name))
    table.to_parquet(path := tmp_path / "table.parquet")
    table[1:].to_csv(holdout := tmp_path / "holdout.csv")
    points, _ = read_tables(path, target="y", holdout=holdout).holdout
    assert (points.index.name, list(map(str, points.index))) == (name, list(map(str, index[1:])))
    assert points.index.dtype.kind == index.dtype.kind


@pytest.mark.parametrize(
    "cells", [pd.period_range("2024Q1", periods=3, freq="Q"), pd.to_timedelta([1, 2, 3], "D")]
)
def test_a_holdout_that_would_spell_its_times_otherwise_is_refused(tmp_path, cells):
    table = pd.DataFrame({"when": cells, "y": Y})
    table.assign(when=[f"in {cell}" for cell in cells]).to_csv(path := tmp_path / "table.csv", index=False)
    table.to_parquet(holdout := tmp_path / "holdout.parquet")
    with pytest.raises(DataError, match="Save both files as Parquet"):
        read_tables(path, target="y", holdout=holdout)
