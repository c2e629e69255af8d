"""Rules for rounds, models and evidence."""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.proof.flow import search, selections, wealth
from bbdsl.proof.flow.alpha_budget import Rejection, backed_by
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
    Sketch,
    Tally,
    Trigger,
    Value,
    depending_on,
)
from bbdsl.proof.flow.walk import Walk
from bbdsl.stats.evidence import Exhaustive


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
    declaration = tally.declaration
    assert issubclass(declaration.kind, Exhaustive)
    space = declaration.kind.space
    remark = Remark(node.span, Reason.FROM_A_SEARCH)
    if node.builtin.name == ".points":
        size = Linear(len(space.xs))
        return selections.in_role(search.WholeSpace(declaration), size, tally.made.taint, remark)
    return selections.in_role(search.Case(declaration, tally.made.form), Linear(space.n), tally.taint, remark)


@rule(".wealth", ".log_wealth")
def _wealth(walk: Walk, node: ir.Call, tally: Value) -> Value:
    logged = node.builtin.name == ".log_wealth"
    held = wealth.of(tally, logged) if isinstance(tally, Tally) else None
    return Number(form=Linear.unknown() if logged else Linear.unknown(0), taint=tally.taint, wealth=held)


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
        return Number(
            form=Linear.count(0, 1), taint=tally.taint, backing=backed_by(Rejection(tally.declaration))
        )
    return Number(form=Linear.count(0, 1), taint=tally.taint, triggers=(Trigger(made.form - Linear(trials)),))
