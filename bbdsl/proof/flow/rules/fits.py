"""Rules for rounds, models and evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.proof.flow import pairs, search
from bbdsl.proof.flow.alpha_budget import backed_by
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    Fit,
    Many,
    Number,
    Probe,
    Selection,
    Share,
    Sketch,
    Tally,
    Trigger,
    Value,
    depending_on,
)

if TYPE_CHECKING:
    from bbdsl.proof.flow.walker import Walker


def measured(walker: Walker, a: Fit, b: Fit, points: Selection, form: Linear) -> Number:
    share, taint = pairs.pair_share(a, b, points, walker.program.claim.n), reach([a, b, points])
    return (
        Number(form=form, taint=taint, share=share)
        if isinstance(share, Share)
        else Number(form=form, taint=taint, flaw=share)
    )


@rule("unstable")
def _unstable(walker: Walker, node: ir.Call, a: Value, b: Value) -> Value:
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        walker.comparisons.other_sites.add(node)
        return Number(form=Linear.unknown(0, 1), taint=reach([a, b]))
    points = depending_on(a.points, b.points.taint)
    # Asked twice of the same two rounds, it is the same number.
    form = walker.measures.setdefault(
        frozenset([a.identity, b.identity]), Linear.unknown(0, 1, whole=points.length.high <= 1)
    )
    result = measured(walker, a, b, points, form)
    if a.points.pieces != b.points.pieces:
        flaw = pairs.different_points(*(fit.spans.get("eval", node.span) for fit in (a, b)))
        result = evolve(result, share=None, flaw=result.flaw or flaw)
    walker.comparisons.record(
        node, (a, b), points, (walker.program.claim.epsilon, True), result, walker.trials
    )
    return result


@rule(".predictions", "predict")
def _predictions(walker: Walker, node: ir.Call, fit: Value, points: Selection | None = None) -> Value | None:
    if not isinstance(fit, Fit):
        return None
    points = depending_on(points or fit.points, fit.taint)
    return Many(
        length=points.length, each=Sketch(reach([fit, points])), taint=points.taint, probe=Probe(fit, points)
    )


@rule(".data", ".seed", ".eval", ".model")
def _round_field(walker: Walker, node: ir.Call, fit: Value) -> Value | None:
    if not isinstance(fit, Fit):
        return None
    fields = {".data": fit.data, ".seed": fit.seed, ".eval": fit.points, ".model": fit}
    return depending_on(fields[node.builtin.name], fit.taint)


@rule(".case", ".points")
def _search_field(walker: Walker, node: ir.Call, tally: Value) -> Value | None:
    if not isinstance(tally, Tally):
        return None
    declaration, space = tally.declaration, tally.declaration.kind.space
    if node.builtin.name == ".points":
        return search.handed_out(("points", declaration), Linear(len(space.xs)), tally.made.taint, node.span)
    return search.handed_out(("case", declaration, tally.made.form), Linear(space.n), tally.taint, node.span)


@rule(".rejects", ".decided", ".count", ".total")
def _evidence_field(walker: Walker, node: ir.Call, tally: Value) -> Value | None:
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
