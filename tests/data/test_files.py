import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bbdsl.data.dataset import Dataset
from bbdsl.data.files.reading import ReadOptions, read_table, read_tables
from bbdsl.errors import DataError

CLEAN = "town,zip,size,y\nZürich,01234,1200,1.5\nNA,90210,35,-2.25\nNone,00501,1000000,3\n"
X = pd.DataFrame(
    {"town": ["Zürich", "NA", "None"], "zip": ["01234", "90210", "00501"], "size": [1200, 35, 10**6]}
)
Y = pd.Series([1.5, -2.25, 3], name="y")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", target="y", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, target=target, options=ReadOptions(**options))

    return read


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
        (CLEAN.encode("cp1252"), {}, "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {}, "--encoding", {"encoding": "utf-16"}),
        (CLEAN.replace("1200", '"1,200"'), {}, "line 2.*--thousands ','", {"thousands": ","}),
        (
            GERMAN.replace("1200", "1.200"),
            {"separator": ";", "decimal": ","},
            "--thousands '.'",
            {"thousands": "."},
        ),
        (X.assign(y=Y).to_csv(), {}, "--exclude 'Unnamed: 0'", {"exclude": "Unnamed: 0"}),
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
        ('x,y\n"1,2",1\n"3,4",2\n', "--decimal ','"),
        ("x,y\n$5,1\n$6,2\n", "not a plain number"),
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
    assert tables[2].iloc[0].tolist() == ["Oslo", "12345", 2.5]
    assert Dataset.of(*tables).unlabeled == 1


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["group", "y"], ["a", 1.234], [None, 2]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="--sheet"):
        read(None, "book.xlsx")
    X, y = read(None, "book.xlsx", sheet="Data", thousands=".")
    assert (X["group"].tolist(), y.tolist()) == (["a", "a"], [1.234, 2])
    sheet["B3"] = "=1+1"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="B3 holds a formula"):
        read(None, "book.xlsx", sheet="Data")
