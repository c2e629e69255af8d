"""Tells an unlabelled table that was copied from the labelled one from rows that repeat by chance."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC, Container

_MIX = np.uint64(0x9E3779B97F4A7C15)
# The chance of refusing honest tables is below exp(-_SURPRISE), about 1e-9.
_SURPRISE = 21


def repeats_rows(x: Container, extra: Container) -> bool:
    """Whether the tables share rows in a way that independent draws from one law do not."""
    if x.data is extra.data:
        return True
    ours, theirs = _row_hashes(x), _row_hashes(extra)
    if len(ours) == len(theirs) and np.array_equal(ours, theirs):
        # Equal in order. Chance explains that only in a table that is almost one value.
        shares = np.unique(ours, return_counts=True)[1] / len(ours)
        if -len(ours) * np.log((shares**2).sum()) > _SURPRISE:
            return True
    # Among the values that occur exactly twice overall, independent draws put one in each table at
    # a rate that only the tables' lengths set. A copy, even shuffled or partial, does so far more.
    values = np.sort(np.concatenate([ours, theirs]))
    same = np.concatenate([[False], values[1:] == values[:-1], [False]])
    twice = values[:-1][same[1:-1] & ~same[:-2] & ~same[2:]]
    if not len(twice):
        return False
    split = (np.isin(twice, ours) & np.isin(twice, theirs)).mean()
    chance = 2 * len(ours) * len(theirs) / (len(values) * (len(values) - 1))
    # Both far more often than chance, and beyond doubt (Hoeffding's bound in its entropy form).
    if split <= (1 + chance) / 2:
        return False
    rest = 0.0 if split == 1 else (1 - split) * np.log((1 - split) / (1 - chance))
    return bool(len(twice) * (split * np.log(split / chance) + rest) > _SURPRISE)


def _row_hashes(table: Container) -> NDArray[np.uint64]:
    parts = [np.zeros(0, np.uint64)]
    for piece in table.scan():
        hashes: Any = np.uint64(0)
        for column in _column_hashes(table, piece):
            hashes = (hashes ^ column) * _MIX
            hashes ^= hashes >> np.uint64(29)
        parts.append(np.asarray(hashes))
    return np.concatenate(parts)


def _column_hashes(table: Container, piece: Any) -> Iterator[NDArray[np.uint64]]:
    if table.kind == "sparse matrix":
        rows = piece.sorted_indices()
        spans = pairwise(rows.indptr.tolist())
        yield _hashes([(rows.indices[a:b].tolist(), rows.data[a:b].tolist()) for a, b in spans])
        return
    for position in range(len(table.names)):
        cells = table.column(piece, position)
        numeric = cells.dtype.kind in NUMERIC
        yield cells.astype(np.float64).view(np.uint64) if numeric else _hashes(cells.tolist())


def _hashes(cells: list[object]) -> NDArray[np.uint64]:
    return np.array([hash(repr(cell)) for cell in cells], np.int64).view(np.uint64)
