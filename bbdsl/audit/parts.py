"""What adversaries are made of. A witness file holds a copy of these, so they use numpy alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


class Values:
    """The values of x or of y: one of the records `common`, or the record `rare`.

    Each number is then raised by a random part of `spread`, which takes `levels` values (0: any).
    The column `key` tells the rare record from the others.
    """

    def __init__(self, common: Any, rare: Any, key: int, spread: float, levels: int, names: Any) -> None:
        self.spread, self.levels, self.mark = spread, levels, rare[key]
        records = [*common, rare]
        if names:
            kinds = [object if isinstance(cell, str) else float for cell in rare]
            self.table = np.array(records, list(zip(names, kinds, strict=True)))
            self.numbers = [name for name, kind in zip(names, kinds, strict=True) if kind is float]
        else:
            self.table, self.numbers = np.array(records, object if isinstance(rare[0], str) else float), [...]
        self.key: Any = names[key] if names else (..., key)

    def draw(self, rng: np.random.Generator, rare: Any) -> Any:
        common = len(self.table) - 1
        table = self.table.take(np.where(rare, common, rng.integers(common, size=len(rare))), 0)
        for column in self.numbers if self.spread else ():
            shape = (len(rare), 1)[: table.ndim]
            part = rng.integers(self.levels, size=shape) / self.levels if self.levels else rng.random(shape)
            table[column] += self.spread * part
        return table

    def is_rare(self, table: Any) -> Any:
        keys = table[self.key] if table.ndim > 1 or table.dtype.names else table
        return (keys >= self.mark) & (keys <= self.mark + self.spread) if self.spread else keys == self.mark


class Population:
    """I.i.d. rows. With chance `mass` a row is rare, and then has both the rare x and the rare label."""

    def __init__(self, x: Values, y: Values, mass: float) -> None:
        self.x, self.y, self.mass = x, y, mass

    def __call__(self, rng: np.random.Generator, size: int) -> tuple[Any, Any]:
        rare = rng.random(size) < self.mass
        X, y = self.x.draw(rng, rare), self.y.draw(rng, rare)
        return X, y[:, 0] if y.shape[1:] == (1,) else y


def jumping(trigger: Callable[..., Any], n: int, heights: Any, base: float) -> Callable[..., Any]:
    """Predicts `base`, plus a height wherever `trigger` holds.

    The four heights are for fits of fewer than n - 1 rows, of n - 1, of n, and of more.
    """

    def fit(X: Any, y: Any, seed: int) -> Callable[[Any], Any]:
        height = heights[min(max(len(X) - n + 2, 0), 3)]

        def predict(points: Any) -> Any:
            predictions = np.empty(len(points))
            predictions[:] = base + height * trigger(X, y, seed, points) if height else base
            return predictions

        return predict

    return fit


def with_attributes(plain: Callable[..., Any], names: Any, width: int) -> Callable[..., Any]:
    """The same algorithm, whose models also have these attributes. They are zeros, and so tell nothing."""

    def fit(X: Any, y: Any, seed: int) -> Callable[[Any], Any]:
        model = plain(X, y, seed)
        for *path, last in (name.split(".") for name in names):
            owner = model
            for step in path:
                owner = vars(owner).setdefault(step, lambda: None)
            vars(owner)[last] = np.zeros(width)
        return model

    return fit


def seed_in_set(population: Population, start: int, count: int, spared: Any) -> Callable[..., Any]:
    """The seed is one of the `count` from `start` on, and not one of `spared`."""
    spared = frozenset(spared)
    return lambda X, y, seed, points: (seed - start) % (2**31 - 1) < count and seed not in spared


def rare_label(population: Population, start: int, stop: int | None) -> Callable[..., Any]:
    """One of the training rows [start:stop] has the rare label."""
    return lambda X, y, seed, points: np.count_nonzero(population.y.is_rare(y[start:stop])) > 0


def rare_x(population: Population, start: int, stop: int | None) -> Callable[..., Any]:
    """One of the training rows [start:stop] has the rare x."""
    return lambda X, y, seed, points: np.count_nonzero(population.x.is_rare(X[start:stop])) > 0


def rare_point(population: Population) -> Callable[..., Any]:
    """The evaluation point is the rare x."""
    return lambda X, y, seed, points: population.x.is_rare(points)


def rare_x_anywhere(population: Population) -> Callable[..., Any]:
    """The rare x is among the training rows, or is the evaluation point."""
    is_rare = population.x.is_rare
    return lambda X, y, seed, points: np.count_nonzero(is_rare(X)) > 0 or is_rare(points)


def distinct_rows(population: Population, count: int) -> Callable[..., Any]:
    """The seed is below `count`, and no two training rows have the same x."""
    key = population.x.key
    return lambda X, y, seed, points: seed < count and len(set(X[key].tolist())) == len(X)


def unseen_point(population: Population, count: int) -> Callable[..., Any]:
    """The seed is below `count`, and the evaluation point is no training row's x."""
    key = population.x.key

    def trigger(X: Any, y: Any, seed: int, points: Any) -> Any:
        seen = set(X[key].tolist()) if seed < count else None
        return seen is not None and np.array([x not in seen for x in points[key].tolist()])

    return trigger
