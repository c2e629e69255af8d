"""What a trial does to the training rows or to the seeds. A new change is one class, listed in CHANGES."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.claims.scope import Scope
from bbdsl.phrases import counted

Positions = NDArray[np.int64]


@frozen
class Extent:
    """The training rows that a change is made to. `groups` is 0 where they have none."""

    scope: Scope
    rows: int
    groups: int = 0


class Change(ABC):
    """The docstring of a subclass is its entry in the reference, and its fields are its arguments."""

    __slots__ = ()

    word: ClassVar[str]
    scopes: ClassVar[tuple[Scope, ...]] = (Scope.TABLE,)
    # Whether the refit gets a new seed, and whether the change needs each row's group.
    reseeds: ClassVar[bool] = False
    needs_groups: ClassVar[bool] = False
    # What a refit lacks: "rows", a "group", or None where it has as many as the full fit.
    drops: ClassVar[str | None] = None

    @abstractmethod
    def phrase(self, extent: Extent) -> str:
        """The change as the subject of a sentence: "dropping one of the 500 training rows at random"."""

    @abstractmethod
    def most_rows(self, extent: Extent) -> int:
        """The most rows that a refit trains on."""

    def fewest_rows(self, extent: Extent) -> int:
        """The fewest rows that a refit trains on. Groups may hold as few as one row each."""
        return extent.groups - 1 if self.needs_groups else self.most_rows(extent)

    @abstractmethod
    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        """The positions of a refit's rows among the full fit's. `groups` numbers each row's group from 0.

        Journals replay these draws, so they may never change.
        """

    @abstractmethod
    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        """Whether this change can leave these positions. The monitor asks, so it does not use `draw`."""

    def count(self, extent: Extent) -> int | float:
        """The number of equally likely changes that `numbered` lists, or inf where it lists none."""
        return math.inf

    def numbered(self, extent: Extent, groups: Positions | None, number: int) -> Positions:
        """As `draw`, for the change with this number below `count`."""
        raise NotImplementedError

    def problem(self, extent: Extent) -> str | None:
        """Why this change has no meaning here, with the nearest that has."""
        if extent.scope not in self.scopes:
            return (
                f"The change `{self}` is made to one fixed table, so it has no meaning for the population. "
                "Claim it of this table (leave out n), or drop rows."
            )
        if self.needs_groups and extent.groups < 2:
            return f"The change `{self}` needs at least two groups of training rows, not {extent.groups}."
        return None

    def largest_chance(self, extent: Extent) -> float:
        """The chance of its likeliest outcome, which the table's ceiling needs. 1 gives no ceiling."""
        return 1.0

    def __str__(self) -> str:
        return self.word


@frozen
class DropRows(Change):
    """Drops that many rows: random ones of this table, or the last ones of n fresh rows."""

    word = "drop"
    drops = "rows"
    scopes = (Scope.POPULATION, Scope.TABLE)

    rows: int = 1

    def phrase(self, extent: Extent) -> str:
        if extent.scope.draws_rows:
            last = "the last" if self.rows == 1 else f"the last {self.rows:,}"
            return f"dropping {last} of n = {extent.rows:,} training rows"
        some = "one" if self.rows == 1 else f"{self.rows:,}"
        return f"dropping {some} of the {extent.rows:,} training rows at random"

    def most_rows(self, extent: Extent) -> int:
        return extent.rows - self.rows

    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        if extent.scope.draws_rows:
            return _all(extent.rows - self.rows)
        if self.rows == 1:
            return self.numbered(extent, groups, int(random.randint(extent.rows, dtype="int64")))
        return _without(extent.rows, random.choice(extent.rows, self.rows, replace=False))

    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        if len(kept) != extent.rows - self.rows or not _ascends(kept):
            return False
        return not extent.scope.draws_rows or not len(kept) or int(kept[-1]) == len(kept) - 1

    def count(self, extent: Extent) -> int | float:
        return extent.rows if self.rows == 1 and not extent.scope.draws_rows else math.inf

    def numbered(self, extent: Extent, groups: Positions | None, number: int) -> Positions:
        return _without(extent.rows, number)

    def problem(self, extent: Extent) -> str | None:
        if self.rows < 1:
            return f"The change `{self}` drops no row. Drop at least one."
        # Definition 1 allows n = 1, and so a fit on no rows.
        most = extent.rows if extent.scope.draws_rows and self.rows == 1 else extent.rows - 1
        if self.rows > most:
            return f"Dropping {counted(self.rows, 'row')} of {extent.rows:,} leaves none to fit. Drop fewer."
        return None

    def largest_chance(self, extent: Extent) -> float:
        return math.exp(
            math.lgamma(self.rows + 1)
            + math.lgamma(extent.rows - self.rows + 1)
            - math.lgamma(extent.rows + 1)
        )

    def __str__(self) -> str:
        return f"drop({self.rows})"


@frozen
class DropGroup(Change):
    """Drops all the rows of one group, each group equally likely."""

    word = "drop_group"
    drops = "group"
    needs_groups = True

    def phrase(self, extent: Extent) -> str:
        return f"dropping one of the {extent.groups:,} groups of the {extent.rows:,} training rows at random"

    def most_rows(self, extent: Extent) -> int:
        return extent.rows - 1

    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        return self.numbered(extent, groups, int(random.randint(extent.groups, dtype="int64")))

    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        assert groups is not None
        gone = set(groups[_without(extent.rows, kept)].tolist())
        return _ascends(kept) and len(gone) == 1 and bool((groups[kept] != gone.pop()).all())

    def count(self, extent: Extent) -> int | float:
        return extent.groups

    def numbered(self, extent: Extent, groups: Positions | None, number: int) -> Positions:
        assert groups is not None
        return _all(extent.rows)[groups != number]

    def largest_chance(self, extent: Extent) -> float:
        return 1 / extent.groups


@frozen
class Reseed(Change):
    """Keeps the rows and draws new seeds: what retraining alone does."""

    word = "seed"
    scopes = (Scope.POPULATION, Scope.TABLE)
    reseeds = True

    def phrase(self, extent: Extent) -> str:
        size = f"n = {extent.rows:,}" if extent.scope.draws_rows else f"{extent.rows:,}"
        return f"refitting on the same {size} training rows with new seeds"

    def most_rows(self, extent: Extent) -> int:
        return extent.rows

    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        return _all(extent.rows)

    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        return len(kept) == extent.rows and _ascends(kept)

    def largest_chance(self, extent: Extent) -> float:
        # The algorithm gets one of 2^31 - 1 seeds.
        return 1 / (2**31 - 1)


@frozen
class Resample(Change):
    """Refits on a bootstrap sample of the table's rows, which stay in the table's order."""

    word = "resample"

    def phrase(self, extent: Extent) -> str:
        return f"refitting on a bootstrap sample of the {extent.rows:,} training rows"

    def most_rows(self, extent: Extent) -> int:
        return extent.rows

    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        return _all(extent.rows).repeat(_copies(extent.rows, random))

    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        return len(kept) == extent.rows and bool((kept[1:] >= kept[:-1]).all())

    def largest_chance(self, extent: Extent) -> float:
        return _chance_of_each_once(extent.rows)


@frozen
class ResampleGroups(Change):
    """Refits on a bootstrap sample of the table's groups. The rows stay in the table's order."""

    word = "resample_groups"
    needs_groups = True

    def phrase(self, extent: Extent) -> str:
        return (
            f"refitting on a bootstrap sample of the {extent.groups:,} groups of the "
            f"{extent.rows:,} training rows"
        )

    def most_rows(self, extent: Extent) -> int:
        # Every draw is the largest group, and each other group has one row.
        return extent.groups * (extent.rows - extent.groups + 1)

    def draw(self, extent: Extent, groups: Positions | None, random: np.random.RandomState) -> Positions:
        return _all(extent.rows).repeat(_copies(extent.groups, random)[groups])

    def explains(self, extent: Extent, groups: Positions | None, kept: Positions) -> bool:
        assert groups is not None
        of_rows = _tally(kept, extent.rows)
        of_groups = _all(extent.groups)
        of_groups[groups] = of_rows
        in_order = (kept[1:] >= kept[:-1]).all()
        return bool(in_order and (of_groups[groups] == of_rows).all() and of_groups.sum() == extent.groups)

    def largest_chance(self, extent: Extent) -> float:
        return _chance_of_each_once(extent.groups)


CHANGES: dict[str, type[Change]] = {
    kind.word: kind for kind in (DropRows, DropGroup, Reseed, Resample, ResampleGroups)
}


def _all(count: int) -> Positions:
    return np.arange(count, dtype=np.int64)


def _without(count: int, dropped: int | Positions) -> Positions:
    return np.delete(_all(count), dropped)


def _tally(positions: Positions, count: int) -> Positions:
    return np.bincount(positions, minlength=count)


def _copies(count: int, random: np.random.RandomState) -> Positions:
    """How often each of `count` things comes up in as many draws with replacement."""
    return _tally(random.randint(count, size=count, dtype=np.int64), count)


def _chance_of_each_once(count: int) -> float:
    return math.exp(math.lgamma(count + 1) - count * math.log(count))


def _ascends(positions: Positions) -> bool:
    return bool((positions[1:] > positions[:-1]).all())
