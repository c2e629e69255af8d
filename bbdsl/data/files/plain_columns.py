"""Reads columns of plain numbers, texts or truths, many at a time. `cells` reads the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files import amounts, dates
from bbdsl.data.files.cells import ABSENT, Typed, as_pandas_text, may_group_thousands
from bbdsl.data.files.matching import Mask, as_mask, matches, translated
from bbdsl.data.files.options import ReadOptions

Columns = dict[str, pa.ChunkedArray]
_BATCH_CELLS = 1 << 18
_FIRST_ROWS = 8
_EMPTY = ("", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL")
# By its count of digits, the least that a whole number can be. A float holds 15 digits exactly.
_LEAST = np.array([np.inf, 0, *10.0 ** np.arange(1, 15), np.inf])
_TOO_MUCH = np.maximum(10 * _LEAST, 10)
# What a cell may be. A column has the bits of all its cells.
_WORD, _TRUE, _FALSE, _NOTHING, _NUMBER_OR_DATE = 1, 2, 4, 8, 16


def read(columns: Columns, only_numbers: set[str], options: ReadOptions) -> dict[str, Typed]:
    """Those of the columns that are plain. Each is tried as what its first cells suggest."""
    if not columns:
        return {}
    first = _stacked([column.slice(0, _FIRST_ROWS) for column in columns.values()]).fill_null("")
    likely = matches(first, rf" *([-+.,\deE]+|{'|'.join(_EMPTY)}) *") & ~matches(first, r"\d+-\d+-\d+")
    is_numeric = dict(zip(columns, map(all, likely.reshape(len(columns), -1).tolist()), strict=True))
    typed: dict[str, Typed] = {}
    for names in _batches([name for name in columns if is_numeric[name]], columns):
        typed.update(_read_numbers(names, columns, options))
    for names in _batches(
        [name for name in columns if not is_numeric[name] and name not in only_numbers], columns
    ):
        typed.update(_read_words(names, columns, options))
    return typed


def _read_words(names: list[str], columns: Columns, options: ReadOptions) -> Iterator[tuple[str, Typed]]:
    stacked = _stacked([columns[name] for name in names])
    stored = stacked.unique()
    values = _without(pc.utf8_trim_whitespace(stored), ["", *(mark.strip() for mark in options.missing)])
    kinds, is_tidy = _kinds(values), values.equals(stored)
    if is_tidy and (kinds == _WORD).all():
        yield from ((name, Typed(as_pandas_text(columns[name]))) for name in names)
        return
    codes = np.asarray(pc.index_in(stacked, stored)).reshape(len(names), -1)
    kinds = kinds.take(codes)
    for at, (name, found) in enumerate(zip(names, np.bitwise_or.reduce(kinds, 1).tolist(), strict=True)):
        if found & _WORD and not found & _NUMBER_OR_DATE:
            yield name, Typed(as_pandas_text(columns[name] if is_tidy else values.take(codes[at])))
        elif not found & ~(_TRUE | _FALSE):
            yield name, Typed(kinds[at] == _TRUE)


def _kinds(values: Any) -> NDArray[np.uint8]:
    words = pc.ascii_lower(values.fill_null(ABSENT[0]))
    tests = {
        _TRUE: as_mask(pc.equal(words, "true")),
        _FALSE: as_mask(pc.equal(words, "false")),
        _NOTHING: as_mask(pc.is_in(words, pa.array(ABSENT, words.type))),
    }
    # The full pattern takes a millisecond to compile.
    if as_mask(pc.match_substring_regex(words, r"\d|inf(inity)?$|[-–]\W*$")).any():
        tests[_NUMBER_OR_DATE] = matches(values, f"{amounts.AMOUNT}|{dates.DATE_LIKE}")
    return np.select(list(tests.values()), list(tests), _WORD).astype(np.uint8)


def _batches(names: list[str], columns: Columns) -> Iterator[list[str]]:
    step = max(1, _BATCH_CELLS // len(columns[names[0]])) if names else 1
    return (names[start : start + step] for start in range(0, len(names), step))


def _stacked(columns: list[pa.ChunkedArray]) -> Any:
    if len(columns) == 1:
        return columns[0]
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def _read_numbers(names: list[str], columns: Columns, options: ReadOptions) -> Iterator[tuple[str, Typed]]:
    try:
        texts, numbers = _parsed(_stacked([columns[name] for name in names]), options)
    except pa.ArrowInvalid:
        if len(names) > 1:
            yield from _read_numbers(names[: len(names) // 2], columns, options)
            yield from _read_numbers(names[len(names) // 2 :], columns, options)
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
    digits, magnitudes = lengths - np.signbit(numbers), np.abs(numbers)
    return (
        whole
        & (_LEAST.take(digits, mode="clip") <= magnitudes)
        & (magnitudes < _TOO_MUCH.take(digits, mode="clip"))
    )


def _parsed(texts: Any, options: ReadOptions) -> tuple[Any, Any]:
    if options.missing:
        texts = _without(pc.utf8_trim_whitespace(texts), [mark.strip() for mark in options.missing])
    if options.decimal_mark != ".":
        texts = translated(texts, f".{options.decimal_mark}", "?.")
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
