"""What `check` finds."""

from __future__ import annotations

from attrs import field, frozen

from bbdsl.checker.program import Program
from bbdsl.diagnostics import Diagnostic
from bbdsl.planning.dry_run import PowerRange
from bbdsl.planning.power import Power, PowerCurve
from bbdsl.proof.prove import Cost, Proof
from bbdsl.proof.validity import Validity


@frozen(repr=False)
class Analysis:
    """`program` is None where the script cannot run at all. `validity` is None where it has errors."""

    origin: str
    source: str
    diagnostics: tuple[Diagnostic, ...]
    program: Program | None = None
    validity: Validity | None = None
    alpha_spent: float | None = None
    size: float | None = None
    # The true instability at which the chance of a false certificate comes nearest to `size`.
    size_at: float | None = None
    cost: Cost | None = None
    power: Power | None = None
    # What would close the gap between the power and the theorem's ceiling.
    advice: tuple[str, ...] = ()
    # False only where no run can certify, whatever the algorithm and the data.
    can_certify: bool = True
    # The evidence whose trials are all clean and have a mean of exactly δ*, not merely at least δ*.
    unbiased: frozenset[str] = frozenset()
    proof: Proof | None = field(default=None, eq=False)
    curve: PowerCurve | None = field(default=None, eq=False)

    def power_at(self, at: float) -> Power | None:
        return None if self.curve is None else self.curve.power(at)

    def estimate_at(self, at: float) -> PowerRange | None:
        return None if self.curve is None else self.curve.estimate(at)

    @property
    def proved(self) -> bool:
        return self.validity == "proved"

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")
