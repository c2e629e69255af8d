"""Columns of text, stacked so that one call of Arrow or numpy treats them all."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files import arrow
from bbdsl.data.files.arrow import Mask
from bbdsl.data.files.options import Evident, ReadOptions

# Among numbers or dates these can only mean a missing value. Among texts they are texts: NA is Namibia.
ABSENT = ["na", "n/a", "#n/a", "nan", "-nan", "nat", "null", "<na>"]
MISSING_FIX = "Give --missing {cell} if it marks a missing value"


class Typed(NamedTuple):
    cells: np.ndarray | pd.api.extensions.ExtensionArray | pd.Series
    # For a float column, the type that it would have without its fractions and missing cells.
    narrower: str | None = None
    # For dates, the order of day and month, if they leave no doubt of it.
    date_order: str | None = None
    # For amounts, the currency or the per cent sign.
    unit: str = ""
    # Whether it is as a Parquet file holds it, where a text keeps the spaces around it.
    is_stored: bool = False
    # For dates, whether each had an offset, by which it was converted.
    is_utc: bool = False


# What the reader of one type gives: the stack's columns of that type, by their places.
Found = Iterator[tuple[int, Typed]]


class CellRefused(Evident):
    """Knows its row. Finding the row's line takes a pass over the file, so that is left to the caller."""

    def __init__(self, column: str, row: int, problem: str, **options: str) -> None:
        super().__init__(problem, **options)
        self.column, self.row = column, row


class Stack:
    """A mask of its cells has a row for each column. A mask of its columns broadcasts against that."""

    def __init__(self, columns: dict[str, pa.ChunkedArray], options: ReadOptions) -> None:
        self.names, self.options = list(columns), options
        self.cells = arrow.stacked(list(columns.values()))
        self.rows = len(self.cells) // len(columns)
        content = arrow.content(self.cells)
        if content.max(initial=0) > 127:
            self.cells = pc.utf8_trim_whitespace(self.cells)
        elif content.min(initial=255) <= ord(" "):
            self.cells = pc.ascii_trim_whitespace(self.cells)
        offsets = arrow.offsets(self.cells)
        self.is_blank = self.by_column(offsets[1:] == offsets[:-1])
        if options.missing:
            self.is_blank |= self.by_column(_is_in(self.cells, [mark.strip() for mark in options.missing]))

    def by_column(self, cells: pa.Array | np.ndarray) -> np.ndarray:
        return np.asarray(cells).reshape(-1, self.rows)

    @cached_property
    def filled(self) -> Mask:
        content, offsets, filled = arrow.content(self.cells), arrow.offsets(self.cells), ~self.is_blank
        if content.max(initial=0) > ord("9"):
            is_short = np.diff(offsets) <= max(map(len, ABSENT))
            short = np.flatnonzero(filled.ravel() & is_short & (content.take(offsets[1:] - 1) > ord("9")))
            filled.flat[short] = ~_is_in(pc.ascii_lower(self.cells.take(short)), ABSENT)
        return filled

    @cached_property
    def shapes(self) -> tuple[pa.Array, NDArray[np.intp]]:
        """A cell's shape has 1 for each digit but 0. Shapes are few, so patterns are tried on them."""
        shapes, codes = arrow.distinct(arrow.with_digits_up_to(1, self.cells))
        return shapes, self.by_column(codes)

    def by_shape(self, values: np.ndarray) -> np.ndarray:
        """From one value for each shape to one for each cell."""
        return values.take(self.shapes[1])

    def like(self, pattern: str) -> Mask:
        return self.by_shape(arrow.matches(self.shapes[0], pattern))

    @cached_property
    def is_new(self) -> Mask:
        """The cells whose value comes for the first time in their column."""
        return first_in_column(self.by_column(arrow.distinct(self.cells)[1]))

    def all(self, mask: Mask) -> Mask:
        """The columns that have filled cells, and all of them in the mask."""
        return some(self.filled) & ~some(self.filled & ~mask)

    def mostly(self, mask: Mask) -> Mask:
        """The columns where it holds most of the filled cells, or far the most of their different values."""
        mask, rest = mask & self.filled, ~mask & self.filled
        most = count(mask) > count(rest)
        if (some(mask) & ~most).any():
            most |= count(mask & self.is_new) > 2 * count(rest & self.is_new)
        return most

    def refuse(self, mask: Mask, problem: str, fix: str, *, or_text: bool = True, **evident: str) -> None:
        """Raises for the first cell in the mask, if there is one."""
        if not mask.any():
            return
        at = int(mask.argmax())
        name, cell = self.names[at // self.rows], self.cells[at].as_py()[:60]
        if or_text:
            fix += ", or give --column-type {column}=text if the column is text"
        fix = fix.format(cell=shlex.quote(cell), column=shlex.quote(name))
        raise CellRefused(name, at % self.rows, f"{cell!r} {problem}. {fix}.", **evident)

    def require(self, good: Mask, what: str) -> None:
        fix = f"{MISSING_FIX}, or another --column-type"
        self.refuse(self.filled & ~good, f"is not {what}", fix, or_text=False)


def some(mask: Mask) -> Mask:
    return mask.any(1).reshape(-1, 1)


def count(mask: Mask) -> NDArray[np.intp]:
    return np.bitwise_count(np.packbits(mask, 1)).sum(1, np.intp, keepdims=True)


def places(columns: Mask) -> list[int]:
    return np.flatnonzero(columns).tolist()


def first_in_column(codes: NDArray[np.intp]) -> Mask:
    keys = codes * len(codes) + np.arange(len(codes))[:, None]
    return ~pd.Index(keys.ravel()).duplicated().reshape(codes.shape)


def _is_in(texts: pa.Array, words: list[str]) -> Mask:
    return np.asarray(pc.is_in(texts, pa.array(words, texts.type)))
