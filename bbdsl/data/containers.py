"""The containers that a table may come in, behind one interface. Frames are in `frames`."""

from __future__ import annotations

import copy
import hashlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.errors import DataError, EvaluationError

Index = NDArray[np.int64]
SCAN_ROWS = 1 << 16
NUMERIC = "biuf"


class Container(ABC):
    """Reads one table without changing it. A *piece* is a new table of the same type."""

    kind: str
    names: list[Any]

    def __init__(self, data: Any) -> None:
        self.data = data

    def __len__(self) -> int:
        return int(self.data.shape[0])

    @abstractmethod
    def dtypes(self) -> list[str]: ...

    @abstractmethod
    def take(self, index: Index) -> Any:
        """A piece that shares no memory with the table, in time that does not depend on its length."""

    @abstractmethod
    def build(self, records: list[list[Any]]) -> Any:
        """A piece from one list of cells per row."""

    @abstractmethod
    def join(self, pieces: list[Any], order: Index) -> Any:
        """The rows of all the pieces, rearranged."""

    @abstractmethod
    def column(self, piece: Any, position: int) -> NDArray[Any]: ...

    def is_text(self, position: int) -> bool:
        cells = self.column(self.take(np.arange(min(len(self), 100))), position)
        return any(isinstance(cell, str) for cell in cells.tolist())

    def window(self, start: int, stop: int) -> Any:
        return self.data[start:stop]

    def scan(self) -> Iterator[Any]:
        """The whole table in read-only pieces, so that a pass over it needs little memory."""
        return (self.window(start, start + SCAN_ROWS) for start in range(0, len(self), SCAN_ROWS))

    def content(self, piece: Any) -> Iterator[bytes]:
        """Bytes that are equal exactly when the cells are."""
        return (cell_bytes(self.column(piece, position)) for position in range(len(self.names)))

    def digest(self) -> bytes:
        digest = hashlib.sha256(ascii((self.kind, len(self), self.names, self.dtypes())).encode())
        for piece in self.scan():
            for part in self.content(piece):
                digest.update(part)
        return digest.digest()

    def records(self, piece: Any) -> list[tuple[Any, ...]]:
        columns = [self.column(piece, position).tolist() for position in range(len(self.names))]
        return list(zip(*columns, strict=True))


class ArrayContainer(Container):
    kind = "numpy array"

    def __init__(self, data: NDArray[Any]) -> None:
        super().__init__(data)
        self.names = list(data.dtype.names or range(int(np.prod(data.shape[1:]))))
        # `take` is faster than indexing, but first copies a whole array that is not contiguous.
        self._plain = data.flags.c_contiguous and data.flags.aligned
        self._nested = data.dtype == object and holds_mutable_cells(data[:100].ravel())

    def dtypes(self) -> list[str]:
        dtype = self.data.dtype
        return [_dtype_name(dtype[name] if dtype.names else dtype) for name in self.names]

    def take(self, index: Index) -> Any:
        piece = self.data.take(index, 0) if self._plain else self.data[index]
        return copy.deepcopy(piece) if self._nested else piece

    def build(self, records: list[list[Any]]) -> Any:
        if self.data.dtype.names:
            return np.array([tuple(record) for record in records], dtype=self.data.dtype)
        cells = cast_cells([cell for record in records for cell in record], self.data.dtype)
        return cells.reshape(len(records), *self.data.shape[1:])

    def join(self, pieces: list[Any], order: Index) -> Any:
        return np.concatenate(pieces)[order]

    def column(self, piece: Any, position: int) -> NDArray[Any]:
        if piece.dtype.names:
            return piece[self.names[position]]
        return piece.reshape(len(piece), len(self.names))[:, position]

    def content(self, piece: Any) -> Iterator[bytes]:
        yield cell_bytes(piece)


class SparseContainer(Container):
    kind = "sparse matrix"

    def __init__(self, data: Any) -> None:
        # Only CSR can give rows in time that does not depend on the table's length.
        super().__init__(data.tocsr())
        self._format = data.format
        self.names = list(range(data.shape[1]))

    def dtypes(self) -> list[str]:
        return [str(self.data.dtype)] * len(self.names)

    def take(self, index: Index) -> Any:
        return self.data[index].asformat(self._format)

    def build(self, records: list[list[Any]]) -> Any:
        cells = cast_cells([cell for record in records for cell in record], self.data.dtype)
        return type(self.data)(cells.reshape(len(records), -1)).asformat(self._format)

    def join(self, pieces: list[Any], order: Index) -> Any:
        from scipy import sparse

        return type(self.data)(sparse.vstack(pieces, format="csr"))[order].asformat(self._format)

    def column(self, piece: Any, position: int) -> NDArray[Any]:
        return piece.tocsr()[:, [position]].toarray().ravel()

    def content(self, piece: Any) -> Iterator[bytes]:
        piece = piece.tocsr().sorted_indices()
        yield from (part.astype(np.int64).tobytes() for part in (piece.indptr, piece.indices))
        yield piece.data.tobytes()


class ListContainer(Container):
    """A list of texts, numbers, lists, dicts or any other objects, one per row."""

    kind = "list"

    def __init__(self, data: Sequence[Any]) -> None:
        super().__init__(data)
        first = data[0] if len(data) else None
        self._row_type: Any = type(first) if type(first) in (list, tuple, dict) else None
        self._nested = holds_mutable_cells(data[:100])
        self.names = [0]
        if isinstance(first, dict):
            self.names = list(first)
        elif isinstance(first, list | tuple | np.ndarray) and len({_length(row) for row in data}) == 1:
            self._row_type = self._row_type or np.array
            self.names = list(range(len(first)))
        else:
            self._row_type = None

    def __len__(self) -> int:
        return len(self.data)

    def dtypes(self) -> list[str]:
        return ["text" if self.is_text(position) else "object" for position in range(len(self.names))]

    def take(self, index: Index) -> Any:
        piece = [self.data[i] for i in index.tolist()]
        return copy.deepcopy(piece) if self._nested else piece

    def build(self, records: list[list[Any]]) -> Any:
        if self.data:
            models = self.records(self.data[:1])[0]
            records = [list(map(_like, record, models)) for record in records]
        if self._row_type is dict:
            return [dict(zip(self.names, record, strict=True)) for record in records]
        return [self._row_type(record) if self._row_type else record[0] for record in records]

    def join(self, pieces: list[Any], order: Index) -> Any:
        rows = [row for piece in pieces for row in piece]
        return [rows[i] for i in order.tolist()]

    def column(self, piece: Any, position: int) -> NDArray[Any]:
        if self._row_type is dict:
            piece = [row.get(self.names[position]) for row in piece]
        elif self._row_type:
            piece = [row[position] for row in piece]
        return np.fromiter(piece, dtype=object, count=len(piece))

    def content(self, piece: Any) -> Iterator[bytes]:
        yield cell_bytes(np.fromiter(piece, dtype=object, count=len(piece)))


def container_of(data: Any, role: str) -> Container:
    library = {cls.__module__.partition(".")[0] for cls in type(data).__mro__}
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise DataError(f"{role} has masked cells. Fill them first, for instance with .filled(np.nan).")
    if isinstance(data, np.ndarray) and data.ndim:
        return ArrayContainer(np.asarray(data))
    if isinstance(data, list | tuple | range):
        return ListContainer(data)
    if library & {"pandas", "polars"} and type(data).__name__ != "LazyFrame":
        from bbdsl.data import frames

        return frames.PandasContainer(data) if "pandas" in library else frames.PolarsContainer(data)
    if "scipy" in library and sys.modules["scipy.sparse"].issparse(data) and data.ndim == 2:
        return SparseContainer(data)
    raise DataError(
        f"{role} is a {type(data).__name__}. Give a numpy array, a pandas or polars frame (collected, "
        "if it is lazy), a scipy sparse matrix or a list, with one entry per row."
    )


def cast_cells(cells: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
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


def cell_bytes(cells: NDArray[Any]) -> bytes:
    if not cells.dtype.hasobject:
        return cells.tobytes()
    values = cells.ravel().tolist()
    if set(map(type, values)) <= {str, int, float, bool, type(None)}:
        return ascii(values).encode()
    from bbdsl.algorithms.identity import fingerprint

    return fingerprint(values).encode()


def holds_mutable_cells(cells: Any) -> bool:
    return any(isinstance(cell, list | dict | set | tuple) or _is_array(cell) for cell in cells)


def _is_array(cell: Any) -> bool:
    return hasattr(cell, "shape") and not isinstance(cell, np.generic)


def _length(row: Any) -> int:
    return len(row) if isinstance(row, list | tuple | np.ndarray) else -1


def _like(cell: Any, model: Any) -> Any:
    if isinstance(model, int | np.integer) and isinstance(cell, float) and cell.is_integer():
        return type(model)(cell)
    return cell


def _dtype_name(dtype: np.dtype[Any]) -> str:
    return "text" if dtype.kind in "US" else str(dtype)
