"""Numbers as people write them: grouped, in brackets, with a currency, a per cent sign or a unit."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bbdsl.data.files import arrow
from bbdsl.data.files.arrow import Mask, matches
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.stack import MISSING_FIX, Stack, count, first_in_column, some

_NUMBER = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity)|[-–]"
_SPACES = " \u00a0\u202f\u2009"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR"
_CODES += "|SGD|HKD|KRW|TRY|RUB|AED|SAR|ILS|THB|IDR|MYR|PHP|RON|ISK|NGN|KES|ARS|CLP|COP|TWD|UAH"
_SIGNS = "$¢-¥֏؋৲৳૱௹฿៛\u20a0-\u20cf﷼﹩＄￠￡￥￦"
_CURRENCY = rf"[A-Z]{{0,2}}[{_SIGNS}]|{_CODES}|(?:[kK]r|Rs|Rp|руб|грн)\.?|zł|Kč|Ft|Fr\.|lei|円|元|원"
# Arrow compiles a pattern at each call, and the class of all letters would take it milliseconds.
LETTERS = "A-Za-zÀ-ÖØ-öø-ԯ一-鿿"
_DIGITS = (
    rf"(?:(?:\d+|\d{{1,3}}(?:[,.'’_{_SPACES}]\d{{3}})+|\d{{1,2}}(?:,\d\d)+,\d{{3}})(?:[.,]\d*)??|[.,]\d+)"
    r"(?:[eE][-+]?\d+)?|(?i:inf|infinity)"
)
AMOUNT = (
    rf"^['=]?\"?(?P<sign>[-+(−–]?)(?P<before>{_CURRENCY}|%)?[{_SPACES}]*(?P<inner>[-(−]?)"
    rf"(?P<digits>{_DIGITS}|[-–])"
    # 120,- and 120:- are whole amounts of money.
    rf"(?:[,.:][-–])?(?P<close>\)?)[{_SPACES}]?(?P<after>{_CURRENCY}|[%{LETTERS}°µ][{LETTERS}²³/]{{0,9}})?"
    r"(?P<end>[-)]?)\"?$"
)
MONEY_OR_PERCENT = rf"[-(]?(?:{_CURRENCY}) ?-?\d.*|.*\d[{_SPACES}]?(?:{_CURRENCY}|%)\)?"
_SAVE_FIX = "Save the column as plain numbers"
_NO_DIGITS = bytes(byte for byte in range(256) if byte not in b"0123456789")


class Amounts:
    """Takes a stack's shapes apart. `_digits`, `_signs` and `_units` have an entry for each shape."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        parts = pc.extract_regex(stack.shapes[0], AMOUNT)
        sign, before, inner, digits, close, after, end = (part.fill_null("") for part in parts.flatten())
        self._digits, self._signs = digits, _joined(sign, inner, close, end)
        # A unit is a currency, a per cent sign, any other word after the number, or the empty text.
        self._unit_names, self._units = arrow.distinct(_joined(before, after))
        self._is_currency = matches(self._unit_names, _CURRENCY)
        is_money = self._is_currency[self._units]
        found = np.asarray(parts.is_valid()) & matches(self._signs, r"[-+−–]?|\(\)")
        # Accountants write 0 as "$ -". A dash alone may as well be a missing value.
        found &= is_money | ~matches(digits, "[-–]")
        self._found = stack.by_shape(found) & stack.filled
        self._is_measure = stack.by_shape(found & ~is_money & ~self._has_unit("%?")) & stack.filled

    def _has_unit(self, pattern: str) -> Mask:
        return matches(self._unit_names, pattern)[self._units]

    def numeric_columns(self) -> Mask:
        """Those that are empty or mostly numbers. Refuses one of them that has any other cell."""
        stack, measures = self._stack, self._is_measure
        numbers = self._found & ~measures
        sizes = measures & ~stack.by_shape(self._has_unit("st|nd|rd|th|[A-Z]"))
        if sizes.any():
            # Many values with few units are weights or lengths. "36 months" and "60 months" are classes.
            values = count(measures & stack.is_new)
            units = count(measures & first_in_column(np.where(measures, stack.by_shape(self._units), -1)))
            is_varied = values > np.minimum(10, count(measures) / 2)
            numbers |= sizes & is_varied & (units <= np.clip(values / 2, 1, 3))
        if not numbers.any():
            return ~some(stack.filled)
        only_marks = some(numbers) & stack.all(numbers | stack.like(r"[-–—?.*_]+|#[A-Z/0]+[!?]"))
        columns = stack.mostly(numbers) | only_marks | ~some(stack.filled)
        if (words := stack.filled & ~self._found & columns).any():
            fix, column = MISSING_FIX, words[some(words).argmax()]
            if stack.like("[-–—]").flat[words.argmax()]:
                fix += ", write 0 if it stands for zero"
            elif column.sum() == 1 and column[0]:
                fix += ", remove the line if it holds units"
            stack.refuse(words, "is not a number, though the column's other cells are", fix)
        fix = "Give --column-type {column}=number to drop a unit that all cells share"
        stack.refuse(measures & columns, "is not a plain number", fix)
        return columns

    def respelled(self, columns: Mask) -> tuple[pa.Array, np.ndarray]:
        """These columns' cells as Python writes numbers, with null elsewhere, and each column's unit."""
        stack, digits, cells = self._stack, self._digits, self._stack.filled & columns
        stack.require(self._found | ~cells, "a number")
        if thousands := stack.options.thousands:
            grouped = matches(digits, rf"{_grouped(thousands)}({_mark(stack.options.decimal_mark)}\d*)?")
            digits = pc.if_else(grouped, pc.replace_substring_regex(digits, _mark(thousands), ""), digits)
        digits = with_points(digits, stack.options)
        self._refuse_marks(cells & stack.by_shape(~matches(digits, _NUMBER)))
        # Each shape is respelled once, and then filled with the digits of each of its cells.
        shapes = _joined(pc.replace_substring_regex(self._signs, r"^[^+].*", "-"), digits)
        codes = pa.array(stack.shapes[1].ravel(), mask=~cells.ravel())
        texts, given = shapes.take(codes), arrow.content(stack.cells.filter(cells.ravel())).tobytes()
        content = arrow.content(texts).copy()
        content[np.flatnonzero(arrow.is_digit(content))] = bytearray(given.translate(None, _NO_DIGITS))
        texts = arrow.with_content(texts, content)
        if (is_dash := matches(digits, "[-–]")).any():
            texts = pc.if_else(pa.array(is_dash).take(codes), pa.scalar("0", texts.type), texts)
        return texts, self._column_units(cells & stack.by_shape(~matches(digits, r"[-–]|[0.]+")))

    def _column_units(self, nonzero: Mask) -> np.ndarray:
        units, names = self._stack.by_shape(self._units), np.array(self._unit_names.to_pylist())
        named = nonzero & (names != "")[units]
        first = np.take_along_axis(units, named.argmax(1, keepdims=True), 1)
        # A cell with no currency has the column's. Beside percentages, 5 may be 5% or 500%.
        differs = nonzero & (units != first) & some(named) & (named | ~self._is_currency[first])
        unit = names[first[some(differs).argmax(), 0]]
        self._stack.refuse(differs, f"is not in {unit}, as other cells are", _SAVE_FIX)
        return np.where(some(named), names[first], "")

    def _refuse_marks(self, unread: Mask) -> None:
        """Names the marks that would make these cells numbers. If only one choice would, it is evident."""
        if not unread.any():
            return
        stack = self._stack
        # Between commas, a quoted "1,2" may as well be a list. A column of such cells shows nothing.
        telling = unread
        if stack.options.separator in (None, ","):
            telling = unread & some(unread & ~stack.like(r"\d+,\d+"))
        if not (stack.options.decimal or stack.options.thousands):
            slipped = unread & slips(stack, ",")
            telling = telling & ~some(slipped)
            if not telling.any():
                refuse_slips(stack, slipped, ",")
        unread = telling if telling.any() else unread
        used = np.flatnonzero(np.bincount(stack.shapes[1][unread]))
        readings = _readings(self._digits.take(used))
        if not readings and some(unread).sum() > 1:
            # The columns disagree. The first one sets the marks, and another is then refused.
            self._refuse_marks(unread & (np.arange(len(unread)) == some(unread).argmax())[:, None])
        # In Quebec, 1,200 $ is a little over a dollar.
        is_english = self._has_unit(r"(US)?\$|£|¥|₹|USD|GBP") & ~matches(stack.shapes[0], rf".*[{_SPACES}]\$")
        if (".", ",") in readings and is_english[used].any():
            readings = [(".", ",")]
        evident = {}
        if len(readings) == 1 and telling.any():
            evident = {"decimal": readings[0][0], "thousands": readings[0][1]}
        elif len(readings) == 2 and readings[0][1] == readings[1][1]:
            evident = {"thousands": readings[0][1]}
        fixes = [f"--decimal {d!r} --thousands {t!r}" if t else f"--decimal {d!r}" for d, t in readings]
        fix = f"Give {' or '.join(fixes)}" if fixes else _SAVE_FIX
        if fixes and stack.options.decimal:
            fix += f". If other columns have the decimal mark {stack.options.decimal!r}, save all alike"
        stack.refuse(unread, "is not a plain number", fix, or_text=True, **evident)


def slips(stack: Stack, mark: str) -> Mask:
    """Cells such as 1,23 among 7,125 and 12,500. They may be mistyped, so they show no decimal mark."""
    start = rf"\D*[1-9]\d{{0,2}}{_mark(mark)}"
    grouped, odd, padded = (
        stack.like(rf"{start}({end})\D*") & stack.filled for end in (r"\d{3}", r"\d\d?|\d{4}", r"\d\d0")
    )
    # A program that wrote 1,23 for a fraction would have written 12,5.
    columns = some(padded) & stack.all(grouped | odd | stack.like(r"\D*\d+\D*"))
    return odd & columns & (count(grouped) >= 3) & (count(odd) <= most_slips(stack.rows))


def most_slips(rows: int) -> int:
    return 1 + rows // 50


def refuse_slips(stack: Stack, cells: Mask, mark: str) -> None:
    problem = f"may be mistyped: in the other cells, {mark!r} seems to stand between thousands"
    fix = f"Correct it, or give --decimal {mark!r} if it marks decimals"
    stack.refuse(cells, problem, fix, or_text=False)


def with_points(texts: pa.Array, options: ReadOptions) -> pa.Array:
    """A point that was there is then no decimal mark, and must not pass for one."""
    if options.decimal_mark == ".":
        return texts
    table = bytes.maketrans(f".{options.decimal_mark}".encode(), b"?.")
    return arrow.with_content(texts, arrow.content(texts).tobytes().translate(table))


def _readings(digits: pa.Array) -> list[tuple[str, str]]:
    """The decimal and thousands marks under which all of these are numbers."""
    fits = []
    for decimal in ".,":
        for thousands in ("", ",", ".", " ", "'", "_"):
            number = rf"(\d*|{_grouped(thousands)})({_mark(decimal)}\d+)?([eE][-+]?\d+)?"
            if thousands != decimal and matches(digits, number).all():
                fits.append((decimal, thousands))
                break
    return fits


def _grouped(thousands: str) -> str:
    return rf"[1-9]\d{{0,2}}({_mark(thousands)}\d{{2,3}})*{_mark(thousands)}\d{{3}}"


def _mark(mark: str) -> str:
    return {" ": f"[{_SPACES}]", "'": "['’]"}.get(mark) or re.escape(mark)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))
