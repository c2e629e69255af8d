"""What a run leaves behind. Two records are equal when all but their timings and waste are."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from attrs import cmp_using, field, frozen
from numpy.typing import NDArray

from bbdsl.runtime.fits import FailedRound, Fit, Used
from bbdsl.runtime.monitor import Breach
from bbdsl.stats.evidence import Evidence

_EQUAL_CELLS = cmp_using(eq=np.array_equal)


@frozen
class RoundRecord:
    number: int
    line: int
    xi: float
    seed: int
    train: int
    eval: int
    seconds: float = field(eq=False)


@frozen
class ComparedRounds:
    """One call of `unstable` or `distances`, on the rounds with these numbers.

    A distance is `inf` where a move has no size, as for a class label, and where a round failed.
    """

    first: int
    second: int
    # Whether the two fits differ by the claim's change.
    is_pair: bool
    # The first row of the larger training set that the smaller lacks, by its position in the table.
    dropped: int | None
    distances: NDArray[np.float64] = field(eq=_EQUAL_CELLS, repr=False)


@frozen
class Observation:
    """`comparisons` are those since the observation before, or None where they were not kept."""

    value: float
    stake: float | None
    comparisons: tuple[ComparedRounds, ...] | None


@frozen
class Baseline:
    """The summed loss of some rounds' predictions at labelled points, and that of the best constant."""

    loss: float
    constant_loss: float
    points: int


@frozen
class Shipped:
    """The full fit's predictions at the holdout, and the least and the greatest that its refits gave."""

    round: int
    predictions: NDArray[np.float64] = field(eq=_EQUAL_CELLS, repr=False)
    low: NDArray[np.float64] = field(eq=_EQUAL_CELLS, repr=False)
    high: NDArray[np.float64] = field(eq=_EQUAL_CELLS, repr=False)


@frozen
class RunRecord:
    decision: bool
    # "end", "stop_rule", "train_budget", "eval_budget" or "data".
    ended_by: str
    used: Used
    # The first `limits.RECORDED_FAILURES` of the `failed_count` rounds that counted as moved.
    failed: tuple[FailedRound, ...]
    failed_count: int
    evidence: Mapping[str, Evidence]
    # Each list ends at its limit in `bbdsl.limits`, and `complete` says whether none did.
    rounds: list[RoundRecord] = field(repr=False)
    comparisons: list[ComparedRounds] = field(repr=False)
    # Those that have any are in the order of their first.
    observations: Mapping[str, list[Observation]] = field(repr=False)
    complete: bool
    # Whether the predictions do not depend on the point. None where the run could not show either.
    constant: bool | None
    # The least and the greatest number predicted in any round. Of probabilities, those of the last class.
    score_range: tuple[float, float] | None
    # Whether the predictions of two compared fits were ever other than equal.
    refits_differ: bool
    baseline: Baseline | None
    # What the monitor found: for each evidence object, and among all comparisons.
    breaches: Mapping[str, Breach]
    unclean_comparison: Breach | None
    # The line of a round whose model gave two different answers at one point.
    second_answer: int | None
    # Whether a failure may have counted as a move at points that had no part in it.
    failure_spread: bool
    # For a claim about this table.
    shipped: Shipped | None
    # That round itself, which `fits.model_of` turns into its model.
    shipped_fit: Fit | None = field(default=None, eq=False, repr=False)
    # The script's last calls of `predict`, as rounds that can be confirmed.
    predict_calls: tuple[Fit, ...] = field(default=(), eq=False, repr=False)
    # Whether the trials, made again as the user may have meant them, moved more than the run's bounds allow.
    bounds_are_doubted: bool = field(default=False, eq=False)
    # How many rounds gave each of the algorithm's warnings.
    warnings: Mapping[str, int] = field(factory=dict, eq=False)
    # Fits that were started ahead of the stop. `used` and these together are within the budgets.
    discarded: Used = field(default=Used(), eq=False)
    # The number of rounds that were read from the journal, and the journal, if one was kept.
    resumed: int = field(default=0, eq=False)
    journal: Path | None = field(default=None, eq=False)
