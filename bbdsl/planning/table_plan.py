"""What it costs to certify the model of one whole table."""

from __future__ import annotations

import math

from attrs import frozen

from bbdsl.checker.program import Program
from bbdsl.claims.claim import Claim
from bbdsl.data.splitting import holdout_rows
from bbdsl.planning.dry_run import estimate_power
from bbdsl.planning.feasibility import can_certify
from bbdsl.planning.power import fewest_refits
from bbdsl.planning.scenario import Scenario, standard
from bbdsl.proof.prove import Proof, prove

TABLE = "std:table"


@frozen
class TableCost:
    """For one kind of algorithm: the chance to certify it, and the mean number of fits."""

    power: float
    fits: float


@frozen
class TablePlan:
    """Estimates for `std:table`, with one row dropped at a time. Each count of fits includes the full fit.

    `still` is for an algorithm that never moves. The other two are for one whose instability is `at`. Each
    is None where the script cannot certify, or where a run is too long to simulate. Any valid test must allow
    for `fewest_fits`: where nothing moves, and for the target power at `at`.
    """

    training_rows: int
    holdout: int
    at: float
    still: TableCost | None
    steady: TableCost | None
    all_or_nothing: TableCost | None
    most_fits: int
    fewest_fits: tuple[int | None, int | None]


def plan_table(scenario: Scenario) -> TablePlan | None:
    """None where the rows are not given, or are too few to set a holdout aside."""
    if scenario.rows == math.inf:
        return None
    holdout = holdout_rows(int(scenario.rows))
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
    still, _ = _costs(program, proof, 0.0)
    steady, all_or_nothing = _costs(program, proof, at)
    return TablePlan(
        training_rows=program.claim.n,
        holdout=holdout,
        at=at,
        still=still,
        steady=steady,
        all_or_nothing=all_or_nothing,
        most_fits=int(proof.cost.fits),
        fewest_fits=(_fewest_fits(program.claim, 0.0, 1.0), _fewest_fits(program.claim, at, scenario.power)),
    )


def _costs(program: Program, proof: Proof, at: float) -> tuple[TableCost, TableCost] | tuple[None, None]:
    """On steady refits, and on all-or-nothing ones."""
    found = estimate_power(program, proof.most, at, effort=8) if can_certify(program, proof) else None
    if found is None:
        return None, None
    steady = TableCost(found.steady, 1 + found.steady_blocks)
    return steady, TableCost(found.all_or_nothing, 1 + found.all_or_nothing_blocks)


def _fewest_fits(claim: Claim, at: float, power: float) -> int | None:
    refits = fewest_refits(claim, at, power)
    return None if refits is None else 1 + refits
