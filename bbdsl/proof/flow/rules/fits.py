"""Rules for rounds, models and evidence."""

from __future__ import annotations

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Fault, Flaw, Reason
from bbdsl.proof.flow import pairs, search, selections
from bbdsl.proof.flow.alpha_budget import backed_by
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    Change,
    Fit,
    Many,
    Number,
    Probe,
    Remark,
    Selection,
    Share,
    Sketch,
    Tally,
    Trigger,
    Value,
    depending_on,
)
from bbdsl.proof.flow.walk import Walk


def measured(walk: Walk, node: ir.Call, probe: Probe, form: Linear) -> Number:
    """A number that is the share of the probe's points that moved."""
    assert probe.second is not None
    share = pairs.pair_share(probe.first, probe.second, probe.points, walk.program.claim, node.span)
    number = Number(form=form, taint=reach([probe.first, probe.second, probe.points]))
    return evolve(number, share=share) if isinstance(share, Share) else evolve(number, flaw=share)


def _different_points(node: ir.Call, a: Fit, b: Fit) -> Flaw | None:
    if a.points.pieces == b.points.pieces:
        return None
    return Flaw.of(
        Fault.DIFFERENT_POINTS, b.spans.get("eval", node.span), other=a.spans.get("eval", node.span)
    )


@rule("unstable")
def _unstable(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value:
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        walk.comparisons.other_sites.add(node)
        walk.comparisons.lost_track = True
        return Number(form=Linear.unknown(0, 1), taint=reach([a, b]))
    claim, points = walk.program.claim, depending_on(a.points, b.points.taint)
    # Asked twice of the same two rounds, it is the same number.
    rounds = frozenset([a.identity, b.identity]) if claim.measure.symmetric else (a.identity, b.identity)
    form = walk.measures.setdefault(rounds, Linear.unknown(0, 1, whole=points.length.high <= 1))
    result = measured(walk, node, Probe(a, points, b), form)
    if flaw := _different_points(node, a, b):
        result = evolve(result, share=None, flaw=result.flaw or flaw, taint=reach([a, b]))
    walk.comparisons.record(node, (a, b), points, (claim.epsilon, True), result, walk.trials)
    return result


@rule("distances")
def _distances(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value:
    taint = reach([a, b])
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        walk.comparisons.lost_track = True
        return Many(length=Linear.count(), each=Sketch(taint, low=0), taint=taint)
    points = depending_on(a.points, b.points.taint | a.taint | b.taint)
    # A measure that is not pointwise looks at some of the points, as many in every run.
    length = points.length if walk.program.claim.measure.pointwise else Linear.count(1, points.length.high)
    flaw = _different_points(node, a, b)
    probe = None if flaw else Probe(a, points, b, absolute=True)
    return Many(length=length, each=Sketch(taint, low=0, flaw=flaw), taint=points.taint, probe=probe)


@rule(".predictions", "predict")
def _predictions(walk: Walk, node: ir.Call, fit: Value, points: Selection | None = None) -> Value | None:
    if not isinstance(fit, Fit):
        return None
    points = depending_on(points or fit.points, fit.taint)
    return Many(
        length=points.length, each=Sketch(reach([fit, points])), taint=points.taint, probe=Probe(fit, points)
    )


@rule(".data", ".seed", ".eval", ".model")
def _round_field(walk: Walk, node: ir.Call, fit: Value) -> Value | None:
    if isinstance(fit, Change):
        return depending_on({".data": fit.data, ".seed": fit.seed}[node.builtin.name], fit.taint)
    if not isinstance(fit, Fit):
        return None
    fields = {".data": fit.data, ".seed": fit.seed, ".eval": fit.points, ".model": fit}
    return depending_on(fields[node.builtin.name], fit.taint)


@rule(".case", ".points")
def _search_field(walk: Walk, node: ir.Call, tally: Value) -> Value | None:
    if not isinstance(tally, Tally):
        return None
    declaration, space = tally.declaration, tally.declaration.kind.space
    remark = Remark(node.span, Reason.FROM_A_SEARCH)
    if node.builtin.name == ".points":
        size = Linear(len(space.xs))
        return selections.in_role(search.WholeSpace(declaration), size, tally.made.taint, remark)
    return selections.in_role(search.Case(declaration, tally.made.form), Linear(space.n), tally.taint, remark)


@rule(".rejects", ".decided", ".count", ".total")
def _evidence_field(walk: Walk, node: ir.Call, tally: Value) -> Value | None:
    if not isinstance(tally, Tally):
        return None
    made, trials, name = tally.made, tally.declaration.trials, node.builtin.name
    if name == ".count":
        if made.high <= trials:
            return made
        return Number(
            form=Linear.count(min(made.low, trials), trials), taint=made.taint, capped=(made.form, trials)
        )
    if name == ".total":
        return Number(form=Linear.unknown(0, min(made.high, trials)), taint=tally.taint)
    if name == ".rejects":
        return Number(form=Linear.count(0, 1), taint=tally.taint, backing=backed_by(tally.declaration))
    return Number(form=Linear.count(0, 1), taint=tally.taint, triggers=(Trigger(made.form - Linear(trials)),))
