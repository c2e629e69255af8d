"""Rules for rounds, models and evidence."""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import rounds
from bbdsl.proof.flow import search, selections, wealth
from bbdsl.proof.flow.alpha_budget import Rejection, cost_of
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    ChangedRound,
    FitValue,
    ItemSummary,
    Many,
    Number,
    Probe,
    RowProblem,
    Selection,
    Tally,
    Trigger,
    Value,
    depending_on,
)
from bbdsl.proof.flow.walk import Walk


@rule(rounds.predictions, rounds.predict)
def _predictions(walk: Walk, node: ir.Call, fit: Value, points: Selection | None = None) -> Value | None:
    if not isinstance(fit, FitValue):
        return None
    points = depending_on(points or fit.points, fit.taint)
    return Many(
        length=points.length,
        each=ItemSummary(reach([fit, points])),
        taint=points.taint,
        probe=Probe(fit, points),
    )


@rule(rounds.data, rounds.seed, rounds.points, rounds.model)
def _round_field(walk: Walk, node: ir.Call, fit: Value) -> Value | None:
    if isinstance(fit, ChangedRound):
        return depending_on({rounds.data: fit.data, rounds.seed: fit.seed}[node.builtin], fit.taint)
    if not isinstance(fit, FitValue):
        return None
    fields = {rounds.data: fit.data, rounds.seed: fit.seed, rounds.points: fit.points, rounds.model: fit}
    return depending_on(fields[node.builtin], fit.taint)


@rule(rounds.case, rounds.whole_space)
def _search_field(walk: Walk, node: ir.Call, tally: Value) -> Value | None:
    if not isinstance(tally, Tally):
        return None
    declaration = tally.declaration
    space = declaration.kind.space
    problem = RowProblem(node.span, Reason.FROM_A_SEARCH)
    if node.builtin is rounds.whole_space:
        size = Linear(len(space.xs))
        return selections.in_role(search.WholeSpace(declaration), size, tally.made.taint, problem)
    return selections.in_role(
        search.Case(declaration, tally.made.form), Linear(space.n), tally.taint, problem
    )


@rule(rounds.wealth, rounds.log_wealth)
def _wealth(walk: Walk, node: ir.Call, tally: Value) -> Value:
    logged = node.builtin is rounds.log_wealth
    held = wealth.of(tally, logged) if isinstance(tally, Tally) else None
    return Number(form=Linear.unknown() if logged else Linear.unknown(0), taint=tally.taint, wealth=held)


@rule(rounds.rejects, rounds.decided, rounds.count, rounds.total)
def _evidence_field(walk: Walk, node: ir.Call, tally: Value) -> Value | None:
    if not isinstance(tally, Tally):
        return None
    made, trials = tally.made, tally.declaration.trials
    if node.builtin is rounds.count:
        if made.high <= trials:
            return made
        return Number(
            form=Linear.count(min(made.low, trials), trials), taint=made.taint, capped=(made.form, trials)
        )
    if node.builtin is rounds.total:
        return Number(form=Linear.unknown(0, min(made.high, trials)), taint=tally.taint)
    if node.builtin is rounds.rejects:
        return Number(
            form=Linear.count(0, 1), taint=tally.taint, alpha_cost=cost_of(Rejection(tally.declaration))
        )
    return Number(form=Linear.count(0, 1), taint=tally.taint, triggers=(Trigger(made.form - Linear(trials)),))
