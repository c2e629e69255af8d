"""Numbers as people write them: grouped, in brackets, with a currency, a per cent sign or a unit."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files.matching import Mask, as_mask, matches, translated
from bbdsl.data.files.options import ReadOptions

NUMBER = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity)"
_SPACES = " \u00a0\u202f\u2009"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR"
_CODES += "|SGD|HKD|KRW|TRY|RUB|AED|SAR|ILS|THB|IDR|MYR|PHP|RON|ISK|NGN|KES|ARS|CLP|COP|TWD|UAH"
_CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|(?:[kK]r|Rs|Rp|руб|грн)\.?|zł|Kč|Ft|Fr\.|lei|円|元|원"
# Arrow compiles a pattern at each call, and the class of all letters would take it milliseconds.
LETTERS = "A-Za-zÀ-ÖØ-öø-ԯ一-鿿"
_DIGITS = (
    rf"(?:(?:\d+|\d{{1,3}}(?:[,.'’_{_SPACES}]\d{{3}})+|\d{{1,2}}(?:,\d\d)+,\d{{3}})(?:[.,]\d*)??|[.,]\d+)"
    r"(?:[eE][-+]?\d+)?|(?i:inf|infinity)"
)
AMOUNT = (
    rf"^(?P<lead>['=]?\"?(?P<sign>[-+(−–]?)(?P<before>{_CURRENCY}|%)?[{_SPACES}]*(?P<inner>[-(−]?))"
    rf"(?P<digits>{_DIGITS}|[-–])"
    # 120,- and 120:- are whole amounts of money.
    rf"(?:[,.:][-–])?(?P<close>\)?)[{_SPACES}]?(?P<after>{_CURRENCY}|[%{LETTERS}°µ][{LETTERS}²³/]{{0,9}})?"
    r"(?P<end>[-)]?)\"?$"
)
MONEY_OR_PERCENT = rf"[-(]?(?:{_CURRENCY}) ?-?\d.*|.*\d[{_SPACES}]?(?:{_CURRENCY}|%)\)?"


class Amounts(NamedTuple):
    # Where this is false, the other fields say nothing.
    found: Mask
    digits: Any
    negative: Mask
    # A currency, a per cent sign, any other word after the number, or the empty text.
    units: Any
    has_other_unit: Mask


def parse(texts: Any) -> Amounts:
    """Taking a text apart is slow, so it is done once for all the texts that differ only in their digits."""
    coded = translated(texts, "123456789", "0" * 9).dictionary_encode()
    shapes, codes = coded.dictionary, np.asarray(coded.indices)
    parts = pc.extract_regex(shapes, AMOUNT)
    lead, sign, before, inner, digits, close, after, end = (part.fill_null("") for part in parts.flatten())
    signs, units = _joined(sign, inner, close, end), _joined(before, after)
    is_money, is_dash = matches(units, _CURRENCY), matches(digits, "[-–]")
    # Accountants write 0 as "$ -". A dash alone may as well be a missing value.
    found = as_mask(parts.is_valid()) & matches(signs, r"[-+−–]?|\(\)") & (is_money | ~is_dash)
    other = found & ~is_money & ~matches(units, "%?")
    starts, lengths = (np.asarray(pc.binary_length(part))[codes] for part in (lead, digits))
    digits = pc.if_else(is_dash[codes], pa.scalar("0", pa.large_string()), _parts(texts, starts, lengths))
    return Amounts(found[codes], digits, ~matches(signs, r"\+?")[codes], units.take(codes), other[codes])


def _parts(texts: Any, starts: NDArray[Any], lengths: NDArray[Any]) -> Any:
    """So many bytes of each text. The content is cut before and after each part, and the rest left out."""
    _, offsets, content = texts.buffers()
    starts = starts + np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts)]
    cuts = np.append(0, np.column_stack([starts, starts + lengths]))
    pieces = pa.Array.from_buffers(texts.type, len(cuts) - 1, [None, pa.py_buffer(cuts), content])
    return pieces.take(np.arange(1, len(pieces), 2))


def is_currency(unit: str) -> bool:
    return bool(matches(pa.array([unit]), _CURRENCY)[0])


def in_python_form(digits: Any, options: ReadOptions) -> Any:
    decimal, thousands = options.decimal_mark, options.thousands
    if thousands:
        mark = _mark(thousands)
        grouped = matches(digits, rf"[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}({_mark(decimal)}\d*)?")
        digits = pc.if_else(grouped, pc.replace_substring_regex(digits, mark, ""), digits)
    if decimal != ".":
        # A point that is left is then no decimal mark, and must not pass for one.
        digits = translated(digits, f".{decimal}", "?.")
    return digits


def readings(digits: Any) -> list[tuple[str, str]]:
    """The decimal and thousands marks under which all of these are numbers."""
    fits = []
    for decimal in ".,":
        for thousands in ("", ",", ".", " ", "'", "_"):
            mark = _mark(thousands)
            whole = rf"(\d*|[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}})"
            if thousands != decimal and np.all(
                matches(digits, rf"{whole}({_mark(decimal)}\d+)?([eE][-+]?\d+)?")
            ):
                fits.append((decimal, thousands))
                break
    return fits


def _mark(mark: str) -> str:
    return {" ": f"[{_SPACES}]", "'": "['’]"}.get(mark) or re.escape(mark)


def _joined(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))
