"""polars frames and series as containers."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator

import numpy as np
import polars as pl
from polars.datatypes import DataTypeClass

from bbdsl.data.containers.base import Cell, Cells, Coded, Container, Index, Kept, cast_cells, only_rounds
from bbdsl.errors import EvaluationError
from bbdsl.foreign import Table

PolarsType = pl.DataType | DataTypeClass


class PolarsContainer(Container):
    def __init__(self, data: Table) -> None:
        super().__init__(data)
        self._series = len(data.shape) == 1
        self.kind = "polars series" if self._series else "polars frame"
        self.names = [data.name or 0] if self._series else list(data.columns)
        self._dtypes = [data.dtype] if self._series else data.dtypes
        self._categorical = [at for at, dtype in enumerate(self._dtypes) if lists_values(dtype)]
        self.has_categories = bool(self._categorical)
        plain = {at: _with_texts(dtype) for at, dtype in enumerate(self._dtypes) if dtype.is_nested()}
        self._nested = {at: dtype for at, dtype in plain.items() if dtype != self._dtypes[at]}

    def dtypes(self) -> list[str]:
        return [str(dtype) for dtype in self._dtypes]

    def series(self, piece: Table, position: int) -> pl.Series:
        return piece if self._series else piece.to_series(position)

    def replaced(self, piece: Table, columns: list[pl.Series]) -> Table:
        if not columns:
            return piece
        return columns[0] if self._series else piece.with_columns(columns)

    def take(self, index: Index) -> Table:
        return self.data[index] if len(index) else self.data.clear()

    def isolated(self, piece: Table, kept: Kept | None = None) -> Table:
        columns = [self.series(piece, position) for position in self._categorical]
        columns = [column for column in columns if kept is not Kept.SCALES or column.dtype != pl.Enum]
        listed = [_listing(column, _values(column), column.dtype) for column in columns]
        nested = [self.series(piece, position).cast(dtype) for position, dtype in self._nested.items()]
        return self.replaced(piece, listed + nested)

    def labels_at_stake(self) -> list[Kept]:
        has_scale = any(self.series(self.data, at).dtype == pl.Enum for at in self._categorical)
        return [Kept.SCALES] if has_scale else []

    def recoded(self, piece: Table, training: Table, unseen_as_missing: bool) -> Table:
        pairs = [(self.series(training, at), self.series(piece, at)) for at in self._categorical]
        return self.replaced(piece, [_with_codes_of(*pair, unseen_as_missing) for pair in pairs])

    def build(self, records: list[list[Cell]]) -> Table:
        columns = []
        for position in range(len(self.names)):
            model = self.series(self.data, position)
            cells = [record[position] for record in records]
            if model.dtype.is_numeric() or model.dtype == pl.Boolean:
                columns.append(pl.Series(model.name, cast_cells(cells, model.clear().to_numpy().dtype)))
                continue
            try:
                columns.append(pl.Series(model.name, cells).cast(model.dtype))
            except pl.exceptions.PolarsError as error:
                raise EvaluationError(f"Column {model.name!r} cannot hold the script's values.") from error
        return columns[0] if self._series else pl.DataFrame(columns)

    def join(self, pieces: list[Table], order: Index) -> Table:
        frames = [piece.to_frame() if self._series else piece for piece in pieces]
        joined = pl.concat(frames, how="vertical_relaxed")[order]
        return joined.to_series() if self._series else joined

    def column(self, piece: Table, position: int) -> Cells:
        column = self.series(piece, position)
        if not column.null_count() and (column.dtype.is_integer() or column.dtype.is_float()):
            return column.to_numpy()
        return np.fromiter(column.to_list(), dtype=object, count=len(column))

    def with_own_dtypes(self, other: PolarsContainer) -> Table:
        columns = []
        for position, dtype in enumerate(self._dtypes):
            cells = other.series(other.data, position)
            if dtype == cells.dtype:
                continue
            if lists_values(dtype):
                cells = cells.cast(pl.String)
            if isinstance(dtype, pl.Enum):
                dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, *_values(cells)])))
            with contextlib.suppress(pl.exceptions.PolarsError):
                cast = cells.cast(dtype)
                is_rounded = dtype.is_float() and only_rounds(cells.cast(pl.Float64), cast.to_numpy().dtype)
                if is_rounded or cast.cast(cells.dtype).equals(cells):
                    columns.append(cast)
        return other.replaced(other.data, columns)

    def coded(self) -> Iterator[Coded]:
        for position, dtype in enumerate(self._dtypes):
            column = self.series(self.data, position)
            if dtype == pl.String or lists_values(dtype):
                coding = column.cast(pl.String).to_arrow().dictionary_encode()
                yield Coded(coding.dictionary.to_numpy(False), coding.indices.fill_null(-1).to_numpy())
            elif dtype.is_integer() or dtype.is_float() or dtype in (pl.Boolean, pl.Date, pl.Datetime):
                yield Coded(column.to_numpy())
            else:
                yield Coded(self.column(self.data, position))


def lists_values(dtype: PolarsType) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum)


def _with_texts(dtype: PolarsType) -> PolarsType:
    """The dtype with text in place of categories, at any depth."""
    if isinstance(dtype, pl.List):
        return pl.List(_with_texts(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_with_texts(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _with_texts(field.dtype) for field in dtype.fields})
    return pl.String if lists_values(dtype) else dtype


def _values(column: pl.Series) -> list[str]:
    """Those that the column holds: in an Enum's order, and otherwise sorted."""
    held = column.drop_nulls().unique()
    return (held.sort().cast(pl.String) if column.dtype == pl.Enum else held.cast(pl.String).sort()).to_list()


def _with_codes_of(training: pl.Series, column: pl.Series, unseen_as_missing: bool) -> pl.Series:
    listed = training.dtype.categories.to_list() if isinstance(training.dtype, pl.Enum) else _values(training)
    if not unseen_as_missing:
        listed = list(dict.fromkeys(listed + _values(column)))
    return _listing(column, listed, training.dtype)


def _listing(column: pl.Series, listed: list[str], like: PolarsType) -> pl.Series:
    """The column with these categories and no others, coded in this order."""
    as_enum = column.cast(pl.String).cast(pl.Enum(listed), strict=False)
    if isinstance(like, pl.Enum):
        return as_enum
    texts = pl.concat([pl.Series(column.name, listed, pl.String), as_enum.cast(pl.String)], rechunk=True)
    if not hasattr(pl, "Categories"):
        return texts.cast(pl.Categorical()).slice(len(listed))
    # From polars 1.32, columns share one list for the whole process unless they name their own. A column
    # that was unpickled may have filled the list of that name in another order.
    name = ascii(listed)
    while True:
        name = hashlib.sha256(name.encode()).hexdigest()
        coded = texts.cast(pl.Categorical(pl.Categories(name, "bbdsl")))
        if np.array_equal(coded.head(len(listed)).to_physical(), np.arange(len(listed))):
            return coded.slice(len(listed))
