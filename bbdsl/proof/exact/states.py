"""Sets of states. A value is one thing for the whole set, or an array with an entry for each state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import Builtin
from bbdsl.stats.evidence import Evidence

# One for the whole set of states, or an array with an entry for each.
Numeric = float | np.ndarray
Truth = bool | np.ndarray

_BLUR_DIGITS = 7


class NotExact(Exception):
    """The script is outside what can be followed exactly."""

    def __init__(self, why: Obstacle, **details: object) -> None:
        super().__init__(why.format(**details))
        self.why = why


class TooManyStates(NotExact):
    pass


class Hidden(NamedTuple):
    """A value that is not followed. It is harmless until a rule needs it."""

    why: Obstacle


DATA = Hidden(Obstacle.READS_DATA)
DISTANCES = Hidden(Obstacle.READS_DISTANCES)
SEED = Hidden(Obstacle.READS_A_DRAW)


class Bag(NamedTuple):
    """A list of 0s and 1s, without its order."""

    length: Numeric
    ones: Numeric


class Sized(NamedTuple):
    """Rows, of which only the number matters."""

    length: Numeric


class MadeChange(NamedTuple):
    """The claim's change, made to a round."""


class AtMost(NamedTuple):
    """The rows that a change leaves, where their number varies."""

    length: int


class Fitted(NamedTuple):
    """A round. `moved` is its pair's coin in one of the two rounds, and false in the other."""

    moved: Truth
    data: Sized | AtMost
    points: Sized


class PairOutputs(NamedTuple):
    """Predictions of a pair's fits, or their distances, on the way to a threshold."""

    moved: Truth


class AnyMoved(NamedTuple):
    """A measure of several points' moves, of which it is only known whether it is 0."""

    moved: Truth


@attrs.frozen
class Rescaling:
    """A nondecreasing function that keeps 0: built-ins in turn, each with its constant arguments."""

    steps: tuple[tuple[Builtin, tuple[float, ...]], ...] = ()


class Distance(NamedTuple):
    """The largest distance of one clean pair, or an order statistic of several, on some scale."""

    moved: Truth
    scale: Rescaling = Rescaling()


class Distances(NamedTuple):
    """A list of those without its order: how many there are, and how many are moves."""

    length: Numeric
    moved: Numeric
    scale: Rescaling


class Sorted(Distances):
    """The same from the least to the greatest, so that the moves come last."""


class Blurred(NamedTuple):
    """A real that lies between these, where states that differ only by rounding were joined."""

    low: np.ndarray
    high: np.ndarray


@attrs.define
class States:
    """The chance of state i is weight[i] · P(Bin(coins, δ*) = moved[i]), so that no weight exceeds 1."""

    values: dict[Hashable, object]
    weight: np.ndarray
    moved: NDArray[np.int64]
    coins: int

    def __len__(self) -> int:
        return len(self.weight)

    def where(self, mask: NDArray[np.bool_]) -> States:
        chosen = mask.nonzero()[0]
        values = {name: _mapped(value, lambda column: column[chosen]) for name, value in self.values.items()}
        return States(values, self.weight[chosen], self.moved[chosen], self.coins)

    def after_pair(self, moved: bool) -> States:
        ways = self.moved + 1 if moved else self.coins + 1 - self.moved
        return States(self.values, self.weight * ways / (self.coins + 1), self.moved + moved, self.coins + 1)

    def after_toss(self, chance: float | Fraction) -> States:
        return States(self.values, self.weight * chance, self.moved, self.coins)


def _parts(value: object) -> Sequence[object] | None:
    if isinstance(value, (list, tuple)):
        return value
    return value.counters if isinstance(value, Evidence) else None


def _rebuilt(like: object, parts: list[object]) -> object:
    return parts if type(like) is list else type(like)(*parts)


def _mapped(value: object, change: Callable[[np.ndarray], np.ndarray]) -> object:
    if type(value) is np.ndarray:
        return change(value)
    parts = _parts(value)
    return value if parts is None else _rebuilt(value, [_mapped(part, change) for part in parts])


def _shape(value: object) -> object:
    """Sets whose values have the same shapes can be laid in one set of arrays."""
    if type(value) is Blurred:
        return "f"
    if type(value) is np.ndarray:
        return value.dtype.kind
    if (parts := _parts(value)) is not None:
        return type(value), tuple(map(_shape, parts))
    if type(value) is int and abs(value) < 2**40:
        return "i"
    return "b" if type(value) is bool else "f" if type(value) is float else (value,)


def merged(sets: Sequence[States], blur: bool) -> list[States]:
    """The same distribution, with equal states joined. With `blur`, nearly equal reals count as equal."""
    if len(sets) == 1:
        return list(sets)
    alike: dict[Hashable, list[States]] = {}
    for states in sets:
        key = (states.coins, tuple((name, _shape(value)) for name, value in states.values.items()))
        alike.setdefault(key, []).append(states)
    return [_Merge(group, blur).result() if len(group) > 1 else group[0] for group in alike.values()]


class _Merge:
    def __init__(self, sets: list[States], blur: bool) -> None:
        self.sets, self.blur = sets, blur
        self.moved = self._column([states.moved for states in sets])
        self.keys = [self.moved]
        self.values = {
            name: self._stacked([states.values[name] for states in sets]) for name in sets[0].values
        }
        self.order = np.lexsort(self.keys)
        is_new = np.zeros(len(self.order), dtype=bool)
        is_new[0] = True
        for key in self.keys:
            ordered = key[self.order]
            is_new[1:] |= ordered[1:] != ordered[:-1]
        self.starts = is_new.nonzero()[0]
        self.kept = self.order[self.starts]

    def result(self) -> States:
        weight = self._reduced(np.add, self._column([states.weight for states in self.sets]))
        values = {name: self._joined(value) for name, value in self.values.items()}
        return States(values, weight, self.moved[self.kept], self.sets[0].coins)

    def _column(self, values: Sequence[object]) -> np.ndarray:
        pairs = zip(values, map(len, self.sets), strict=True)
        return np.concatenate([x if type(x) is np.ndarray else np.full(size, x) for x, size in pairs])

    def _stacked(self, values: list[object]) -> object:
        first = values[0]
        is_shared = all(value is first for value in values)
        if self.blur and _shape(first) == "f" and not (is_shared and type(first) is float):
            low = self._column([x.low if type(x) is Blurred else x for x in values])
            high = self._column([x.high if type(x) is Blurred else x for x in values])
            fraction, exponent = np.frexp(low)
            self.keys.append(np.ldexp(np.round(fraction, _BLUR_DIGITS), exponent))
            return Blurred(low, high)
        if _parts(first) is not None:
            rows = zip(*(_parts(value) or () for value in values), strict=True)
            return _rebuilt(first, [self._stacked(list(row)) for row in rows])
        if all(type(x) is not np.ndarray and (x is first or x == first) for x in values):
            return first
        column = self._column(values)
        if (column == column[0]).all():
            return column[0].item()
        self.keys.append(column)
        return column

    def _reduced(self, combine: np.ufunc, column: np.ndarray) -> np.ndarray:
        return combine.reduceat(column[self.order], self.starts)

    def _joined(self, value: object) -> object:
        if type(value) is Blurred:
            low, high = self._reduced(np.minimum, value.low), self._reduced(np.maximum, value.high)
            return low if (low == high).all() else Blurred(low, high)
        if (parts := _parts(value)) is not None:
            return _rebuilt(value, [self._joined(part) for part in parts])
        return value[self.kept] if type(value) is np.ndarray else value


def split(states: States, condition: Numeric) -> Iterator[tuple[States, bool]]:
    """The states in which the condition is true, and those in which it is false."""
    if type(condition) is not np.ndarray:
        yield states, bool(condition)
    elif (true := np.count_nonzero(condition)) in (0, len(condition)):
        yield states, bool(true)
    else:
        yield states.where(condition), True
        yield states.where(~condition), False
