"""A table of text cells, from a CSV file or a workbook. Refuses a layout that would be misread."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from attrs import evolve

from bbdsl.data.files.cells import Column, date_order, typed
from bbdsl.data.files.choice import ColumnChoice, named_as_index
from bbdsl.data.files.header import Line, filled, first_lines, shown, trimmed
from bbdsl.data.files.options import ReadOptions, clean_name, settled
from bbdsl.data.files.stack import Typed
from bbdsl.errors import DataError

_UNNAMED = "Unnamed: "
_BATCH_CELLS = 1_000_000
_TOTAL = re.compile(r"(grand |sub)?totals?\b.{0,20}|(sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class Grid(ABC):
    def __init__(self, options: ReadOptions) -> None:
        first, self.options = settled(
            lambda options: first_lines(self._lines(options), self._separator(options)), options
        )
        self._header, self._first_rows = trimmed(first[0][1]), first[1:]
        self.names = [clean_name(name) or f"{_UNNAMED}{place}" for place, name in enumerate(self._header)]
        if not self._header[0].strip() and self.names[0] in self._header:
            self.names[0] += " (first)"
        self.saved_index = named_as_index(self._header)

    @abstractmethod
    def _lines(self, options: ReadOptions) -> Iterator[Line]:
        """Each call reads the file anew."""

    def _separator(self, options: ReadOptions) -> str | None:
        return None

    def count_rows(self) -> int:
        return len(self._columns(self.options)[0])

    def read(self, choice: ColumnChoice) -> dict[str, Typed]:
        """Fills in `options` with what the cells show."""
        unnamed = [] if self.options.columns else [n for n in choice.features if n.startswith(_UNNAMED)]
        leading = list(takewhile(lambda name: name.startswith(_UNNAMED), self.names))
        labels = choice.labels | set(leading).intersection(unnamed)

        def attempt(options: ReadOptions) -> dict[str, Typed]:
            texts = dict(zip(self.names, self._columns(options), strict=True))
            columns = {
                name: Column(texts[name], choice.types.get(name), name in choice.targets, name in labels)
                for name in choice.used
            }
            return typed(columns, lambda row: f"line {self._line(row)[0]:,}", options)

        columns, options = settled(attempt, self.options)
        for name in choice.labels.intersection(choice.further.get("--groups", ())) - choice.types.keys():
            if _may_merge_groups(np.asarray(columns[name].cells)):
                choice.types[name] = "text"
                columns = attempt(options)
        self.options = evolve(options, date_order=options.date_order or date_order(columns))
        self._check_targets(choice, columns)
        for name in unnamed:
            cells = pd.Series(columns[name].cells).dropna()
            is_index = cells.dtype.kind in "iM" or (cells.dtype.kind != "f" and cells.is_unique)
            if len(cells) and not (name in leading and (len(leading) > 1 or is_index)):
                raise DataError(
                    f"Column {self.names.index(name) + 1} has no name. Leave it out with --exclude '{name}', "
                    "or name it in the file. If the header is on a later line, give --skip-rows."
                )
            choice.features.remove(name)
        return columns

    def _check_targets(self, choice: ColumnChoice, columns: dict[str, Typed]) -> None:
        if choice.is_second_file and all(pd.isna(columns[name].cells).all() for name in choice.targets):
            choice.targets = []
        for name in choice.targets:
            if (missing := pd.isna(columns[name].cells)).any():
                raise DataError(
                    f"The target {name!r} is missing in {missing.sum():,} of {len(missing):,} rows, first on "
                    f"line {self._line(int(missing.argmax()))[0]:,}. Remove those rows, or move them to a "
                    "file of their own with no target, and give it as --holdout or --unlabeled."
                )

    def _line(self, row: int) -> Line:
        return next(islice(filled(self._lines(self.options)), row + 1, None))

    def _columns(self, options: ReadOptions) -> list[pa.ChunkedArray]:
        """Line by line, which forgives uneven ends of lines and names the line of any other fault."""
        lines, batch_rows = islice(filled(self._lines(options)), 1, None), _BATCH_CELLS // len(self.names)
        chunks = []
        while batch := list(map(self._cells, islice(lines, max(100, batch_rows)))):
            chunks.append([pa.array(cells, pa.large_string()) for cells in zip(*batch, strict=True)])
        return self._checked([pa.chunked_array(parts) for parts in zip(*chunks, strict=True)])

    def _cells(self, line: Line) -> list[str]:
        (number, cells), width = line, len(self.names)
        if len(cells) < width or "".join(cells[width:]).strip():
            raise DataError(
                f"Line {number:,} ({shown(cells)}) has {len(trimmed(cells))} cells, but the header has "
                f"{width}. Remove notes from the table, and quote any cell that holds the separator. "
                "For another separator give --separator, and for lines above the header --skip-rows."
            )
        return cells[:width]

    def _checked(self, columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        """The columns less their empty rows. Refuses a second header and a last row of totals."""
        # The first column is searched whole, twice.
        columns = [pc.utf8_trim_whitespace(columns[0]), *columns[1:]]
        if len(empty := _rows_equal_to([""] * len(columns), columns)):
            kept = pa.array(np.isin(np.arange(len(columns[0])), empty, invert=True))
            columns = [column.filter(kept) for column in columns]
        repeats = _rows_equal_to(self._header, columns)
        if len(repeats) and not all(name.isdigit() for name in self._header):
            raise DataError(f"Line {self._line(repeats[0].as_py())[0]:,} repeats the header. Remove it.")
        column = next(column for column in columns if (column[-1].as_py() or "").strip())
        word = column[-1].as_py().strip()
        if _TOTAL.fullmatch(word) and len(_rows_equal_to([word], [pc.utf8_trim_whitespace(column)])) == 1:
            number, cells = self._line(len(column) - 1)
            raise DataError(f"The last line, {number:,} ({shown(cells)}), looks like a total. Remove it.")
        return columns


def _may_merge_groups(cells: np.ndarray) -> bool:
    """As floats, 1.1 and 1.10 would be one group, and so would long numbers. 12 and 12.0 are one."""
    if cells.dtype.kind != "f" or np.isnan(cells).any():
        return False
    return bool((cells != np.rint(cells)).any() or np.abs(cells).max() >= 2**53)


def _rows_equal_to(cells: list[str], columns: list[pa.ChunkedArray]) -> pa.Array:
    """The first column has no spaces around its cells."""
    rows = pc.indices_nonzero(_is_equal(columns[0], cells[0]))
    for cell, column in zip(cells[1:], columns[1:], strict=True):
        if not len(rows):
            break
        rows = rows.filter(_is_equal(pc.utf8_trim_whitespace(column.take(rows)), cell))
    return rows


def _is_equal(column: pa.ChunkedArray, cell: str) -> pa.Array:
    return pc.equal(column, cell.strip()).fill_null(not cell.strip()).combine_chunks()
