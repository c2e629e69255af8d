"""Finds a column that the reader might give another type if one row were deleted from the file."""

from __future__ import annotations

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from bbdsl.data.files.cells import Column, typed
from bbdsl.data.files.options import ReadOptions
from bbdsl.errors import DataError


def has_fragile_type(column: pd.Series, options: ReadOptions) -> bool:
    """Whole numbers and floats count as one type."""
    if column.dtype.kind in "iuf":
        return False
    if column.count() == 1:
        return True
    if pd.api.types.infer_dtype(column) != "string":
        return False
    # If one cell makes it text, one of the halves lacks that cell.
    texts = column.dropna()
    return any(_is_no_text(texts.iloc[first::2], options) for first in (0, 1))


def _is_no_text(texts: pd.Series, options: ReadOptions) -> bool:
    # A file that is refused gets no certificate.
    with suppress(DataError):
        columns = {"half": Column(pa.chunked_array([pa.array(texts.tolist(), pa.large_string())]))}
        return bool(pd.api.types.infer_dtype(typed(columns, str, options)["half"].cells) != "string")
    return False
