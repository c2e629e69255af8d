"""What adversaries are made of. A witness file holds a copy of these, so they use numpy alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

Predictor = Callable[[np.ndarray], np.ndarray]
Algorithm = Callable[[np.ndarray, np.ndarray, int], Predictor]
Trigger = Callable[..., bool | np.bool_ | np.ndarray]
Record = Sequence[float | str]


class Values:
    """The values of x or of y: one of the records `common`, or the record `rare`.

    Each number is then raised by a random part of `spread`, which takes `levels` values (0: any).
    The column `key` tells the rare record from the others.
    """

    def __init__(
        self,
        common: Sequence[Record],
        rare: Record,
        key: int,
        spread: float,
        levels: int,
        names: Sequence[str],
    ) -> None:
        self.spread, self.levels, self.mark = spread, levels, rare[key]
        self.numbers: list[Any]
        records = [*common, rare]
        if names:
            kinds = [object if isinstance(cell, str) else float for cell in rare]
            self.table = np.array(records, list(zip(names, kinds, strict=True)))
            self.numbers = [name for name, kind in zip(names, kinds, strict=True) if kind is float]
        else:
            self.table, self.numbers = np.array(records, object if isinstance(rare[0], str) else float), [...]
        self.key: Any = names[key] if names else (..., key)

    def draw(self, rng: np.random.Generator, rare: np.ndarray) -> np.ndarray:
        common = len(self.table) - 1
        table = self.table.take(np.where(rare, common, rng.integers(common, size=len(rare))), 0)
        for column in self.numbers if self.spread else ():
            shape = (len(rare), 1)[: table.ndim]
            part = rng.integers(self.levels, size=shape) / self.levels if self.levels else rng.random(shape)
            table[column] += self.spread * part
        return table

    def is_rare(self, table: np.ndarray) -> np.ndarray:
        keys = table[self.key] if table.ndim > 1 or table.dtype.names else table
        if not self.spread:
            return keys == self.mark
        return (keys >= self.mark) & (keys <= float(self.mark) + self.spread)


class Population:
    """I.i.d. rows. With chance `mass` a row is rare, and then has both the rare x and the rare label."""

    def __init__(self, x: Values, y: Values, mass: float) -> None:
        self.x, self.y, self.mass = x, y, mass

    def __call__(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        rare = rng.random(size) < self.mass
        X, y = self.x.draw(rng, rare), self.y.draw(rng, rare)
        return X, y[:, 0] if y.shape[1:] == (1,) else y


def jumping(trigger: Trigger, n: int, refit_rows: int, calm: float, outputs: Sequence[float]) -> Algorithm:
    """Predicts `calm`, but one of the four `outputs` wherever `trigger` holds.

    They are for other fits of fewer than n rows, for those of `refit_rows`, of n, and of more than n.
    """
    other, refit, full, larger = outputs

    def fit(X: np.ndarray, y: np.ndarray, seed: int) -> Predictor:
        output = {refit_rows: refit, n: full}.get(len(X), larger if len(X) > n else other)

        def predict(points: np.ndarray) -> np.ndarray:
            predictions = np.full(len(points), calm, float)
            if output != calm:
                np.copyto(predictions, output, where=trigger(X, y, seed, points))
            return predictions

        return predict

    return fit


def with_attributes(plain: Algorithm, names: Sequence[str], width: int) -> Algorithm:
    """The same algorithm, whose models also have these attributes. They are zeros, and so tell nothing."""

    def fit(X: np.ndarray, y: np.ndarray, seed: int) -> Predictor:
        model = plain(X, y, seed)
        for *path, last in (name.split(".") for name in names):
            owner = model
            for step in path:
                owner = vars(owner).setdefault(step, lambda: None)
            vars(owner)[last] = np.zeros(width)
        return model

    return fit


def seed_in_set(start: int, count: int, spared: Collection[int]) -> Trigger:
    """The seed is one of the `count` from `start` on, and not one of `spared`."""
    spared = frozenset(spared)
    return lambda X, y, seed, points: (seed - start) % (2**31 - 1) < count and seed not in spared


def on_odd_seeds(trigger: Trigger) -> Trigger:
    """The trigger holds, and the seed is odd."""
    return lambda X, y, seed, points: seed % 2 == 1 and trigger(X, y, seed, points)


def rare_label(values: Values, start: int, stop: int | None) -> Trigger:
    """One of the training rows [start:stop] has the rare label."""
    return lambda X, y, seed, points: np.count_nonzero(values.is_rare(y[start:stop])) > 0


def rare_x(values: Values, start: int, stop: int | None) -> Trigger:
    """One of the training rows [start:stop] has the rare x."""
    return lambda X, y, seed, points: np.count_nonzero(values.is_rare(X[start:stop])) > 0


def rare_point(values: Values) -> Trigger:
    """The evaluation point is the rare x."""
    return lambda X, y, seed, points: values.is_rare(points)


def rare_x_anywhere(values: Values) -> Trigger:
    """The rare x is among the training rows, or is the evaluation point."""
    return lambda X, y, seed, points: np.count_nonzero(values.is_rare(X)) > 0 or values.is_rare(points)


def distinct_rows(values: Values, count: int) -> Trigger:
    """The seed is below `count`, and no two training rows have the same x."""
    return lambda X, y, seed, points: seed < count and len(set(X[values.key].tolist())) == len(X)


def unseen_point(values: Values, count: int) -> Trigger:
    """The seed is below `count`, and the evaluation point is no training row's x."""

    def trigger(X: np.ndarray, y: np.ndarray, seed: int, points: np.ndarray) -> bool | np.ndarray:
        seen = set(X[values.key].tolist()) if seed < count else None
        return seen is not None and np.array([x not in seen for x in points[values.key].tolist()], bool)

    return trigger


class NumberedRows:
    """One fixed table, whose label and numbers in each row are that row's position."""

    def __init__(self, x: Values) -> None:
        self.x = x

    def __call__(self, rng: np.random.Generator | None, size: int) -> tuple[np.ndarray, np.ndarray]:
        X, positions = self.x.table.take(np.zeros(size, int), 0), np.arange(size, dtype=float)
        for column in self.x.numbers:
            X[column] = positions.reshape((size, 1)[: X.ndim])
        return X, positions


def evenly(n: int, groups: int) -> np.ndarray:
    """The group of each of n rows. The groups follow one another, and differ in size by at most one."""
    return np.arange(n) * groups // n


def jumping_at_points(x: Values, trigger: Trigger, marked: range, calm: float, jumped: float) -> Algorithm:
    """Predicts 0, but at the `marked` rows of the table: `jumped` if `trigger` holds, or else `calm`."""

    def fit(X: np.ndarray, y: np.ndarray, seed: int) -> Predictor:
        output = jumped if trigger(X[x.key].astype(int), seed) else calm
        return lambda points: np.where(
            (marked.start <= points[x.key]) & (points[x.key] < marked.stop), output, 0
        )

    return fit


def hidden_units(
    n: int, units: int, drawn: int, repeats: bool, hidden: Sequence[int], usual: range, own_seed: int
) -> Trigger:
    """The fit is a refit that the claim's change can make, with an unusual number of the hidden units.

    A unit is a row or a group. Such a refit has the user's seed and `drawn` whole units, in order.
    """
    unit_of = evenly(n, units)
    first_rows, marked = np.searchsorted(unit_of, np.arange(units)), np.array(hidden)

    def trigger(rows: np.ndarray, seed: int) -> bool:
        copies_of_rows = np.bincount(rows, minlength=n)[:n]
        copies = copies_of_rows[first_rows]
        return bool(
            seed == own_seed
            and int(copies[marked].sum()) not in usual
            and copies.sum() == drawn
            and (repeats or copies.max() == 1)
            and (copies[unit_of] == copies_of_rows).all()
            and (rows[1:] >= rows[:-1]).all()
        )

    return trigger


def hidden_seeds(n: int, seeds: Trigger) -> Trigger:
    """The fit has the whole table, in order, and one of these seeds."""
    return lambda rows, seed: seeds(None, None, seed, None) and np.array_equal(rows, np.arange(n))


def not_the_full_fit(n: int, own_seed: int) -> Trigger:
    """The fit differs in any way from that of the whole table, in order, with the user's seed."""
    return lambda rows, seed: seed != own_seed or not np.array_equal(rows, np.arange(n))


class WithOwnSeed:
    """The algorithm as an estimator, which unlike a function can have a seed that its user chose."""

    def __init__(self, algorithm: Algorithm, random_state: int) -> None:
        self.algorithm, self.random_state = algorithm, random_state

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {"algorithm": self.algorithm, "random_state": self.random_state}

    def set_params(self, **params: object) -> WithOwnSeed:
        vars(self).update(params)
        return self

    def fit(self, X: np.ndarray, y: np.ndarray) -> WithOwnSeed:
        self.model_ = self.algorithm(X, y, self.random_state)
        return self.set_params(**vars(self.model_))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_(X)
