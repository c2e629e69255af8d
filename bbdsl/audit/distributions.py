"""Distributions that fit a script: its spaces, its columns, and the thresholds at which it peeks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from attrs import asdict, frozen

from bbdsl.audit import standalone
from bbdsl.audit.adversary import Recipe
from bbdsl.audit.hints import Hints
from bbdsl.checker.program import Resources, StatedSpace
from bbdsl.data.spaces import member

# More of each would thin out the runs that any one adversary gets.
_THRESHOLDS = 3
_RARE_MEMBERS = 4
_COMMON_MEMBERS = 64

Record = tuple[float | str, ...]


@frozen
class Marginal:
    """The distribution of x or of y, as the arguments of `standalone.Values`."""

    common: tuple[Record, ...]
    rare: Record
    key: int = 0
    spread: float = 0.0
    levels: int = 1
    names: tuple[str, ...] = ()

    @property
    def recipe(self) -> Recipe:
        return Recipe(standalone.Values, **asdict(self))

    @property
    def has_rare(self) -> bool:
        """False in a space of one value."""
        return self.rare not in self.common

    @property
    def distinct(self) -> float:
        """The number of equally likely keys that a common row can have."""
        return len(self.common) * ((self.levels or math.inf) if self.spread else 1)


class Distribution(NamedTuple):
    x: Marginal
    y: Marginal


class Placing(NamedTuple):
    """Where the common and the rare values lie. In a listed space, `member` is the rare one's position."""

    title: str
    common: float
    rare: float
    spread: float
    texts: tuple[str, str] = ("common", "rare")
    member: int = -1


class Distributions:
    def __init__(self, n: int, resources: Resources, hints: Hints, width: int) -> None:
        self._hints, self._resources = hints, resources
        # One rare value is enough to take even the mean of n rows past every threshold.
        self._far = 1000.0 * n * max([1.0, *map(abs, hints.thresholds)])
        self._columns = _columns(hints, width)
        self.usual = self._place(Placing("", 0.0, self._far, 1.0))

    def others(self) -> Iterator[tuple[str, Distribution]]:
        """Further placings of the rare value, for a script that can tell them apart."""
        seen = {self.usual}
        for placing in self._placings():
            if (distribution := self._place(placing)) not in seen:
                seen.add(distribution)
                yield placing.title, distribution

    def _placings(self) -> Iterator[Placing]:
        hints, far = self._hints, self._far
        if hints.reads_rows or hints.makes_points:
            for place in range(_RARE_MEMBERS - 1):
                yield Placing(f"listed value {place + 1} is rare", 0.0, far, 1.0, member=place)
        if not hints.reads_rows:
            return
        yield Placing("far below", 0.0, -far, 1.0, member=0)
        yield Placing("all others 0", 0.0, far, 0.0)
        marks = sorted({0.0, *hints.thresholds})
        step = min([1.0, *(high - low for low, high in pairwise(marks))]) / 4
        for mark in hints.thresholds[:_THRESHOLDS]:
            near = max(step, abs(mark) * 1e-6)
            yield Placing(f"above {mark:g}", mark - 2 * near, far, near)
            yield Placing(f"below {mark:g}", mark + near, -far, near, member=0)
            yield Placing(f"equal to {mark:g}", mark + 1 if mark <= 0 else 0.0, mark, 0.0)
            yield Placing(f"all others {mark:g}", mark, far, 0.0)
        for text in hints.texts[:_THRESHOLDS]:
            yield Placing(f"equal to {text!r}", 0.0, far, 1.0, (f"not {text}", text))
            yield Placing(f"all others {text!r}", 0.0, far, 1.0, (text, f"not {text}"))

    def _place(self, placing: Placing) -> Distribution:
        x = _marginal(self._resources.x_space, self._columns, placing)
        return Distribution(x, _marginal(self._resources.y_space, [(None, False)], placing))


# A column's name, if the script gives one, and whether it holds text.
Column = tuple[str | None, bool]


def _columns(hints: Hints, width: int) -> list[Column]:
    read = dict.fromkeys(hints.number_columns, False) | dict.fromkeys(hints.text_columns, True)
    named: list[Column] = [(name, text) for name, text in read.items() if isinstance(name, str)]
    width = max(width, len(hints.made_point), len(named), *(p + 1 for p in read if isinstance(p, int)))
    columns: list[Column] = []
    for place in range(width):
        made_text = place < len(hints.made_point) and isinstance(hints.made_point[place], str)
        text = read.get(place, made_text)
        is_free = place not in read and not hints.made_point
        columns.append(named.pop(0) if is_free and named else _take_named(named, text))
    columns += named
    # A column of numbers lets rows differ from each other, unless made points fix the width.
    return [*columns, (None, False)] if all(t for _, t in columns) and not hints.makes_points else columns


def _take_named(named: list[Column], text: bool) -> Column:
    """A name goes to the first column that holds its kind of value."""
    fitting = [place for place, (_, holds_text) in enumerate(named) if holds_text == text]
    return named.pop(fitting[0]) if fitting else (None, text)


def _marginal(space: StatedSpace, columns: list[Column], placing: Placing) -> Marginal:
    if isinstance(space, Sequence):
        return _listed([member(value) for value in space], columns, placing.member)
    common, rare = (
        tuple(word if text else number for _, text in columns)
        for number, word in zip((placing.common, placing.rare), placing.texts, strict=True)
    )
    numbers = [place for place, (_, text) in enumerate(columns) if not text]
    # Half of a finite space is for the common values. Named columns are spread one by one.
    names = _names(columns, common)
    spread = placing.spread if numbers and space >= 2 else 0.0
    levels = _levels(space, max(1, len(numbers)) if names else 1)
    key = numbers[0] if numbers else 0
    return Marginal((common,), rare if space >= 2 else common, key, spread, levels, names)


def _levels(space: float, columns: int) -> int:
    """How many values each spread column takes, or 0 for as many as a float has."""
    if space >= 2**1000:
        return 0
    bits = max(0, int(space).bit_length() - 2) // columns
    return 0 if bits >= 53 else 2**bits


def _listed(members: list[Record], columns: list[Column], place: int) -> Marginal:
    rare = members[min(place, len(members) - 1)]
    key = max(range(len(rare)), key=lambda column: len({record[column] for record in members}))
    common = list({record[key]: record for record in members if record[key] != rare[key]}.values())
    named = [column for column in columns if column[0]]
    own = [_take_named(named, isinstance(cell, str)) for cell in rare]
    return Marginal(tuple(common[:_COMMON_MEMBERS]) or (rare,), rare, key, names=_names(own, rare))


def _names(columns: list[Column], record: Record) -> tuple[str, ...]:
    """Nothing where a plain array will do."""
    if not any(name for name, _ in columns) and len({isinstance(cell, str) for cell in record}) == 1:
        return ()
    return tuple(name or f"column {place}" for place, (name, _) in enumerate(columns))
