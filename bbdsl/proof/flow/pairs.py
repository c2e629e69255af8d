"""Whether two rounds are a pair: the full fit and the refit that the claim compares."""

from __future__ import annotations

from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import ONE, ZERO, Linear
from bbdsl.proof.flow.values import HOLDOUT, TABLE, ChangeDrawn, FitValue, Probe, Selection, Share, taint_of
from bbdsl.rows import OWN_SEED


def full_first(probe: Probe, claim: Claim) -> tuple[FitValue, FitValue]:
    a, b = probe.first, probe.second
    assert b is not None
    if claim.scope.draws_rows:
        return (b, a) if (b.data.length - a.data.length).low > 0 else (a, b)
    return (b, a) if selections.role_of(b.data) == TABLE != selections.role_of(a.data) else (a, b)


def pair_share(probe: Probe, claim: Claim, span: Span) -> Share | Flaw:
    """The share of the points that moved between the two fits, or why its mean need not be δ*."""
    (full, refit), points = full_first(probe, claim), probe.points
    if flaw := order_flaw(probe.first, full, claim, span):
        return flaw
    if not claim.scope.draws_rows:
        return _table_share(full, refit, points, span)
    if flaw := _training_flaw(full, claim.n) or change_flaw(full, refit, claim) or _points_flaw(full, points):
        return flaw
    seeds, design = seeds_and_design(full, refit, points)
    return Share(ONE, Footprint.union(full.data.members, points.members, seeds), design, True, random=True)


def order_flaw(first: FitValue, full: FitValue, claim: Claim, span: Span) -> Flaw | None:
    if first is full or claim.measure.symmetric:
        return None
    return Flaw.of(Fault.REFIT_FIRST, span, measure=str(claim.measure))


def _table_share(full: FitValue, refit: FitValue, points: Selection, span: Span) -> Share | Flaw:
    change = selections.role_of(refit.data)
    if selections.role_of(full.data) != TABLE:
        return Flaw(Fault.NOT_THE_TABLE, full.spans["data"])
    if full.seed.known != OWN_SEED:
        return Flaw(Fault.NOT_OWN_SEED, full.spans["seed"])
    if not isinstance(change, ChangeDrawn):
        return Flaw(Fault.NOT_A_CHANGE, refit.spans["data"])
    if not change.gives_seed(refit.seed):
        return Flaw(Fault.NOT_THE_CHANGES_SEED, refit.spans["seed"])
    if selections.role_of(points) != HOLDOUT:
        return Flaw(Fault.NOT_THE_HOLDOUT, span)
    # The refit's rows depend on the change, of course. That is no look ahead: they are that change's in
    # every run, since a choice among several changes would have lost its role.
    design = taint_of(full, refit, points)
    return Share(ONE, change.address, design, True, random=not change.listed, listed=change.listed)


def seeds_and_design(full: FitValue, refit: FitValue, points: Selection) -> tuple[Footprint, Footprint]:
    """The pair's seeds, and all that the choice of its rows, points and seeds depends on."""
    seeds = [fit.seed.seed for fit in (full, refit) if fit.seed.seed]
    design = Footprint.union(taint_of(full, refit, full.data, refit.data, points), *(x.choice for x in seeds))
    return Footprint.union(*(seed.support for seed in seeds)), design


def _training_flaw(full: FitValue, n: int) -> Flaw | None:
    data, used = full.data, full.spans["data"]
    if data.length != Linear(n):
        fault = Fault.WRONG_SIZE if data.length.is_constant else Fault.VARYING_SIZE
        source = data.pieces[0].base.span if data.pieces else used
        return Flaw.of(fault, used, rows=int(data.length.offset), n=n, source=source)
    if problem := selections.not_from_pool(data.pieces):
        return Flaw.of(Fault.FOREIGN_ROWS, problem.span, reason=problem.reason, full=used)
    if problem := selections.repeated(data.pieces):
        return Flaw.of(Fault.REPEATED_ROWS, problem.span, reason=problem.reason, full=used)
    return None


def change_flaw(full: FitValue, refit: FitValue, claim: Claim) -> Flaw | None:
    """For the population, a change keeps the first rows in their order, and may draw a new seed."""
    if selections.sliced(full.data, ZERO, Linear(claim.refit_rows)).pieces != refit.data.pieces:
        dropped = claim.n - claim.refit_rows
        fault = Fault.WRONG_REDUCTION if dropped else Fault.OTHER_ROWS
        return Flaw.of(fault, refit.spans["data"], full=full.spans["data"], dropped=dropped)
    for fit in (full, refit):
        if fit.seed.seed is None:
            fault = Fault.DERIVED_SEED if fit.seed.known is None else Fault.CONSTANT_SEED
            return Flaw.of(fault, fit.spans.get("seed origin", fit.spans["seed"]), used=fit.spans["seed"])
    assert full.seed.seed and refit.seed.seed
    if claim.change.reseeds and full.seed.seed.support.meets(refit.seed.seed.support):
        return Flaw.of(Fault.SAME_SEED, refit.spans["seed"], full=full.spans["seed"])
    if not claim.change.reseeds and full.seed.form != refit.seed.form:
        return Flaw.of(Fault.OTHER_SEED, refit.spans["seed"], full=full.spans["seed"])
    return None


def _points_flaw(full: FitValue, points: Selection) -> Flaw | None:
    used = full.spans.get("eval", full.spans["data"])
    if points.length.high < 1:
        return Flaw(Fault.NO_POINTS, used)
    if problem := selections.not_from_pool(points.pieces):
        return Flaw.of(Fault.FOREIGN_POINTS, problem.span, reason=problem.reason, used=used)
    if not selections.separate(full.data, points):
        return Flaw.of(Fault.TRAINING_POINTS, used, full=full.spans["data"])
    return None
