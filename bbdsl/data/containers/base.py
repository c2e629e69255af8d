"""The one interface behind which a table is read, whatever holds it."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from enum import Enum, StrEnum
from itertools import filterfalse
from numbers import Number
from pathlib import PurePath
from types import NoneType
from typing import NamedTuple, Self
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bbdsl.data.cell_bytes import cell_bytes
from bbdsl.errors import EvaluationError
from bbdsl.foreign import Table

# As a script sees it.
Cell = float | str
Cells = NDArray[np.generic]
Index = NDArray[np.int64]
SCAN_ROWS = 1 << 16
NUMERIC = "biuf"
_TIMES = (np.datetime64, date, time, timedelta)
_IMMUTABLE = (NoneType, Number, str, bytes, np.bool_, Enum, PurePath, UUID, *_TIMES)


class Coded(NamedTuple):
    """A whole column in the form that is quickest to hash: `values[codes]`, where -1 is a missing cell."""

    values: Cells
    # None if `values` is the column itself.
    codes: NDArray[np.integer] | None = None


class Kept(StrEnum):
    """What `isolated` takes from a piece, although an algorithm may need it."""

    INDEX = "index"
    # The levels of an ordered category that the piece does not use.
    SCALES = "scales"
    # The piece is not isolated at all.
    ALL = "all"
    # For a table's own model: the index counts the rows that are left.
    PLACES = "places"


class Container(ABC):
    """Reads one table without changing it. A *piece* is a new table of the same type."""

    kind: str
    names: list[Hashable]
    has_categories = False
    has_date_index = False
    # The places of the columns that a file's reader made float for the sake of some of their cells.
    widened_columns: frozenset[int] = frozenset()

    def __init__(self, data: Table) -> None:
        self.data = data

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def uneven_row(self) -> object:
        """A row that does not have just the table's columns, if there is one."""
        return None

    @abstractmethod
    def dtypes(self) -> list[str]: ...

    @abstractmethod
    def take(self, index: Index) -> Table:
        """A piece that shares no memory with the table, in time that does not depend on its length."""

    @abstractmethod
    def build(self, records: list[list[Cell]]) -> Table:
        """A piece from one list of cells per row."""

    @abstractmethod
    def join(self, pieces: list[Table], order: Index) -> Table:
        """The rows of all the pieces, rearranged."""

    @abstractmethod
    def column(self, piece: Table, position: int) -> Cells: ...

    def isolated(self, piece: Table, kept: Kept | None = None) -> Table:
        """A piece from `take`, less whatever in it tells of the table's other rows."""
        return piece

    def labels_at_stake(self) -> list[Kept]:
        """What `isolated` takes away here that looks like data, and not like row numbers."""
        return []

    def by_date(self, piece: Table) -> Index:
        """The places of its rows, oldest first. Rows with no date keep their order."""
        return np.arange(len(piece))

    def recoded(self, piece: Table, training: Table, unseen_as_missing: bool) -> Table:
        """The piece with the category codes of `training`. Values that it lacks get the next codes."""
        return piece

    def with_own_dtypes(self, other: Self) -> Table:
        """The other table, which has these columns, with these dtypes wherever that at most rounds."""
        dtype = self.data.dtype
        if dtype.kind != "f" or other.data.dtype.kind not in NUMERIC or dtype == other.data.dtype:
            return other.data
        cells = other.data.data if other.kind == "sparse matrix" else other.data
        return other.data.astype(dtype) if only_rounds(cells, dtype) else other.data

    def coded(self) -> Iterator[Coded]:
        return (Coded(self.column(self.data, position)) for position in range(len(self.names)))

    def is_text(self, position: int) -> bool:
        cells = self.column(self.take(np.arange(min(len(self), 100))), position)
        return any(isinstance(cell, str) for cell in cells.tolist())

    def window(self, start: int, stop: int) -> Table:
        return self.data[start:stop]

    def scan(self) -> Iterator[Table]:
        """The whole table in read-only pieces, so that a pass over it needs little memory."""
        return (self.window(start, start + SCAN_ROWS) for start in range(0, len(self), SCAN_ROWS))

    def content(self, piece: Table) -> Iterator[bytes]:
        """Bytes that are equal exactly when the cells are."""
        return (cell_bytes(self.column(piece, position)) for position in range(len(self.names)))

    def digest(self) -> bytes:
        """Journals of the population scope hold this hash, so it can never change."""
        digest = hashlib.sha256(ascii((self.kind, len(self), self.names, self.dtypes())).encode())
        for piece in self.scan():
            for part in self.content(piece):
                digest.update(part)
        return digest.digest()

    def records(self, piece: Table) -> list[tuple[Cell, ...]]:
        columns = [self.column(piece, position).tolist() for position in range(len(self.names))]
        return list(zip(*columns, strict=True))


def cast_cells(cells: Sequence[object], dtype: np.dtype[np.generic]) -> Cells:
    """A script's values in a table's dtype, or in float64 where that dtype would change them."""
    if dtype.kind in NUMERIC:
        for cell in cells:
            if isinstance(cell, str | list):
                raise EvaluationError(f"The script put {cell!r} where the table holds numbers.")
        with np.errstate(invalid="ignore", over="ignore"):
            exact = np.array(cells)
            exact = exact.astype(np.float64) if exact.dtype == object else exact
            cast = exact.astype(dtype)
        return cast if dtype.kind == "f" or np.array_equal(cast, exact) else exact.astype(np.float64)
    if dtype.kind in "US":
        # A fixed width would cut longer texts short.
        texts = np.array(cells, dtype=dtype.kind)
        return texts.astype(np.promote_types(texts.dtype, dtype))
    return np.array(cells, dtype=dtype)


def only_rounds(numbers: ArrayLike, dtype: DTypeLike) -> bool:
    """Whether this type of float moves each by less than 1. As a float32, 1700000050 is 1700000000."""
    exact = np.asarray(numbers, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        return not (np.abs(exact.astype(dtype) - exact) >= 1).any()


def first_non_number(cells: Cells) -> object:
    """None if each cell is a number or is missing."""
    others = () if cells.dtype.kind in NUMERIC else (cell for cell in cells.tolist() if cell is not None)
    return next(filterfalse(_is_number, others), None)


def _is_number(cell: object) -> bool:
    return hasattr(cell, "__float__") and not isinstance(cell, str) and not getattr(cell, "shape", ())


def holds_mutable_cells(cells: Iterable[object]) -> bool:
    """Whether a fit could change one of them, and so the user's table and the rows of later fits."""
    return not all(
        issubclass(kind, _IMMUTABLE) or kind.__name__ == "NAType" for kind in set(map(type, cells))
    )
