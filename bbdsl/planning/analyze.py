"""The whole analysis of one checked script: the proof, and what planning adds to it."""

from __future__ import annotations

from bbdsl.checker.script import Checked
from bbdsl.diagnostics import Code
from bbdsl.planning import feasibility
from bbdsl.planning.advice import advice, unconfirmed_expectations, unmet_expectations
from bbdsl.planning.analysis import Analysis
from bbdsl.planning.power import PowerCurve
from bbdsl.proof.prove import prove
from bbdsl.rows import TableFact


def analyze(
    checked: Checked,
    source: str,
    origin: str,
    at: float | None = None,
    thorough: bool = True,
    facts: frozenset[TableFact] = frozenset(),
) -> Analysis:
    """`at` is the δ* for the power figures. `thorough` and `facts` are the prover's."""
    program = checked.program
    if program is None:
        return Analysis(origin, source, checked.diagnostics)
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
        advice=(*advice(program, proof, power), *(() if has_errors else unconfirmed_expectations(curve))),
        can_certify=can_certify,
        unbiased=proof.unbiased,
        proof=proof,
        curve=curve,
    )
