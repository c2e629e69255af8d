"""Proved, refuted or unproved: from the validity budget, or else from the exact size."""

from __future__ import annotations

from typing import Literal

from attrs import evolve, frozen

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
    proved = Ruling("proved", behaviour=exact)
    if exact.rate_is_instability:
        proved = evolve(proved, size=float(worst.reached), size_at=worst.at)
    # The two analyses are independent, so a proof by the budget stands only if the size agrees with it.
    if by_budget and worst.reached <= alpha * (1 + _MARGIN):
        return evolve(proved, size=proved.size and min(proved.size, alpha))
    if worst.bound <= alpha * (1 - _MARGIN) and alpha > _TOO_SMALL_FOR_FLOATS:
        return proved
    if worst.reached <= alpha * (1 + _MARGIN):
        if _holds_exactly(program, findings):
            return evolve(proved, size=proved.size and min(proved.size, alpha))
        obstacle = TooManyStates(Obstacle.NEAR_TIE)
    elif exact.rate_is_instability:
        refutation = Flaw.of(
            Fault.SIZE_TOO_LARGE, program.decision.span, size=float(worst.reached), at=worst.at, alpha=alpha
        )
        return evolve(proved, validity="refuted", flaws=(*_flaws(program, findings), refutation))
    else:
        obstacle = TooManyStates(Obstacle.LOOSE_BOUND, bound=float(worst.bound))
    return evolve(proved, validity="unproved", flaws=_explain(program, findings, obstacle))


def _holds_exactly(program: ir.Program, findings: FlowFindings) -> bool:
    """Settles a near tie between the size and α in rational arithmetic."""
    try:
        certifies = behaviour(program, findings.comparisons, rational=True).certifies
    except NotExact:
        return False
    is_short = len(certifies) <= 400
    return (
        is_short
        and bernstein.supremum(certifies, program.claim.delta, 0, splits=2).bound <= program.claim.alpha
    )


def _flaws(program: ir.Program, findings: FlowFindings) -> list[Flaw]:
    """Why the validity budget does not prove the test, where the decision does rest on evidence or coins."""
    found = list(
        {(flaw.fault, flaw.span): flaw for flaws in findings.flaws.values() for flaw in flaws}.values()
    )
    chances = min(findings.alpha_cost, key=alpha_budget.level, default=frozenset())
    found += filter(None, map(findings.moments_flaw, chances))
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
    return (*found, Flaw.of(fault, span, **obstacle.details, obstacle=obstacle.why))
