"""Gives a column of text its type, from all of its cells, or says which cell stands in the way."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bbdsl.data.files.options import Evident, ReadOptions

# Among numbers these can only mean a missing value. Among texts they are texts: NA is Namibia.
_NO_NUMBER = pa.array(["na", "n/a", "#n/a", "nan", "null", "<na>"], pa.large_string())
_INTEGER = r"^-?\d+$"
_NUMBER = r"^-?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = r"(\p{Sc}|R\$|US\$|USD|EUR|GBP|CHF)"
# A number as it is written for people: grouped, in brackets, with a currency or a per cent sign.
_DRESSED = (
    rf"^['=]?\"?[-+(–]?{_CURRENCY}?[{_SPACES}]?-?(\d+|\d{{1,3}}([,.'’_{_SPACES}]\d{{3}})+|\d{{1,2}}(,\d\d)+,\d{{3}})"
    rf"([.,]\d+)?([eE][-+]?\d+)?[{_SPACES}]?(%|{_CURRENCY})?[-)]?\"?$"
)


class TextColumn:
    def __init__(self, name: str, cells: Any, options: ReadOptions, place: Callable[[int], str]) -> None:
        self._name, self._options, self._place = name, options, place
        blank = pa.array(["", *(mark.strip() for mark in options.missing)], pa.large_string())
        self._cells = pc.if_else(pc.is_in(cells, blank), None, cells)

    def typed(self, kind: str | None, is_target: bool = False) -> pd.Series:
        if kind in ("text", "category"):
            return self._text().astype("category") if kind == "category" else self._text()
        lower = pc.utf8_lower(self._cells)
        absent = pc.is_in(lower, _NO_NUMBER)
        lower = pc.if_else(absent, None, lower)
        if kind == "bool" or (kind is None and _all(_matches(lower, "^(true|false)$"))):
            self._require(_matches(lower, "^(true|false|yes|no|1|0)$"), "true or false")
            truth = _matches(lower, "^(true|yes|1)$")
            return (truth.cast(pa.float64()) if truth.null_count else truth).to_pandas()
        plain = self._plain(pc.if_else(absent, None, self._cells))
        is_number = _matches(plain, _NUMBER)
        if kind is None and _any(pc.invert(is_number)):
            self._refuse_near_numbers(is_number)
            if is_target and _any(absent):
                self._refuse(absent, "may be a class or a missing label", "--missing {cell}")
            return self._text()
        self._require(is_number, "a number")
        whole = _all(_matches(plain, _INTEGER))
        # Postcodes and long identifiers would lose digits as numbers.
        if kind is None and whole and _any(_matches(plain, r"^(0\d|-?\d{19})")):
            return self._text()
        if kind is None:
            self._refuse_points_between_thousands(plain)
        if kind == "int":
            plain = pc.replace_substring_regex(plain, r"\.0*$", "")
            self._require(pc.fill_null(_matches(plain, r"^-?\d{1,18}$"), False), "a whole number")
        whole = whole and not plain.null_count and not _any(_matches(plain, r"\d{19}"))
        return plain.cast(
            pa.int64() if kind == "int" or (whole and kind != "float") else pa.float64()
        ).to_pandas()

    def _text(self) -> pd.Series:
        return self._cells.to_pandas()

    def _plain(self, cells: Any) -> Any:
        """The cells with their numbers spelled as Python spells them."""
        decimal, thousands = self._options.decimal_mark, self._options.thousands
        cells = pc.replace_substring(pc.utf8_ltrim(cells, "+"), "−", "-")
        if thousands:
            mark = {" ": f"[{_SPACES}]", "'": "['’]"}.get(thousands) or _literal(thousands)
            grouped = _matches(
                cells, rf"^-?[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}({_literal(decimal)}\d*)?$"
            )
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
        if decimal != ".":
            # A point that is left is then no decimal mark, and must not pass for one.
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), decimal, ".")
        return cells

    def _refuse_near_numbers(self, is_number: Any) -> None:
        other = pc.invert(is_number)
        dressed = pc.and_(other, _matches(self._cells, _DRESSED))
        numeric = pc.or_(is_number, dressed)
        words = pc.invert(numeric)
        many = _count(numeric) > _count(words) or self._distinct(numeric) > 2 * self._distinct(words)
        if not many:
            return
        if not _any(dressed):
            if _count(other) == 1 and other[0].as_py():
                fix = "--missing {cell} if it marks a missing value, remove the line if it holds units"
                self._refuse(other, "is not a number, as the rest of the column is", fix)
            self._refuse(other, "is not a number, as most of the column is", "--missing {cell}")
        samples = pc.unique(self._cells.filter(dressed))[:1000].to_pylist()
        readings = _readings(samples)
        fixes = (
            f"--decimal {decimal!r}" + f" --thousands {mark!r}" * bool(mark) for decimal, mark in readings
        )
        # Between commas, a quoted "1,2" may as well be a list.
        is_evident = len(readings) == 1 and (
            readings[0] != (",", "") or self._options.separator not in (None, ",")
        )
        evident = {"decimal": readings[0][0], "thousands": readings[0][1] or None} if is_evident else {}
        if len(readings) == 2 and readings[0][1] == readings[1][1]:
            evident = {"thousands": readings[0][1]}
        self._refuse(dressed, "is not a plain number", " or ".join(fixes), True, **evident)

    def _refuse_points_between_thousands(self, plain: Any) -> None:
        options = self._options
        if options.decimal or options.thousands:
            return
        grouped, small = _matches(plain, r"^-?[1-9]\d{0,2}\.\d{3}$"), _matches(plain, r"^-?\d{1,3}$")
        if not _any(grouped) or not _all(pc.or_(grouped, small)):
            return
        # A program that writes three decimals writes them always, or else often only one or two.
        mixed = _any(pc.and_(small, pc.not_equal(plain, "0"))) and self._distinct(grouped) >= 3
        if mixed or options.separator == ";":
            fix = "--decimal . if the point marks decimals, or --thousands . if it marks thousands"
            self._refuse(grouped, "can be read in two ways", fix, or_text=False)

    def _require(self, good: Any, what: str) -> None:
        if _any(bad := pc.invert(good)):
            self._refuse(
                bad,
                f"is not {what}",
                "--missing {cell}, --decimal, --thousands or another --column-type",
                or_text=False,
            )

    def _refuse(self, mask: Any, problem: str, fix: str, or_text: bool = True, **evident: Any) -> None:
        row = pc.index(mask, True).as_py()
        cell = (self._cells[row].as_py() or "")[:60]
        advice = (
            f"Give {fix.replace('{cell}', shlex.quote(cell))}" if fix else "Save the column as plain numbers"
        )
        if fix == "--missing {cell}":
            advice += " if it marks a missing value"
        if or_text:
            advice += f", or give --column-type {shlex.quote(self._name + '=text')} if the column is text"
        raise Evident(f"Column {self._name!r}, {self._place(row)}: {cell!r} {problem}. {advice}.", **evident)

    def _distinct(self, mask: Any) -> int:
        return int(pc.count_distinct(self._cells.filter(mask)).as_py())


def _readings(samples: list[str]) -> list[tuple[str, str]]:
    """The decimal and thousands marks under which all of these cells are numbers."""
    fits = []
    for decimal in ".,":
        for thousands in ("", ",", ".", " ", "'", "_"):
            mark = {" ": f"[{_SPACES}]", "'": "['’]"}.get(thousands, re.escape(thousands))
            whole = rf"(\d+|[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}})"
            pattern = re.compile(rf"[-+]?{whole}({re.escape(decimal)}\d+)?([eE][-+]?\d+)?")
            if thousands != decimal and all(map(pattern.fullmatch, samples)):
                fits.append((decimal, thousands))
                break
    return fits


def _literal(mark: str) -> str:
    return f"\\x{{{ord(mark):x}}}"


def _matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, pattern)


def _count(mask: Any) -> int:
    return int(pc.sum(mask).as_py() or 0)


def _any(mask: Any) -> bool:
    return bool(pc.any(mask).as_py())


def _all(mask: Any) -> bool:
    """False for a column with no cells at all."""
    return bool(pc.all(mask).as_py())
