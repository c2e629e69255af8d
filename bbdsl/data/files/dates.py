"""Dates, with or without a time of day, from the ways that people and programs write them."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files.amounts import LETTERS
from bbdsl.data.files.matching import matches

Times = NDArray[np.datetime64]
_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH = "|".join(f"{name}|{name[:3]}" for name in _MONTHS) + "|sept"
_GAP = r"(?:st|nd|rd|th)?(?:[-/]|[.,]? ?)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>am|pm)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# 1.2.10 is a version, so a date with points has a whole year, or two digits throughout.
_IN_DIGITS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
)
_IN_WORDS = (
    rf"\d\d?{_GAP}(?:{_MONTH}){_GAP}(?:\d{{4}}|\d\d)"
    rf"|(?:{_MONTH}){_GAP}\d\d?(?:st|nd|rd|th)?(?:[-/ ]|, ?)(?:\d{{4}}|\d\d)"
    rf"|\d{{4}}[-/ ](?:{_MONTH})[-/ ]\d\d?"
)
DATE = rf"(?i:{_WEEKDAY}(?:{_IN_DIGITS}|{_IN_WORDS}){_TIME})"
_PART = rf"\d+|{_MONTH}"
_PARTS = rf"^{_WEEKDAY}(?P<a>{_PART}){_GAP}(?P<b>{_PART}){_GAP}(?P<c>\d+){_TIME}$"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?"
# Rarer spellings, each with a way to write it that `DATE` knows. A month alone is its first day.
_RESPELLINGS = {
    "[ \u00a0\u202f]+(?:of |at )?": " ",
    r"([ap])\.m\.": r"\1m",
    r" (\d\d?) ?([ap]m)$": r" \1:00 \2",
    r"(:\d\d),(\d+)": r"\1.\2",
    rf"^{_WEEKDAY}([a-z]+ \d\d?) ({_CLOCK}(?: \S+)?) (\d{{4}})$": r"\1 \3 \2",
    rf"(\d{{4}}):({_CLOCK})": r"\1 \2",
    r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) (?:[a-z]{2,3}t|[a-z]+/[a-z_]+)$": r"\1",
    r"^(\d{4})(?:年|\. )(\d\d?)(?:月|\. )(\d\d?)[日.]": r"\1-\2-\3",
    r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)": r"\1-\2-\3 \4:\5:\6",
    r"^((?:19|20)\d\d)[-/](0[1-9]|1[0-2])$": r"\1-\2-01",
    r"^(0?[1-9]|1[0-2])[-/]((?:19|20)\d\d)$": r"\2-\1-01",
    rf"^({_MONTH})[-/.,]? ?(\d{{4}})$": r"1 \1 \2",
}
# These may as well be a number and a day with no year, so they are dates only if the user says so.
_STATED_RESPELLINGS = {r"^(\d{4})(\d\d)(\d\d)$": r"\1-\2-\3", rf"^({_MONTH})-(\d\d)$": r"1 \1 \2"}
# What a reader would take for a date, whether or not it can be read here.
DATE_LIKE = (
    rf"{DATE}|(?i:(?:{_IN_DIGITS}|{_IN_WORDS})(?:[t,: \x{{a0}}]+(?:at )?\d.{{0,35}})?"
    rf"|\d\d?(?:\.|st|nd|rd|th)? (?:de |of )?[{LETTERS}]{{3,10}}\.?,? (?:de )?(?:19|20)\d\d(?:,? [\d:]+)?"
    rf"|{_WEEKDAY}(?:{_MONTH}) +\d\d? {_CLOCK}(?: \S+)? \d{{4}}|(?:{_MONTH})(?:-\d\d|[-/.,]? ?\d{{4}})"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/](?:19|20)\d\d|\d{8}t\d{6}.{0,15}"
    r"|\d{4}(?:年|\. )\d\d?(?:月|\. ).{0,15})"
)


def respelled(texts: Any, stated: bool) -> Any:
    if matches(texts, DATE).all():
        return texts
    texts = pc.utf8_lower(texts)
    for pattern, spelling in (_RESPELLINGS | _STATED_RESPELLINGS if stated else _RESPELLINGS).items():
        texts = pc.replace_substring_regex(texts, pattern, spelling)
    return texts


def in_iso_form(texts: Any) -> Times | None:
    """The quick way, where all of the texts are like 2024-02-29 13:45, or all like 2024-02-29T13:45Z."""
    for stamp in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so a few cells go first.
            texts.slice(0, 10).cast(stamp)
            return np.asarray(texts.cast(stamp))
    return None


def readings(texts: Any, order: str | None) -> dict[str, Times]:
    """Texts that match `DATE`, in each order of day, month and year that they may be in. NaT is no date."""
    found = pc.extract_regex(pc.utf8_lower(texts), _PARTS)
    a, b, c = (_numbers(found.field(name)) for name in "abc")
    month_first, month_second = (~matches(found.field(name), r"\d+") for name in "ab")
    year_first = matches(found.field("a"), r"\d{4}")
    orders = ["dmy", "mdy"]
    if matches(texts, r"\d\d-\d\d-\d\d\b.*").any():
        orders.append("ymd")
    times = _times(found)
    results = {}
    for name in [order] if order else orders:
        is_ymd = year_first | ((name == "ymd") & ~month_first & (c < 100))
        is_mdy = ~is_ymd & (month_first | ((name == "mdy") & ~month_second))
        year, month = np.where(is_ymd, a, c), np.where(is_mdy, a, b)
        results[name] = _dates(year, month, np.select([is_ymd, is_mdy], [c, b], a)) + times
    return results


def _numbers(texts: Any, dtype: Any = np.int64) -> NDArray[Any]:
    """A month's name is its number, and an absent part is 0."""
    coded = texts.dictionary_encode()
    months = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
    values = [months.get(text[:3]) or float(text or 0) for text in coded.dictionary.to_pylist()]
    return np.array(values, dtype)[np.asarray(coded.indices)]


def _dates(year: NDArray[Any], month: NDArray[Any], day: NDArray[Any]) -> Times:
    # As in C and Python, 69 is 1969 and 68 is 2068.
    year = year + np.select([year < 69, year < 100], [2000, 1900], 0)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    exists = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.where(exists, dates, np.datetime64("NaT", "D")).astype("M8[us]")


def _times(found: Any) -> NDArray[np.timedelta64]:
    """Since midnight, in UTC where a zone is given."""
    hour, minute, second, zone_hour, zone_minute = (
        _numbers(found.field(name), np.float64)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    morning, evening = (matches(found.field("half"), half) for half in ("am", "pm"))
    exists = (hour <= np.where(morning | evening, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.select([morning, evening], [hour % 12, hour % 12 + 12], hour)
    zone = np.where(matches(found.field("sign"), "-"), -1, 1) * (zone_hour * 60 + zone_minute)
    microseconds = np.rint(((hour * 60 + minute - zone) * 60 + second) * 1e6).astype(np.int64)
    return np.where(exists, microseconds.astype("m8[us]"), np.timedelta64("NaT", "us"))
