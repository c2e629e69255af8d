"""CSV and TSV files as columns of text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bbdsl.data.files import arrow, limits
from bbdsl.data.files.choice import ColumnChoice
from bbdsl.data.files.grid import Grid
from bbdsl.data.files.header import Line
from bbdsl.data.files.numbers import GROUPED, POINT_FIX
from bbdsl.data.files.options import Evident, ReadOptions
from bbdsl.data.files.stack import Typed
from bbdsl.data.files.text import read_text
from bbdsl.errors import DataError

_BLOCK = 1 << 20
_REAL = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")


class DelimitedFile(Grid):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._content = read_text(path, options.encoding)
        self._usual_separator = "\t" if {".tsv", ".tab"} & {s.lower() for s in path.suffixes} else ","
        self._read: list[pa.ChunkedArray] = []
        super().__init__(options)

    def _separator(self, options: ReadOptions) -> str:
        return options.separator or self._usual_separator

    def read(self, choice: ColumnChoice) -> dict[str, Typed]:
        columns = super().read(choice)
        if self._separator(self.options) not in ",;" and not (self.options.decimal or self.options.thousands):
            for name in self._doubted_reals(choice, columns):
                cells = pc.utf8_trim_whitespace(self._read[self.names.index(name)])
                has_point = arrow.matches(cells, r".*\..*")
                if has_point.any() and np.array_equal(has_point, arrow.matches(cells, GROUPED)):
                    row = int(has_point.argmax())
                    raise DataError(
                        f"Column {name!r}, line {self._line(row)[0]:,}: {cells[row].as_py()!r} can be read "
                        f"in two ways. {POINT_FIX}."
                    )
        return columns

    def _doubted_reals(self, choice: ColumnChoice, columns: dict[str, Typed]) -> list[str]:
        """Tabs go with either decimal mark, but three decimals are too common to doubt without a cause."""
        reals = [name for name, column in columns.items() if column.cells.dtype.kind == "f"]
        cells = [cell.strip() for _, row in self._first_rows for cell in row if "." in cell]
        if not cells or any(_REAL.fullmatch(cell) and not re.fullmatch(GROUPED, cell) for cell in cells):
            return []
        if choice.is_second_file:
            return [name for name in reals if choice.types.get(name) == "number"]
        has_third_decimal = any(_REAL.fullmatch(cell) and not cell.endswith("0") for cell in cells)
        return reals if not has_third_decimal or any(map(_DOTTED_DATE.match, cells)) else []

    def _columns(self, options: ReadOptions) -> list[pa.ChunkedArray]:
        if not self._read:
            separator, width = self._separator(options), len(self.names)
            if len(self._content) > limits.MOST_CELLS:
                limits.check_shape(self._content.count(separator.encode()) // max(1, width - 1), width)
            regular = self._regular_columns(separator)
            self._read = self._checked(regular) if regular else super()._columns(options)
            if separator == "\t" and b'"' in self._content:
                self._refuse_swallowed_rows()
        return self._read

    def _refuse_swallowed_rows(self) -> None:
        """Many TSV files quote nothing, so two quotation marks in their texts may enclose whole rows."""
        for column in self._read:
            tabs, breaks = (pc.count_substring(column, mark).fill_null(0).to_numpy() for mark in "\t\n")
            if (has_rows := (tabs > 0) & (tabs == breaks * (len(self.names) - 1))).any():
                raise DataError(
                    f"A quotation mark on line {self._line(int(has_rows.argmax()))[0]:,} opens a cell that "
                    "seems to hold whole rows. Remove the mark, or save the table as CSV."
                )

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), encoding="utf-8", newline="")

    def _regular_columns(self, separator: str) -> list[pa.ChunkedArray] | None:
        """All at once, through Arrow. None if the file must be read line by line."""
        if separator == " " or not separator.isascii():
            return None
        number, cells = self._first_rows[0]
        start = sum(len(line.encode()) for line in islice(self._text(), number - 1))
        body, has_quotes = pa.py_buffer(self._content)[start:], self._content.find(b'"', start) >= 0
        width = len(self.names)
        if len(cells) < width or (has_quotes and not _is_well_quoted(body, separator)):
            return None
        names = [str(place) for place in range(len(cells))]
        # Small blocks are quicker, but each one costs something for every column.
        block = min(max(_BLOCK, 1000 * len(separator.join(cells))), limits.LONGEST_LINE)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = table.columns
        if any(column.null_count < len(column) for column in columns[width:]):
            return None
        return columns[:width]

    def _lines(self, options: ReadOptions) -> Iterator[Line]:
        separator, skip_rows = self._separator(options), options.skip_rows
        csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
        lines = islice(self._text(), skip_rows, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number = skip_rows + 1
        try:
            for cells in reader:
                yield number, cells
                number = skip_rows + reader.line_num + 1
        except csv.Error as error:
            # "a";"b" read with commas: a quoted cell ends, and the true separator follows.
            line = next(islice(self._text(), number - 1, None))
            after_quote = set(re.findall(r'"([;\t|,])', line)) - {separator}
            raise Evident(
                f"Line {number:,} has a quotation mark that does not enclose a whole cell ({error}). If the "
                f"cells are not separated by {separator!r}, give --separator. "
                'Inside a quoted cell, write " as "".',
                separator=after_quote.pop() if len(after_quote) == 1 else None,
            ) from error


def _is_well_quoted(body: pa.Buffer, separator: str) -> bool:
    """Arrow would let a quotation mark that is never closed swallow the lines below it."""
    content = np.frombuffer(body, np.uint8)
    starts = range(0, len(content), _BLOCK)
    quotes = np.concatenate([at + np.flatnonzero(content[at : at + _BLOCK] == ord('"')) for at in starts])
    is_edge = np.isin(np.arange(256), list(f'{separator}\r\n"'.encode()))
    # At either end of the file, a quotation mark is its own neighbour.
    before, after = content.take(quotes - 1, mode="clip"), content.take(quotes + 1, mode="clip")
    if len(quotes) % 2 == 0 and is_edge[before[::2]].all() and is_edge[after[1::2]].all():
        return True
    # Where no cell starts with one, even after spaces, they are text: 5" nail.
    earlier = content.take(quotes[before == ord(" ")] - 2, mode="clip")
    return not (is_edge[before].any() or is_edge[earlier].any() or (earlier == ord(" ")).any())
