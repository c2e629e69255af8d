"""Whether two fits, as they really were, make the comparison that the claim is about."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from attrs import define, frozen
from numpy.typing import NDArray

from bbdsl.claims.claim import Claim
from bbdsl.rows import OWN_SEED, Rows

Positions = NDArray[np.int64]
_NONE: Positions = np.zeros(0, np.int64)


@frozen(eq=False)
class Side:
    """One fit at some points. `predictions` is None where it failed."""

    number: int
    line: int
    data: Rows
    seed: float
    points: Rows
    predictions: NDArray[np.float64] | None

    def repeats(self, other: Side) -> bool:
        return self.number == other.number and self.points is other.points


@frozen(eq=False)
class Compared:
    """Two sides at the same points. With `whole` the script got the share that moved, else each point's."""

    first: Side
    second: Side
    moved: NDArray[np.bool_]
    whole: bool


@define(eq=False)
class Pair:
    """What a comparison drew: fresh rows and points, and seeds or a change."""

    rows: Positions
    points: Positions
    draws: tuple[Hashable, ...]
    # Whether its change came from the list of all changes, and so was not random.
    listed: bool
    least: float
    whole: bool
    # Its place among the pairs that the monitor has taken in.
    number: int = 0


class PairCheck:
    def __init__(
        self,
        claim: Claim,
        labeled: int,
        holdout: int,
        groups: Callable[[], Positions | None],
        moved: Callable[[Side, Side], NDArray[np.bool_]],
    ) -> None:
        self._claim, self._labeled, self._holdout = claim, labeled, holdout
        self._groups, self._moved = groups, moved
        self._seeds: set[float] = set()
        self._changes: WeakKeyDictionary[Rows, tuple[int, bool]] = WeakKeyDictionary()
        self._count = itertools.count()

    def drew_seed(self, seed: float) -> None:
        self._seeds.add(seed)

    def drew_change(self, data: Rows, listed: bool) -> None:
        self._changes[data] = next(self._count), listed

    def pair(self, compared: Compared) -> Pair | str:
        """The pair, or why these two fits are none."""
        full, refit = compared.first, compared.second
        if self._claim.measure.symmetric and self._is_fuller(refit, full):
            full, refit = refit, full
        if len(full.data) != self._claim.n:
            return f"its full round trained on {len(full.data):,} rows, not on n = {self._claim.n:,}"
        if not (_is_as_given(full.data) and _is_as_given(refit.data)):
            return "it trained on rows or labels that the script made"
        if self._claim.scope.draws_rows:
            return self._of_population(full, refit, compared)
        return self._of_table(full, refit, compared)

    def _of_population(self, full: Side, refit: Side, compared: Compared) -> Pair | str:
        claim, rows, kept = self._claim, full.data.index, refit.data.index
        ordered = np.sort(rows)
        if ordered[-1] >= self._labeled or np.count_nonzero(ordered[1:] == ordered[:-1]):
            return "its full round did not train on n distinct labelled rows"
        if len(kept) != claim.refit_rows or np.count_nonzero(kept != rows[: len(kept)]):
            return f"its two training sets do not differ by {claim.change_phrase}"
        if full.seed not in self._seeds or refit.seed not in self._seeds:
            return "a seed was not a fresh one"
        if (full.seed != refit.seed) != claim.change.reseeds:
            return f"its two fits got {'the same seed' if claim.change.reseeds else 'different seeds'}"
        points = compared.first.points.index
        usable = (ordered.take(ordered.searchsorted(points), mode="clip") != points) & (points >= 0)
        if np.count_nonzero(usable) < (len(points) if compared.whole else 1):
            return "it was evaluated at a training row, or at a point that the script made"
        moved = compared.moved[usable]
        least = np.count_nonzero(moved) / len(moved) if compared.whole else float(moved.all())
        return Pair(rows, points[usable], (full.seed, refit.seed), False, least, compared.whole)

    def is_the_tables_model(self, side: Side) -> bool:
        """Whether this is the fit that a claim about a table speaks of."""
        is_own = side.seed == OWN_SEED and len(side.data) == self._claim.n
        return is_own and _counts_up(side.data, 0, self._claim.n) and _is_as_given(side.data)

    def _of_table(self, full: Side, refit: Side, compared: Compared) -> Pair | str:
        claim, n = self._claim, self._claim.n
        if not self.is_the_tables_model(full):
            return "its full round was not the whole table, in order, with the user's seeds"
        if not _counts_up(compared.first.points, n, self._holdout):
            return "it was not evaluated at the whole holdout"
        if refit.data not in self._changes:
            return "its refit was on rows that the script chose, not on a change that was drawn"
        if not claim.change.explains(claim.extent, self._groups(), refit.data.index):
            return f"its two training sets do not differ by {claim.change_phrase}"
        number, listed = self._changes[refit.data]
        if not (refit.seed in self._seeds if claim.change.reseeds else refit.seed == OWN_SEED):
            return f"its refit did not get {'a fresh seed' if claim.change.reseeds else 'the own seeds'}"
        draws = (("change", number), refit.seed) if claim.change.reseeds else (("change", number),)
        # The holdout is fixed, so no part of it stands for the whole.
        return Pair(_NONE, _NONE, draws, listed, float(compared.moved.mean()), True)

    def pair_of_case(
        self, one: Side, other: Side, case: Rows, points: Rows, observed: Sequence[bool]
    ) -> Pair | str | None:
        """As `pair`, for a case of a search. None where these are not even two sizes with one seed."""
        refit, full = sorted((one, other), key=lambda side: len(side.data))
        if full.seed != refit.seed or len(full.data) == len(refit.data):
            return None
        if full.seed not in self._seeds:
            return "a seed was not a fresh one"
        rows = _made_rows(full.data)
        if sorted(rows) != sorted(_made_rows(case)):
            return "its full round did not train on the case that was due"
        if _made_rows(refit.data) != rows[: self._claim.refit_rows]:
            return f"its two training sets do not differ by {self._claim.change_phrase}"
        if not (full.points.same_points(points) and refit.points.same_points(points)):
            return "it was not evaluated at every point of the space, in order"
        if (self._moved(full, refit) > np.asarray(observed)).any():
            return "it observed no move at a point that moved"
        return Pair(_NONE, _NONE, (full.seed,), False, 0.0, True)

    def _is_fuller(self, one: Side, other: Side) -> bool:
        if self._claim.scope.draws_rows:
            return len(one.data) > len(other.data)
        return other.data in self._changes and one.data not in self._changes

    def kinship(self, side: Side) -> Hashable:
        """Equal for the two sides of any pair."""
        if not self._claim.scope.draws_rows:
            return None
        return side.data.index.tobytes() if self._claim.change.reseeds else side.seed

    def may_be_awaited(self, side: Side, has_partner: bool) -> bool:
        """Whether a round that is read later can form a pair with this one."""
        if has_partner and not self._claim.scope.draws_rows and side.data in self._changes:
            # It has met the table's one full fit, which it must not crowd out.
            return False
        return side.seed in self._seeds or (side.seed == OWN_SEED and not self._claim.scope.draws_rows)

    def by_hand(self, first: Side, second: Side) -> Compared | None:
        """The comparison that a script could make of two rounds' numbers, at the points that both have."""
        if first.number == second.number or not self._claim.measure.is_difference:
            return None
        just_one_is_changed = (first.data in self._changes) != (second.data in self._changes)
        if not (self._claim.scope.draws_rows or just_one_is_changed):
            return None
        if not first.points.same_points(second.points):
            _, here, there = np.intersect1d(first.points.index, second.points.index, return_indices=True)
            first, second = _at(first, here), _at(second, there)
        if not len(first.points):
            return None
        return Compared(first, second, self._moved(first, second), whole=False)


def _at(side: Side, positions: NDArray[np.intp]) -> Side:
    predictions = None if side.predictions is None else side.predictions[positions]
    return Side(side.number, side.line, side.data, side.seed, side.points[positions], predictions)


def _is_as_given(rows: Rows) -> bool:
    if rows.xs is None and rows.ys is None:
        return True
    return bool((rows.index >= 0).all()) and (rows.ys is None or all(label is None for label in rows.ys))


def _made_rows(rows: Rows) -> list[str]:
    """Each row's content as a text, or nothing where the script made none of them."""
    if rows.xs is None or rows.ys is None:
        return []
    return list(map(repr, zip(rows.xs, rows.ys, strict=True)))


def _counts_up(rows: Rows, start: int, count: int) -> bool:
    return np.array_equal(rows.index, np.arange(start, start + count))
