"""Rows as a script holds them: positions in the caller's tables, never the values."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import numpy as np
from attrs import define, frozen
from numpy.typing import NDArray

MADE = -1
# As a round's seed: the algorithm keeps the seeds that the user gave it.
OWN_SEED = -1.0


@define(eq=False)
class Rows:
    """An ordered selection of rows or points. Never changed once built.

    `index` counts through the labelled table and then the unlabelled one. A row that the script
    made has the index MADE and its x in `xs`; a label that the script set is in `ys`. Both are
    object arrays as long as `index`, holding None wherever the table's own value stands.
    """

    index: NDArray[np.int64]
    xs: NDArray[np.object_] | None = None
    ys: NDArray[np.object_] | None = None

    @classmethod
    def made(cls, xs: Sequence[Any], ys: Sequence[Any] | None = None) -> Rows:
        """New rows. Each x is a number, a bool, a string, or a list of these with one per column."""
        return cls(np.full(len(xs), MADE), _objects(xs), None if ys is None else _objects(ys))

    @classmethod
    def between(cls, start: int, end: int) -> Rows:
        return cls(np.arange(start, end, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: slice | NDArray[Any]) -> Rows:
        xs, ys = self.xs, self.ys
        return Rows(self.index[which], None if xs is None else xs[which], None if ys is None else ys[which])

    def __add__(self, other: Rows) -> Rows:
        def joined(left: Any, right: Any) -> Any:
            if left is None and right is None:
                return None
            return np.concatenate([_or_blank(left, len(self)), _or_blank(right, len(other))])

        index = np.concatenate([self.index, other.index])
        return Rows(index, joined(self.xs, other.xs), joined(self.ys, other.ys))

    def relabeled(self, ys: Sequence[Any]) -> Rows:
        return Rows(self.index, self.xs, _objects(ys))

    def same_points(self, other: Rows) -> bool:
        if self is other:
            return True
        return np.array_equal(self.index, other.index) and (
            _or_blank(self.xs, len(self)).tolist() == _or_blank(other.xs, len(other)).tolist()
        )


class TableFact(StrEnum):
    """What a script could learn of rows that it has not taken, unless `given.y_space` lists the classes."""

    # `labels` numbers a text class by its place among the whole table's classes, and `relabel` reads it so.
    CLASS_CODES = "class codes"
    # So do predicted labels, and probabilities have a column for each class of the whole table.
    PREDICTED_CLASSES = "predicted classes"


@frozen(eq=False)
class Changed:
    """A claim's change, made to one round: the rows and the seed of the refit."""

    data: Rows
    seed: float


def _objects(values: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, dtype=object, count=len(values))


def _or_blank(values: NDArray[np.object_] | None, length: int) -> NDArray[np.object_]:
    return np.full(length, None, dtype=object) if values is None else values
