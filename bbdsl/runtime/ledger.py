"""The budgets and the pools: what a run has used, and when it may use no more."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bbdsl.checker.evaluator import Frame
from bbdsl.checker.program import Resources
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Used
from bbdsl.runtime.randomness import stream


class End(Exception):
    """Leaves the body for the decision. A stop rule that was settled late brings the state of its time."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.frame: Frame | None = None
        self.used: Used | None = None


class Pool:
    """One table's rows, shuffled once, when first needed."""

    def __init__(self, name: str, start: int, rows: int, allowed: int, seed: int) -> None:
        self._name, self._start, self._rows, self._seed = name, start, rows, seed
        # A program that was checked for fewer rows than the table has gets a random part of it.
        self._size = min(rows, allowed)
        self._taken = self.used = 0

    @cached_property
    def _order(self) -> NDArray[np.integer]:
        end = self._start + self._rows
        # For a narrow table of many rows, the order is a good part of a run's memory.
        kind: type[np.integer] = np.int32 if 2**20 < end < 2**31 else np.int64
        order = np.arange(self._start, end, dtype=kind)
        stream(self._seed, self._name).shuffle(order)
        return order

    def take(self, count: int) -> Rows:
        start, end = self._taken, self._taken + count
        if end > self._size:
            raise End("data")
        self._taken, self.used = end, max(self.used, end)
        return Rows(self._order[start:end].astype(np.int64, copy=False))

    def whole(self) -> Rows:
        self.used = self._size
        self._order = order = self._order.astype(np.int64, copy=False)
        return Rows(order[: self._size])


class Ledger:
    def __init__(self, resources: Resources, labeled: int, unlabeled: int, seed: int) -> None:
        self._most_train, self._most_eval = resources.train, resources.eval
        self.labeled, self.unlabeled = labeled, unlabeled
        self.fits = self._train = self._eval = 0
        self.pools = {
            "labeled": Pool("labeled", 0, labeled, resources.labeled, seed),
            "unlabeled": Pool("unlabeled", labeled, unlabeled, resources.unlabeled, seed),
        }

    @cached_property
    def table(self) -> Rows:
        """For a claim about this table: the training rows, which are not shuffled."""
        self.pools["labeled"].used = self.labeled
        return Rows.between(0, self.labeled)

    @cached_property
    def holdout(self) -> Rows:
        self.pools["unlabeled"].used = self.unlabeled
        return Rows.between(self.labeled, self.labeled + self.unlabeled)

    def is_whole_table(self, data: Rows, points: Rows) -> bool:
        return data.ys is None and data.same_points(self.table) and points.same_points(self.holdout)

    def charge(self, train: int, points: int) -> int:
        """Pays for one round and gives its number, or ends the run with nothing paid."""
        train += self._train
        points += self._eval
        if train > self._most_train:
            raise End("train_budget")
        if points > self._most_eval:
            raise End("eval_budget")
        self._train, self._eval = train, points
        self.fits += 1
        return self.fits

    def used(self) -> Used:
        pools = self.pools
        return Used(self.fits, self._train, self._eval, pools["labeled"].used, pools["unlabeled"].used)
