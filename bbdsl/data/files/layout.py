"""Finds the header and the data in rows of text, and refuses a layout that would be misread."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bbdsl.data.files import limits
from bbdsl.data.files.options import Evident, clean_name
from bbdsl.errors import DataError

# The number of a line in the file, and its cells.
Line = tuple[int, list[str]]
UNNAMED = "Unnamed: "
_BATCH_CELLS = 1_000_000
# The layout is judged from this many filled lines, or fewer long ones, among the file's first lines.
_FIRST_LINES, _FIRST_CELLS, _SEARCHED_LINES = 60, 20_000, 100_000
_SEPARATORS = {";": "';'", "\t": "tab", "|": "'|'", ",": "','"}
_TOTAL = re.compile(r"(grand |sub)?totals?\b.{0,20}|(sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class Grid:
    """A table's names, and its cells as text or null. Each call of `lines` reads the file anew."""

    def __init__(self, lines: Callable[[], Iterator[Line]], separator: str | None) -> None:
        self._lines = lines
        self.first: list[Line] = []
        for line in _filled(islice(lines(), _SEARCHED_LINES)):
            limits.check_shape(1, len(line[1]))
            self.first.append(line)
            if len(self.first) >= max(6, min(_FIRST_LINES, _FIRST_CELLS // len(line[1]))):
                break
        if not self.first:
            raise DataError("It holds no table.")
        _check_header(self.first, separator)
        self.header = trimmed(self.first[0][1])
        self.names = [clean_name(name) or f"{UNNAMED}{place}" for place, name in enumerate(self.header)]
        if not self.header[0].strip() and self.names[0] in self.header:
            self.names[0] += " (first)"
        if len(self.first) == 1:
            raise DataError("It has a header but no rows.")

    def place(self, row: int) -> str:
        return f"line {self._line(row)[0]:,}"

    def _line(self, row: int) -> Line:
        return next(islice(_filled(self._lines()), row + 1, None))

    def columns(self) -> list[pa.ChunkedArray]:
        """Line by line, which forgives uneven ends of lines and names the line of any other fault."""
        lines, width = islice(_filled(self._lines()), 1, None), len(self.header)
        chunks = []
        while batch := list(map(self._cells, islice(lines, max(100, _BATCH_CELLS // width)))):
            chunks.append([pa.array(cells, pa.large_string()) for cells in zip(*batch, strict=True)])
        return [pa.chunked_array(parts) for parts in zip(*chunks, strict=True)]

    def _cells(self, line: Line) -> list[str]:
        number, cells = line
        width = len(self.header)
        if len(cells) < width or "".join(cells[width:]).strip():
            raise DataError(
                f"Line {number:,} ({_shown(cells)}) has {len(trimmed(cells))} cells, but the header has "
                f"{width}. Remove notes from the table, and quote any cell that holds the separator. "
                "For another separator give --separator, and for lines above the header --skip-rows."
            )
        return cells[:width]

    def checked(self, columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        """The columns less their empty rows. Refuses a second header and a last row of totals."""
        # The first column is searched whole, twice.
        columns = [pc.utf8_trim_whitespace(columns[0]), *columns[1:]]
        if len(empty := _rows_equal_to([""] * len(columns), columns)):
            filled = pa.array(np.isin(np.arange(len(columns[0])), empty, invert=True))
            columns = [column.filter(filled) for column in columns]
        if not all(name.isdigit() for name in self.header):
            for row in _rows_equal_to(self.header, columns)[:1]:
                raise DataError(f"Line {self._line(row)[0]:,} repeats the header. Remove it.")
        column = next(column for column in columns if (column[-1].as_py() or "").strip())
        word = column[-1].as_py().strip()
        if _TOTAL.fullmatch(word) and len(_rows_equal_to([word], [pc.utf8_trim_whitespace(column)])) == 1:
            number, cells = self._line(len(column) - 1)
            raise DataError(f"The last line, {number:,} ({_shown(cells)}), looks like a total. Remove it.")
        return columns


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if "".join(line[1]).strip())


def _rows_equal_to(cells: list[str], columns: list[pa.ChunkedArray]) -> NDArray[np.int64]:
    """The first column has no spaces around its cells."""
    rows = pc.indices_nonzero(_is_equal(columns[0], cells[0]).combine_chunks())
    for cell, column in zip(cells[1:], columns[1:], strict=True):
        if not len(rows):
            break
        rows = rows.filter(_is_equal(pc.utf8_trim_whitespace(column.take(rows)), cell).combine_chunks())
    return np.asarray(rows, np.int64)


def _is_equal(column: pa.ChunkedArray, cell: str) -> pa.ChunkedArray:
    return pc.equal(column, cell.strip()).fill_null(not cell.strip())


def _check_header(first: list[Line], separator: str | None) -> None:
    number, header = first[0]
    if any("\0" in cell for cell in header):
        raise DataError("It is not plain text. If it is UTF-16, give --encoding utf-16-le or utf-16-be.")
    if separator is not None:
        texts = [separator.join(cells) for _, cells in first]
        if stated := re.fullmatch(r"sep=(.)", texts[0]):
            mark = _SEPARATORS.get(stated[1], repr(stated[1]))
            message = f"Line {number} is not a header. Give --skip-rows {number} --separator {mark}."
            raise Evident(message, skip_rows=number, separator=stated[1])
        for mark, spelled in _SEPARATORS.items():
            if mark != separator and _is_separated_by(mark, first, texts):
                message = f"Its cells seem to be separated by {mark!r}. Give --separator {spelled}."
                raise Evident(message, separator=mark)
    # A title fills fewer cells than the table below it. One unnamed column is a saved index.
    counts = [sum(map(bool, map(str.strip, cells))) for _, cells in first]
    usual = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    if counts[0] < usual - 1 or (counts[0] == 1 < usual and header[0].strip()):
        below = next(line for line, count in zip(first, counts, strict=True) if count >= max(2, usual - 1))
        if any(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()) for cell in below[1]):
            return
        raise Evident(
            f"Line {number} ({_shown(header)}) looks like a title, and line {below[0]} like the header. "
            f"Give --skip-rows {below[0] - 1}.",
            skip_rows=below[0] - 1,
        )


def _is_separated_by(mark: str, first: list[Line], texts: list[str]) -> bool:
    """Whether the header is one run of cells with this mark between them, as the lines below it are."""
    # Titles may stand above, so the header is the first line from which every line holds the mark.
    below = len(list(takewhile(lambda text: mark in text, reversed(texts[:-1] or texts))))
    header = first[max(len(texts) - 1, 1) - max(below, 1)][1]
    above = max((len(trimmed(cells)) for _, cells in first[: len(texts) - 1 - below]), default=0)
    is_joined = mark in header[0] and (len(header) == 1 or header[0].count(mark) > 1)
    return is_joined and 2 * below >= len(texts) - 1 and above <= header[0].count(mark)


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _shown(cells: list[str]) -> str:
    text = ", ".join(trimmed(cells))
    return repr(text if len(text) <= 50 else text[:50] + "…")
