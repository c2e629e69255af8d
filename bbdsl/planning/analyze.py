"""The whole analysis of one checked script."""

from __future__ import annotations

from bbdsl.checker.script import Checked
from bbdsl.collector import collector_paused
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.planning import feasibility
from bbdsl.planning.analysis import Analysis, Cost
from bbdsl.planning.power import PowerCurve
from bbdsl.proof.flow.findings import examine
from bbdsl.proof.validity import judge


@collector_paused()
def analyze(
    checked: Checked, source: str, origin: str, at: float | None = None, thorough: bool = True
) -> Analysis:
    """`at` is the δ* for the power figures. Without `thorough`, exact figures are computed only if needed."""
    program = checked.program
    if program is None:
        return Analysis(origin, source, checked.diagnostics)
    findings = examine(program)
    judgement = judge(program, findings, thorough or bool(program.expectations))
    exact = judgement.behaviour
    cost = Cost(*(findings.most[name] for name in Cost._fields))
    if exact is not None:
        # A pool that is read as a value counts whole, which the exact programme does not follow.
        followed = {name: most for name, most in exact.most.items() if name not in findings.pools_read}
        cost = cost._replace(**followed)
    curve = PowerCurve(program, findings, cost, exact)
    power = curve(float(program.claim.delta) / 2 if at is None else at)
    possible = feasibility.can_certify(program, findings, exact)
    errors = list(curve.broken_hopes(possible))
    for span in findings.endless if exact is None else ():
        message = "Nothing is sure to end this loop: no budget, no pool and no stop rule that must fire."
        hint = "Give it a count, take rows in every iteration, or declare a `budget`."
        errors.append(Diagnostic(Code.ENDLESS_LOOP, span._replace(end_line=span.line + 1), message, hint))
    found = [
        *errors,
        *judgement.diagnostics,
        *findings.failures,
        *feasibility.warnings(program, findings, possible),
    ]
    return Analysis(
        origin,
        source,
        tuple(sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.span)),
        program,
        validity=None if errors else judgement.validity,
        alpha_spent=None if findings.spent is None else float(findings.spent),
        size=judgement.size,
        size_at=judgement.size_at,
        cost=cost,
        power=power,
        advice=(*curve.advice(power), *(() if errors else curve.open_hopes())),
        can_certify=possible,
        unbiased=findings.unbiased,
        power_at=curve,
    )
