"""pandas frames and series as containers."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from bbdsl.data.cell_bytes import cell_bytes
from bbdsl.data.containers.base import (
    NUMERIC,
    Cell,
    Cells,
    Coded,
    Container,
    Index,
    Kept,
    cast_cells,
    holds_mutable_cells,
    only_rounds,
)

PandasTable: TypeAlias = pd.DataFrame | pd.Series
Dtype: TypeAlias = np.dtype | ExtensionDtype
# In `attrs`, as JSON: the columns that a file's reader made float for the sake of some of their cells,
# each with the type of the other cells.
WIDENED = "bbdsl_widened"
_FEW_COLUMNS = 20
_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64")


class PandasContainer(Container):
    def __init__(self, data: PandasTable | pd.Index | ExtensionArray) -> None:
        data = data.to_flat_index() if isinstance(data, pd.MultiIndex) else data
        data = data if isinstance(data, pd.DataFrame | pd.Series) else pd.Series(data)
        super().__init__(data.copy(deep=False))
        self._series = data.ndim == 1
        self.kind = "pandas series" if self._series else "pandas frame"
        self.names = [data.name or 0] if self._series else list(data.columns)
        self._dtypes = [data.dtype] if self._series else data.dtypes.tolist()
        self._categorical = [at for at, dtype in enumerate(self._dtypes) if _lists_values(dtype)]
        self.has_categories = bool(self._categorical)
        widened = json.loads(data.attrs.get(WIDENED, "{}"))
        self._widened = {at: widened[name] for at, name in enumerate(self.names) if name in widened}
        self.widened_columns = frozenset(self._widened)
        extended = [at for at, dtype in enumerate(self._dtypes) if not isinstance(dtype, np.dtype)]
        joined = {
            at: _in_one_chunk(cells) for at, cells in self._arrays(data, extended) if _is_chunked(cells)
        }
        self.data = self.replaced(self.data, joined)
        levels = _levels(data.index)
        if len(levels) == 1 and not isinstance(levels[0], pd.RangeIndex) and _is_chunked(levels[0].array):
            self.data.index = pd.Index(_in_one_chunk(data.index.array), name=data.index.name)
        self._dated_levels = [level.inferred_type in _TIMES for level in levels]
        self.has_date_index = any(self._dated_levels)

    @cached_property
    def _nested(self) -> list[int]:
        objects = [at for at, dtype in enumerate(self._dtypes) if dtype == np.dtype(object)]
        return [at for at in objects if holds_mutable_cells(self.series(self.data, at).to_numpy())]

    def __reduce__(self) -> tuple[type[PandasContainer], tuple[PandasTable]]:
        return type(self), (self.data,)

    def dtypes(self) -> list[str]:
        return [str(dtype) for dtype in self._dtypes]

    def series(self, piece: PandasTable, position: int) -> pd.Series:
        return piece if self._series else piece.iloc[:, position]

    def _arrays(self, piece: PandasTable, positions: list[int]) -> Iterator[tuple[int, ExtensionArray]]:
        # Going through all the columns takes a third as long, for each, as asking for one.
        if 3 * len(positions) < len(self.names):
            return ((at, self.series(piece, at).array) for at in positions)
        wanted = set(positions)
        return ((at, column.array) for at, column in enumerate(self._columns(piece)) if at in wanted)

    def replaced(self, piece: PandasTable, arrays: dict[int, ExtensionArray | Cells]) -> PandasTable:
        """The piece with other cells in the columns at these positions. It may be changed in place."""
        if not arrays:
            return piece
        index, attrs = piece.index, piece.attrs
        piece.index = pd.RangeIndex(len(piece))
        # Without a stated dtype pandas would turn an object column of texts into a string column.
        texts = {at: pd.Series(cells, dtype=object) for at, cells in arrays.items() if cells.dtype == object}
        columns = arrays | texts
        if self._series:
            piece = pd.Series(columns[0], name=piece.name, copy=False)
        elif len(columns) <= _FEW_COLUMNS:
            for position, column in columns.items():
                piece.isetitem(position, column)
        else:
            # Setting one column takes time for each of the others.
            columns = {at: columns.get(at, column) for at, column in enumerate(self._columns(piece))}
            piece = pd.DataFrame(columns, copy=True).set_axis(piece.columns, axis=1)
        piece.index, piece.attrs = index, attrs
        return piece

    def take(self, index: Index) -> PandasTable:
        # Asked for every row in order, pandas would share its memory, and scikit-learn may write there.
        is_whole = len(index) == len(self) and np.array_equal(index, np.arange(len(self)))
        piece = self.data.copy() if is_whole else self.data.take(index)
        return self.replaced(
            piece, {at: copy.deepcopy(self.series(piece, at).to_numpy()) for at in self._nested}
        )

    def isolated(self, piece: PandasTable, kept: Kept | None = None) -> PandasTable:
        piece.attrs = {}
        if kept is not Kept.INDEX:
            piece.index = self._own_index(piece.index)
        listed = [
            at for at in self._categorical if kept is not Kept.SCALES or not _is_scale(self._dtypes[at])
        ]
        arrays = {at: _own_categories(cells) for at, cells in self._arrays(piece, listed)}
        for position, dtype in self._widened.items():
            cells = self.series(piece, position).to_numpy()
            with np.errstate(invalid="ignore"):
                if cells.dtype == np.float64 and np.array_equal(narrow := cells.astype(dtype), cells):
                    arrays[position] = narrow
        return self.replaced(piece, arrays)

    def labels_at_stake(self) -> list[Kept]:
        index = self.data.index
        undated = [index.get_level_values(at) for at, dated in enumerate(self._dated_levels) if not dated]
        # Row numbers are whole, and have no name.
        has_labels = any(level.name or level.dtype.kind != "i" for level in undated)
        found = {Kept.INDEX: has_labels, Kept.SCALES: any(map(_is_scale, self._dtypes))}
        return [kept for kept in found if found[kept]]

    def _own_index(self, index: pd.Index) -> pd.Index:
        """Dates belong to their rows. Any other label may be a row number, and becomes a position."""
        if index.nlevels != len(self._dated_levels):
            return pd.RangeIndex(len(index))
        levels = []
        for level, (name, dated) in enumerate(zip(index.names, self._dated_levels, strict=True)):
            if dated:
                # A copy through a list of positions also forgets the frequency of the whole index.
                dates = index.get_level_values(level).array[np.arange(len(index))]
                levels.append(pd.Index(dates, name=name))
            else:
                levels.append(pd.RangeIndex(len(index), name=name))
        return pd.MultiIndex.from_arrays(levels) if isinstance(index, pd.MultiIndex) else levels[0]

    def by_date(self, piece: PandasTable) -> Index:
        with contextlib.suppress(TypeError, IndexError):  # Dates with and without a time zone have no order.
            dates = piece.index.get_level_values(self._dated_levels.index(True))
            return np.argsort(pd.factorize(dates, sort=True)[0], kind="stable")
        return super().by_date(piece)

    def recoded(self, piece: PandasTable, training: PandasTable, unseen_as_missing: bool) -> PandasTable:
        arrays, seen = {}, self._arrays(training, self._categorical)
        for (at, cells), (_, known) in zip(self._arrays(piece, self._categorical), seen, strict=True):
            if isinstance(known.dtype, pd.CategoricalDtype):
                arrays[at] = _with_codes_of(known.dtype, cells, unseen_as_missing)
        return self.replaced(piece, arrays)

    def build(self, records: list[list[Cell]]) -> PandasTable:
        cells = [_cast([record[i] for record in records], dtype) for i, dtype in enumerate(self._dtypes)]
        columns = [pd.Series(column, dtype=column.dtype) for column in cells]
        if self._series:
            return columns[0].rename(self.data.name)
        return pd.DataFrame(dict(enumerate(columns))).set_axis(self.data.columns, axis=1)

    def join(self, pieces: list[PandasTable], order: Index) -> PandasTable:
        joined = pd.concat(pieces).take(order)
        if len({piece.index.dtype for piece in pieces}) > 1 or not self.has_date_index:
            joined = joined.reset_index(drop=True)
        arrays = {}
        for position in self._categorical:
            column, dtype = self.series(joined, position), self._dtypes[position]
            if column.dtype != dtype:
                arrays[position] = _cast(column.tolist(), dtype)
        return self.replaced(joined, arrays)

    def column(self, piece: PandasTable, position: int) -> Cells:
        column = self.series(piece, position)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMERIC:
            return column.to_numpy()
        return column.astype(object).to_numpy(dtype=object, na_value=None)

    def with_own_dtypes(self, other: PandasContainer) -> PandasTable:
        arrays = {}
        for at, (dtype, cells) in enumerate(zip(self._dtypes, self._columns(other.data), strict=True)):
            if isinstance(dtype, pd.CategoricalDtype):
                arrays[at] = _with_codes_of(dtype, cells.array, drop_unseen=False)
            elif str(dtype) != str(cells.dtype):
                with contextlib.suppress(TypeError, ValueError, OverflowError):
                    known = cells.notna()
                    if dtype.kind == "f" and not only_rounds(cells[known], _numpy_type(dtype)):
                        continue
                    cast = cells.astype(dtype)
                    has_same_gaps = cast.notna().equals(known)
                    if has_same_gaps and (dtype.kind == "f" or (cast[known] == cells[known]).all()):
                        arrays[at] = cast.to_numpy() if isinstance(dtype, np.dtype) else cast.array
        return other.replaced(other.data.copy(deep=False), arrays)

    def coded(self) -> Iterator[Coded]:
        return map(coded, self._columns(self.data))

    def window(self, start: int, stop: int) -> PandasTable:
        return self.data.iloc[start:stop]

    def content(self, piece: PandasTable) -> Iterator[bytes]:
        for column in self._columns(piece):
            if isinstance(column.dtype, np.dtype):
                yield cell_bytes(column.to_numpy())
            elif isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
                codes, values = pd.factorize(column)
                yield from (codes.astype(np.int64).tobytes(), cell_bytes(np.asarray(values, dtype=object)))
            else:
                yield cell_bytes(column.astype(object).to_numpy(dtype=object, na_value=None))

    def _columns(self, piece: PandasTable) -> Iterable[pd.Series]:
        return [piece] if self._series else (column for _, column in piece.items())


def coded(column: pd.Series | pd.Index) -> Coded:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Coded(_plain(column.dtype.categories), column.array.codes)
    if column.dtype.kind not in NUMERIC + "mM":
        with contextlib.suppress(TypeError, pa.ArrowException):  # Cells that are lists have no hash.
            codes, values = pd.factorize(column)
            return Coded(_plain(values), codes)
    return Coded(_plain(column))


def _with_codes_of(known: pd.CategoricalDtype, cells: ExtensionArray, drop_unseen: bool) -> pd.Categorical:
    given = cells if isinstance(cells, pd.Categorical) else pd.Categorical(cells)
    values = _as_whole_numbers(given.categories, known.categories.dtype)
    places = known.categories.get_indexer(values)
    is_unseen = (places < 0) & (np.bincount(given.codes + 1, minlength=len(places) + 1)[1:] > 0)
    if is_unseen.any() and not drop_unseen:
        listed, unseen = known.categories, values[is_unseen]
        places[is_unseen] = len(listed) + np.arange(len(unseen))
        # The next codes say nothing true of an order, so a comparison must fail rather than mislead.
        known = pd.CategoricalDtype(listed.append(unseen) if len(listed) else unseen, ordered=False)
    return pd.Categorical.from_codes(np.append(places, -1)[given.codes], dtype=known)


def _as_whole_numbers(values: pd.Index, dtype: Dtype) -> pd.Index:
    """One blank makes floats of them. In a list of whole numbers, one float would make floats of all."""
    if dtype.kind in "biu" and values.dtype.kind in NUMERIC:
        with contextlib.suppress(TypeError, ValueError), np.errstate(invalid="ignore"):
            if ((cast := values.astype(dtype)) == values).all():
                return cast
    return values


def _plain(values: pd.Series | pd.Index) -> Cells:
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(values)
    if dtype.kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(values, utc=True)).tz_localize(None).to_numpy()
    if dtype.kind in NUMERIC:
        return values.to_numpy(np.float64, na_value=np.nan) if values.hasnans else np.asarray(values)
    return np.asarray(values, dtype=object)


def _levels(index: pd.Index) -> list[pd.Index]:
    return list(index.levels) if isinstance(index, pd.MultiIndex) else [index]


def _is_scale(dtype: object) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and bool(dtype.ordered)


def _numpy_type(dtype: Dtype) -> np.dtype:
    return pd.Series([], dtype=dtype).to_numpy().dtype


def _lists_values(dtype: Dtype) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return _holds_a_dictionary(dtype.pyarrow_dtype)
    return isinstance(dtype, pd.CategoricalDtype)


def _holds_a_dictionary(stored: pa.DataType) -> bool:
    inner = (stored.field(place).type for place in range(stored.num_fields))
    return pa.types.is_dictionary(stored) or any(map(_holds_a_dictionary, inner))


def _own_categories(cells: ExtensionArray) -> ExtensionArray:
    if isinstance(cells.dtype, pd.ArrowDtype):
        stored = cells.dtype.pyarrow_dtype
        if not pa.types.is_dictionary(stored):
            return pd.array(pa.array(pa.array(cells).to_pylist(), stored), cells.dtype)
        return pd.array(pa.array(cells).cast(stored.value_type).dictionary_encode().cast(stored), cells.dtype)
    used = pd.unique(cells.codes[cells.codes >= 0])
    # An unordered list may be in the order in which the table's rows brought the values.
    with contextlib.suppress(TypeError):
        used = np.sort(used) if cells.ordered else used[cells.categories.take(used).argsort()]
    codes = pd.Index(used).get_indexer(cells.codes)
    return pd.Categorical.from_codes(codes, cells.categories.take(used), cells.ordered)


def _is_chunked(cells: ExtensionArray) -> bool:
    return isinstance(cells, pd.arrays.ArrowExtensionArray) and cells.__arrow_array__().num_chunks > 1


def _in_one_chunk(cells: ExtensionArray) -> ExtensionArray:
    """Arrow joins all the chunks of a column each time that rows are taken from it."""
    return pd.array(cells.__arrow_array__().combine_chunks(), dtype=cells.dtype)


def _cast(cells: list[object], dtype: Dtype) -> ExtensionArray | Cells:
    if isinstance(dtype, np.dtype):
        return cast_cells(cells, dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        new = [cell for cell in dict.fromkeys(cells) if cell not in dtype.categories and not pd.isna(cell)]
        if new:
            dtype = pd.CategoricalDtype([*dtype.categories, *pd.Index(new).sort_values()], dtype.ordered)
    return pd.array(cells, dtype=dtype)
