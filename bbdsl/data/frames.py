"""pandas and polars frames and series as containers."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bbdsl.data.containers import Container, Index, cast_cells, cell_bytes, holds_mutable_cells
from bbdsl.errors import EvaluationError

# Below this size an Arrow column is cheaper to copy into one chunk than to read chunk by chunk.
_SMALL_BYTES = 8 << 20


class PandasContainer(Container):
    def __init__(self, data: Any) -> None:
        super().__init__(data if isinstance(data, pd.DataFrame | pd.Series) else pd.Series(data))
        self._series = self.data.ndim == 1
        self.kind = "pandas series" if self._series else "pandas frame"
        self.names = [self.data.name or 0] if self._series else list(self.data.columns)
        columns = self._columns(self.data)
        self._dtypes = [column.dtype for column in columns]
        self._readers = [_reader(column) for column in columns]
        index = self.data.index
        self._index = _reader(index) if _chunks(index) else None
        self._by_column = self._series or self._index is not None
        self._by_column |= any(isinstance(reader, _Chunked | _Nested) for reader in self._readers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    def dtypes(self) -> list[str]:
        return [str(dtype) for dtype in self._dtypes]

    def take(self, index: Index) -> Any:
        if not self._by_column:
            return self.data.take(index)
        labels = self._labels(index)
        cells = [reader[index] for reader in self._readers]
        if self._series:
            return pd.Series(cells[0], index=labels, dtype=self._dtypes[0], name=self.data.name, copy=False)
        return self._frame(cells, labels)

    def _labels(self, index: Index) -> pd.Index:
        labels = self.data.index
        if isinstance(labels, pd.RangeIndex):
            return pd.Index(labels.start + labels.step * index, name=labels.name, copy=False)
        return labels.take(index) if self._index is None else pd.Index(self._index[index], name=labels.name)

    def _frame(self, cells: list[Any], labels: pd.Index) -> pd.DataFrame:
        # Without a stated dtype pandas would turn an object column of texts into a string column.
        columns = [pd.Series(c, index=labels, dtype=object) if c.dtype == object else c for c in cells]
        frame = pd.DataFrame(dict(enumerate(columns)), index=labels, copy=False)
        frame.columns = self.data.columns.view()
        return frame

    def build(self, records: list[list[Any]]) -> Any:
        cells = [_cast([record[i] for record in records], dtype) for i, dtype in enumerate(self._dtypes)]
        if self._series:
            return pd.Series(cells[0], dtype=cells[0].dtype, name=self.data.name)
        return self._frame(cells, pd.RangeIndex(len(records)))

    def join(self, pieces: list[Any], order: Index) -> Any:
        joined = pd.concat(pieces, ignore_index=True).take(order).reset_index(drop=True)
        for position, dtype in enumerate(self._dtypes):
            column = self._columns(joined)[position] if isinstance(dtype, pd.CategoricalDtype) else None
            if column is not None and column.dtype != dtype:
                cells = _cast(column.tolist(), dtype)
                if self._series:
                    return pd.Series(cells, name=self.data.name)
                joined.isetitem(position, cells)
        return joined

    def column(self, piece: Any, position: int) -> NDArray[Any]:
        column = piece if self._series else piece.iloc[:, position]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return column.to_numpy()
        return column.astype(object).to_numpy(dtype=object, na_value=None)

    def window(self, start: int, stop: int) -> Any:
        return self.data.iloc[start:stop]

    def content(self, piece: Any) -> Iterator[bytes]:
        for column in self._columns(piece):
            if isinstance(column.dtype, np.dtype):
                yield cell_bytes(column.to_numpy())
            elif isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
                codes, values = pd.factorize(column)
                yield from (codes.astype(np.int64).tobytes(), cell_bytes(np.asarray(values, dtype=object)))
            else:
                yield cell_bytes(column.astype(object).to_numpy(dtype=object, na_value=None))

    def _columns(self, piece: Any) -> list[Any]:
        return [piece] if self._series else [column for _, column in piece.items()]


class _Chunked:
    """Rows of an Arrow column in several chunks. Arrow's own `take` first joins all the chunks."""

    def __init__(self, chunked: Any, dtype: Any) -> None:
        self._dtype, self._type = dtype, chunked.type
        self._chunks = [chunked.combine_chunks()] if chunked.nbytes < _SMALL_BYTES else chunked.chunks
        self._starts = np.cumsum([0, *map(len, self._chunks)])

    def __getitem__(self, index: Index) -> Any:
        if len(self._chunks) == 1:
            return pd.array(self._chunks[0].take(index), dtype=self._dtype)
        owners = np.searchsorted(self._starts, index, side="right") - 1
        places = zip(owners.tolist(), (index - self._starts[owners]).tolist(), strict=True)
        cells = [self._chunks[owner][offset].as_py() for owner, offset in places]
        return pd.array(pa.array(cells, type=self._type), dtype=self._dtype)


class _Nested:
    """Rows of a column of lists or arrays, whose cells a fit could change in place."""

    def __init__(self, cells: NDArray[Any]) -> None:
        self._cells = cells

    def __getitem__(self, index: Index) -> Any:
        return copy.deepcopy(self._cells[index])


def _chunks(column: Any) -> Any:
    if isinstance(column, pd.MultiIndex | pd.RangeIndex):
        return None
    if not isinstance(column.array, pd.arrays.ArrowExtensionArray):
        return None
    chunked = column.array.__arrow_array__()
    return chunked if chunked.num_chunks > 1 else None


def _reader(column: Any) -> Any:
    if (chunked := _chunks(column)) is not None:
        return _Chunked(chunked, column.dtype)
    if not isinstance(column.dtype, np.dtype):
        return column.array
    cells = column.to_numpy()
    return _Nested(cells) if cells.dtype == object and holds_mutable_cells(cells[:100]) else cells


def _cast(cells: list[Any], dtype: Any) -> Any:
    if isinstance(dtype, np.dtype):
        return cast_cells(cells, dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        new = [cell for cell in dict.fromkeys(cells) if cell not in dtype.categories and not pd.isna(cell)]
        if new:
            dtype = pd.CategoricalDtype([*dtype.categories, *sorted(new)], dtype.ordered)
    return pd.array(cells, dtype=dtype)


class PolarsContainer(Container):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self._series = len(data.shape) == 1
        self.kind = "polars series" if self._series else "polars frame"
        self.names = [data.name or 0] if self._series else list(data.columns)

    def dtypes(self) -> list[str]:
        return [str(column.dtype) for column in self._columns(self.data)]

    def take(self, index: Index) -> Any:
        return self.data[index] if len(index) else self.data.clear()

    def build(self, records: list[list[Any]]) -> Any:
        import polars as pl

        columns = []
        for position, model in enumerate(self._columns(self.data)):
            cells: Any = [record[position] for record in records]
            if model.dtype.is_numeric() or model.dtype == pl.Boolean:
                columns.append(pl.Series(model.name, cast_cells(cells, model.clear().to_numpy().dtype)))
                continue
            try:
                columns.append(pl.Series(model.name, cells).cast(model.dtype))
            except pl.exceptions.PolarsError as error:
                raise EvaluationError(f"Column {model.name!r} cannot hold the script's values.") from error
        return columns[0] if self._series else pl.DataFrame(columns)

    def join(self, pieces: list[Any], order: Index) -> Any:
        import polars as pl

        frames = [piece.to_frame() if self._series else piece for piece in pieces]
        joined = pl.concat(frames, how="vertical_relaxed")[order]
        return joined.to_series() if self._series else joined

    def column(self, piece: Any, position: int) -> NDArray[Any]:
        column = self._columns(piece)[position]
        if not column.null_count() and (column.dtype.is_integer() or column.dtype.is_float()):
            return column.to_numpy()
        return np.fromiter(column.to_list(), dtype=object, count=len(column))

    def _columns(self, piece: Any) -> list[Any]:
        return [piece] if self._series else piece.get_columns()
