"""Rules for seeds and coins."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.prelude import data, numbers
from bbdsl.proof.flow import arithmetic
from bbdsl.proof.flow.alpha_budget import UNBOUNDED, Toss, cost_of
from bbdsl.proof.flow.arithmetic import Reading
from bbdsl.proof.flow.footprint import Drawn
from bbdsl.proof.flow.linear import ONE
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import FULL_WEIGHT, Number, Seed, Share, Value
from bbdsl.proof.flow.walk import Walk

# The draw of a `coin`, which nothing else can depend on.
_UNSEEN = Seed(())


@rule(data.fresh_seed, data.uniform)
def _seed(walk: Walk, node: ir.Call) -> Value:
    return walk.fresh_seed(walk.addresses.one(Drawn.SEED, node.span))


@rule(data.coin)
def _coin(walk: Walk, node: ir.Call, chance: Number) -> Value:
    if chance.known is None or not 0 <= chance.known <= 1:
        coin = arithmetic.flag(chance, share=_rounded(chance.share), opposite=_rounded(chance.opposite))
        walk.comparisons.record_rounding(node, chance, coin, True, walk.trials)
        return coin
    walk.comparisons.other_rounding_sites.add(node)
    # One toss in a summarised loop stands for many, so it cannot be charged as one.
    walk.is_loose |= bool(walk.summarising)
    toss = Toss(exact_chance(node.arguments[0], chance.known))
    return arithmetic.flag(chance, alpha_cost=UNBOUNDED if walk.summarising else cost_of(toss))


def rounded_by_draw(walk: Walk, node: ir.Call, result: Number, both_ways: Sequence[Reading]) -> Number:
    """`uniform() < chance` is a coin, if the chance knows nothing of the draw."""
    for subject, chance, operator in both_ways:
        draw = subject.seed
        if draw is None or operator in (numbers.equal, numbers.unequal) or draw.support.meets(chance.taint):
            continue
        if chance.share or chance.opposite:
            below, above = _rounded(chance.share, draw), _rounded(chance.opposite, draw)
            true_if_below = operator in numbers.BELOW
            coin = arithmetic.flag(subject, chance, share=below)
            walk.comparisons.record_rounding(node, chance, coin, true_if_below, walk.trials)
            share, opposite = (below, above) if true_if_below else (above, below)
            return evolve(result, share=share or result.share, opposite=opposite or result.opposite)
    walk.comparisons.other_rounding_sites.add(node)
    return result


def _rounded(share: Share | None, draw: Seed = _UNSEEN) -> Share | None:
    """A coin whose chance is at least a share Z is at least a coin with the chance Z, which has Z's mean."""
    if share is None or share.weight.low < FULL_WEIGHT or share.support.meets(draw.support):
        return None
    support, design = share.support | draw.support, share.design | draw.choice
    return Share(ONE, support, design, random=True, listed=share.listed)


def exact_chance(node: ir.Expression, value: float) -> Fraction:
    return Fraction(node.exact) if isinstance(node, ir.Constant) else Fraction(repr(float(value)))
