"""Finds cells that lie far outside the rest of their columns. They suggest rows to try, and prove nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.dataset import Dataset
from bbdsl.rows import Rows

# A table with more columns, such as one of word counts, has only its target looked at.
_MOST_COLUMNS = 2_000


def odd_rows(dataset: Dataset, most: int) -> dict[int, dict[str, float]]:
    """The training rows with the oddest cells, the oddest first, each with those cells by column."""
    oddness: dict[int, float] = defaultdict(float)
    cells: dict[int, dict[str, float]] = defaultdict(dict)
    for name, column in _columns_of_numbers(dataset):
        beyond = _widths_beyond_the_rest(column)
        for row in np.flatnonzero(beyond > 1).tolist():
            oddness[row] = max(oddness[row], beyond[row])
            cells[row][name] = float(column[row])
    return {row: cells[row] for row in sorted(oddness, key=oddness.__getitem__, reverse=True)[:most]}


def _columns_of_numbers(dataset: Dataset) -> Iterator[tuple[str, NDArray[np.float64]]]:
    rows = Rows.between(0, dataset.labeled)
    tables = [("the target", dataset.y, dataset.targets(rows))]
    if len(dataset.x.names) <= _MOST_COLUMNS:
        tables.append(("column {}", dataset.x, dataset.features(rows)))
    for unnamed, table, piece in tables:
        for position, name in enumerate(table.names):
            column = table.column(piece, position)
            if column.dtype.kind in "iuf":
                yield name if isinstance(name, str) else unnamed.format(position), column.astype(np.float64)


def _widths_beyond_the_rest(column: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each cell lies outside the range of all but the few most extreme, in widths of that range."""
    finite = column[np.isfinite(column)]
    few = min(max(10, len(finite) // 1_000), len(finite) // 10)
    if not few:
        return np.zeros(len(column))
    low, high = np.partition(finite, [few, -1 - few])[[few, -1 - few]]
    if low == high:
        return np.zeros(len(column))
    return np.maximum(low - column, column - high) / (high - low)
