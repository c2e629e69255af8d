"""A script's power: the ceiling for any valid test, its own, and the exact figure or an estimate."""

from __future__ import annotations

import math
from functools import cached_property

from attrs import asdict, evolve, field, frozen

from bbdsl.checker.program import Program, Resources
from bbdsl.claims.claim import Claim
from bbdsl.planning.dry_run import PowerRange, estimate_power
from bbdsl.planning.feasibility import can_certify
from bbdsl.planning.solver import CaseScale
from bbdsl.proof.prove import Proof
from bbdsl.stats import bernstein
from bbdsl.stats.ceiling import Ceiling, power_ceiling, table_ceiling
from bbdsl.stats.design import USUAL_POWER

_MOST_REFITS = 10**15


@frozen
class Power:
    """The chance to certify when the true instability is `at`.

    For a valid test, exact ≤ declared ≤ theorem. The ceilings are None where none is known for the claim.
    For a table they are one and the same: the limit for the script's `refits`. `exact` and `expected_fits`
    are None where the script's rule cannot be followed exactly.
    """

    at: float
    theorem: Ceiling | None
    declared: Ceiling | None
    exact: float | None
    expected_fits: float | None
    curve: PowerCurve = field(eq=False, repr=False)
    # For a table: the script's most refits, and the fewest that any valid test needs, first to be sure of
    # certifying where nothing moves and then for the usual power at `at`.
    refits: float | None = None
    fewest_refits: tuple[int, int] | None = None

    @cached_property
    def estimate(self) -> PowerRange | None:
        """Where there is no exact figure. It is simulated when first asked for, so a run never waits."""
        return self.curve.estimate(self.at)


@frozen(eq=False)
class PowerCurve:
    """One script's power at each true instability."""

    program: Program
    proof: Proof

    @property
    def is_exact(self) -> bool:
        return self.proof.behaviour is not None and self.proof.behaviour.rate_is_instability

    def power(self, at: float) -> Power:
        claim, behaviour = self.program.claim, self.proof.behaviour
        power = Power(at, None, None, None, None, self)
        if behaviour is not None and self.is_exact:
            exact = min(1.0, bernstein.value_at(behaviour.certifies, at))
            power = evolve(power, exact=exact, expected_fits=bernstein.value_at(behaviour.fits, at))
        if not claim.has_ceiling:
            return power
        # Above δ a valid test certifies with chance at most α, which is the ceiling at δ.
        at = min(at, float(claim.delta))
        if claim.scope.draws_rows:
            theorem = _population_ceiling(claim, self.program.resources, at)
            declared = _population_ceiling(claim, self._usable(), at, self.proof.most["seeds"])
            return evolve(power, theorem=theorem, declared=declared)
        refits = max(0, self.proof.cost.fits - 1)
        ceiling = _table_ceiling(claim, at, refits)
        still, moving = fewest_refits(claim, 0.0, 1.0), fewest_refits(claim, at, USUAL_POWER)
        fewest = None if still is None or moving is None or at == float(claim.delta) else (still, moving)
        return evolve(power, theorem=ceiling, declared=ceiling, refits=refits, fewest_refits=fewest)

    def estimate(self, at: float) -> PowerRange | None:
        """For proved scripts alone, since only their trials are known to show δ* afresh each time."""
        if self.is_exact or not self.proof.proved:
            return None
        if not can_certify(self.program, self.proof):
            return PowerRange(0.0, 0.0, 0.0)
        return estimate_power(self.program, self.proof.most, at)

    def _usable(self) -> Resources:
        """What the script can use of its pools and budgets."""
        resources, cost = self.program.resources, self.proof.cost
        return evolve(
            resources,
            labeled=int(min(cost.labeled, resources.labeled)),
            unlabeled=int(min(cost.unlabeled, resources.unlabeled)),
            train=min(cost.train, resources.train),
            eval=min(cost.eval, resources.eval),
        )


def fewest_refits(claim: Claim, at: float, power: float) -> int | None:
    """With fewer, no valid test of this table's claim has that power. None where no number is enough."""
    scale = CaseScale(lambda refits: _table_ceiling(claim, at, refits), _MOST_REFITS, 0)
    return scale.hardest(lambda ceiling: ceiling.ceiling >= power)


def _table_ceiling(claim: Claim, at: float, refits: float) -> Ceiling:
    delta, alpha, chance = float(claim.delta), float(claim.alpha), claim.change.largest_chance(claim.extent)
    return table_ceiling(delta=delta, alpha=alpha, at=at, refits=refits, largest_chance=chance)


def _population_ceiling(claim: Claim, resources: Resources, at: float, seeds: float = math.inf) -> Ceiling:
    delta, alpha, amounts = float(claim.delta), float(claim.alpha), asdict(resources, recurse=False)
    return power_ceiling(n=claim.n, delta=delta, alpha=alpha, at=at, seeds=seeds, **amounts)
