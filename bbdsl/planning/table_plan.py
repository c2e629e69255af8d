"""What it costs to certify the model of one whole table."""

from __future__ import annotations

import math

from attrs import frozen

from bbdsl.claims.claim import Claim
from bbdsl.planning.dry_run import estimate_power
from bbdsl.planning.power import fewest_refits
from bbdsl.planning.scenario import Scenario, standard
from bbdsl.proof.prove import prove

TABLE = "std:table"


@frozen
class TableCost:
    """For one kind of algorithm: the chance to certify it, and the mean number of fits."""

    power: float
    fits: float


@frozen
class TablePlan:
    """Estimates for `std:table`, with one row dropped at a time. Each count of fits includes the full fit.

    `still` is for an algorithm that never moves. The other two are for one whose instability is `at`.
    No valid test does with fewer than `fewest_fits`: where nothing moves, and for the target power at `at`.
    """

    training_rows: int
    holdout: int
    at: float
    still: TableCost
    steady: TableCost
    all_or_nothing: TableCost
    most_fits: int
    fewest_fits: tuple[int | None, int | None]


def plan_table(scenario: Scenario) -> TablePlan | None:
    """None where the rows are not given, or are too few to set a holdout aside."""
    if scenario.rows == math.inf:
        return None
    holdout = min(2000, int(scenario.rows) // 10)
    values = {
        "n": int(scenario.rows) - holdout,
        "delta": scenario.delta,
        "alpha": scenario.alpha,
        "given.holdout": holdout,
        "budget.train": scenario.budget,
        "budget.eval": scenario.eval,
    }
    program, at = standard(TABLE).with_values(values).checked.program, scenario.instability
    if program is None or at > scenario.delta:
        return None
    proof = prove(program, thorough=False)
    still, moving = (estimate_power(program, proof.most, rate) for rate in (0.0, at))
    if still is None or moving is None:
        return None
    return TablePlan(
        training_rows=program.claim.n,
        holdout=holdout,
        at=at,
        still=TableCost(still.steady, 1 + still.steady_blocks),
        steady=TableCost(moving.steady, 1 + moving.steady_blocks),
        all_or_nothing=TableCost(moving.all_or_nothing, 1 + moving.all_or_nothing_blocks),
        most_fits=int(proof.cost.fits),
        fewest_fits=(_fewest_fits(program.claim, 0.0, 1.0), _fewest_fits(program.claim, at, scenario.power)),
    )


def _fewest_fits(claim: Claim, at: float, power: float) -> int | None:
    refits = fewest_refits(claim, at, power)
    return None if refits is None else 1 + refits
