"""Finds a column that the reader might give another type if one row were deleted from the file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve

from bbdsl.data.containers.pandas_frames import WIDENED
from bbdsl.data.files.cells import Column, typed
from bbdsl.data.files.choice import INDEX_NAMES
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.parquet import ParquetTable, is_parquet
from bbdsl.data.files.stack import Typed
from bbdsl.data.files.tables import Tables, read_tables
from bbdsl.data.files.text import mixes_encodings
from bbdsl.data.files.workbooks import is_workbook
from bbdsl.errors import DataError
from bbdsl.foreign import Table


def fragile_option(path: str, tables: Tables, given: ReadOptions) -> str | None:
    """One that the whole file was read with, although a single row may have decided it."""
    shown, file = tables.options, Path(path)
    is_stated = given.decimal or given.thousands
    # Between semicolons, a number such as 1.200 is refused unless some cell decides.
    if not is_stated and shown.separator != ";" and (shown.thousands == "." or shown.decimal == ","):
        return "--decimal ','"
    is_text = file.is_file() and not is_parquet(file) and not is_workbook(file)
    return "--encoding" if is_text and not given.encoding and mixes_encodings(file) else None


def fragile_columns(path: str, tables: Tables) -> Iterator[tuple[str, str]]:
    """Each with the type that would settle it."""
    X, y, options = tables.X, pd.DataFrame(tables.y), tables.options
    columns = {str(name): column for name, column in [*X.items(), *y.items()]}
    untyped = {name: column for name, column in columns.items() if name not in options.column_types}
    yield from ((name, "text") for name, column in untyped.items() if has_fragile_type(column, options))
    first = X.columns[0]
    if first in INDEX_NAMES and first in untyped and not options.columns and X[first].dtype.kind in "if":
        # One odd cell keeps it from being left out as a saved index.
        yield first, "number"
    numbers = [name for name in columns if options.column_types.get(name, "number") == "number"]
    nearly_whole = [name for name in numbers if _is_mostly_whole(columns[name])]
    if is_parquet(Path(path)):
        yield from (
            (name, "text") for name in ParquetTable(Path(path), options).typed_by_one_cell([*untyped])
        )
        widened = json.loads(X.attrs.get(WIDENED, "{}"))
        yield from ((name, "float") for name in nearly_whole if name in widened and _is_lossy(X[name]))
    elif nearly_whole:
        as_texts = evolve(
            options, column_types={**options.column_types, **dict.fromkeys(nearly_whole, "text")}
        )
        spelled = read_tables(path, target=list(y.columns), options=as_texts)
        texts = dict([*spelled.X.items(), *pd.DataFrame(spelled.y).items()])
        yield from ((name, "float") for name in nearly_whole if has_fragile_numbers(texts[name], options))


def fragile_stored_columns(path: str, tables: Tables) -> list[str]:
    """No option settles these."""
    if not is_parquet(Path(path)):
        return []
    table, names = ParquetTable(Path(path), tables.options), [*tables.X, *pd.DataFrame(tables.y)]
    return table.widened_inside(names) + table.typed_by_one_part(names)


def has_fragile_type(column: pd.Series, options: ReadOptions) -> bool:
    """Whole numbers and floats count as one type."""
    if column.dtype.kind in "iuf":
        return False
    if column.count() <= 1:
        return bool(column.count())
    if pd.api.types.infer_dtype(column) != "string":
        return False
    # If one cell makes it text, one of the halves lacks that cell.
    texts = column.dropna()
    return any(_is_no_text(texts.iloc[first::2], options) for first in (0, 1))


def has_fragile_numbers(texts: pd.Series, options: ReadOptions) -> bool:
    """Whether a few cells make floats of whole numbers or codes, and that changes them or their type."""
    whole = _read(texts, options)
    halves = ((first, _read(texts.iloc[first::2], options)) for first in (0, 1))
    return whole is None or any(
        not _are_alike(half, whole._replace(cells=whole.cells[first::2]))
        for first, half in halves
        if half is not None and texts.iloc[first::2].count()
    )


def _is_mostly_whole(column: pd.Series) -> bool:
    return column.dtype == np.float64 and bool(2 * (column == column.round()).sum() > column.count())


def _are_alike(half: Typed, whole: Typed) -> bool:
    if (half.narrower or str(half.cells.dtype)) != (whole.narrower or str(whole.cells.dtype)):
        return False
    return half.cells.dtype == whole.cells.dtype or not _is_lossy(whole.cells)


def _is_lossy(floats: Table) -> bool:
    """As whole numbers, -0 has no sign, and long ones keep the digits that a float rounds."""
    return bool(((np.signbit(floats) & (floats == 0)) | (np.abs(floats) >= 2.0**53)).any())


def _is_no_text(texts: pd.Series, options: ReadOptions) -> bool:
    found = _read(texts, options)
    return found is None or pd.api.types.infer_dtype(found.cells) != "string"


def _read(texts: pd.Series, options: ReadOptions) -> Typed | None:
    """None where it is refused, or would be read with other options."""
    with suppress(DataError):
        cells = pa.array(texts.fillna("").tolist(), pa.large_string())
        return typed({"cells": Column(pa.chunked_array([cells]))}, str, options)["cells"]
    return None
