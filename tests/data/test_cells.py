import csv
import io
import math

import numpy as np
import pandas as pd
import pytest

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
        (["0.7%", "8619758.7%"], [0.007, 86197.587]),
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
        (["24/02/28", "24/03/31", "23/12/15"], "--date-order ymd for 2024-02-28"),
        (["15.01.01", "20.02.01", "24.03.01"], "--date-order ymd for 2015-01-01"),
        (["13-01-24", "31-02-24", "14-01-24"], "line 3.*order dmy"),
        (["28/07/82", "15/03/55"], "line 3.*century"),
        (["15/03/55", "28/07/42"], "line 2.*century"),
        (["23-May-31", "23-Jun-02", "24-Jan-15"], "--date-order ymd for 2023-05-31"),
        (["13/03/2024 09:00-10:00", "14/03/2024 11:00-12:00"], "second time of day"),
        (["Mar 5 10:15:20", "Mar 6 11:05:00"], "looks like a date"),
        (["2024-31-01", "2024-28-02", "2024-01-03"], "looks like a date"),
        (["2024-01-02", "13/02/2024", "2024-03-02", "2024-04-03"], "line 2.*day and month swapped"),
        (["1.200", "950"], "two ways"),
        (["1,200 $", "2,500 $"], "--decimal ','"),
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
        ["47.11.10", "62.01.11"],
        ["12-34-56", "40-47-84"],
        ["0x1F", "0x20"],
        ["007", "12"],
        ["12 Main", "3 High", "4 Low"],
        ["May", "June"],
        ["2018-19", "2019-20", "2011-12"],
        ["0/1", "1/1"],
        ["true", "maybe", "NA"],
        ["1" * 19, "2"],
        ["2024-01-02" + " " * 80 + "x", "2024-01-02" + " " * 50_000 + "?x"],
        ["-" * 50_000 + "x"],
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


def test_columns_that_are_read_together_are_read_as_each_is_alone(read):
    kinds = [
        *(
            ["a", " b ", "NA", ""],
            ["TRUE", "false"],
            ["true", ""],
            ["1st", "2nd", "x"],
            ["7", "-12", "+3", "NA"],
        ),
        *(["1.0", "2.5", "1e-3", "4", "inf"], ["01", "12"], ["9007199254740993", "1"], ["5%", "0.7%", "0"]),
        *(["$3", "($4.50)", "$ -", "7"], ["2024-01", "2024-02-29 13:45", "Feb 3 2024", "n/a"], ["", "NA"]),
    ]
    generator = np.random.default_rng(0)
    cells = {f"c{at}": generator.choice(kinds[at % len(kinds)], 6) for at in range(44)}
    text = pd.DataFrame(cells).assign(y=1).to_csv(index=False)
    together = read(text)[0]
    assert {dtype.kind for dtype in together.dtypes} == set("ObifM")
    for name in cells:
        pd.testing.assert_series_equal(together[name], read(text, columns=name)[0][name])


def test_a_refusal_in_a_wide_file_names_its_own_column(read):
    frame = pd.DataFrame("5%", range(6), [f"c{at}" for at in range(30)]).assign(y=1)
    frame.loc[4, "c17"] = "0.3"
    with pytest.raises(DataError, match=r"'c17', line 6: '0.3' is not in %"):
        read(frame.to_csv(index=False))


@pytest.mark.parametrize("cell", ["9007199254740993", "-999999999999999999", "+12"])
def test_whole_numbers_are_exact(column, cell):
    assert column([cell, "1"]).tolist() == [int(cell), 1]
    assert column([cell, "1.0", "2e3"], column_types={"x": "int"}).tolist() == [int(cell), 1, 2000]


def test_a_long_column_is_text_only_if_few_cells_are_numbers(column):
    names = [f"user {number:x}" for number in range(6_000)]
    assert column(["12", *names]).tolist() == ["12", *names]
    with pytest.raises(DataError, match="'user 0' is not a number"):
        column([name if at % 3 == 0 else str(at) for at, name in enumerate(names)])


@pytest.mark.parametrize(
    ("cells", "separator", "marks", "kept"),
    [
        (["-999.0", "-9.99e2", "-999.5"], ",", ["-999"], -999.5),
        (["-999", "-999.00", "3"], ",", ["-999.0", "?"], 3),
        (["-99,90", "-99,9", "1,5"], ";", ["-99.9"], 1.5),
        (["9.999", "9999,0", "9,999"], ";", ["9.999", "9999"], 9.999),
        (["999%", "999.0%", "5%"], ",", ["999"], 0.05),
        (["9999-12-31 00:00", "31 Dec 9999", "2024-01-02"], ",", ["12/31/9999"], pd.Timestamp("2024-01-02")),
    ],
)
def test_a_mark_of_a_missing_cell_stands_for_its_value(column, cells, separator, marks, kept):
    got = column(cells, separator, missing=marks)
    assert (got.isna().tolist(), got[2]) == ([True, True, False], kept)


def test_a_whole_year_is_kept_as_written(column):
    assert column(["0001-01-01T00:00:00", "01/13/0099", "13 May 24"]).dt.year.tolist() == [1, 99, 2024]


@pytest.mark.parametrize(("step", "count"), [("D", 20), ("D", 900), ("W", 200), ("ME", 60), ("MS", 150)])
@pytest.mark.parametrize("start", ["1975", "1996", "2013"])
def test_short_years_are_read_rightly_or_asked_about(column, start, step, count):
    days = pd.date_range(start, periods=count, freq=step)
    for order, form in {"dmy": "%d/%m/%y", "mdy": "%m/%d/%y", "ymd": "%y/%m/%d"}.items():
        try:
            got = column(days.strftime(form))
        except DataError as error:
            assert "--date-order" in str(error) and (order == "ymd" or step == "MS")
            got = column(days.strftime(form), date_order=order)
        assert got.tolist() == days.tolist()


@pytest.mark.parametrize("step", ["SMS-15", "BME", "BMS", "WOM-3FRI"])
@pytest.mark.parametrize(("start", "count"), [("2024", 6), ("2022-05", 36), ("2013", 140)])
def test_monthly_dates_with_the_year_first_are_asked_about(column, start, count, step):
    days = pd.date_range(start, periods=count, freq=step)
    days = days[days.day == 15] if step == "SMS-15" else days
    for cells in (days.strftime("%y/%m/%d"), days[::-1].repeat(3).strftime("%y/%m/%d")):
        with pytest.raises(DataError, match="--date-order ymd"):
            column(cells)
    assert column(days.strftime("%y/%m/%d"), date_order="ymd").tolist() == days.tolist()


@pytest.mark.parametrize("step", ["D", "B", "W", "ME"])
def test_the_days_of_one_year_do_not_pass_for_months(column, step):
    days = pd.date_range("2024-01-01", "2024-12-31", freq=step)
    assert column(days.strftime("%d/%m/%y")).tolist() == days.tolist()


def test_a_year_first_order_does_not_settle_day_and_month(column):
    with pytest.raises(DataError, match="another --date-order"):
        column(["01/02/2024"], date_order="ymd")


@pytest.mark.parametrize("kind", ["number", "int", "float"])
def test_a_stated_type_does_not_settle_the_marks(column, kind):
    cells, types = ["1.000", "950", "1500"], {"x": kind}
    with pytest.raises(DataError, match="two ways"):
        column(cells, ";", column_types=types)
    assert column(cells, ";", column_types=types, thousands=".").tolist() == [1000, 950, 1500]


@pytest.mark.parametrize(("mark", "separator"), [(",", "\t"), (",", ";"), (".", ";"), (".", ",")])
def test_one_slip_does_not_make_thousands_into_decimals(column, mark, separator):
    def marked(*cells):
        return [cell.replace(".", mark) for cell in cells]

    cells = marked("1.234", "950", "12.500", "7.125", "1.23")
    with pytest.raises(DataError, match=r"line 6.*mistyped"):
        column(cells, separator)
    assert column(cells, separator, decimal=mark)[2] == 12.5
    assert column(marked("1.234", "12.500", "7.125", "0.731"), separator)[1] == 12.5
    assert column(marked("1.234", "950", "12.501", "7.125", "1.23"), separator)[2] == 12.501
