"""Reads the columns that hold numbers as a program writes them, many at a time. `cells` reads the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files.cells import Typed, may_group_thousands
from bbdsl.data.files.matching import Mask, as_mask, matches
from bbdsl.data.files.options import ReadOptions

_BATCH_CELLS = 1 << 18
_FIRST_ROWS = 3
_EMPTY = ("", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL")
# By its count of digits, the least that a whole number can be. A float holds 15 digits exactly.
_LEAST = np.array([np.inf, 0, *10.0 ** np.arange(1, 15), np.inf])


def read(columns: dict[str, pa.ChunkedArray], options: ReadOptions) -> dict[str, Typed]:
    if not columns:
        return {}
    first = _stacked([column.slice(0, _FIRST_ROWS) for column in columns.values()]).fill_null("")
    likely = matches(first, rf" *([-+.,\deE]+|{'|'.join(_EMPTY)}) *") & ~matches(first, r"\d+-\d+-\d+")
    names = [
        name for name, cells in zip(columns, likely.reshape(len(columns), -1), strict=True) if cells.all()
    ]
    step = max(1, _BATCH_CELLS // len(next(iter(columns.values()))))
    batches = (names[start : start + step] for start in range(0, len(names), step))
    return {name: typed for batch in batches for name, typed in _read_batch(batch, columns, options)}


def _stacked(columns: list[pa.ChunkedArray]) -> Any:
    if len(columns) == 1:
        return columns[0]
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def _read_batch(
    names: list[str], columns: dict[str, pa.ChunkedArray], options: ReadOptions
) -> Iterator[tuple[str, Typed]]:
    try:
        texts, numbers = _parsed(_stacked([columns[name] for name in names]), options)
    except pa.ArrowInvalid:
        if len(names) > 1:
            yield from _read_batch(names[: len(names) // 2], columns, options)
            yield from _read_batch(names[len(names) // 2 :], columns, options)
        return
    numbers = numbers.reshape(len(names), -1)
    whole = numbers == np.rint(numbers)
    bare = _is_bare(texts, numbers, whole)
    is_int, not_bare = np.asarray(bare.all(1)), whole & ~bare
    is_doubtful = np.zeros(len(names), bool)
    if not_bare.any():
        # 1.0 is a real. 01 may be a postcode.
        places = np.flatnonzero(not_bare)
        has_point = as_mask(pc.match_substring(texts.filter(not_bare.ravel()), "."))
        is_doubtful[places[~has_point] // numbers.shape[1]] = True
    is_widened = bare.any(1) & ~not_bare.any(1)
    if not (options.decimal or options.thousands):
        for at in np.flatnonzero(~is_int & ((options.separator == ";") | bare.any(1))).tolist():
            if may_group_thousands(columns[names[at]].slice(0, 50).to_pylist()):
                is_doubtful[at] |= not (bare[at] | np.isnan(numbers[at])).all()
    for at, name in enumerate(names):
        if is_int[at]:
            yield name, Typed(numbers[at].astype(np.int64))
        elif not is_doubtful[at]:
            yield name, Typed(numbers[at], "int64" if is_widened[at] else None)


def _is_bare(texts: Any, numbers: NDArray[np.float64], whole: Mask) -> Mask:
    """Whether each number is written with its digits and no more: not as 1.0, 01 or +1."""
    if not whole.any():
        return whole
    lengths = pc.binary_length(texts)
    lengths = np.asarray(lengths.fill_null(0) if lengths.null_count else lengths).reshape(numbers.shape)
    least, sizes = _LEAST.take(lengths - np.signbit(numbers), mode="clip"), np.abs(numbers)
    return whole & (least <= sizes) & (sizes < np.maximum(10 * least, 10))


def _parsed(texts: Any, options: ReadOptions) -> tuple[Any, Any]:
    if options.missing:
        texts = _without(pc.utf8_trim_whitespace(texts), [mark.strip() for mark in options.missing])
    if options.decimal_mark != ".":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), options.decimal_mark, ".")
    try:
        # A cast that fails is slow, so a few cells go first.
        texts.slice(0, 1000).cast(pa.float64())
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        texts = _without(pc.ascii_trim_whitespace(texts), _EMPTY)
        numbers = texts.cast(pa.float64())
    return texts, numbers.to_numpy(zero_copy_only=False)


def _without(texts: Any, marks: Any) -> Any:
    return pc.if_else(pc.is_in(texts, pa.array(marks, texts.type)), None, texts)
