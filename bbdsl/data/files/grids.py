"""Delimited files and worksheets as numbered rows of text cells."""

from __future__ import annotations

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from bbdsl.data.files.options import Evident, ReadOptions
from bbdsl.errors import DataError
from bbdsl.phrases import listed

Line = tuple[int, list[str]]
_LONGEST_CELL = 1 << 30


def separator_of(path: Path, options: ReadOptions) -> str:
    return options.separator or ("\t" if {".tsv", ".tab"} & {s.lower() for s in path.suffixes} else ",")


def delimited_lines(path: Path, options: ReadOptions) -> Iterator[Line]:
    separator, encoding = separator_of(path, options), options.encoding or "utf-8"
    csv.field_size_limit(_LONGEST_CELL)
    number, last = 0, [""]
    try:
        codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
        with _open(path) as binary, io.TextIOWrapper(binary, encoding=codec, newline="") as text:
            skipped = sum(1 for _ in zip(range(options.skip_rows), text, strict=False))
            number = skipped
            reader = csv.reader(
                (last[0] for last[0] in text), delimiter=separator, skipinitialspace=True, strict=True
            )
            for cells in reader:
                yield number + 1, cells
                number = skipped + reader.line_num
    except UnicodeError as error:
        raise DataError(
            f"It is not {encoding} text. Name its encoding with --encoding: cp1252 for Excel's CSV in "
            "Western Europe and America, utf-16 for its Unicode text."
        ) from error
    except LookupError as error:
        raise DataError(f"--encoding {encoding} is not a known text encoding.") from error
    except csv.Error as error:
        # "a";"b" read with commas: a quoted cell ends, and the true separator follows.
        after_quote = set(re.findall(r'"([;\t|,])', last[0])) - {separator}
        raise Evident(
            f"Line {number + 1:,} has a quotation mark that does not enclose a whole cell ({error}). If the "
            f"cells are not separated by {separator!r}, give --separator. "
            'Inside a quoted cell, write " as "".',
            **{"separator": after_quote.pop()} if len(after_quote) == 1 else {},
        ) from error


def _open(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(names) != 1:
                raise DataError(f"The archive holds {len(names)} files. Unpack it and name one.")
            return archive.open(names[0])
    if suffix == ".zst":
        return pa.input_stream(str(path), compression="zstd")
    opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix, open)
    return opener(path, "rb")


def sheet_lines(path: Path, options: ReadOptions) -> Iterator[Line]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and extensions, never values.
        sheet = _choose_sheet(openpyxl.load_workbook(path, data_only=True), options.sheet)
        rows = [list(row) for row in sheet.iter_rows(values_only=True)]
        if any(None in row for row in rows):
            _check_formulas(openpyxl.load_workbook(path)[sheet.title], sheet)
    for merged in sheet.merged_cells.ranges:
        # A cell merged downwards shows its value beside every one of its rows.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    for number, row in enumerate(rows[options.skip_rows :], options.skip_rows + 1):
        yield number, [_as_text(value, options) for value in row]


def _choose_sheet(book: Any, name: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise DataError(f"It has no sheet {name!r}. For --sheet, choose from {listed(list(sheets))}.")
        return sheets[name]
    filled = [
        title for title, sheet in sheets.items() if any(any(x is not None for x in r) for r in sheet.values)
    ]
    if len(filled) > 1:
        raise DataError(f"It has several sheets: {listed(filled)}. Choose one with --sheet.")
    return sheets[filled[0]] if filled else book.worksheets[0]


def _check_formulas(formulas: Any, values: Any) -> None:
    for row in formulas.iter_rows():
        for cell in row:
            saved = values[cell.coordinate] if cell.data_type == "f" else None
            # A formula whose value is the empty text is saved with the type "str".
            if saved is not None and saved.value is None and saved.data_type == "n":
                raise DataError(
                    f"Cell {cell.coordinate} holds a formula whose value was never saved. Open the file in "
                    "a spreadsheet program and save it again."
                )


def _as_text(value: Any, options: ReadOptions) -> str:
    if isinstance(value, float):
        text = repr(value)
        # A fourth decimal keeps a true number from looking like one with a point between thousands.
        return (text + "0" * (text[-4:-3] == "." and "e" not in text)).replace(".", options.decimal_mark)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
