"""Proved, refuted or unproved: from the validity budget, or else from the exact size."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Fault, Flaw, Obstacle
from bbdsl.proof.exact.programme import Behaviour, behaviour
from bbdsl.proof.exact.states import NotExact, TooManyStates
from bbdsl.proof.flow import alpha_budget
from bbdsl.proof.flow.findings import FlowFindings
from bbdsl.proof.rewrites import rewrite
from bbdsl.stats import bernstein

Validity = Literal["proved", "unproved", "refuted"]

# Far above the rounding error of the exact programme, which only adds and multiplies numbers in [0, 1].
_MARGIN = 1e-9
_TOO_SMALL_FOR_FLOATS = 1e-250
# Where the budget has proved the test already, exact power is not worth a long wait.
_MOST_TRIALS_FOR_POWER_ALONE = 4_000


@frozen
class Ruling:
    validity: Validity
    flaws: tuple[Flaw, ...] = ()
    behaviour: Behaviour | None = None
    size: float | None = None
    size_at: float | None = None


def judge(program: ir.Program, findings: FlowFindings, thorough: bool) -> Ruling:
    by_budget = findings.proves(program)
    if by_budget and (not thorough or findings.most["full_fits"] > _MOST_TRIALS_FOR_POWER_ALONE):
        return Ruling("proved")
    try:
        exact = behaviour(program, findings.comparisons)
    except NotExact as why_not:
        return Ruling("proved") if by_budget else Ruling("unproved", _explain(program, findings, why_not))
    alpha, worst = float(program.claim.alpha), bernstein.supremum(exact.certifies, float(program.claim.delta))
    size, size_at = (float(worst.reached), worst.at) if exact.rate_is_instability else (None, None)
    is_well_below = worst.bound <= alpha * (1 - _MARGIN) and alpha > _TOO_SMALL_FOR_FLOATS
    may_hold = worst.reached <= alpha * (1 + _MARGIN)
    # The two analyses are independent, so a proof by the budget stands only if the size agrees with it.
    if is_well_below or (may_hold and (by_budget or _holds_exactly(program, findings))):
        return Ruling("proved", (), exact, size and min(size, alpha), size_at)
    if may_hold:
        obstacle = TooManyStates(Obstacle.NEAR_TIE)
    elif exact.rate_is_instability:
        refutation = Flaw.of(Fault.SIZE_TOO_LARGE, program.decision.span, size=size, at=size_at, alpha=alpha)
        return Ruling("refuted", (*_flaws(program, findings), refutation), exact, size, size_at)
    else:
        obstacle = TooManyStates(Obstacle.LOOSE_BOUND, bound=float(worst.bound))
    return Ruling("unproved", _explain(program, findings, obstacle), exact, size, size_at)


def _holds_exactly(program: ir.Program, findings: FlowFindings) -> bool:
    """Settles a near tie between the size and α in rational arithmetic."""
    try:
        certifies = behaviour(program, findings.comparisons, rational=True).certifies
    except NotExact:
        return False
    delta, alpha = program.claim.delta, program.claim.alpha
    return len(certifies) <= 400 and bernstein.supremum(certifies, delta, 0, splits=2).bound <= alpha


def _flaws(program: ir.Program, findings: FlowFindings) -> list[Flaw]:
    """Why the validity budget does not prove the test, where the decision does rest on evidence or coins."""
    distinct = {(flaw.fault, flaw.span): flaw for flaws in findings.flaws.values() for flaw in flaws}
    chances = min(findings.alpha_cost, key=alpha_budget.level, default=frozenset())
    found = [*distinct.values(), *filter(None, map(findings.moments_flaw, chances))]
    if not alpha_budget.is_affordable(alpha_budget.level(chances), program):
        spent, alpha = float(alpha_budget.level(chances)), float(program.claim.alpha)
        overspent = Flaw.of(Fault.OVERSPENT, program.decision.span, spent=spent, alpha=alpha)
        rejections = [chance for chance in chances if isinstance(chance, alpha_budget.Rejection)]
        for rejection in sorted(rejections, key=lambda each: each.evidence.variable.span):
            overspent = overspent.also_at("spender", rejection.evidence.variable.span, float(rejection.level))
        found.append(overspent)
    return found


def _explain(program: ir.Program, findings: FlowFindings, obstacle: NotExact) -> tuple[Flaw, ...]:
    if findings.gave_up is not None:
        return (findings.gave_up,)
    found, span = _flaws(program, findings), program.decision.span
    if findings.alpha_cost and found:
        return tuple(found)
    counters_too = findings.comparisons.flaw is None and not isinstance(obstacle, TooManyStates)
    if not found and (offer := rewrite(program, findings, counters_too)):
        return (offer,)
    if findings.comparisons.flaw is not None and not found and not program.evidence:
        return (findings.comparisons.flaw,)
    read = [each for each in program.evidence if each.variable in program.decision.usage.reads]
    if obstacle.why is Obstacle.READS_WEALTH:
        return (*found, Flaw(Fault.OWN_USE_OF_WEALTH, span))
    if read and not found and obstacle.why in (Obstacle.UNCLEAN_TRIALS, Obstacle.NOT_A_COUNTER):
        if any(each.kind.has_wealth for each in read):
            return (Flaw(Fault.OWN_USE_OF_WEALTH, span),)
        return (Flaw.of(Fault.OWN_USE_OF_EVIDENCE, span, name=read[0].variable.name),)
    fault = Fault.TOO_MANY_STATES if isinstance(obstacle, TooManyStates) else Fault.UNBACKED
    return (*found, Flaw.of(fault, span, obstacle=str(obstacle)))
