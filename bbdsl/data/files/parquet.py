"""Parquet columns as pandas series, with little memory beyond their own."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bbdsl.data.files.cells import TextColumn
from bbdsl.data.files.options import ReadOptions

_BATCH_ROWS = 1 << 18


class ParquetColumns:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._file = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        self._options = options
        self._schema = self._file.schema_arrow
        # pandas saves an unnamed index as a column, which is no feature.
        self.names = [name for name in self._schema.names if not name.startswith("__index_level_")]

    def read(self, name: str, kind: str | None) -> pd.Series:
        stored = self._schema.field(name).type
        text = pa.types.is_string(stored) or pa.types.is_large_string(stored)
        numeric = pa.types.is_integer(stored) or pa.types.is_floating(stored)
        if kind or (text and self._options.missing):
            cells = self._whole(name).column(0).cast(pa.large_string())
            options = self._options if text else ReadOptions(missing=self._options.missing)
            return TextColumn(name, cells, options, lambda row: f"row {row + 1:,}").typed(kind or "text")
        if numeric:
            column = self._numbers(name, stored)
            marks = pd.to_numeric(pd.Series(self._options.missing, dtype=object), errors="coerce").dropna()
            return column.mask(column.isin(marks)) if len(marks) else column
        if pa.types.is_decimal(stored):
            return self._whole(name).column(0).cast(pa.float64()).to_pandas()
        if text:
            return pa.chunked_array(
                [pc.cast(cells, pa.large_string()) for cells in self._batches(name)], pa.large_string()
            ).to_pandas()
        return self._whole(name).column(0).to_pandas()

    def _whole(self, name: str) -> pa.Table:
        return self._file.read([name], use_threads=False).select([name])

    def _batches(self, name: str) -> Iterator[pa.Array]:
        return (
            batch[name] for batch in self._file.iter_batches(_BATCH_ROWS, columns=[name], use_threads=False)
        )

    def _numbers(self, name: str, stored: pa.DataType) -> pd.Series:
        values = np.empty(self._file.metadata.num_rows, stored.to_pandas_dtype())
        start = 0
        for cells in self._batches(name):
            if cells.null_count and values.dtype.kind != "f":
                values = values.astype(np.float64)
            values[start : start + len(cells)] = cells.to_numpy(zero_copy_only=False)
            start += len(cells)
        return pd.Series(values, copy=False)
