"""Columns of numbers. Arrow reads them, once `amounts` has respelled any that it cannot."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files import amounts, arrow
from bbdsl.data.files.arrow import Mask, matches
from bbdsl.data.files.stack import Found, Stack, Typed, count, places, some

GROUPED, _WHOLE = r"[-+]?[1-9]\d{0,2}\.\d{3}", r"[-+]?\d+"
POINT_FIX = "Give --decimal . if the point marks decimals, or --thousands . if it marks thousands"
# A float holds every whole number below the first, and an int64 every one up to the second.
_EXACT, _LARGEST = 2.0**53, 1e18


def read(stack: Stack, kind: str | None) -> Found:
    texts = amounts.with_points(arrow.only(stack.cells, stack.filled), stack.options)
    columns, units = np.ones((len(stack.names), 1), bool), np.full((len(stack.names), 1), "")
    try:
        # A cast that fails is slow, so a few cells go first.
        texts[:: len(texts) // 100 + 1].cast(pa.float64())
        numbers = stack.by_column(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        parsed = amounts.Amounts(stack)
        columns = columns if kind else parsed.numeric_columns()
        if not columns.any():
            return
        texts, units = parsed.respelled(columns)
        numbers = stack.by_column(texts.cast(pa.float64()))

    is_round = numbers == np.rint(numbers)
    is_whole = _written_whole(texts, is_round)
    may_be_int = (units == "") & (kind != "float")
    is_int = may_be_int & stack.all(is_whole)
    _refuse_two_ways(stack, texts, units, some(is_whole & (numbers != 0)), columns & ~is_int)
    if kind is None and is_int.any():
        columns &= ~(is_int & some(is_whole & stack.by_column(_is_code(texts))))
    if kind == "int":
        is_int, is_whole = columns, is_round & (np.abs(numbers) <= _LARGEST) & (units != "%")
        fractions = stack.filled & ~is_whole
        stack.refuse(fractions, "is not a whole number", "Give another --column-type", or_text=False)
    if stack.options.missing:
        numbers = np.where(np.isin(numbers, stack.options.missing_numbers), np.nan, numbers)
    if (units == "%").any():
        numbers = np.where(units == "%", _hundredths(numbers), numbers)
    is_widened = may_be_int & some(is_whole) & ~some(is_round & ~is_whole)
    # NaN in a column that is no int, or that has a missing cell.
    largest = np.where(is_int[:, 0], np.maximum(numbers.max(1), -numbers.min(1)), np.nan).tolist()
    for at in places(columns):
        if largest[at] < _EXACT:
            yield at, Typed(numbers[at].astype(np.int64))
        elif largest[at] <= _LARGEST:
            exact = texts.slice(at * stack.rows, stack.rows).cast(pa.decimal128(38))
            yield at, Typed(np.array(exact.cast(pa.int64())))
        else:
            yield at, Typed(numbers[at].copy(), "int64" if is_widened[at, 0] else None, unit=units[at, 0])


def _written_whole(texts: pa.Array, is_round: Mask) -> Mask:
    """Those with no point and no exponent. 1.0 is a real."""
    texts = texts if is_round.all() else texts.filter(is_round.ravel())
    content, is_whole = arrow.content(texts), np.zeros_like(is_round)
    points = np.count_nonzero(content == ord("."))
    if not points and content.max(initial=0) <= ord("9"):
        return is_round
    if points < len(texts):
        is_whole[is_round] = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "+-"))
    return is_whole


def _is_code(texts: pa.Array) -> Mask:
    """Postcodes and long identifiers would lose digits as numbers."""
    offsets = arrow.offsets(texts)
    lengths, first = np.diff(offsets), arrow.content(texts).take(offsets[:-1], mode="clip")
    return ((first == ord("0")) & (lengths > 1)) | (lengths > 19) | ((lengths == 19) & arrow.is_digit(first))


def _hundredths(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dividing whole numbers gives the very number that 0.007 would, which dividing 0.7 by 100 may not."""
    scale = np.select([np.abs(numbers) < 1e6, np.abs(numbers) < 1e12], [1e9, 1e3], 1)
    whole = np.rint(numbers * scale)
    return np.where(whole / scale == numbers, whole / (100 * scale), numbers / 100)


def _refuse_two_ways(stack: Stack, texts: pa.Array, units: np.ndarray, has_whole: Mask, among: Mask) -> None:
    """1.200 may be twelve hundred."""
    is_foreign = (stack.options.separator == ";") | ~np.isin(units, ["", "%", "$", "£"])
    among = among & (is_foreign | has_whole)
    if stack.options.decimal or stack.options.thousands or not among.any():
        return
    doubtful = stack.filled & among
    # The first rows clear most columns.
    for rows in (2, 20, 200, stack.rows):
        cells = np.ravel_multi_index(doubtful[:, :rows].nonzero(), doubtful.shape)
        decimals = cells[~matches(texts.take(cells), f"{GROUPED}|{_WHOLE}")]
        counts = np.bincount(decimals // stack.rows, minlength=len(doubtful))
        doubtful[counts > amounts.most_slips(rows)] = False
        if not doubtful.any():
            return
    grouped = doubtful & stack.by_column(matches(texts, GROUPED)) & (counts == 0)[:, None]
    # A program that writes three decimals writes them always, or else often fewer, and no last 0.
    is_padded = some(grouped & stack.by_column(matches(texts, ".*0")))
    grouped &= is_foreign | is_padded | (count(grouped & stack.is_new) >= 3)
    stack.refuse(grouped, "can be read in two ways", POINT_FIX, or_text=False)
    amounts.refuse_slips(stack, doubtful & amounts.slips(stack, "."), ".")
