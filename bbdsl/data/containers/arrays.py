"""numpy arrays and scipy sparse matrices as containers."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bbdsl.data.cell_bytes import cell_bytes
from bbdsl.data.containers.base import Cell, Container, Index, Kept, cast_cells, holds_mutable_cells
from bbdsl.foreign import Table


class ArrayContainer(Container):
    kind = "numpy array"

    def __init__(self, data: np.ndarray) -> None:
        super().__init__(data)
        self.names = list(data.dtype.names or range(int(np.prod(data.shape[1:]))))
        # `take` is faster than indexing, but first copies a whole array that is not contiguous.
        self._plain = data.flags.c_contiguous and data.flags.aligned

    @cached_property
    def _nested(self) -> bool:
        return self.data.dtype == object and holds_mutable_cells(self.data.flat)

    def dtypes(self) -> list[str]:
        dtype = self.data.dtype
        return [_dtype_name(dtype[name] if dtype.names else dtype) for name in self.names]

    def take(self, index: Index) -> np.ndarray:
        piece = self.data.take(index, 0) if self._plain else self.data[index]
        return copy.deepcopy(piece) if self._nested else piece

    def isolated(self, piece: np.ndarray, kept: Kept | None = None) -> np.ndarray:
        dtype = piece.dtype
        if dtype.names and any(dtype[name].kind in "US" for name in dtype.names):
            return piece.astype([(name, _own_width(piece[name], dtype[name])) for name in dtype.names])
        return piece.astype(_own_width(piece, dtype), copy=False)

    def build(self, records: list[list[Cell]]) -> np.ndarray:
        if self.data.dtype.names:
            return np.array([tuple(record) for record in records], dtype=self.data.dtype)
        cells = cast_cells([cell for record in records for cell in record], self.data.dtype)
        return cells.reshape(len(records), *self.data.shape[1:])

    def join(self, pieces: list[np.ndarray], order: Index) -> np.ndarray:
        return np.concatenate(pieces)[order]

    def column(self, piece: np.ndarray, position: int) -> np.ndarray:
        if piece.dtype.names:
            return piece[piece.dtype.names[position]]
        return piece.reshape(len(piece), len(self.names))[:, position]

    def content(self, piece: np.ndarray) -> Iterator[bytes]:
        yield cell_bytes(piece)


class SparseContainer(Container):
    kind = "sparse matrix"

    def __init__(self, data: Table) -> None:
        # Only CSR can give rows in time that does not depend on the table's length.
        super().__init__(data.tocsr())
        self._format = data.format
        self.names = list(range(data.shape[1]))

    def dtypes(self) -> list[str]:
        return [str(self.data.dtype)] * len(self.names)

    def take(self, index: Index) -> Table:
        return self.data[index].asformat(self._format)

    def build(self, records: list[list[Cell]]) -> Table:
        cells = cast_cells([cell for record in records for cell in record], self.data.dtype)
        return type(self.data)(cells.reshape(len(records), -1)).asformat(self._format)

    def join(self, pieces: list[Table], order: Index) -> Table:
        from scipy import sparse

        return type(self.data)(sparse.vstack(pieces, format="csr"))[order].asformat(self._format)

    def column(self, piece: Table, position: int) -> np.ndarray:
        return piece.tocsr()[:, [position]].toarray().ravel()

    def content(self, piece: Table) -> Iterator[bytes]:
        piece = piece.tocsr().sorted_indices()
        yield from (part.astype(np.int64).tobytes() for part in (piece.indptr, piece.indices))
        yield piece.data.tobytes()


def _own_width(cells: np.ndarray, dtype: np.dtype) -> np.dtype:
    """numpy gives texts the width of the longest in the whole table."""
    if dtype.kind not in "US":
        return dtype
    return np.dtype(f"{dtype.kind}{np.strings.str_len(cells).max(initial=1)}")


def _dtype_name(dtype: np.dtype) -> str:
    return "text" if dtype.kind in "US" else str(dtype)
