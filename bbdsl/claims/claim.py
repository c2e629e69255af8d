"""A whole claim."""

from __future__ import annotations

from fractions import Fraction

from attrs import field, frozen

from bbdsl.claims.changes import Change, DropRows, Extent
from bbdsl.claims.measures import Absolute, Measure
from bbdsl.claims.scope import Scope


@frozen
class Claim:
    """The change, made to `n` training rows, moves a prediction with a chance of at most `delta`."""

    n: int
    epsilon: float
    delta: Fraction
    alpha: Fraction
    scope: Scope = Scope.POPULATION
    change: Change = field(factory=DropRows)
    measure: Measure = field(factory=Absolute)
    # The number of groups among the training rows, or 0.
    groups: int = 0

    @property
    def extent(self) -> Extent:
        return Extent(self.scope, self.n, self.groups)

    @property
    def is_definition_1(self) -> bool:
        return (self.scope, self.change, self.measure) == (Scope.POPULATION, DropRows(), Absolute())

    @property
    def has_ceiling(self) -> bool:
        """Theorems 1 and 2 are for Definition 1. The table's ceiling needs a jump to move every point."""
        if self.scope.draws_rows:
            return self.is_definition_1
        return self.measure.pointwise

    @property
    def refit_rows(self) -> int:
        """The most rows that a refit trains on."""
        return self.change.most_rows(self.extent)

    @property
    def change_phrase(self) -> str:
        return self.change.phrase(self.extent)

    def to_dict(self) -> dict[str, int | float | str]:
        return {
            "n": self.n,
            "epsilon": self.epsilon,
            "delta": float(self.delta),
            "alpha": float(self.alpha),
            "scope": str(self.scope),
            "change": str(self.change),
            "measure": str(self.measure),
        }
