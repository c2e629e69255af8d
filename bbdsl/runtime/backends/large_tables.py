"""A large table that rounds only sample stays in the calling process. Each round carries its own rows."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import cloudpickle
import numpy as np
from attrs import define

from bbdsl.data.containers import Container, container_of
from bbdsl.data.dataset import Dataset
from bbdsl.errors import EvaluationError, RunError
from bbdsl.rows import Rows

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

LARGE_CELLS = 4_000_000
# A worker gets this many rows of each table, which tell it the columns and their types.
_HEAD_ROWS = 100


def stays_here(dataset: Dataset) -> bool:
    cells = (dataset.labeled + dataset.unlabeled) * (len(dataset.x.names) + 1)
    return cells > LARGE_CELLS and not dataset.is_table


@define(eq=False)
class CarriedRows(Rows):
    """Rows with their pickled x and y, or with the error that reading them gave."""

    x: bytes | EvaluationError = b""
    y: bytes | EvaluationError = b""

    @classmethod
    def of(cls, dataset: Dataset, rows: Rows, labelled: bool) -> CarriedRows:
        y = _packed(dataset.targets, rows) if labelled else b""
        return cls(rows.index, rows.xs, rows.ys, _packed(dataset.features, rows), y)


class _DatasetOfCarriedRows(Dataset):
    """A worker's stand-in for a large dataset."""

    def features(self, rows: Any) -> Any:
        return _unpacked(rows.x)

    def targets(self, rows: Any) -> Any:
        return _unpacked(rows.y)


def stand_ins(learner: Learner) -> dict[int, tuple[Any, ...]]:
    """By id, how to pickle the parts of a learner that hold the table, so that they do not."""
    dataset = learner.dataset
    for column in dataset.target_columns:
        if column.text or learner.output == "probabilities":
            column.admit([])  # Finds the classes now, since a worker could not.
    tables = {name: value for name, value in vars(dataset).items() if isinstance(value, Container)}
    heads = {id(t): (_head, (t.take(np.arange(min(len(t), _HEAD_ROWS))),)) for t in tables.values()}
    return {id(dataset): (object.__new__, (_DatasetOfCarriedRows,), vars(dataset)), **heads}


def _head(piece: Any) -> Container:
    def refuse() -> NoReturn:
        raise RunError("A worker cannot read the whole of a large table. Use one job.")

    head = container_of(piece, "The table")
    head.scan = refuse  # type: ignore[method-assign]
    return head


def _packed(read: Callable[[Rows], Any], rows: Rows) -> bytes | EvaluationError:
    try:
        return cloudpickle.dumps(read(rows))
    except EvaluationError as error:
        return error


def _unpacked(packed: bytes | EvaluationError) -> Any:
    if isinstance(packed, EvaluationError):
        raise packed
    return pickle.loads(packed)
