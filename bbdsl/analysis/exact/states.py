"""Sets of states. A value is one thing for the whole set, or an array with an entry for each state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from bbdsl.stats.binomial import Binomial


class NotExact(Exception):
    """The script is outside what can be followed exactly. The text completes "because ..."."""


class TooManyStates(NotExact):
    pass


class Hidden(NamedTuple):
    """A value that is not followed. It is harmless until a rule needs it."""

    why: str


class Sized(NamedTuple):
    """Rows, of which only the number matters."""

    length: Any


class Fitted(NamedTuple):
    """A round. `moved` is its pair's coin if it is the full round, and false otherwise."""

    moved: Any
    data: Sized
    points: Sized


class Outputs(NamedTuple):
    """Predictions of a pair's fits, or their distances, on the way to a threshold."""

    moved: Any


class Moves(NamedTuple):
    """A measure of several points' moves, of which it is only known whether it is 0."""

    moved: Any


@attrs.define
class States:
    """The chance of state i is weight[i] · P(Bin(coins, δ*) = moved[i]), so that no weight exceeds 1."""

    values: dict[Hashable, Any]
    weight: NDArray[Any]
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

    def after_toss(self, chance: Any) -> States:
        return States(self.values, self.weight * chance, self.moved, self.coins)


def _parts(value: Any) -> Sequence[Any] | None:
    if isinstance(value, Binomial):
        return value.trials, value.allowed, value.count, value.total
    return value if isinstance(value, list | tuple) else None


def _rebuilt(like: Any, parts: list[Any]) -> Any:
    return parts if type(like) is list else type(like)(*parts)


def _mapped(value: Any, change: Callable[[NDArray[Any]], Any]) -> Any:
    if type(value) is np.ndarray:
        return change(value)
    parts = _parts(value)
    return value if parts is None else _rebuilt(value, [_mapped(part, change) for part in parts])


def _shape(value: Any) -> Any:
    """Sets whose values have the same shapes can be laid in one set of arrays."""
    parts = _parts(value)
    if parts is not None:
        return type(value), tuple(map(_shape, parts))
    if type(value) is np.ndarray:
        return value.dtype.kind
    kind = {bool: "b", int: "i", float: "f"}.get(type(value))
    return kind if kind and (kind != "i" or abs(value) < 2**53) else (value,)


def _stacked(values: list[Any], sizes: list[int], columns: list[NDArray[Any]]) -> Any:
    first = values[0]
    parts = _parts(first)
    if parts is not None:
        rows = zip(*map(_parts, values), strict=True)
        return _rebuilt(first, [_stacked(list(row), sizes, columns) for row in rows])
    if all(type(value) is not np.ndarray and value == first for value in values):
        return first
    column = np.concatenate(
        [
            value if type(value) is np.ndarray else np.full(size, value)
            for value, size in zip(values, sizes, strict=True)
        ]
    )
    if (column == column[0]).all():
        return column[0].item()
    columns.append(column)
    return column


def merged(sets: Sequence[States]) -> list[States]:
    """The same distribution, with equal states joined."""
    if len(sets) == 1:
        return list(sets)
    alike: dict[Hashable, list[States]] = {}
    for states in sets:
        key = (states.coins, tuple((name, _shape(value)) for name, value in states.values.items()))
        alike.setdefault(key, []).append(states)
    return [_merged_alike(group) if len(group) > 1 else group[0] for group in alike.values()]


def _merged_alike(sets: list[States]) -> States:
    sizes, moved = [len(states) for states in sets], np.concatenate([states.moved for states in sets])
    columns = [moved]
    values = {
        name: _stacked([states.values[name] for states in sets], sizes, columns) for name in sets[0].values
    }
    order = np.lexsort(columns)
    is_new = np.zeros(len(order), dtype=bool)
    is_new[0] = True
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    starts = is_new.nonzero()[0]
    weight = np.add.reduceat(np.concatenate([states.weight for states in sets])[order], starts)
    kept = order[starts]
    values = {name: _mapped(value, lambda column: column[kept]) for name, value in values.items()}
    return States(values, weight, moved[kept], sets[0].coins)


def split(states: States, condition: Any) -> Iterator[tuple[States, bool]]:
    """The states in which the condition is true, and those in which it is false."""
    if type(condition) is not np.ndarray:
        yield states, bool(condition)
    elif (true := np.count_nonzero(condition)) in (0, len(condition)):
        yield states, bool(true)
    else:
        yield states.where(condition), True
        yield states.where(~condition), False
