"""What `check` finds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from attrs import field, frozen

from bbdsl.checker.program import Program
from bbdsl.diagnostics import Diagnostic
from bbdsl.stats.ceiling import Ceiling
from bbdsl.views.shown import Reportable

Validity = Literal["proved", "unproved", "refuted"]


class Cost(NamedTuple):
    """The most that a run can use. `inf` where nothing bounds it."""

    fits: float
    train: float
    eval: float
    labeled: float
    unlabeled: float

    def to_dict(self) -> dict[str, Any]:
        return {name: None if amount == math.inf else amount for name, amount in self._asdict().items()}


@frozen
class Power:
    """The chance to certify when the true instability is `at`.

    For a valid test, exact ≤ declared ≤ theorem. `exact` and `expected_fits` are None where the
    script's rule cannot be followed exactly.
    """

    at: float
    theorem: Ceiling
    declared: Ceiling
    exact: float | None
    expected_fits: float | None

    def to_dict(self) -> dict[str, Any]:
        own = {"declared": self.declared.ceiling, "exact": self.exact, "expected_fits": self.expected_fits}
        return self.theorem.to_dict() | {"at": self.at} | own


@frozen(repr=False)
class Analysis(Reportable):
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
    power_at: Callable[[float], Power] | None = field(default=None, eq=False)

    @property
    def proved(self) -> bool:
        return self.validity == "proved"

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")

    def to_dict(self) -> dict[str, Any]:
        return {
            "script": self.origin,
            "validity": self.validity,
            "alpha_spent": self.alpha_spent,
            "size": self.size,
            "size_at": self.size_at,
            "claim": self.program and self.program.claim.to_dict(),
            "cost": self.cost and self.cost.to_dict(),
            "power": self.power and self.power.to_dict(),
            "advice": list(self.advice),
            "diagnostics": [found.to_dict() for found in self.diagnostics],
        }

    def __repr__(self) -> str:
        from bbdsl.views.summary import summarize

        return summarize(self)
