"""Rules for the claim's change, and for the fixed table."""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import Effect, changes
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.events import CHANGES, Spend
from bbdsl.proof.flow.footprint import NOTHING, Drawn
from bbdsl.proof.flow.linear import ONE, ZERO, Linear
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import (
    HOLDOUT,
    TABLE,
    ChangeDrawn,
    FitValue,
    Training,
    Value,
    depending_on,
    known_number,
)
from bbdsl.proof.flow.walk import Walk
from bbdsl.rows import OWN_SEED


@rule(changes.table)
def _table(walk: Walk, node: ir.Call) -> Value:
    return selections.in_role(TABLE, Linear(walk.program.claim.n), NOTHING, node.span, Reason.FIXED)


@rule(changes.holdout)
def _holdout(walk: Walk, node: ir.Call) -> Value:
    size = Linear(walk.program.resources.unlabeled)
    return selections.in_role(HOLDOUT, size, NOTHING, node.span, Reason.FIXED)


@rule(changes.own_seed)
def _own_seed(walk: Walk, node: ir.Call) -> Value:
    return known_number(OWN_SEED)


@rule(changes.fresh_change, changes.next_change)
def _change(walk: Walk, node: ir.Call, of: Value) -> Value:
    claim, listed = walk.program.claim, node.builtin.effect is Effect.TAKES_CHANGE
    if listed:
        walk.may_end(Spend({CHANGES: ONE}))
    address = walk.addresses.one(Drawn.CHANGE, node.span)
    if not isinstance(of, FitValue):
        return Value(taint=of.reach | address)
    seed = walk.fresh_seed(address) if claim.change.reseeds else depending_on(of.seed, of.taint)
    size = Linear.count(claim.change.fewest_rows(claim.extent), claim.refit_rows)
    if claim.scope.draws_rows and not listed and of.data.length == Linear(claim.n):
        return Training(data=selections.sliced(of.data, ZERO, size, of.taint), seed=seed)
    if selections.role_of(of.data) != TABLE:
        rows = selections.foreign(size, of.reach | address, node.span, Reason.UNKNOWN_ROWS)
        return Training(data=rows, seed=seed)
    drawn = ChangeDrawn(address, seed.seed if claim.change.reseeds else None, listed)
    # Even the number of these rows may tell which change it is.
    rows = selections.in_role(drawn, size, address, node.span, Reason.FIXED, address)
    return Training(data=rows, seed=seed)
