"""A large table that rounds only sample stays in the calling process. Each round carries its own rows."""

from __future__ import annotations

import copy
import pickle

import cloudpickle
import numpy as np

from bbdsl.algorithms.learner import Learner
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.data.dataset import Dataset
from bbdsl.runtime.fits import Task

LARGE_CELLS = 4_000_000
# A worker gets this many rows of each table, which tell it the columns and their types.
_HEAD_ROWS = 100


def stays_here(dataset: Dataset) -> bool:
    cells = (dataset.labeled + dataset.unlabeled) * (len(dataset.x.names) + 1)
    return cells > LARGE_CELLS and not dataset.is_table


def stand_ins(learner: Learner) -> dict[int, tuple[object, ...]]:
    """By id, how to pickle a learner's features so that only their first rows are sent."""
    return {
        id(table): (container_of, (table.take(np.arange(min(len(table), _HEAD_ROWS))), "X"))
        for table in _tables(learner.dataset).values()
    }


def carry(dataset: Dataset, task: Task) -> bytes:
    """The rows of each table that the task touches."""
    touched, pieces = np.union1d(task.data.index, task.points.index), {}
    for name, table in _tables(dataset).items():
        positions = touched if table is dataset.x else touched - dataset.labeled
        # The first row is always there, so that no piece is empty.
        positions = np.union1d([0], positions[(positions >= 0) & (positions < len(table))])
        pieces[name] = positions, table.take(positions)
    return cloudpickle.dumps(pieces)


def with_carried_rows(learner: Learner, carried: bytes) -> Learner:
    learner = copy.copy(learner)
    learner.dataset = copy.copy(learner.dataset)
    for name, (positions, piece) in pickle.loads(carried).items():
        setattr(learner.dataset, name, _SomeRows(positions, container_of(piece, "The table")))
    return learner


class _SomeRows:
    """Acts as the whole table, for the rows at these positions."""

    def __init__(self, positions: Index, rows: Container) -> None:
        self._positions, self._rows = positions, rows

    def take(self, index: Index) -> object:
        return self._rows.take(np.searchsorted(self._positions, index))

    def __getattr__(self, name: str) -> object:
        return getattr(self._rows, name)


def _tables(dataset: Dataset) -> dict[str, Container]:
    """Those of features. The target is sent whole, since a worker may need all its classes."""
    return {
        name: table for name, table in vars(dataset).items() if isinstance(table, Container) and name != "y"
    }
