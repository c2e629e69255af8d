"""Some of a run's trials, made again in another way that the user may have had in mind.

A certificate is withheld if they move too often. That can only withhold one, so it spends no α.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat, tee
from typing import NamedTuple

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.variants import (
    Variant,
    as_in_table,
    as_seeded_before,
    given_no_seed,
    numbered_anew,
    on_threads,
    without_a_trace,
)
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.claims.claim import Claim
from bbdsl.errors import RunError
from bbdsl.runtime.fits import Backend, Fit, RoundError
from bbdsl.stats.evidence.binomial import binomial_cdf

_FEWEST_REFITS, _MOST_REFITS = 15, 100
# Moves are too many for δ once their chance under it is below this.
_BY_CHANCE = 0.002
# The pairs in which to look for any difference between rows as they are in the table and fresh ones.
_PAIRS_COMPARED = 3
_MORE_POINTS = 100
_SEEDED_BEFORE = (
    "it draws from a global generator, and passes with the run's seed. But with that generator as you left "
    "it, as by `np.random.seed`, the change moved {moved}. Give the algorithm a seed of its own, so that the "
    "tested model is yours."
)
_GIVEN_NO_SEED = (
    "it passes with the run's seed. But when it was called with none, as its default allows, the change "
    "moved {moved}. Make the seed that you ship its default, so that the tested model is yours."
)
_NUMBERED_ANEW = (
    "it passes while the other rows keep their numbers in the index. But it reads those, and when the rows "
    "were numbered anew, as after a deletion from a file, the change moved {moved}. If the numbers are "
    "lasting names of the rows, put them in a column, or name the index with `rename_axis`."
)
_NEWEST_DROPPED = (
    "it passes when the dropped row is a random one, but dropping the newest by the dates in the index moved "
    "{moved}. Claim a larger ε, or let the newest rows weigh less. If a random row is what you mean, put the "
    "dates in a column."
)
_AS_IN_TABLE = (
    "it passes on fresh rows, which have no index labels, unused categories or column types from the rest of "
    "the table. But it reads one of those, and on the rows as they are in your table the change moved "
    "{moved}. Put what it needs in a column of plain numbers, such as `cat.codes` or `astype(float)` gives."
)
_ON_THREADS = (
    "it passes on one thread. But it predicts otherwise on the threads that OpenMP gives it by default, as "
    "a search for neighbours does where many are tied, and then the change moved {moved}. Give that search "
    '`algorithm="ball_tree"`, or set OMP_NUM_THREADS=1 here and wherever the model runs.'
)


class Level(NamedTuple):
    epsilon: float
    delta: float
    # Whether a share of moves above δ passes where it could be chance.
    needs_plain_excess: bool = False


class Findings(NamedTuple):
    """What a run is about to claim."""

    # The ε at which it has passed, if it has.
    passed_at: float | None
    # They can take longer to compute than the run did, and are seldom needed.
    bounds: Callable[[], Sequence[Level]] = tuple


class _Retrial(NamedTuple):
    # Each is fitted only as it is asked for.
    pairs: Iterable[tuple[Fit, Fit]]
    # What to say if they move.
    cause: str
    # Nothing has shown that this way gives other predictions, so moves that could be chance pass.
    is_a_precaution: bool = False


class SecondOpinions(ABC):
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._pairs: list[tuple[Fit, Fit]] = []

    @abstractmethod
    def add(self, full: Fit, changed: Fit) -> None: ...

    @abstractmethod
    def _retrials(self, backend: Backend) -> Iterator[_Retrial]:
        """One for each way that may give other predictions."""

    def check(self, backend: Backend, findings: Findings) -> bool:
        """Raises if the certificate must be withheld. Otherwise says whether the bounds stand."""
        learner, bounds_stand = backend.learner, True
        for retrial in self._retrials(backend):
            bounds = findings.bounds()
            pairs, *for_bounds = tee(retrial.pairs, 1 + len(bounds))
            if findings.passed_at is not None:
                level = Level(findings.passed_at, float(self._claim.delta), retrial.is_a_precaution)
                if moved := self._too_many_moves(pairs, level, learner.output):
                    raise RunError(f"{learner.name} cannot be certified: {retrial.cause.format(moved=moved)}")
            try:
                bounds_stand &= not any(map(self._too_many_moves, for_bounds, bounds, repeat(learner.output)))
            except RunError:
                bounds_stand = False
        return bounds_stand

    def _too_many_moves(self, pairs: Iterable[tuple[Fit, Fit]], level: Level, output: str) -> str | None:
        """How much moved, in words. A pair that fails shows nothing."""
        delta, moved, count = level.delta, 0.0, 0
        for full, changed in pairs:
            before, after = full.result, changed.result
            if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
                moved += float(np.mean(self._claim.measure.distances(before, after, output) > level.epsilon))
                count += 1
                if 1 - binomial_cdf(math.floor(moved) - 1, count, delta) < _BY_CHANCE:
                    return _in_words(moved, count)
                if count >= _FEWEST_REFITS and moved <= delta * count:
                    return None
        return None if level.needs_plain_excess or moved <= delta * count else _in_words(moved, count)


class _OfAPopulation(SecondOpinions):
    def add(self, full: Fit, changed: Fit) -> None:
        if len(self._pairs) == _MOST_REFITS or len(full.data) != self._claim.n or not len(full.points):
            return
        # The pairs of one trial share their rows.
        if not self._pairs or not np.isin(full.data.index, self._pairs[-1][0].data.index).any():
            self._pairs.append((full, changed))

    def _retrials(self, backend: Backend) -> Iterator[_Retrial]:
        learner, drops_rows = backend.learner, self._claim.refit_rows < self._claim.n
        if learner.dataset.has_date_index and not learner.is_sealed and drops_rows:
            yield _Retrial(self._without_newest_rows(backend), _NEWEST_DROPPED, is_a_precaution=True)
        # Code that reads what fresh rows lose, such as the codes of a category, is another algorithm.
        compared = self._pairs[:_PAIRS_COMPARED] if _may_read_the_table(learner) else []
        if any(_differ(full, backend.refit(full, variant=as_in_table)) for full, _ in compared):
            yield _Retrial(self._again(backend, as_in_table), _AS_IN_TABLE)
        if (threads := _threads_as_shipped(learner)) > 1 and self._pairs:
            threaded = partial(on_threads, threads)
            if any(_differs_at_its_rows(backend, fit, threaded) for fit in self._pairs[0]):
                yield _Retrial(self._again(backend, threaded), _ON_THREADS)

    def _again(self, backend: Backend, variant: Variant) -> Iterator[tuple[Fit, Fit]]:
        for full, changed in self._pairs:
            yield backend.refit(full, variant=variant), backend.refit(changed, variant=variant)

    def _without_newest_rows(self, backend: Backend) -> Iterator[tuple[Fit, Fit]]:
        """A trial drops a random row. That is seldom the newest, on which a fit may lean."""
        for full, _ in self._pairs:
            older = full.data[np.sort(backend.learner.dataset.by_date(full.data)[: self._claim.refit_rows])]
            after = backend.refit(full, data=older)
            if isinstance(after.result, RunError):
                raise RoundError.of(after.failure(after.result))
            yield full, after


class _OfATable(SecondOpinions):
    def add(self, full: Fit, changed: Fit) -> None:
        if len(self._pairs) < _MOST_REFITS and len(full.points):
            self._pairs.append((full, changed))

    def _retrials(self, backend: Backend) -> Iterator[_Retrial]:
        for variant, full, cause in self._other_ways(backend) if self._pairs else ():
            changes: Iterable[Fit] = (changed for _, changed in self._pairs)
            # A refit with a new seed is the same however the full fit was seeded.
            if not (self._claim.change.reseeds and variant in (as_seeded_before, given_no_seed)):
                changes = map(partial(backend.refit, variant=variant), changes)
            yield _Retrial(zip(repeat(full), changes), cause)

    def _other_ways(self, backend: Backend) -> Iterator[tuple[Variant, Fit, str]]:
        """Those that give other predictions, each with its full fit and what to say if it moves."""
        learner, recorded = backend.learner, self._pairs[0][0]
        ways: list[tuple[Variant, str]] = []
        if learner.follows_callers_seed:
            ways.append((as_seeded_before, _SEEDED_BEFORE))
        if (threads := _threads_as_shipped(learner)) > 1:
            ways.append((partial(on_threads, threads), _ON_THREADS))
        for variant, cause in ways:
            if _differ(recorded, full := backend.refit(recorded, variant=variant)):
                yield variant, full, cause
        if learner.may_choose_its_seed:
            full = backend.refit(recorded, variant=given_no_seed)
            # If it is random then, the run's seed is as good as any.
            other_seed = recorded.int_seed ^ 1
            if _differ(recorded, full) and not _differ(
                full, backend.refit(recorded, variant=given_no_seed, int_seed=other_seed)
            ):
                yield given_no_seed, full, _GIVEN_NO_SEED
        # Numbers that the code looks up are names of rows, which a deletion leaves alone.
        drops_rows = not self._claim.change.reseeds
        if drops_rows and _may_read_row_numbers(learner) and not learner.may_look_rows_up():
            earliest = min((changed for _, changed in self._pairs), key=_first_change)
            if _differ(earliest, backend.refit(earliest, variant=numbered_anew)):
                yield numbered_anew, recorded, _NUMBERED_ANEW


def second_opinions_for(learner: Learner, claim: Claim) -> SecondOpinions | None:
    """None where none can be needed."""
    has_threads = _threads_as_shipped(learner) > 1
    if claim.scope.draws_rows:
        return _OfAPopulation(claim) if has_threads or _may_read_the_table(learner) else None
    may_be_seeded = not learner.is_sealed or learner.callers_generators.numpy is not None
    return _OfATable(claim) if has_threads or may_be_seeded else None


def _threads_as_shipped(learner: Learner) -> int:
    may_use_them = learner.is_program or learner.reach.may_use_scikit_learn
    return process.session.callers_threads() if may_use_them else 1


def _may_read_the_table(learner: Learner) -> bool:
    """The libraries' own estimators never read an index."""
    return learner.dataset.has_types_of_the_table or (learner.dataset.has_index and not learner.is_sealed)


def _differs_at_its_rows(backend: Backend, fit: Fit, variant: Variant) -> bool:
    """Its own points may be too few to show that."""
    again = partial(backend.refit, fit, points=fit.points + fit.data[:_MORE_POINTS])
    return _differ(again(variant=without_a_trace), again(variant=variant))


def _may_read_row_numbers(learner: Learner) -> bool:
    return not (learner.is_sealed or learner.is_program) and learner.dataset.has_row_numbers


def _first_change(fit: Fit) -> int:
    """The place of the first row that is not the table's row at that place."""
    return int(np.argmax(np.append(fit.data.index != np.arange(len(fit.data)), True)))


def _in_words(moved: float, count: int) -> str:
    return f"{moved / count:.0%} of its predictions, in {count} refits"


def _differ(first: Fit, second: Fit) -> bool:
    before, after = first.result, second.result
    are_known = isinstance(before, np.ndarray) and isinstance(after, np.ndarray)
    return are_known and differ_beyond_rounding(np.asarray(before), np.asarray(after))
