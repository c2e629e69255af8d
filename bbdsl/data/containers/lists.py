"""Python lists as containers."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import numpy as np

from bbdsl.data.cell_bytes import cell_bytes
from bbdsl.data.containers.base import Cell, Cells, Container, Index, holds_mutable_cells
from bbdsl.foreign import Table


class ListContainer(Container):
    """A list of texts, numbers, lists, dicts or any other objects, one per row."""

    kind = "list"

    def __init__(self, data: Sequence[Table]) -> None:
        super().__init__(data)
        first = data[0] if len(data) else None
        self._row_type: Callable[[list[Cell]], object] | None = (
            type(first) if type(first) in (list, tuple, dict) else None
        )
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

    def uneven_row(self) -> object:
        rows = self.data if self._row_type is dict else ()
        return next((row for row in rows if not isinstance(row, dict) or list(row) != self.names), None)

    def dtypes(self) -> list[str]:
        return ["text" if self.is_text(position) else "object" for position in range(len(self.names))]

    def take(self, index: Index) -> list[Table]:
        piece = [self.data[i] for i in index.tolist()]
        return copy.deepcopy(piece) if holds_mutable_cells(piece) else piece

    def build(self, records: list[list[Cell]]) -> list[Table]:
        if self.data:
            models = self.records(self.data[:1])[0]
            records = [list(map(_like, record, models)) for record in records]
        if self._row_type is dict:
            return [dict(zip(self.names, record, strict=True)) for record in records]
        return [self._row_type(record) if self._row_type else record[0] for record in records]

    def join(self, pieces: list[list[Table]], order: Index) -> list[Table]:
        rows = [row for piece in pieces for row in piece]
        return [rows[i] for i in order.tolist()]

    def column(self, piece: list[Table], position: int) -> Cells:
        if self._row_type is dict:
            piece = [row.get(self.names[position]) for row in piece]
        elif self._row_type:
            piece = [row[position] for row in piece]
        return np.fromiter(piece, dtype=object, count=len(piece))

    def with_own_dtypes(self, other: ListContainer) -> Table:
        return other.data

    def content(self, piece: list[Table]) -> Iterator[bytes]:
        yield cell_bytes(np.fromiter(piece, dtype=object, count=len(piece)))


def _length(row: object) -> int:
    return len(row) if isinstance(row, list | tuple | np.ndarray) else -1


def _like(cell: Cell, model: object) -> Cell:
    if isinstance(model, int | np.integer) and isinstance(cell, float) and cell.is_integer():
        return cast(int, type(model)(cell))
    return cell
