"""The value of `if condition then a else b`, where the condition is not known."""

from __future__ import annotations

from attrs import evolve

from bbdsl.diagnostics import Span
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import alpha_budget, arithmetic, moves, selections, wealth
from bbdsl.proof.flow.generalisation import as_many, united, unknown
from bbdsl.proof.flow.linear import ONE, Linear
from bbdsl.proof.flow.values import (
    Items,
    List,
    Many,
    Number,
    Seed,
    Selection,
    Share,
    Tally,
    Value,
    depending_on,
)


def merged(condition: Number, a: Value, b: Value, type_: Type, span: Span) -> Value:
    if a is b:
        return a
    if isinstance(a, Number) and isinstance(b, Number):
        return merged_numbers(condition, a, b, type_)
    taint = condition.taint
    if isinstance(a, Tally) and isinstance(b, Tally) and a.declaration is b.declaration:
        made = merged_numbers(condition, a.made, b.made, types.INT)
        return Tally(declaration=a.declaration, made=made, taint=a.taint | b.taint | taint)
    if isinstance(a, Selection) and isinstance(b, Selection):
        if a.pieces == b.pieces and a.length == b.length:
            return depending_on(a, b.taint | taint)
        return selections.drawn_from([a, b], _form(condition, a.length, b.length), taint, span)
    if isinstance(a, Items) and isinstance(b, Items) and len(a.items) == len(b.items):
        element = type_.element or types.VALUE
        items = tuple(merged(condition, x, y, element, span) for x, y in zip(a.items, b.items, strict=True))
        return Items(items=items, taint=a.taint | b.taint)
    if isinstance(a, List) and isinstance(b, List):
        each = united(as_many(a).each, as_many(b).each)
        return Many(length=_form(condition, a.length, b.length), each=each, taint=a.taint | b.taint | taint)
    return unknown(type_, a.reach | b.reach | taint, span)


def _form(condition: Number, a: Linear, b: Linear) -> Linear:
    """Written in the condition's own symbol where it can be, so that two merges on it stay in step."""
    gap = a - b
    return b + condition.form.scaled(gap.offset) if gap.is_constant else a.hull(b)


def merged_numbers(condition: Number, a: Number, b: Number, type_: Type) -> Number:
    if a.known is not None and a.known == b.known:
        # An extern or an algorithm can tell 0.0 from -0.0, and 1 from `true` in a row, and so learn the side.
        return a if type_ in (types.INT, types.BOOL) else depending_on(a, b.taint | condition.taint)
    return moves.followed(_merged_facts(condition, a, b, type_ == types.BOOL), _picked, (condition, a, b))


def _picked(condition: Number, a: Number, b: Number) -> Number:
    if condition.known is not None:
        return a if condition.known else b
    return Number(form=_covering(a, b))


def _covering(a: Number, b: Number) -> Linear:
    return Linear.unknown(min(a.low, b.low), max(a.high, b.high), a.whole and b.whole)


def _merged_facts(condition: Number, a: Number, b: Number, is_bool: bool) -> Number:
    form = _form(condition, a.form, b.form) if a.whole and b.whole else _covering(a, b)
    share = _share(condition, a, b)
    result = arithmetic.derived(form, a, b, condition, share=share, wealth=wealth.either(a, b))
    if a.seed and b.seed:
        choice = a.seed.choice | b.seed.choice | condition.taint
        return evolve(result, seed=Seed(tuple(dict.fromkeys(a.seed.draws + b.seed.draws)), choice))
    if not is_bool:
        if {a.known, b.known} != {0, 1}:
            return result
        # 1 for true and 0 for false is the bool again.
        source = condition if a.known else arithmetic.invert(condition)
        return evolve(result, opposite=source.opposite, alpha_cost=source.alpha_cost)
    premise = condition.premise
    then = alpha_budget.provided(alpha_budget.both(condition.alpha_cost, a.alpha_cost), premise, a.premise)
    otherwise = alpha_budget.both(condition.counter_alpha_cost, b.alpha_cost)
    otherwise = alpha_budget.provided(otherwise, premise and premise.negated(), b.premise)
    return evolve(
        result,
        opposite=_share(condition, arithmetic.invert(a), arithmetic.invert(b)),
        alpha_cost=alpha_budget.either(then, otherwise),
        triggers=condition.triggers + b.triggers if a.known else (),
        counter_triggers=condition.counter_triggers + a.counter_triggers if b.known is False else (),
    )


def _share(condition: Number, a: Number, b: Number) -> Share | None:
    left, right = a.least_share, b.least_share
    if left is None or right is None:
        return None
    options: list[Share | None] = []
    if a.share or b.share:
        either = left.mixed_with(right, _form(condition, left.weight, right.weight))
        options.append(either.depending_on(condition.taint))
    if condition.ordered == (a.form, b.form) and not (a.rounded or b.rounded):
        options.append(arithmetic.greatest(a, b).share)
    for moved, high, low in ((condition.share, a, b), (condition.opposite, b, a)):
        options += _raised(moved, high, low)
    return arithmetic.best(options)


def _raised(moved: Share | None, high: Number, low: Number) -> list[Share | None]:
    """The shares of `if C then high else low`, where the bool C has the share `moved`."""
    options: list[Share | None] = []
    gap = high.form - low.form
    is_exact = high.whole and low.whole and gap.is_constant
    if low.share and is_exact and gap.offset >= 0 and low.share.weight.is_constant:
        options.append(evolve(low.share, tight=False))
    elif low.share and (weight := min(high.low, low.share.weight.low)) > 0:
        # A symbolic weight may assume that its side ran, as 1/k assumes that k is not 0.
        options.append(evolve(low.share, weight=Linear(weight), tight=False))
    if moved and moved.weight.low >= 1 and high.low > 0:
        once = evolve(moved, weight=ONE)
        options.append(evolve(once, weight=Linear(high.low), tight=False))
        if is_exact and gap.offset > 0 and low.least_share:
            options.append(low.least_share + evolve(once, weight=gap))
    return options
