"""CSV and TSV files as columns of text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bbdsl.data.files import limits
from bbdsl.data.files.layout import Grid, Line
from bbdsl.data.files.options import Evident, ReadOptions, settled
from bbdsl.data.files.text import read_text


class DelimitedFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._content = read_text(path, options.encoding)
        self._usual_separator = "\t" if {".tsv", ".tab"} & {s.lower() for s in path.suffixes} else ","
        self.grid, self.options = settled(self._grid, options)
        self._columns: list[pa.ChunkedArray] = []

    def _grid(self, options: ReadOptions) -> Grid:
        separator = options.separator or self._usual_separator
        return Grid(lambda: self._lines(separator, options.skip_rows), separator)

    def columns(self, options: ReadOptions) -> list[pa.ChunkedArray]:
        if not self._columns:
            separator, width = self.options.separator or self._usual_separator, len(self.grid.names)
            if len(self._content) > limits.MOST_CELLS:
                limits.check_shape(self._content.count(separator.encode()) // max(1, width - 1), width)
            self._columns = self.grid.checked(self._regular_columns(separator) or self.grid.columns())
        return self._columns

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), encoding="utf-8", newline="")

    def _regular_columns(self, separator: str) -> list[pa.ChunkedArray] | None:
        """All at once, through Arrow. None if the file must be read line by line."""
        if separator == " " or not separator.isascii():
            return None
        number, cells = self.grid.first[1]
        start = sum(len(line.encode()) for line in islice(self._text(), number - 1))
        body, has_quotes = pa.py_buffer(self._content)[start:], self._content.find(b'"', start) >= 0
        width = len(self.grid.names)
        if len(cells) < width or (has_quotes and not _is_well_quoted(body, separator)):
            return None
        names = [str(place) for place in range(len(cells))]
        # Small blocks are quicker, but each one costs something for every column.
        block = min(max(1 << 20, 1000 * len(separator.join(cells))), limits.LONGEST_LINE)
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

    def _lines(self, separator: str, skip_rows: int) -> Iterator[Line]:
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
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.array([0, body.size]).buffers()[1], body])
    return bool(pc.match_substring_regex(whole, rf"\A{cell}(?:[{ends}]{cell})*\z")[0].as_py())
