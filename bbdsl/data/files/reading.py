"""Data files as pandas frames: read as they were meant, or refused with the option that fixes them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from attrs import evolve, frozen

from bbdsl.data.containers.pandas_frames import WIDENED
from bbdsl.data.files.choice import ColumnChoice, Wanted
from bbdsl.data.files.delimited import DelimitedFile
from bbdsl.data.files.grid import Grid
from bbdsl.data.files.options import ReadOptions, as_names
from bbdsl.data.files.parquet import ParquetTable, is_parquet
from bbdsl.data.files.stack import Typed
from bbdsl.data.files.workbooks import Workbook, is_workbook
from bbdsl.errors import DataError

Names = str | Sequence[str] | None
File = str | os.PathLike[str]
# A frame where there are several targets.
Target: TypeAlias = pd.Series | pd.DataFrame | None
_DEFAULTS = ReadOptions()
_NARROW, _LONG = 30, 1_000_000
_BUILT_IN = {"std:adult": Path(__file__).parent.parent / "adult.csv.gz"}
_UNREAD = {".xls", ".xlsb", ".xltx", ".ods", ".numbers"}
_UNREAD |= {".json", ".jsonl", ".feather", ".npy", ".npz", ".pkl", ".tar", ".tgz"}


@frozen(eq=False)
class FileTable:
    """What was read from one file."""

    choice: ColumnChoice
    columns: dict[str, Typed]
    # With what the file showed filled in.
    options: ReadOptions
    # The index of its frames and series, in place of row numbers.
    row_labels: pd.Index | None = None

    def features(self) -> pd.DataFrame:
        return self._frame(self.choice.features)

    def target(self) -> Target:
        targets = self.choice.targets
        if len(targets) == 1:
            return self._frame(targets)[targets[0]]
        return self._frame(targets) if targets else None

    def further(self, option: str) -> dict[str, pd.Series]:
        return {name: self._frame([name])[name] for name in self.choice.further[option]}

    def _frame(self, names: list[str]) -> pd.DataFrame:
        # A copy joins the columns of each type into one block, from which rows are quick to take. A long,
        # narrow table gains nothing by that, and would be held twice.
        is_joined = len(names) > _NARROW or len(self.columns[names[0]].cells) <= _LONG
        frame = pd.DataFrame({name: self.columns[name].cells for name in names}, copy=is_joined)
        if self.row_labels is not None:
            frame.index = self.row_labels
        if widened := {name: narrower for name in names if (narrower := self.columns[name].narrower)}:
            frame.attrs[WIDENED] = json.dumps(widened)
        return frame


def read_table(
    path: File,
    *,
    target: Names,
    columns: Names = None,
    exclude: Names = None,
    options: ReadOptions = _DEFAULTS,
) -> tuple[pd.DataFrame, Target]:
    """X and y from a CSV, TSV, Parquet or xlsx file, a folder of Parquet parts, or "std:adult".

    y is a series, a frame for several targets, or None.
    """
    options = evolve(options, columns=columns or options.columns, exclude=exclude or options.exclude)
    table = read_file(path, Wanted(as_names(target)), options)
    table = evolve(table, row_labels=None)
    return table.features(), table.target()


def read_file(file: File, wanted: Wanted, options: ReadOptions) -> FileTable:
    with _opened(file, tuple(wanted.types)[:1] or wanted.target, options) as source:
        choice = ColumnChoice(source.names, source.saved_index, wanted, options)
        columns = source.read(choice)
        if not options.columns:
            choice.leave_out_index(columns)
        row_labels = source.row_labels(choice) if isinstance(source, ParquetTable) else None
        return FileTable(choice, columns, source.options, row_labels)


def count_rows(file: File, options: ReadOptions) -> int:
    with _opened(file, (), options) as source:
        return source.count_rows()


@contextmanager
def _opened(file: File, needed: Sequence[str], options: ReadOptions) -> Iterator[Grid | ParquetTable]:
    """Any error inside it names the file. Of several sheets, the one with the `needed` columns is read."""
    try:
        if isinstance(file, str) and file.startswith("std:") and file not in _BUILT_IN:
            raise DataError(f"There is no such built-in table. There is {', '.join(_BUILT_IN)}.")
        path = _BUILT_IN.get(str(file), Path(file))
        if is_parquet(path):
            yield ParquetTable(path, options)
        elif _UNREAD & {suffix.lower() for suffix in path.suffixes[-2:]}:
            raise DataError("This format is not supported. Save the table as CSV, TSV, Parquet or xlsx.")
        elif is_workbook(path):
            yield Workbook(path, needed, options)
        else:
            yield DelimitedFile(path, options)
    except DataError as error:
        raise DataError(f"{file}: {error}") from error
    except MemoryError as error:
        raise DataError(f"{file} does not fit in memory. Give a part of its rows.") from error
    except Exception as error:
        # Each decoder and decompressor has its own errors for a damaged file.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise DataError(f"{file} cannot be read: {cause or type(error).__name__}") from error
