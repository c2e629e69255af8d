"""Excel workbooks as columns of text."""

from __future__ import annotations

import contextlib
import datetime
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from bbdsl.data.files import limits
from bbdsl.data.files.choice import ColumnChoice
from bbdsl.data.files.grid import Grid
from bbdsl.data.files.header import Line
from bbdsl.data.files.options import ReadOptions, clean_name
from bbdsl.data.files.stack import Typed
from bbdsl.errors import DataError
from bbdsl.phrases import listed

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><[^/]')
# A formula whose value is the empty text is saved with the type "str".
_UNSAVED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_FORMULA = re.compile(rb'<c r="(\w+)"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)<v>([^<]*)</v>')
_RECALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


class Workbook(Grid):
    def __init__(self, path: Path, needed: Sequence[str], options: ReadOptions) -> None:
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
            with CalamineWorkbook.from_path(path) as book:
                sheet = _chosen_sheet(book, archive, options.sheet, needed)
                self._top, left = sheet.start or (0, 0)
                self._rows = cast(list[list[object]], sheet.to_python(preserve_errors=True))
        for (first, column), (last, _) in sheet.merged_cell_ranges or ():
            # A cell merged downwards shows its value beside every one of its rows.
            if 0 <= first - self._top < len(self._rows) and 0 <= column - left < len(self._rows[0]):
                for row in self._rows[first - self._top : last - self._top + 1]:
                    row[column - left] = self._rows[first - self._top][column - left]
        super().__init__(options)

    def read(self, choice: ColumnChoice) -> dict[str, Typed]:
        """Among texts, a number does without the fourth decimal that `_as_text` gave it."""
        columns = super().read(choice)
        for at, name in enumerate(self.names):
            if name in columns and (dtype := columns[name].cells.dtype).kind == "O":
                numbers = {row[at] for row in self._rows if isinstance(row[at], float)}
                texts = (_as_text(number, self.options.decimal_mark) for number in numbers)
                if padded := {text: text[:-1] for text in texts if re.fullmatch(r"-?\d+[^\de]\d{3}0", text)}:
                    cells = pd.Series(columns[name].cells, dtype=object)
                    cells = cells.map(padded).fillna(cells)
                    columns[name] = Typed(cells.astype(dtype.name))
        return columns

    def _lines(self, options: ReadOptions) -> Iterator[Line]:
        for number, row in enumerate(self._rows, self._top + 1):
            if number > options.skip_rows:
                yield number, [_as_text(value, options.decimal_mark) for value in row]


def _chosen_sheet(
    book: CalamineWorkbook, archive: zipfile.ZipFile, name: str | None, needed: Sequence[str]
) -> CalamineSheet:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is not None and name not in names:
        raise DataError(f"It has no sheet {name!r}. For --sheet, choose from {listed(names)}.")
    parts = _sheet_parts(archive)

    def loaded(name: str) -> CalamineSheet:
        _check_cells(_blocks(archive, parts[name]))
        if _RECALCULATED.search(archive.read("xl/workbook.xml")):
            _check_formulas(_blocks(archive, parts[name]))
        return book.get_sheet_by_name(name, load_merged_cells=True)

    if name is not None:
        return loaded(name)
    filled = [name for name in names if any(map(_FILLED_CELL.search, _blocks(archive, parts[name])))]
    if len(filled) <= 1:
        return loaded((filled or names)[0])
    with contextlib.suppress(DataError):
        tables = [sheet for sheet in map(loaded, filled) if needed and _has_header(sheet, needed)]
        if len(tables) == 1:
            return tables[0]
    raise DataError(f"It has several sheets: {listed(filled)}. Choose one with --sheet.")


def _has_header(sheet: CalamineSheet, needed: Sequence[str]) -> bool:
    names = {clean_name(name).casefold() for name in needed}
    return any(
        names <= {clean_name(str(cell)).casefold() for cell in row} for row in sheet.to_python(nrows=60)
    )


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The file in the archive that holds each sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("xl", link.attrib["Target"]).lstrip("/") for link in links}
    return {
        sheet.attrib["name"]: parts[value]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """They overlap, so that no cell is missed at an edge."""
    with archive.open(part) as file:
        overlap = b""
        while block := file.read(1 << 22):
            yield overlap + block
            overlap = block[-10_000:]


def _check_cells(blocks: Iterator[bytes]) -> None:
    """What calamine does not check: it reads an unsaved value as empty, and aborts on too large a sheet."""
    columns: set[int] = set()
    rows: set[int] = set()
    for block in blocks:
        if b"<f" in block and (unsaved := _UNSAVED_FORMULA.search(block)):
            raise _unsaved(unsaved[1])
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            columns.update(map(_column_number, letters))
            rows.update((min(map(int, numbers)), max(map(int, numbers))))
            height, width = max(rows) - min(rows) + 1, max(columns) - min(columns) + 1
            if height * width > limits.MOST_SHEET_CELLS:
                raise DataError(
                    f"Its filled cells span {height:,} rows and {width:,} columns, more than the limit of "
                    f"{limits.MOST_SHEET_CELLS:,} cells. Clear any stray cell, or save the table as CSV."
                )


def _check_formulas(blocks: Iterator[bytes]) -> None:
    """A program that cannot calculate saves 0 for each formula, and asks the next one to calculate all."""
    first = None
    for block in blocks:
        for cell, value in _FORMULA.findall(block) if b"<f" in block else ():
            if value != b"0":
                return
            first = first or cell
    if first:
        raise _unsaved(first)


def _unsaved(cell: bytes) -> DataError:
    return DataError(
        f"Cell {cell.decode()} holds a formula whose value was never saved. Open the file in a spreadsheet "
        "program, recalculate it and save it again."
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_text(value: object, decimal_mark: str) -> str:
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        text = repr(value)
        if text[-4:-3] == "." and "e" not in text:
            # A fourth decimal keeps a true number from looking like one with a point between thousands.
            text += "0"
        return text.replace(".", decimal_mark)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.value if isinstance(value, CellError) else str(value)
