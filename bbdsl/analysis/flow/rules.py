"""What each built-in does to what is known. One without a rule here taints its result with all it was given."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

from attrs import evolve

from bbdsl.analysis.flow import arithmetic, pairs, selections, sequences
from bbdsl.analysis.flow.backing import UNBACKED, Toss, backed_by
from bbdsl.analysis.flow.events import Spend
from bbdsl.analysis.flow.footprint import NOTHING, Footprint
from bbdsl.analysis.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.analysis.flow.sketches import of_constant, unknown
from bbdsl.analysis.flow.values import (
    Base,
    Draw,
    Fit,
    Items,
    Many,
    Number,
    Probe,
    Seed,
    Selection,
    Share,
    Sketch,
    Tally,
    Trigger,
    Value,
    depending_on,
)
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.errors import EvaluationError
from bbdsl.prelude import BUILTINS, Effect, types

if TYPE_CHECKING:
    from bbdsl.analysis.flow.walker import Walker

Rule = Callable[..., Value | None]
RULES: dict[str, Rule] = {}
# No pool is larger, so a take of unknown size gets this many addresses.
_LARGEST_TAKE = 2**62


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(body: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, body))
        return body

    return register


def apply(walker: Walker, node: ir.Call, arguments: Sequence[Value]) -> Value:
    if node.elementwise:
        kinds = [argument.type for argument in node.arguments]
        return sequences.mapped(partial(_apply_once, walker, node), arguments, kinds, node.span)
    return _apply_once(walker, node, *arguments)


def _apply_once(walker: Walker, node: ir.Call, *arguments: Value) -> Value:
    walker.spend_effort(1)
    builtin, type_ = node.builtin, node.type.element if node.elementwise else node.type
    assert type_ is not None
    if (
        builtin.effect is Effect.NONE
        and all(argument.known is not None for argument in arguments)
        and _is_plain(node)
    ):
        try:
            return depending_on(
                of_constant(builtin.body(*(argument.known for argument in arguments))), reach(arguments)
            )
        except (EvaluationError, OverflowError) as error:
            walker.fails_if_reached(node, str(error))
            return unknown(type_, reach(arguments), node.span)
    if builtin.effect is Effect.INSPECTS and builtin.name != ".model":
        walker.trials.reads.append((reach(arguments), node.span))
    result = RULES[builtin.name](walker, node, *arguments) if builtin.name in RULES else None
    if result is None:
        walker.comparisons.other_sites.add(node)
        return unknown(type_, reach(arguments), node.span)
    return result


def _is_plain(node: ir.Call) -> bool:
    """Whether to compute the call outright where its arguments are known."""
    return node.builtin.name != "range" and node.type.innermost not in (types.ROWS, types.POINTS)


def reach(values: Sequence[Value]) -> Footprint:
    return Footprint.union(*(value.reach for value in values))


def _on_reals(node: ir.Call) -> bool:
    return any(argument.type.innermost == types.REAL for argument in node.arguments)


def _all_numbers(values: Sequence[Value]) -> bool:
    return all(isinstance(value, Number) for value in values)


# Numbers

_BINARY = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "%": arithmetic.remainder,
    "^": arithmetic.power,
}
_UNARY: dict[str, Callable[[Number], Number]] = {
    "negate": arithmetic.negate,
    "not": arithmetic.invert,
    "abs": arithmetic.absolute,
    "floor": partial(arithmetic.to_whole, upward=False),
    "ceil": partial(arithmetic.to_whole, upward=True),
    "sqrt": arithmetic.square_root,
    "log": partial(arithmetic.increasing, function=BUILTINS["log"].body, least=0.0),
    "exp": partial(arithmetic.increasing, function=BUILTINS["exp"].body, least=-math.inf),
}


@rule(*_BINARY)
def _binary(walker: Walker, node: ir.Call, a: Any, b: Any) -> Value | None:
    if not _all_numbers([a, b]):
        return None
    result = _BINARY[node.builtin.name](a, b, _on_reals(node))
    if node.builtin.name == "-" and a.probe and b.probe and not (a.probe.second or b.probe.second):
        if a.probe.points.pieces != b.probe.points.pieces:
            return evolve(
                result, flaw=pairs.different_points(*(argument.span for argument in node.arguments))
            )
        return evolve(
            result,
            probe=Probe(a.probe.first, depending_on(a.probe.points, b.probe.points.taint), b.probe.first),
        )
    return result


@rule(*_UNARY)
def _unary(walker: Walker, node: ir.Call, a: Any) -> Value | None:
    if not isinstance(a, Number):
        return None
    result = _UNARY[node.builtin.name](a)
    is_distance = node.builtin.name == "abs" and a.probe and a.probe.second
    return evolve(result, probe=evolve(a.probe, absolute=True)) if is_distance and a.probe else result


@rule("==", "!=", "<", "<=", ">", ">=")
def _compare(walker: Walker, node: ir.Call, a: Any, b: Any) -> Value | None:
    name = node.builtin.name
    if not _all_numbers([a, b]):
        return None
    for distance, limit, operator in ((a, b, name), (b, a, name.translate(str.maketrans("<>", "><")))):
        probe = distance.probe
        if probe and probe.absolute and operator != "==" and (operator != "!=" or limit.known == 0):
            return _moved(walker, node, probe, limit, operator)
    walker.comparisons.other_sites.add(node)
    return arithmetic.compare(name, a, b, _on_reals(node))


def _moved(walker: Walker, node: ir.Call, probe: Probe, limit: Number, operator: str) -> Number:
    """A distance set against a threshold. One that is at most ε is never smaller than `unstable`."""
    assert probe.second is not None
    epsilon, strict = walker.program.claim.epsilon, operator in (">", "<=", "!=")
    moved = _measured(walker, probe.first, probe.second, probe.points, Linear.count(0, 1))
    is_exact = strict and limit.known == epsilon and (node.elementwise or probe.points.length == ONE)
    moved = evolve(
        moved, taint=moved.taint | limit.taint, share=moved.share and evolve(moved.share, tight=is_exact)
    )
    if limit.high > epsilon:
        message = "This threshold may be above epsilon, so it misses moves that the claim counts."
        flaw = Diagnostic(Code.OBSERVED_VALUE, node.span, message, "Compare with `epsilon`, or with less.")
        moved = evolve(moved, share=None, flaw=flaw)
    threshold = limit.known if strict else None
    walker.comparisons.record(
        node, (probe.first, probe.second), probe.points, threshold, moved, walker.trials
    )
    return arithmetic.invert(moved) if operator in ("<", "<=") else moved


def _measured(walker: Walker, a: Fit, b: Fit, points: Selection, form: Linear) -> Number:
    share, taint = pairs.pair_share(a, b, points, walker.program.claim.n), reach([a, b, points])
    return (
        Number(form=form, taint=taint, share=share)
        if isinstance(share, Share)
        else Number(form=form, taint=taint, flaw=share)
    )


@rule("binomial_cdf")
def _chance(walker: Walker, node: ir.Call, *arguments: Value) -> Value:
    return Number(form=Linear.unknown(0, 1), taint=reach(arguments))


@rule("min", "max")
def _extreme(walker: Walker, node: ir.Call, *arguments: Any) -> Value | None:
    largest = node.builtin.name == "max"
    if len(arguments) == 1:
        return sequences.extreme(arguments[0], largest, node.span)
    return reduce(arithmetic.greatest if largest else arithmetic.least, arguments)


# Lists and rows


@rule("sum", "mean", "any", "all")
def _reduce(walker: Walker, node: ir.Call, items: Any) -> Value:
    walker.spend_effort(len(items.items) if isinstance(items, Items) else 0)
    if node.builtin.name == "sum":
        return sequences.total(items, _on_reals(node), node.span)
    return {"mean": sequences.mean, "any": sequences.any_true, "all": sequences.all_true}[node.builtin.name](
        items, node.span
    )


@rule("len")
def _length(walker: Walker, node: ir.Call, items: Any) -> Value:
    length = items.length
    return of_constant(int(length.offset)) if length.is_constant else Number(form=length, taint=items.taint)


@rule("range")
def _range(walker: Walker, node: ir.Call, *bounds: Any) -> Value:
    return sequences.counting(*bounds)


@rule("append")
def _append(walker: Walker, node: ir.Call, items: Any, item: Value) -> Value:
    return _concat(walker, node, items, Items(items=(item,)))


@rule("concat")
def _concat(walker: Walker, node: ir.Call, a: Any, b: Any) -> Any:
    parts = [getattr(side, "pieces", None) or getattr(side, "items", ()) for side in (a, b)]
    walker.spend_effort(sum(map(len, parts)) // (4 if isinstance(a, Selection) else 256))
    return selections.joined(a, b) if isinstance(a, Selection) else sequences.joined(a, b)


@rule("[]")
def _index(walker: Walker, node: ir.Call, items: Any, position: Number) -> Value:
    if isinstance(items, Selection):
        return _cut(walker, node, items, position.form, position.form + ONE, position.taint)
    _check_range(walker, node, items.length, position.form, position.form + ONE)
    return sequences.index(items, position, node.type, node.span)


@rule("[:]")
def _slice(walker: Walker, node: ir.Call, items: Any, start: Number, end: Number | None = None) -> Value:
    taint = start.taint | end.taint if end else start.taint
    return _cut(walker, node, items, start.form, end.form if end else items.length, taint)


@rule("drop")
def _drop(walker: Walker, node: ir.Call, rows: Selection) -> Value:
    return _cut(walker, node, rows, ZERO, rows.length - ONE, NOTHING)


def _cut(walker: Walker, node: ir.Call, items: Any, start: Linear, end: Linear, taint: Footprint) -> Value:
    if not _check_range(walker, node, items.length, start, end) and isinstance(items, Selection):
        return selections.foreign(Linear.count(), items.reach | taint, node.span, "this is out of range")
    return (selections.sliced if isinstance(items, Selection) else sequences.part)(items, start, end, taint)


def _check_range(walker: Walker, node: ir.Call, length: Linear, start: Linear, end: Linear) -> bool:
    if min(start.high, (end - start).high, (length - end).high) >= 0:
        return True
    walker.fails_if_reached(node, "This is out of range.")
    return False


@rule("take")
def _take(walker: Walker, node: ir.Call, pool: Value, count: Number) -> Value:
    walker.may_end(Spend({pool.known: count.form}))
    walker.pools_taken.setdefault(pool.known, node.span)
    size = int(min(max(count.high, 0), _LARGEST_TAKE))
    address = walker.addresses.allocate(size, "rows", node.span)
    base = Base(next_serial(), Footprint.of(address, address + size), node.span, address)
    return selections.whole_of(base, count.form, count.taint)


@rule("pool")
def _pool(walker: Walker, node: ir.Call, pool: Value) -> Value:
    walker.pools_read.setdefault(pool.known, (node.span, walker.deciding))
    size = Linear(getattr(walker.program.resources, pool.known))
    return selections.foreign(size, NOTHING, node.span, "these are read from the whole pool, not taken")


@rule("shuffle")
def _shuffle(walker: Walker, node: ir.Call, rows: Selection) -> Value:
    (argument,) = node.arguments
    # Fresh rows that nothing else holds are as fresh in any order.
    if isinstance(argument, ir.Call) and argument.builtin.name == "take":
        return rows
    return selections.drawn_from([rows], rows.length, NOTHING, node.span)


@rule("sample", "bootstrap")
def _sample(walker: Walker, node: ir.Call, rows: Selection, count: Number) -> Value:
    if node.builtin.name == "sample":
        _check_range(walker, node, rows.length, ZERO, count.form)
    may_repeat = node.builtin.name == "bootstrap" and count.high > 1
    repeats = (node.span, "`bootstrap` draws with replacement") if may_repeat else None
    return selections.drawn_from([rows], count.form, count.taint, node.span, repeats)


@rule("filter", "sort_by")
def _arrange(walker: Walker, node: ir.Call, rows: Selection, keys: Value) -> Value:
    length = rows.length if node.builtin.name == "sort_by" else Linear.count(0, rows.length.high)
    return selections.drawn_from([rows], length, keys.reach, node.span)


@rule("relabel", "rows_from", "point")
def _make_rows(walker: Walker, node: ir.Call, *arguments: Any) -> Value:
    length = ONE if node.builtin.name == "point" else arguments[0].length
    return selections.foreign(length, reach(arguments), node.span, f"`{node.builtin.name}` makes new ones")


@rule("labels", "column", "text_column")
def _read_column(walker: Walker, node: ir.Call, rows: Selection, *rest: Value) -> Value:
    return Many(length=rows.length, each=Sketch(reach([rows, *rest])), taint=rows.taint)


# Randomness


@rule("fresh_seed", "uniform")
def _seed(walker: Walker, node: ir.Call) -> Value:
    address = walker.addresses.allocate(1, "seed", node.span)
    draw = Draw(Footprint.of(address, address + 1), [False])
    walker.events.append(draw)
    return Number(form=Linear.unknown(0, 1), taint=draw.address, seed=Seed((draw,)))


@rule("coin")
def _coin(walker: Walker, node: ir.Call, chance: Number) -> Value:
    if chance.known is None or not 0 <= chance.known <= 1:
        return arithmetic.flag(chance)
    # One toss in a summarised loop stands for many, so it cannot be charged as one.
    walker.is_loose |= bool(walker.summarising)
    toss = Toss(exact_chance(node.arguments[0], chance.known))
    return arithmetic.flag(chance, backing=UNBACKED if walker.summarising else backed_by(toss))


def exact_chance(node: ir.Expression, value: float) -> Fraction:
    return Fraction(node.exact) if isinstance(node, ir.Constant) else Fraction(repr(float(value)))


# Rounds and evidence


@rule("unstable")
def _unstable(walker: Walker, node: ir.Call, a: Value, b: Value) -> Value:
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        walker.comparisons.other_sites.add(node)
        return Number(form=Linear.unknown(0, 1), taint=reach([a, b]))
    points = depending_on(a.points, b.points.taint)
    result = _measured(walker, a, b, points, Linear.unknown(0, 1, whole=points.length.high <= 1))
    if a.points.pieces != b.points.pieces:
        flaw = pairs.different_points(*(fit.spans.get("eval", node.span) for fit in (a, b)))
        result = evolve(result, share=None, flaw=result.flaw or flaw)
    walker.comparisons.record(node, (a, b), points, walker.program.claim.epsilon, result, walker.trials)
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
