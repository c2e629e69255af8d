import csv
import io
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bbdsl.data.files import plain_columns
from bbdsl.data.files.cells import TextColumn
from bbdsl.data.files.options import ReadOptions
from bbdsl.errors import DataError


@pytest.fixture
def column(read):
    def column(cells, separator=",", **options):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("x", "y"), *((cell, 1) for cell in cells)])
        return read(text.getvalue(), **options)[0]["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,520.50", "$0.25", "($3.00)", "-$4", "$-5", " $ -   "], [1520.5, 0.25, -3, -4, -5, 0]),
        (["$1,200", "$35"], [1200, 35]),
        (["1.520,50 €", "0,25\u00a0€", ""], [1520.5, 0.25, math.nan]),
        (["120 kr", "80 kr", "7"], [120, 80, 7]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["25%", "7 %", "-0.5%", "0", "NA"], [0.25, 0.07, -0.005, 0, math.nan]),
        (["120:-", "1 095:-", "2,50"], [120, 1095, 2.5]),
        (["120,- €", "3,50 €"], [120, 3.5]),
        (["12 руб.", "15 руб."], [12, 15]),
        (["7,5%", "100%"], [0.075, 1]),
        (["12.50-", "(3.5)", "−1", "inf"], [-12.5, -3.5, -1, math.inf]),
    ],
)
def test_amounts_are_numbers(column, cells, numbers):
    got = column(cells)
    assert got.dtype == float
    np.testing.assert_array_equal(got, numbers)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "-", "3"], "line 3: '-'.*zero"),
        (["-", "-", "-", "5"], "line 2: '-'"),
        (["120 kg", "80 kg", "7 kg"], "x=number"),
        (["1", "2", "<5"], "line 4"),
        (["$1", "€2"], r"'€2' is not in \$"),
        (["5%", "0.3"], "'0.3' is not in %"),
        (["1.200 €", "3.500 €"], "two ways"),
        (["01/02/2024", "03/04/2024"], "--date-order dmy for 2024-02-01 or --date-order mdy for 2024-01-02"),
        (["Dec-15", "Jan-16"], "x=date if it is a month and a year"),
        (["31. Januar 2024", "1. März 2024"], "looks like a date"),
        (["31.01.2024 12.30", "01.02.2024 13.45"], "looks like a date"),
        (["23-06-29", "22-08-13"], "--date-order ymd"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4.*order dmy"),
        (["2024-01-02", "2023-02-29", "2024-01-03"], "line 3.*not a date"),
        (["2024-01-02", "soon", "2024-01-03"], "--missing soon"),
    ],
)
def test_a_doubtful_column_is_refused_and_can_be_text(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(cells)
    assert column(cells, column_types={"x": "text"}).tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"] * 3,
        ["1st", "2nd", "3rd"],
        ["1.2.10", "1.3.11"],
        ["12-34-56", "40-47-84"],
        ["0x1F", "0x20"],
        ["007", "12"],
        ["12 Main", "3 High", "4 Low"],
        ["May", "June"],
        ["2018-19", "2019-20", "2011-12"],
        ["0/1", "1/1"],
        ["true", "maybe", "NA"],
        ["1" * 19, "2"],
    ],
)
def test_texts_stay_texts(column, cells):
    assert column(cells).tolist() == cells


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%m-%Y", "%d.%m.%y"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%a, %d %b %Y", "%b %d %Y"),
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"),
        *("%Y-%m", "%m/%Y", "%b %Y", "%b-%Y", "%B %Y", "%Y%m%dT%H%M%S", "%Y年%m月%d日", "%Y. %m. %d."),
        *("%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S +0000 %Y", "%d/%b/%Y:%H:%M:%S +0000", "%d%b%Y:%H:%M:%S"),
        *("%Y-%m-%d %H:%M:%S,%f", "%m/%d/%Y %I %p", "%B %d, %Y at %I:%M\u202f%p", "%Y-%m-%d %H:%M CEST"),
    ],
)
def test_dates_are_what_strptime_makes_of_them(column, form):
    moments = pd.to_datetime(
        ["2023-06-29 00:15:07.25", "1999-01-02 12:30", "2024-02-29 23:59"], format="mixed"
    )
    cells = moments.strftime(form).tolist()
    got = column([*cells, "", "NA"])
    assert got[:3].tolist() == pd.to_datetime(cells, format=form).tz_localize(None).tolist()
    assert got[3:].isna().all()


def test_zones_orders_and_units(column, read):
    zoned = column(["2024-01-01T12:00:00+02:00", "2024-01-01 12:00:00-0330"])
    assert zoned.dt.strftime("%H:%M").tolist() == ["10:00", "15:30"]
    for order, day in {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}.items():
        assert column(["01/02/03"], date_order=order)[0] == pd.Timestamp(day)
    assert read("a,b,y\n01/02/2024,13/02/2024,1\n")[0]["a"][0] == pd.Timestamp("2024-02-01")
    assert read('a,b,y\n"1,200","1,200.5",1\n')[0]["a"][0] == 1200
    assert column(["120 kg", "8.5 kg"], column_types={"x": "number"}).tolist() == [120, 8.5]


@pytest.mark.parametrize(("form", "separator"), [("${:,.2f}", ","), ("{:,.2f} €", ";"), ("{:.2f}", ";")])
def test_a_long_column_of_different_amounts(column, form, separator):
    numbers = np.random.default_rng(0).lognormal(6, 3, 3_000).round(2)
    cells = [form.format(number) for number in numbers]
    if separator == ";":
        cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells]
    np.testing.assert_array_equal(column([*cells, ""], separator), [*numbers, math.nan])
    with pytest.raises(DataError, match="line 3,002: 'free'"):
        column([*cells, "free"], separator)


def test_an_empty_column_takes_any_type(column):
    for kind in ("number", "float", "date", "text"):
        assert column(["", ""], column_types={"x": kind}, decimal=",").isna().all()


def test_doubtful_dates_are_read_when_the_user_says_that_they_are_dates(column):
    for cell in ("Dec-15", "20151201"):
        assert column([cell], column_types={"x": "date"})[0] == pd.Timestamp("2015-12-01")


def test_words_that_are_read_together_agree_with_each_column_alone():
    spellings = ["a", " b ", "TRUE", "false", "NA", None, " ", "?", "3", "$ -", "1st", "2024-01", "inf"]
    generator, options, compared = np.random.default_rng(0), ReadOptions(missing="?"), 0
    for _ in range(60):
        picked = np.array(spellings, object)[generator.choice(generator.choice(len(spellings), 3), (4, 3))]
        columns = {str(at): pa.chunked_array([cells], pa.large_string()) for at, cells in enumerate(picked)}
        for name, quick in plain_columns.read(columns, set(), options).items():
            careful = TextColumn(name, columns[name], options).typed(None)
            pd.testing.assert_series_equal(pd.Series(quick.cells), pd.Series(careful.cells))
            compared += 1
    assert compared > 30


def test_the_quick_reader_agrees_with_the_careful_one():
    spellings = [
        "0",
        "7",
        "-12",
        "1.0",
        "2.5",
        "-0.125",
        "1.200",
        "3.456",
        "01",
        "+3",
        "1e-3",
        "",
        "NA",
        " 4",
    ]
    spellings += ["9007199254740993", "inf", "nan", "-0", ".5", "5."]
    generator, compared = np.random.default_rng(0), 0
    for _ in range(300):
        cells = pa.chunked_array([generator.choice(generator.choice(spellings, 3), 4).tolist()])
        if quick := plain_columns.read({"x": cells}, {"x"}, ReadOptions()).get("x"):
            careful = TextColumn("x", cells, ReadOptions()).typed(None)
            np.testing.assert_array_equal(quick.cells, careful.cells, strict=True, err_msg=str(cells))
            assert quick.narrower == careful.narrower, cells
            compared += 1
    assert compared > 100
