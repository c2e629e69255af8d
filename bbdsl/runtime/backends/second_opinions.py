"""Some of a population's trials, made again in another way that the user may have had in mind.

A certificate is withheld if they move plainly too often. That can only withhold one, so it spends no α.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bbdsl.algorithms.checks.variants import as_in_table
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


class SecondOpinions:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._pairs: list[tuple[Fit, Fit]] = []

    @staticmethod
    def are_needed(learner: Learner, claim: Claim) -> bool:
        """The libraries' own estimators never read an index."""
        dataset = learner.dataset
        reads_an_index = dataset.has_index and not learner.is_sealed
        return claim.scope.draws_rows and (dataset.has_types_of_the_table or reads_an_index)

    def add(self, full: Fit, changed: Fit) -> None:
        if len(self._pairs) == _MOST_REFITS or len(full.data) != self._claim.n or not len(full.points):
            return
        # The pairs of one trial share their rows.
        if not self._pairs or not np.isin(full.data.index, self._pairs[-1][0].data.index).any():
            self._pairs.append((full, changed))

    def check(self, backend: Backend, epsilon: float) -> None:
        learner = backend.learner
        if (
            learner.dataset.has_date_index
            and not learner.is_sealed
            and self._claim.refit_rows < self._claim.n
        ):
            self._check_newest_rows(backend, epsilon)
        self._check_rows_as_in_table(backend, epsilon)

    def _check_newest_rows(self, backend: Backend, epsilon: float) -> None:
        """A trial drops a random row. That is seldom the newest, on which a fit may lean."""
        learner = backend.learner

        def pairs() -> Iterator[tuple[Fit, Fit]]:
            for full, _ in self._pairs:
                older = full.data[np.sort(learner.dataset.by_date(full.data)[: self._claim.refit_rows])]
                after = backend.refit(full, data=older)
                if isinstance(after.result, RunError):
                    raise RoundError.of(after.failure(after.result))
                yield full, after

        if moved := self._too_many_moves(pairs(), epsilon, learner.output):
            raise RunError(
                f"{learner.name} cannot be certified: it passes when the dropped row is a random one, but "
                f"dropping the newest by the dates in the index moved {moved}. Claim a larger ε, or let the "
                "newest rows weigh less. If a random row is what you mean, put the dates in a column."
            )

    def _check_rows_as_in_table(self, backend: Backend, epsilon: float) -> None:
        """Code that reads what fresh rows lose, such as the codes of a category, is another algorithm."""
        learner = backend.learner

        def again(fit: Fit) -> Fit:
            return backend.refit(fit, variant=as_in_table)

        if not any(_differ(full, again(full)) for full, _ in self._pairs[:_PAIRS_COMPARED]):
            return
        pairs = ((again(full), again(changed)) for full, changed in self._pairs)
        if moved := self._too_many_moves(pairs, epsilon, learner.output):
            raise RunError(
                f"{learner.name} cannot be certified: it passes on fresh rows, which have no index labels, "
                "unused categories or column types from the rest of the table. But it reads one of those, "
                f"and on the rows as they are in your table the change moved {moved}. Put what it needs in "
                "a column of plain numbers, such as `cat.codes` or `astype(float)` gives."
            )

    def _too_many_moves(self, pairs: Iterable[tuple[Fit, Fit]], epsilon: float, output: str) -> str | None:
        """How much moved, in words. A pair that fails shows nothing."""
        delta, moved, count = float(self._claim.delta), 0.0, 0
        for full, changed in pairs:
            before, after = full.result, changed.result
            if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
                moved += float(np.mean(self._claim.measure.distances(before, after, output) > epsilon))
                count += 1
                if 1 - binomial_cdf(math.floor(moved) - 1, count, delta) < _BY_CHANCE:
                    return f"{moved / count:.0%} of its predictions, in {count} refits"
                if count >= _FEWEST_REFITS and moved <= delta * count:
                    break
        return None


def _differ(first: Fit, second: Fit) -> bool:
    before, after = first.result, second.result
    are_known = isinstance(before, np.ndarray) and isinstance(after, np.ndarray)
    return are_known and differ_beyond_rounding(np.asarray(before), np.asarray(after))
