"""What `check` finds: the proof of one checked script, and what planning adds to it."""

from __future__ import annotations

from attrs import field, frozen

from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Program
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.planning import feasibility
from bbdsl.planning.advice import advice, unconfirmed_expectations, unmet_expectations
from bbdsl.planning.power import Power, PowerCurve
from bbdsl.proof.prove import Cost, Proof, prove
from bbdsl.proof.validity import Validity
from bbdsl.rows import TableFact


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

    @property
    def proved(self) -> bool:
        return self.validity == "proved"

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")


def analyze(
    script: ConfiguredScript,
    at: float | None = None,
    thorough: bool = True,
    facts: frozenset[TableFact] = frozenset(),
) -> Analysis:
    """`at` is the δ* for the power figures. `thorough` and `facts` are the prover's."""
    program, origin, source = script.checked.program, script.origin, script.source
    if program is None:
        return Analysis(origin, source, script.checked.diagnostics)
    proof = prove(program, facts, thorough or bool(program.expectations))
    curve = PowerCurve(program, proof)
    power = curve.power(float(program.claim.delta) / 2 if at is None else at)
    can_certify = feasibility.can_certify(program, proof)
    unmet = list(unmet_expectations(curve))
    has_errors = bool(unmet) or any(found.code == Code.ENDLESS_LOOP for found in proof.diagnostics)
    diagnostics = [*unmet, *proof.diagnostics, *feasibility.warnings(program, proof, can_certify)]
    return Analysis(
        origin,
        source,
        tuple(sorted(dict.fromkeys(diagnostics), key=lambda found: found.span)),
        program,
        validity=None if has_errors else proof.validity,
        alpha_spent=proof.alpha_spent,
        size=proof.size,
        size_at=proof.size_at,
        cost=proof.cost,
        power=power,
        advice=(*advice(power), *(() if has_errors else unconfirmed_expectations(curve))),
        can_certify=can_certify,
        unbiased=proof.unbiased,
        proof=proof,
    )
