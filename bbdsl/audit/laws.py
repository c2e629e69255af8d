"""Distributions that fit a script: its spaces, its columns, and the thresholds at which it peeks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from bbdsl.audit.adversary import Law, Record
from bbdsl.audit.habits import Habits
from bbdsl.checker.program import Program
from bbdsl.data.spaces import member

# More of each would thin out the runs that any one adversary gets.
_THRESHOLDS = 3
_RARE_MEMBERS = 4
_COMMON_MEMBERS = 64


class Placing(NamedTuple):
    """Where the common and the rare values lie. In a listed space, `member` is the rare one's position."""

    title: str
    common: float
    rare: float
    spread: float
    texts: tuple[str, str] = ("common", "rare")
    member: int = -1


class Laws:
    def __init__(self, program: Program, habits: Habits, width: int) -> None:
        self._habits, self._resources = habits, program.resources
        # One rare value is enough to take even the mean of n rows past every threshold.
        self._far = 1000.0 * program.claim.n * max([1.0, *map(abs, habits.thresholds)])
        self._columns = _columns(habits, width)
        self.usual = self._place(Placing("", 0.0, self._far, 1.0))

    def others(self) -> Iterator[tuple[str, tuple[Law, Law]]]:
        """Further placings of the rare value, for a script that can tell them apart."""
        seen = {self.usual}
        for placing in self._placings():
            if (laws := self._place(placing)) not in seen:
                seen.add(laws)
                yield placing.title, laws

    def _placings(self) -> Iterator[Placing]:
        habits, far = self._habits, self._far
        if habits.reads_rows or habits.makes_points:
            for place in range(_RARE_MEMBERS - 1):
                yield Placing(f"listed value {place + 1} is rare", 0.0, far, 1.0, member=place)
        if not habits.reads_rows:
            return
        yield Placing("far below", 0.0, -far, 1.0, member=0)
        yield Placing("all others 0", 0.0, far, 0.0)
        marks = sorted({0.0, *habits.thresholds})
        step = min([1.0, *(high - low for low, high in pairwise(marks))]) / 4
        for mark in habits.thresholds[:_THRESHOLDS]:
            near = max(step, abs(mark) * 1e-6)
            yield Placing(f"above {mark:g}", mark - 2 * near, far, near)
            yield Placing(f"below {mark:g}", mark + near, -far, near, member=0)
            yield Placing(f"equal to {mark:g}", mark + 1 if mark <= 0 else 0.0, mark, 0.0)
            yield Placing(f"all others {mark:g}", mark, far, 0.0)
        for text in habits.texts[:_THRESHOLDS]:
            yield Placing(f"equal to {text!r}", 0.0, far, 1.0, (f"not {text}", text))
            yield Placing(f"all others {text!r}", 0.0, far, 1.0, (text, f"not {text}"))

    def _place(self, placing: Placing) -> tuple[Law, Law]:
        x = _law(self._resources.x_space, self._columns, placing)
        return x, _law(self._resources.y_space, [(None, False)], placing)


# A column's name, if the script gives one, and whether it holds text.
Column = tuple[str | None, bool]


def _columns(habits: Habits, width: int) -> list[Column]:
    read = dict.fromkeys(habits.number_columns, False) | dict.fromkeys(habits.text_columns, True)
    named = [(name, text) for name, text in read.items() if isinstance(name, str)]
    width = max(width, len(habits.made_point), len(named), *(p + 1 for p in read if isinstance(p, int)))
    columns: list[Column] = []
    for place in range(width):
        made_text = place < len(habits.made_point) and isinstance(habits.made_point[place], str)
        text = read.get(place, made_text)
        fitting = [c for c in named if c[1] == text or not (place in read or habits.made_point)]
        columns.append(named.pop(named.index(fitting[0])) if fitting else (None, text))
    columns += named
    # A column of numbers lets rows differ from each other, unless made points fix the width.
    return [*columns, (None, False)] if all(t for _, t in columns) and not habits.makes_points else columns


def _law(space: Any, columns: list[Column], placing: Placing) -> Law:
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
    bits = (
        0 if space >= 2**1000 else max(0, int(space).bit_length() - 2) // max(1, len(numbers) if names else 1)
    )
    levels = 0 if space >= 2**1000 or bits >= 53 else 2**bits
    return Law((common,), rare if space >= 2 else common, (numbers or [0])[0], spread, levels, names)


def _listed(members: list[Record], columns: list[Column], place: int) -> Law:
    rare = members[min(place, len(members) - 1)]
    key = max(range(len(rare)), key=lambda column: len({record[column] for record in members}))
    common = list({record[key]: record for record in members if record[key] != rare[key]}.values())
    # A name goes to the first column that holds its kind of value.
    named = [column for column in columns if column[0]]
    own: list[Column] = []
    for text in (isinstance(cell, str) for cell in rare):
        fitting = [column for column in named if column[1] == text]
        own.append(named.pop(named.index(fitting[0])) if fitting else (None, text))
    return Law(tuple(common[:_COMMON_MEMBERS]) or (rare,), rare, key, names=_names(own, rare))


def _names(columns: list[Column], record: Record) -> tuple[str, ...]:
    """Nothing where a plain array will do."""
    if not any(name for name, _ in columns) and len({isinstance(cell, str) for cell in record}) == 1:
        return ()
    return tuple(name or f"column {place}" for place, (name, _) in enumerate(columns))
