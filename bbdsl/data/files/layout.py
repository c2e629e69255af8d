"""Finds the header and the data in rows of text, and refuses a layout that would be misread."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, takewhile

import pyarrow as pa
import pyarrow.compute as pc

from bbdsl.data.files.grids import Line
from bbdsl.data.files.options import Evident
from bbdsl.errors import DataError

UNNAMED = "Unnamed: "
_BATCH_ROWS = 20_000
_SEPARATORS = {";": "';'", "\t": "tab", "|": "'|'", ",": "','"}
_TOTAL = re.compile(r"(grand |sub)?totals?\b.{0,20}|(sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().strip("\ufeff\u200b"))


class Grid:
    """The header of a table, and its other lines still unread."""

    def __init__(self, lines: Iterator[Line], separator: str | None) -> None:
        self._separator = separator
        filled = (line for line in lines if "".join(line[1]).strip())
        first = list(islice(filled, 60))
        if not first:
            raise DataError("It holds no table.")
        self._check_header(first)
        self._header = _trimmed(first[0][1])
        self.names = [clean_name(name) or f"{UNNAMED}{place}" for place, name in enumerate(self._header)]
        self._lines = chain(first[1:], filled)

    def _check_header(self, first: list[Line]) -> None:
        number, header = first[0]
        if any("\0" in cell for cell in header):
            raise DataError("It is not UTF-8 text. If it is UTF-16, give --encoding utf-16-le or utf-16-be.")
        if self._separator is not None:
            texts = [self._separator.join(cells) for _, cells in first]
            if stated := re.fullmatch(r"sep=(.)", texts[0]):
                mark = _SEPARATORS.get(stated[1], repr(stated[1]))
                message = f"Line {number} is not a header. Give --skip-rows {number} --separator {mark}."
                raise Evident(message, skip_rows=number, separator=stated[1])
            for mark, spelled in _SEPARATORS.items():
                if mark != self._separator and _is_separated_by(mark, first, texts):
                    message = f"Its cells seem to be separated by {mark!r}. Give --separator {spelled}."
                    raise Evident(message, separator=mark)
        # A title fills fewer cells than the table below it. One unnamed column is a saved index.
        counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in first]
        usual = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
        if counts[0] < usual - 1 or (counts[0] == 1 < usual and header[0].strip()):
            below = next(
                line for line, count in zip(first, counts, strict=True) if count >= max(2, usual - 1)
            )
            if any(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()) for cell in below[1]):
                return
            raise Evident(
                f"Line {number} ({_shown(header)}) looks like a title, and line {below[0]} like the header. "
                f"Give --skip-rows {below[0] - 1}.",
                skip_rows=below[0] - 1,
            )

    def read(self, names: list[str]) -> tuple[dict[str, pa.ChunkedArray], pa.ChunkedArray]:
        """These columns as trimmed text, and the line on which each row starts."""
        places = {name: self.names.index(name) for name in names}
        chunks: dict[str, list[pa.Array]] = {name: [] for name in names}
        numbers, last = [], None
        while batch := list(islice(self._lines, _BATCH_ROWS)):
            columns = list(zip(*map(self._cells, batch), strict=True))
            for name, place in places.items():
                chunks[name].append(pc.utf8_trim_whitespace(pa.array(columns[place], pa.large_string())))
            numbers.append(pa.array([number for number, _ in batch]))
            last = batch[-1]
        if last is None:
            raise DataError("It has a header but no rows.")
        table = {name: pa.chunked_array(parts) for name, parts in chunks.items()}
        self._check_footer(last, table)
        return table, pa.chunked_array(numbers)

    def _cells(self, line: Line) -> list[str]:
        number, cells = line
        width = len(self._header)
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip():
                raise DataError(
                    f"Line {number:,} ({_shown(cells)}) has {len(_trimmed(cells))} cells, but the header has "
                    f"{width}. Remove notes from the table, and quote any cell that holds the separator. "
                    "For another separator give --separator, and for lines above the header --skip-rows."
                )
            cells = cells[:width]
        if cells == self._header and not all(name.isdigit() for name in cells):
            raise DataError(f"Line {number:,} repeats the header. Remove it.")
        return cells

    def _check_footer(self, last: Line, table: dict[str, pa.ChunkedArray]) -> None:
        number, cells = last
        place, word = next((place, cell.strip()) for place, cell in enumerate(cells) if cell.strip())
        column = table.get(self.names[place])
        if _TOTAL.fullmatch(word) and (column is None or pc.sum(pc.equal(column, word)).as_py() == 1):
            raise DataError(f"The last line, {number:,} ({_shown(cells)}), looks like a total. Remove it.")


def _is_separated_by(mark: str, first: list[Line], texts: list[str]) -> bool:
    """Whether the header is one run of cells with this mark between them, as the lines below it are."""
    # Titles may stand above, so the header is the first line from which every line holds the mark.
    below = len(list(takewhile(lambda text: mark in text, reversed(texts[:-1] or texts))))
    header = first[max(len(texts) - 1, 1) - max(below, 1)][1]
    above = max((len(_trimmed(cells)) for _, cells in first[: len(texts) - 1 - below]), default=0)
    is_joined = mark in header[0] and (len(header) == 1 or header[0].count(mark) > 1)
    return is_joined and 2 * below >= len(texts) - 1 and above <= header[0].count(mark)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _shown(cells: list[str]) -> str:
    text = ", ".join(_trimmed(cells))
    return repr(text if len(text) <= 50 else text[:50] + "…")
