"""Gives a column of text its type, from all of its cells, or says which cell stands in the way."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files import amounts, dates
from bbdsl.data.files.matching import Mask, as_mask, matches
from bbdsl.data.files.options import Evident, ReadOptions
from bbdsl.errors import DataError

# Among numbers or dates these can only mean a missing value. Among texts they are texts: NA is Namibia.
ABSENT = ["na", "n/a", "#n/a", "nan", "nat", "null", "<na>"]
_GROUPED, _SMALL = r"[1-9]\d{0,2}\.\d{3}", r"\d{1,3}"
_SAMPLE = 500
# Before pandas 3, this is `object`.
_TEXT = pd.Series([""]).dtype
_MISSING_FIX = "Give --missing {cell} if it marks a missing value"
_SAVE_FIX = "Save the column as plain numbers"


class Typed(NamedTuple):
    cells: Any
    # For a float column, the type that it would have without its fractions and missing cells.
    narrower: str | None = None
    # For dates, the order of day and month, if they leave no doubt of it.
    date_order: str | None = None


class CellRefused(Evident):
    """Knows its row. Finding the row's line takes a pass over the file, so that waits for `at`."""

    def __init__(self, column: str, row: int, problem: str, **options: Any) -> None:
        super().__init__(problem, **options)
        self._column, self._row = column, row

    def at(self, place: Callable[[int], str]) -> DataError:
        return DataError(f"Column {self._column!r}, {place(self._row)}: {self}")


def may_group_thousands(cells: list[str | None]) -> bool:
    return all(re.fullmatch(rf"[-+]?({_GROUPED}|{_SMALL})|\D*", cell.strip()) for cell in cells if cell)


def as_pandas_text(cells: Any) -> Any:
    if isinstance(_TEXT, pd.StringDtype):
        return pd.arrays.ArrowStringArray(cells, dtype=_TEXT)
    return cells.to_pandas()


class TextColumn:
    """Works on the column's different values, which are often few."""

    def __init__(self, name: str, cells: Any, options: ReadOptions) -> None:
        self._name, self._options = name, options
        coded = cells.cast(pa.large_string()).dictionary_encode().combine_chunks()
        self._values, self._codes = pc.utf8_trim_whitespace(coded.dictionary), coded.indices
        self._is_blank = np.asarray(pc.binary_length(self._values)) == 0
        if options.missing:
            marks = pa.array([mark.strip() for mark in options.missing], self._values.type)
            self._is_blank |= as_mask(pc.is_in(self._values, marks))

    def typed(self, kind: str | None, is_target: bool = False) -> Typed:
        if kind in ("text", "category"):
            return Typed(self._text().astype("category") if kind == "category" else self._text())
        if kind == "bool" or (kind is None and self._all(matches(self._values, "(?i:true|false)"))):
            return self._truths()
        typed = None
        if kind == "date" or (kind is None and not is_target):
            typed = self._dates(required=kind == "date")
        typed = typed or self._numbers(kind)
        if typed is None and is_target and (absent := ~self._filled & ~self._is_blank).any():
            self._refuse(absent, "may be a class or a missing label", "Give --missing {cell}")
        return typed or Typed(self._text())

    @cached_property
    def _filled(self) -> Mask:
        absent = pc.is_in(pc.utf8_lower(self._values), pa.array(ABSENT, self._values.type))
        return ~self._is_blank & ~as_mask(absent)

    @cached_property
    def _rows(self) -> NDArray[Any]:
        """Each row's value, and -1 where it has none."""
        return np.asarray(self._codes.fill_null(-1))

    @cached_property
    def _counts(self) -> NDArray[Any]:
        return np.bincount(self._rows + 1, minlength=len(self._values) + 1)[1:]

    def _all(self, mask: Mask) -> bool:
        return bool(self._filled.any() and mask[self._filled].all())

    def _is_mostly(self, mask: Mask) -> bool:
        mask, rest = mask & self._filled, ~mask & self._filled
        return bool(self._counts[mask].sum() > self._counts[rest].sum() or mask.sum() > 2 * rest.sum())

    def _sample(self) -> Any:
        """The first values, among which the common ones are, and others from all over the column."""
        count = len(self._values)
        if count <= 2 * _SAMPLE:
            return self._values
        return self._values.take(np.r_[:_SAMPLE, _SAMPLE : count : count // _SAMPLE])

    def _text(self) -> Any:
        return as_pandas_text(pc.if_else(self._is_blank, None, self._values).take(self._codes))

    def _spread(self, values: NDArray[Any], missing: Any) -> NDArray[Any]:
        """From one entry for each value to one for each row."""
        if self._filled.all() and not self._codes.null_count:
            return values[self._rows]
        return np.append(np.where(self._filled, values, missing), missing)[self._rows]

    def _truths(self) -> Typed:
        self._require(matches(self._values, "(?i:true|false|yes|no|1|0)"), "true or false")
        cells = self._spread(matches(self._values, "(?i:true|yes|1)"), np.nan)
        return Typed(cells, None if cells.dtype == bool else "bool")

    def _dates(self, required: bool) -> Typed | None:
        times = np.full(len(self._values), np.datetime64("NaT", "us"))
        if (
            self._filled.any()
            and (in_iso_form := dates.in_iso_form(self._values.filter(self._filled))) is not None
        ):
            times[self._filled] = in_iso_form
            return Typed(self._spread(times, np.datetime64("NaT", "us")))
        if not required and not matches(self._sample(), dates.DATE_LIKE).any():
            return None
        texts = dates.respelled(self._values, stated=required)
        found = self._filled & matches(texts, dates.DATE)
        readings = {}
        for order, read in dates.readings(texts.filter(found), self._options.date_order).items():
            readings[order] = times.copy()
            readings[order][found] = read
        valid = {order: ~np.isnat(read) for order, read in readings.items()}
        best = max(valid, key=lambda order: valid[order].sum())
        if not required and not self._is_mostly(found if self._options.date_order else valid[best]):
            if self._is_mostly(unread := self._filled & ~found & matches(self._values, dates.DATE_LIKE)):
                fix = "Write the dates as 2024-02-29"
                if matches(self._values.filter(unread), r"[A-Za-z]+-\d\d").all():
                    fix = f"Give {self._type_option('date')} if it is a month and a year"
                self._refuse(unread, "looks like a date, but its form leaves doubt", fix)
            return None
        if (bad := self._filled & ~valid[best]).any():
            is_ordered = found[bad.argmax()] and not matches(self._values.filter(bad), r"\d{4}.*").any()
            problem = f"is not a date in the order {best}" if is_ordered else "is not a date"
            self._refuse(bad, f"{problem}, unlike most of the column", _MISSING_FIX)
        fitting = [order for order in valid if self._all(valid[order])]
        for order in fitting:
            if (differs := self._filled & (readings[order] != readings[best])).any():
                at = differs.argmax()
                fix = " or ".join(f"--date-order {o} for {readings[o][at].astype('M8[D]')}" for o in fitting)
                self._refuse(differs, "is a date that can be read in more than one way", f"Give {fix}")
        shown = best if len(fitting) < len(valid) else None
        return Typed(self._spread(readings[best], np.datetime64("NaT", "us")), date_order=shown)

    def _numbers(self, kind: str | None) -> Typed | None:
        if kind is None and self._filled.any() and not amounts.parse(self._sample()).found.any():
            return None
        self._ask_for_marks(kind)
        parsed = amounts.parse(self._values)
        found = parsed.found & self._filled
        if kind is None and self._filled.any() and not self._is_numeric(parsed):
            return None
        if kind is None:
            self._refuse_words(parsed)
        self._require(found, "a number")
        digits = amounts.in_python_form(parsed.digits, self._options)
        self._check_marks(parsed, digits, kind)
        digits = pc.if_else(found, digits, pa.scalar("0", digits.type))
        is_whole = matches(digits, r"\d+") & found
        unit = self._unit(parsed, found & ~matches(digits, r"[0.]+"))
        # Postcodes and long identifiers would lose digits as numbers.
        is_code = (~parsed.negative & matches(digits, r"0\d+")) | matches(digits, r"\d{19,}")
        if kind is None and not unit and self._all(is_whole) and is_code.any():
            return None
        signs = np.where(parsed.negative, -1, 1)
        if kind == "int":
            digits = pc.replace_substring_regex(digits, r"\.0*$", "")
            is_whole = matches(digits, r"\d{1,18}") & self._filled & (unit != "%")
            if not is_whole.all():
                self._refuse(~is_whole, "is not a whole number", "Give another --column-type", or_text=False)
        is_short = matches(digits, r"\d{1,18}").all()
        if kind == "int" or (kind != "float" and not unit and is_whole.all() and is_short):
            return Typed(self._spread(signs * np.asarray(digits.cast(pa.int64())), np.nan))
        numbers = np.array(digits.cast(pa.float64()))
        if unit == "%":
            # Moving the point gives the number that 0.07 would, which dividing 7 by 100 may not.
            numbers = np.array([float(f"{number / 100:.15g}") for number in numbers.tolist()])
        is_inferred = kind is None and not unit and is_whole.any()
        is_widened = is_inferred and np.array_equal(is_whole, found & (numbers == np.rint(numbers)))
        return Typed(self._spread(signs * numbers, np.nan), "int64" if is_widened else None)

    def _ask_for_marks(self, kind: str | None) -> None:
        """A sample can show the file's decimal mark, before a long column is read with the wrong one."""
        if len(self._values) > 4 * _SAMPLE:
            try:
                TextColumn(self._name, pa.chunked_array([self._sample()]), self._options)._numbers(kind)
            except CellRefused as refused:
                if refused.changes(self._options):
                    raise

    def _is_numeric(self, parsed: amounts.Amounts) -> bool:
        numbers, measures = parsed.found & ~parsed.has_other_unit, parsed.has_other_unit
        # Many values with few units are weights or lengths. "36 months" and "60 months" are classes.
        is_varied = measures.sum() > min(10, self._counts[measures].sum() / 2)
        units = parsed.units.filter(measures).unique()
        if is_varied and len(units) <= min(3, max(1, measures.sum() / 2)):
            numbers = numbers | (measures & ~matches(parsed.units, "st|nd|rd|th|[A-Z]"))
        only_marks = self._all(numbers | matches(self._values, r"[-–—?.*_]+|#[A-Z/0]+[!?]"))
        return self._is_mostly(numbers) or bool(only_marks and numbers.any())

    def _refuse_words(self, parsed: amounts.Amounts) -> None:
        if (words := self._filled & ~parsed.found).any():
            fix = _MISSING_FIX
            if matches(self._values.filter(words)[:1], "[-–—]")[0]:
                fix += ", write 0 if it stands for zero"
            elif self._counts[words].sum() == 1 and words[self._rows[0]]:
                fix += ", remove the line if it holds units"
            self._refuse(words, "is not a number, though the column's other cells are", fix)
        if parsed.has_other_unit.any():
            fix = f"Give {self._type_option('number')} to drop a unit that all cells share"
            self._refuse(parsed.has_other_unit, "is not a plain number", fix)

    def _unit(self, parsed: amounts.Amounts, nonzero: Mask) -> str:
        units = parsed.units.filter(nonzero).unique().to_pylist()
        named = [unit for unit in units if unit]
        # A cell with no currency has the column's. Beside percentages, 5 may be 5% or 500%.
        if len(named) > 1 or (len(units) > 1 and not amounts.is_currency(named[0])):
            differs = nonzero & ~as_mask(pc.equal(parsed.units, named[0]))
            if len(named) > 1:
                differs &= ~as_mask(pc.equal(parsed.units, ""))
            self._refuse(differs, f"is not in {named[0]}, as other cells are", _SAVE_FIX)
        return named[0] if named else ""

    def _check_marks(self, parsed: amounts.Amounts, digits: Any, kind: str | None) -> None:
        options, filled = self._options, self._filled
        if (unread := filled & ~matches(digits, amounts.NUMBER)).any():
            readings = amounts.readings(parsed.digits.filter(unread))
            if (".", ",") in readings and matches(
                parsed.units.filter(unread), r"(US)?\$|£|¥|₹|USD|GBP"
            ).all():
                readings = [(".", ",")]
            evident: dict[str, Any] = {}
            # Between commas, a quoted "1,2" may as well be a list.
            may_be_list = options.separator in (None, ",") and matches(self._values, r"\d+,\d+")[unread].all()
            if len(readings) == 1 and not (readings[0] == (",", "") and may_be_list):
                evident = {"decimal": readings[0][0], "thousands": readings[0][1]}
            elif len(readings) == 2 and readings[0][1] == readings[1][1]:
                evident = {"thousands": readings[0][1]}
            fixes = [f"--decimal {d!r} --thousands {t!r}" if t else f"--decimal {d!r}" for d, t in readings]
            fix = f"Give {' or '.join(fixes)}" if fixes else _SAVE_FIX
            self._refuse(unread, "is not a plain number", fix, **evident)
        if kind is not None or options.decimal or options.thousands:
            return
        grouped, small = matches(digits, _GROUPED) & filled, matches(digits, _SMALL) & filled
        if grouped.any() and self._all(grouped | small):
            # A program that writes three decimals writes them always, or else often only one or two.
            is_mixed = (small & ~matches(digits, "0")).any() and grouped.sum() >= 3
            if is_mixed or options.separator == ";" or not matches(parsed.units, r"[%$£]?").all():
                fix = "Give --decimal . if the point marks decimals, or --thousands . if it marks thousands"
                self._refuse(grouped, "can be read in two ways", fix, or_text=False)

    def _require(self, good: Mask, what: str) -> None:
        if (bad := self._filled & ~good).any():
            self._refuse(bad, f"is not {what}", f"{_MISSING_FIX}, or another --column-type", or_text=False)

    def _type_option(self, kind: str) -> str:
        return f"--column-type {shlex.quote(f'{self._name}={kind}')}"

    def _refuse(self, mask: Mask, problem: str, fix: str, or_text: bool = True, **evident: Any) -> NoReturn:
        value = int(mask.argmax())
        cell = self._values[value].as_py()[:60]
        advice = fix.replace("{cell}", shlex.quote(cell))
        if or_text:
            advice += f", or give {self._type_option('text')} if the column is text"
        row = int((self._rows == value).argmax())
        raise CellRefused(self._name, row, f"{cell!r} {problem}. {advice}.", **evident)
