"""Columns of dates, with or without a time of day, from the ways that people and programs write them."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bbdsl.data.files import arrow
from bbdsl.data.files.amounts import LETTERS
from bbdsl.data.files.arrow import Mask
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.stack import MISSING_FIX, Found, Stack, Typed, count, first_in_column, places, some

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH_NUMBERS = {name[:length]: at + 1 for at, name in enumerate(_MONTHS) for length in (9, 3)} | {"sept": 9}
_NAME, _DAY, _MONTH = f"(?P<name>{'|'.join(_MONTH_NUMBERS)})", r"(?P<day>\d\d?)", r"(?P<month>\d\d?)"
_YEAR, _FULL_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})"
_SPACES = " \u00a0\u202f"
_SPACE = f"(?:[{_SPACES}]+(?:of |at )?)"
_TH, _GAP = "(?:st|nd|rd|th)?", f"(?:[-/]|[.,]?{_SPACE}?)"
_WEEKDAY = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?{_SPACE})?"
_SECOND = r"(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?"
_ZONE = r"(?:z|utc|[a-z]{2,3}t|[a-z]+/[a-z_]+)?(?:(?P<sign>[-+])(?P<ahead>\d\d):?(?P<ahead_minutes>\d\d)?)?"
_CLOCK = rf"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::{_SECOND})?)?"
_CLOCK += rf"{_SPACE}?(?:(?P<half>[ap])(?:m|\.m\.))?{_SPACE}?{_ZONE}"
# Where the day comes first, an order other than dmy swaps it with the month or the year.
_DAYS = [
    rf"{_FULL_YEAR}(?:[-/年]|\. ?){_MONTH}(?:[-/月]|\. ?){_DAY}[日.]?",
    rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    # 1.2.10 is a version, so a date with points has a whole year, or two digits throughout.
    rf"{_DAY}\. ?{_MONTH}\. ?{_FULL_YEAR}",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}{_TH}{_GAP}{_NAME}{_GAP}{_YEAR}",
    rf"{_NAME}{_GAP}{_DAY}{_TH}(?:[-/,]|,?{_SPACE}){_YEAR}",
    rf"{_FULL_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
]
_COMPACT = rf"{_FULL_YEAR}(?P<month>\d\d)(?P<day>\d\d)"
_FORMS = [
    *(rf"{_WEEKDAY}{day}(?:(?:[t:]|,?{_SPACE}){_CLOCK})?" for day in _DAYS),
    rf"{_WEEKDAY}{_NAME}{_SPACE}{_DAY} {_CLOCK} {_FULL_YEAR}",
    rf"{_COMPACT}t(?P<hour>\d\d)(?P<minute>\d\d){_SECOND} ?{_ZONE}",
    # A month alone is its first day.
    rf"{_FULL_YEAR}[-/](?P<month>\d\d)",
    rf"{_MONTH}[-/]{_FULL_YEAR}",
    rf"{_NAME}{_GAP}{_FULL_YEAR}",
]
# These may as well be a number and a day with no year, so they are dates only if the user says so.
_STATED_FORMS = [_COMPACT, rf"{_NAME}-(?P<year>\d\d)"]
# What a reader would take for a date, though it may be in none of the forms.
_DOUBTFUL = [
    rf"(?:{'|'.join(_DAYS)})[t,:{_SPACES}]+(?:at )?\d.{{0,35}}",
    rf"\d\d?(?:\.|{_TH}) (?:de |of )?[{LETTERS}]{{3,10}}\.?,? (?:de )?(?:19|20)\d\d(?:,? [\d:]+)?",
    rf"\d{{8}}t\d{{6}}.{{0,15}}|\d{{4}}(?:年|\. )\d\d?(?:月|\. ).{{0,15}}|{_NAME}-\d\d",
]
DATE_LIKE = re.sub(r"\?P<\w+>", "?:", f"(?i:{'|'.join(_FORMS + _DOUBTFUL)})")
_ALL_SHORT = r"\d\d[-/.](\d\d?|[A-Za-z]{3})[-/.]\d\d\b.*"
_WITH_OFFSET = r"(?i).*\d(:|t\d\d)\d\d.*(z|utc|gmt|[-+]\d\d:?(\d\d)?)"
# No date or amount is longer, and Python's patterns can be slow on a long text.
LONGEST = 100
_FEW_SHAPES = 200
_NAT = np.datetime64("NaT", "us")
_MONTH_STARTS = np.arange("0000-01", "10000-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
# By name, a number or a fact for each text, which is 0 where the text does not state it.
_Parts = defaultdict[str, NDArray[np.int32]]
Moments = NDArray[np.datetime64]


def read(stack: Stack, kind: str | None) -> Found:
    if kind is None and not stack.mostly(stack.like(r"(?s)(.*\d){3}.*|\w+-\d\d")).any():
        return
    # Days repeat, and are read once each. Times seldom do.
    has_times, filled, given = stack.like(".*:.*").any(), stack.filled, stack.options.date_order
    texts, codes = (stack.cells, np.arange(len(stack.cells))) if has_times else arrow.distinct(stack.cells)
    parts, codes = _parts(texts, _FORMS + _STATED_FORMS if kind else _FORMS), stack.by_column(codes)
    found = (parts["found"] > 0)[codes] & filled

    # Every cell is read in every order. A column takes the order under which most of its cells are dates.
    orders = [given] if given else _possible_orders(parts)
    readings = (np.stack([_days(parts, order) for order in orders]) + _times(parts)).take(codes, 1)
    np.copyto(readings, _NAT, where=~filled)
    valid = np.array([count(~np.isnat(reading)) for reading in readings])
    best, fits = valid[:2].argmax(0)[:, 0], valid == count(filled)
    if len(orders) == 3:
        is_taken, is_possible = _year_first(stack, readings[best, np.arange(len(best))], readings[2])
        best[is_taken[:, 0]] = 2
        fits[2] &= is_possible
    moments = readings[best, np.arange(len(best))]
    is_date = ~np.isnat(moments)
    columns = stack.mostly(found if given else is_date) | bool(kind)

    if not columns.all():
        # 2024-31-01 has its day before its month.
        is_swapped = (parts["month"] <= 31) & (parts["day"] <= 12) & (parts["year"] >= 1900)
        doubtful = found & is_swapped[codes] & stack.like(r"\d{4}.*") & ~is_date
        doubtful |= (parts["doubtful"] > 0)[codes] & filled
        _refuse_forms(stack, doubtful & stack.mostly(doubtful | is_date) & ~columns)
    if (bad := filled & ~is_date & columns).any():
        problem, fix = "is not a date", MISSING_FIX
        if (found & ~stack.like(r"\d{4}.*")).flat[bad.argmax()]:
            problem += f" in the order {orders[best[some(bad).argmax()]]}"
            fix += ", or another --date-order"
        stack.refuse(bad, f"{problem}, unlike most of the column", fix)
    if kind is None and parts["short_year"].any():
        _refuse_centuries(stack, moments, (parts["short_year"] > 0)[codes] & columns)
    if kind is None and parts["mdy"].any():
        _refuse_half_converted(stack, parts, codes, columns)

    differs = ((readings != moments) & (fits & columns)).any(0) & filled
    shows_order = ~fits[:2].all(0)
    if stack.options.missing:
        moments[np.isin(moments, marked(stack.options))] = _NAT
    # These come before the refusal, as they may show the order of the others.
    is_utc = stack.all(stack.like(_WITH_OFFSET))
    for at in places(columns & ~some(differs)):
        order = orders[best[at]] if shows_order[at, 0] else None
        yield at, Typed(moments[at], date_order=order, is_utc=bool(is_utc[at, 0]))
    at, row = divmod(differs.argmax(), stack.rows)
    days = readings[:, at, row].astype("M8[D]")
    fix = " or ".join(f"--date-order {orders[order]} for {days[order]}" for order in places(fits[:, at]))
    stack.refuse(differs, "is a date that can be read in more than one way", f"Give {fix}")


def _possible_orders(parts: _Parts) -> list[str]:
    if parts["all_short"].any():
        return ["dmy", "mdy", "ymd"]
    return ["dmy", "mdy"] if parts["mdy"].any() else ["dmy"]


def marked(options: ReadOptions) -> Moments:
    """The marks of a missing cell that are dates beyond doubt. Any spelling of such a date is missing."""
    parts = _parts(pa.array(options.missing, pa.large_string()), _FORMS)
    one, other = (_days(parts, options.date_order or order) + _times(parts) for order in ("dmy", "mdy"))
    return np.fmax(one, other)[np.isnat(one) | np.isnat(other) | (one == other)]


def _year_first(stack: Stack, usual: Moments, year_first: Moments) -> tuple[Mask, Mask]:
    """The columns like 24/02/28 whose year is taken to come first, and those where it well may.

    Nearly every date of this century can be read so, and to ask about them all would help nobody.
    """
    # 47.11.10 is a code.
    is_short, is_dotted = stack.like(_ALL_SHORT), stack.like(r"\d\d\..*")
    is_taken = ~stack.mostly(~np.isnat(usual)) & stack.mostly(~np.isnat(year_first) & is_short & ~is_dotted)
    is_monthly = _is_monthly(stack, year_first) & ~some(stack.like(r"\d+\W[A-Za-z].*"))
    is_likely = (is_monthly | (_span(year_first) < _span(usual))) & ~stack.all(_begins_or_ends_month(usual))
    is_likely |= stack.all(_begins_or_ends_month(year_first)) | some(stack.like(r"\d\d-\d.*"))
    return is_taken, is_taken | (is_likely & some(is_short))


def _is_monthly(stack: Stack, moments: Moments) -> Mask:
    """The columns with one day in each of their months, and with a month for each quarter or so.

    Read with the year first, the days of a single year look so too, but they span nearly 31 years.
    """
    months = moments.astype("M8[M]")
    days_used, months_used = (
        count(first_in_column(values.view(np.int64)) & stack.filled)
        for values in (moments.astype("M8[D]"), months)
    )
    span = _span(months).astype(np.int64)
    return (days_used == months_used) & (span > 0) & (span < 4 * months_used) & (span < 12 * 26)


def _begins_or_ends_month(moments: Moments) -> Mask:
    days, one = moments.astype("M8[D]"), np.timedelta64(1, "D")
    return (days - one).astype("M8[M]") < (days + one).astype("M8[M]")


def _span(moments: Moments) -> NDArray[np.timedelta64]:
    return np.fmax.reduce(moments, 1, keepdims=True) - np.fmin.reduce(moments, 1, keepdims=True)


def _refuse_forms(stack: Stack, doubtful: Mask) -> None:
    if not doubtful.any():
        return
    problem, fix = "looks like a date, but its form leaves doubt", "Write the dates as 2024-02-29"
    if stack.like(r"[A-Za-z]+-\d\d").flat[doubtful.argmax()]:
        fix = "Give --column-type {column}=date if it is a month and a year"
    elif stack.like(r".*\d:\d\d ?[-–] ?\d\d?:\d\d.*").flat[doubtful.argmax()]:
        problem = "looks like a date, but may end in a second time of day or in an offset from UTC"
        fix += " 14:00, or with an offset as 2024-02-29T14:00-05:00"
    stack.refuse(doubtful, problem, fix)


def _refuse_centuries(stack: Stack, moments: Moments, is_short: Mask) -> None:
    """The year 55 may be that of a birth, or of the end of a loan."""
    late = is_short & (moments >= np.datetime64("2040"))
    fix = "Write the years in full, give --column-type {column}=date to read 00 to 68 as 2000 to 2068"
    stack.refuse(late, "is a date whose century is in doubt", fix)


def _refuse_half_converted(stack: Stack, parts: _Parts, codes: NDArray[np.intp], columns: Mask) -> None:
    """A spreadsheet that expects the other order makes a wrong date of 01/02/2024 and leaves 13/02/2024."""
    is_text, is_swappable = parts["mdy"] > 0, np.maximum(parts["day"], parts["month"]) <= 12
    converted = (~is_text & is_swappable & (parts["day"] > 1))[codes] & stack.filled & columns
    if not converted.any():
        return
    is_split = stack.all((is_text != is_swappable)[codes]) & some(is_text[codes])
    problem = "may have its day and month swapped: a spreadsheet left as text just the days after the 12th"
    fix = "Import the dates again in their own order, give --column-type {column}=date if they are right"
    stack.refuse(converted & is_split & (count(converted) >= 3), problem, fix)


def _parts(texts: pa.Array, forms: list[str]) -> _Parts:
    """Texts that differ only in their digits have their numbers in the same places, so one is matched."""
    parts: _Parts = defaultdict(lambda: np.zeros(len(texts), np.int32))
    shapes, codes = arrow.distinct(arrow.with_digits_up_to(0, texts))
    if len(shapes) > _FEW_SHAPES:
        codes[~arrow.matches(texts, rf"{DATE_LIKE}|\d{{8}}")] = -1
    for code, rows in pd.Series(codes).groupby(codes).indices.items():
        text = (code >= 0 and texts[rows[0]].as_py()) or ""
        if len(text) > LONGEST:
            continue
        if (match := _match(text, forms)) is None:
            parts["doubtful"][rows] = bool(re.fullmatch(DATE_LIKE, text))
            continue
        written = {name: part.lower() for name, part in match.groupdict().items() if part}
        digits = arrow.content(texts.take(rows)).reshape(len(rows), -1) - ord("0")
        for name in [name for name, part in written.items() if part.isdigit()]:
            start, length = len(text[: match.start(name)].encode()), len(written[name])
            # A fraction of a second is kept in nanoseconds.
            powers = 10 ** np.arange(9 if name == "fraction" else length, dtype=np.int32)[::-1]
            parts[name][rows] = sum(digits[:, start + at] * powers[at] for at in range(length))
        is_day_first = next(iter(written)) == "day"
        facts: dict[str, int] = {
            "found": 1,
            "month": _MONTH_NUMBERS.get(written.get("name", ""), 0),
            "day": "day" not in written,
            "mdy": is_day_first and "month" in written,
            "ymd": is_day_first and len(written["year"]) == 2,
            "short_year": len(written["year"]) == 2,
            "all_short": bool(re.match(_ALL_SHORT, text)),
            "am": written.get("half") == "a",
            "pm": written.get("half") == "p",
            "west": written.get("sign") == "-",
        }
        for name in filter(facts.get, facts):
            parts[name][rows] = facts[name]
        if written.keys() == {"year", "month"}:
            # 2018-19 is a season, and 4711-05 a code.
            year, month = parts["year"][rows], parts["month"][rows]
            parts["found"][rows] = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12)
    return parts


def _match(text: str, forms: list[str]) -> re.Match[str] | None:
    for form in forms:
        if match := re.fullmatch(form, text, re.IGNORECASE | re.ASCII):
            return None if _has_doubtful_time(match) else match
    return None


def _has_doubtful_time(match: re.Match[str]) -> bool:
    text = match.string
    hour, minute, second, half = map(match.groupdict().get, ("hour", "minute", "second", "half"))
    if not hour:
        return False
    # A lone number after a date is an hour only in the ISO form.
    is_lone = not (minute or half or re.match(r"\d{4}-\d\d-\d\d.\d\d", text))
    # 09:00-10:00 may be a span of time. Programs that mean an offset write seconds, a T or a zone.
    is_span = not second and re.search(r"(?i) [\d:]+( ?[ap]m)?(-[\d:]+| -\d\d:\d\d)$", text)
    # Mar 5 10:15:20 has no year.
    has_no_year = re.match(r" \d\d:", text[match.start("year") - 1 :])
    return bool(is_lone or is_span or has_no_year)


def _days(parts: _Parts, order: str) -> Moments:
    """NaT where there is no such day."""
    year, month, day = parts["year"], parts["month"], parts["day"]
    if order == "mdy":
        month, day = np.where(parts["mdy"], [day, month], [month, day])
    elif order == "ymd":
        year, day = np.where(parts["ymd"], [day, year], [year, day])
        # This order says nothing of 01/02/2024.
        day = np.where((parts["mdy"] > parts["ymd"]) & (day <= 12) & (day != month), 0, day)
    if parts["short_year"].any():
        # As in C and Python, 69 is 1969 and 68 is 2068.
        year = year + np.where(parts["short_year"], np.where(year < 69, 2000, 1900), 0)
    months = 12 * year + month
    days = _MONTH_STARTS.take(months - 1, mode="clip") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS.take(months, mode="clip"))
    return np.where(exists & (parts["found"] > 0), (days * 86_400_000_000).view("M8[us]"), _NAT)


def _times(parts: _Parts) -> NDArray[np.timedelta64]:
    """Since midnight, in UTC where a zone is given."""
    hour, minute, second = parts["hour"], parts["minute"], parts["second"]
    has_half = (parts["am"] | parts["pm"]) > 0
    exists = (hour <= 24) & ~(has_half & (hour > 12)) & (minute < 60) & (second < 61)
    exists &= parts["ahead"] <= 14
    hour = np.where(has_half & (hour == 12), 0, hour) + 12 * parts["pm"]
    zone = (1 - 2 * parts["west"]) * (parts["ahead"] * 60 + parts["ahead_minutes"])
    seconds = (hour * 60 + minute - zone) * 60 + second
    microseconds = seconds * np.int64(10**6) + (parts["fraction"] + 500) // 1000
    return np.where(exists, microseconds.view("m8[us]"), np.timedelta64("NaT", "us"))
