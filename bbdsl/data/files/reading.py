"""Data files as pandas frames: read as they were meant, or refused with the option that fixes them."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from bbdsl.data.containers.pandas_frames import WIDENED
from bbdsl.data.files import plain_columns
from bbdsl.data.files.cells import CellRefused, TextColumn, Typed
from bbdsl.data.files.choice import Choice, Wanted, named_as_index
from bbdsl.data.files.delimited import DelimitedFile
from bbdsl.data.files.layout import UNNAMED, Grid
from bbdsl.data.files.options import ReadOptions, as_names, settled
from bbdsl.data.files.workbooks import Workbook
from bbdsl.errors import DataError

Names = str | Sequence[str] | None
File = str | os.PathLike[str]
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_DEFAULTS = ReadOptions()
_NARROW, _LONG = 30, 1_000_000
_BUILT_IN = {"std:adult": Path(__file__).parent.parent / "adult.csv.gz"}
_UNREAD = {".xls", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".npy", ".npz", ".pkl", ".tar", ".tgz"}


@frozen(eq=False)
class FileTable:
    """What was read from one file."""

    choice: Choice
    columns: dict[str, Typed]
    # With what the file showed filled in.
    options: ReadOptions

    def features(self) -> pd.DataFrame:
        return self._frame(self.choice.features)

    def target(self) -> pd.Series | pd.DataFrame | None:
        targets = self.choice.targets
        if len(targets) == 1:
            return self._frame(targets)[targets[0]]
        return self._frame(targets) if targets else None

    def further(self, option: str) -> list[pd.Series]:
        return [
            pd.Series(self.columns[name].cells, name=name) for name in self.choice.further.get(option, ())
        ]

    def _frame(self, names: list[str]) -> pd.DataFrame:
        columns = {name: self.columns[name].cells for name in names}
        # A copy joins the columns of each type into one block, from which rows are quick to take. A long,
        # narrow table gains nothing by that, and would be held twice.
        is_long = len(names) <= _NARROW and all(len(cells) > _LONG for cells in columns.values())
        if is_long:
            columns = {name: _writable(cells) for name, cells in columns.items()}
        frame = pd.DataFrame(columns, copy=not is_long)
        if widened := {name: narrower for name in names if (narrower := self.columns[name].narrower)}:
            frame.attrs[WIDENED] = json.dumps(widened)
        return frame


def _writable(cells: Any) -> Any:
    """What Arrow hands over may be read-only."""
    return cells if isinstance(cells, np.ndarray) and cells.flags.writeable else cells.copy()


def read_table(
    path: File,
    *,
    target: Names,
    columns: Names = None,
    exclude: Names = None,
    options: ReadOptions = _DEFAULTS,
) -> tuple[pd.DataFrame, Any]:
    """X and y from a CSV, TSV, Parquet or xlsx file, a folder of Parquet parts, or "std:adult".

    y is a series, a frame for several targets, or None.
    """
    options = evolve(options, columns=columns or options.columns, exclude=exclude or options.exclude)
    table = read_file(path, Wanted(as_names(target)), options)
    return table.features(), table.target()


def read_file(file: File, wanted: Wanted, options: ReadOptions) -> FileTable:
    try:
        path = _located(file)
        if _UNREAD & {suffix.lower() for suffix in path.suffixes[-2:]} and not is_parquet(path):
            raise DataError("This format is not supported. Save the table as CSV, TSV, Parquet or xlsx.")
        return (_read_parquet if is_parquet(path) else _read_grid)(path, wanted, options)
    except DataError as error:
        raise DataError(f"{file}: {error}") from error
    except MemoryError as error:
        raise DataError(f"{file} does not fit in memory. Give a part of its rows.") from error
    except Exception as error:
        # Each decoder and decompressor has its own errors for a damaged file.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise DataError(f"{file} cannot be read: {cause or type(error).__name__}") from error


def count_rows(file: File, options: ReadOptions) -> int:
    """No cell can stand in the way, since all are read as text."""
    return len(read_file(file, Wanted(as_text=True), options).features())


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES


def _located(path: File) -> Path:
    if not (isinstance(path, str) and path.startswith("std:")):
        return Path(path)
    if path not in _BUILT_IN:
        raise DataError(f"There is no such built-in table. There is {', '.join(_BUILT_IN)}.")
    return _BUILT_IN[path]


def _read_parquet(path: Path, wanted: Wanted, options: ReadOptions) -> FileTable:
    from bbdsl.data.files.parquet import ParquetTable

    source = ParquetTable(path, PARQUET_SUFFIXES, options)
    choice = Choice(source.names, source.saved_index + named_as_index(source.names), wanted, options)
    columns = source.read(choice, as_stored=wanted.as_text)
    if not options.columns and not wanted.as_text:
        choice.leave_out_index(columns)
    return FileTable(choice, {name: Typed(cells) for name, cells in columns.items()}, options)


def _read_grid(path: Path, wanted: Wanted, options: ReadOptions) -> FileTable:
    source: DelimitedFile | Workbook
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        source = Workbook(path, tuple(wanted.types)[:1] or wanted.target, options)
    else:
        source = DelimitedFile(path, options)
    choice = Choice(source.grid.names, named_as_index(source.grid.header), wanted, source.options)
    labels = {*choice.further.get("--groups", ()), *choice.further.get("--by", ())}
    labels -= {*choice.features, *choice.targets}
    if not options.columns:
        labels.update(_leading_unnamed(source.grid))
    columns, options = settled(lambda options: _typed(source, choice, labels, options), source.options)
    if wanted.target_is_optional and all(pd.isna(columns[name].cells).all() for name in choice.targets):
        choice.targets = []
    _check_targets(source.grid, choice, columns)
    if not options.columns and not wanted.as_text:
        _leave_out_unnamed(source.grid, choice, columns)
        choice.leave_out_index({name: column.cells for name, column in columns.items()})
    return FileTable(choice, columns, evolve(options, date_order=options.date_order or _date_order(columns)))


def _date_order(columns: dict[str, Typed]) -> str | None:
    shown = {column.date_order for column in columns.values()} - {None}
    return shown.pop() if len(shown) == 1 else None


def _check_targets(grid: Grid, choice: Choice, columns: dict[str, Typed]) -> None:
    for name in choice.targets:
        if (missing := pd.isna(columns[name].cells)).any():
            raise DataError(
                f"The target {name!r} is missing in {missing.sum():,} of {len(missing):,} rows, first on "
                f"{grid.place(int(missing.argmax()))}. Remove those rows, or move them to a file of "
                "their own with no target, and give it as --holdout or --unlabeled."
            )


def _leave_out_unnamed(grid: Grid, choice: Choice, columns: dict[str, Typed]) -> None:
    leading = _leading_unnamed(grid)
    for name in [name for name in choice.features if name.startswith(UNNAMED)]:
        cells = pd.Series(columns[name].cells).dropna()
        if len(cells) and not (name in leading and _is_index(cells, leading)):
            raise DataError(
                f"Column {grid.names.index(name) + 1} has no name. Leave it out with --exclude '{name}', or "
                "name it in the file. If the header is on a later line, give --skip-rows."
            )
        choice.features.remove(name)


def _leading_unnamed(grid: Grid) -> list[str]:
    return list(takewhile(lambda name: name.startswith(UNNAMED), grid.names))


def _is_index(cells: pd.Series, leading: list[str]) -> bool:
    return len(leading) > 1 or cells.dtype.kind in "iM" or (cells.dtype.kind != "f" and cells.is_unique)


def _typed(
    source: DelimitedFile | Workbook, choice: Choice, labels: set[str], options: ReadOptions
) -> dict[str, Typed]:
    """`labels` only tell rows apart, so they are text wherever a type is in doubt."""
    texts = dict(zip(source.grid.names, source.columns(options), strict=True))
    plain = {name: texts[name] for name in choice.used if choice.types.get(name) in (None, "number")}
    columns = plain_columns.read(plain, {*choice.types, *choice.targets}, options)
    refusal = None
    for name in choice.used:
        if name in columns:
            continue
        column = TextColumn(name, texts[name], options)
        try:
            columns[name] = column.typed(choice.types.get(name), name in choice.targets)
        except CellRefused as refused:
            if refused.changes(options):
                raise
            if name in labels and name not in choice.types:
                columns[name] = column.typed("text")
            else:
                # A later column may yet show which marks the file uses.
                refusal = refusal or refused
    if refusal and not options.date_order and (order := _date_order(columns)):
        return _typed(source, choice, labels, evolve(options, date_order=order))
    if refusal:
        raise refusal.at(source.grid.place)
    return columns
