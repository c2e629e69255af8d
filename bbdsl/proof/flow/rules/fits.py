"""Rules for rounds, models and evidence."""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import rounds
from bbdsl.proof.flow import search, selections, wealth
from bbdsl.proof.flow.alpha_budget import Rejection, cost_of
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import (
    FitValue,
    ItemSummary,
    Many,
    Number,
    Probe,
    Selection,
    Tally,
    Training,
    Trigger,
    Value,
    depending_on,
    reach,
)
from bbdsl.proof.flow.walk import Walk


@rule(rounds.predictions, rounds.predict, on=FitValue | Selection)
def _predictions(walk: Walk, node: ir.Call, fit: FitValue, points: Selection | None = None) -> Value:
    points = depending_on(points or fit.points, fit.taint)
    each = ItemSummary(reach(fit, points))
    return Many(length=points.length, each=each, taint=points.taint, probe=Probe(fit, points))


@rule(rounds.data, rounds.seed, on=Training)
def _training_field(walk: Walk, node: ir.Call, fit: Training) -> Value:
    return depending_on(fit.data if node.builtin is rounds.data else fit.seed, fit.taint)


@rule(rounds.points, rounds.model, on=FitValue)
def _round_field(walk: Walk, node: ir.Call, fit: FitValue) -> Value:
    return depending_on(fit.points if node.builtin is rounds.points else fit, fit.taint)


@rule(rounds.case, on=Tally)
def _case(walk: Walk, node: ir.Call, tally: Tally) -> Value:
    role, size = search.Case(tally.declaration, tally.made.form), Linear(tally.declaration.kind.space.n)
    return selections.in_role(role, size, tally.taint, node.span, Reason.FROM_A_SEARCH)


@rule(rounds.whole_space, on=Tally)
def _whole_space(walk: Walk, node: ir.Call, tally: Tally) -> Value:
    role, size = search.WholeSpace(tally.declaration), Linear(len(tally.declaration.kind.space.xs))
    return selections.in_role(role, size, tally.made.taint, node.span, Reason.FROM_A_SEARCH)


@rule(rounds.wealth, rounds.log_wealth)
def _wealth(walk: Walk, node: ir.Call, tally: Value) -> Value:
    logged = node.builtin is rounds.log_wealth
    held = wealth.of(tally, logged) if isinstance(tally, Tally) else None
    return Number(form=Linear.unknown() if logged else Linear.unknown(0), taint=tally.taint, wealth=held)


@rule(rounds.rejects, rounds.decided, rounds.count, rounds.total, on=Tally)
def _evidence_field(walk: Walk, node: ir.Call, tally: Tally) -> Value:
    made, trials = tally.made, tally.declaration.trials
    if node.builtin is rounds.count:
        if made.high <= trials:
            return made
        form = Linear.count(min(made.low, trials), trials)
        return Number(form=form, taint=made.taint, capped=(made.form, trials))
    if node.builtin is rounds.total:
        return Number(form=Linear.unknown(0, min(made.high, trials)), taint=tally.taint)
    if node.builtin is rounds.rejects:
        alpha_cost = cost_of(Rejection(tally.declaration))
        return Number(form=Linear.count(0, 1), taint=tally.taint, alpha_cost=alpha_cost)
    return Number(form=Linear.count(0, 1), taint=tally.taint, triggers=(Trigger(made.form - Linear(trials)),))
