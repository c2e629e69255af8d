"""Loops: followed one iteration at a time, or summarised by induction."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.prelude import types
from bbdsl.proof.flow import sequences
from bbdsl.proof.flow.events import Loop
from bbdsl.proof.flow.footprint import NOTHING
from bbdsl.proof.flow.invariants import Scope, carry
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import (
    Items,
    Many,
    Number,
    Value,
    depending_on,
    known_number,
)

if TYPE_CHECKING:
    from bbdsl.proof.flow.walker import Walker

_FEW_LEFT = 200
# A `repeat { }` is followed this far, in case a stop rule is sure to end it.
_ENDLESS_TRIED = 2_000


def for_each(
    walker: Walker,
    span: Span,
    variable: ir.Variable,
    source: Value,
    usage: ir.Usage,
    body: Callable[[], None],
) -> None:
    assert isinstance(source, Items | Many)

    def iteration(position: Number) -> None:
        item = sequences.index(source, position, variable.type, span)
        if isinstance(item, Number) and item.form.is_constant and variable.type == types.INT:
            item = known_number(int(item.form.offset), item.taint)
        walker.values[variable] = item
        body()

    repeat(walker, span, Number(form=source.length, taint=source.taint), usage, iteration)
    walker.values.pop(variable, None)


def repeat(
    walker: Walker, span: Span, count: Number | None, usage: ir.Usage, body: Callable[[Number], None]
) -> None:
    total = _ENDLESS_TRIED if count is None else int(count.form.offset)
    if (count and not count.form.is_constant) or not walker.unrolls(total, usage):
        _summarise(walker, span, count, usage, body)
        return
    done = 0
    while done < total and not (total - done > _FEW_LEFT and walker.is_futile):
        walker.spend_effort(1)
        body(known_number(done))
        done += 1
    if done < total or count is None:
        rest = count and known_number(total - done)
        _summarise(walker, span, rest, usage, lambda later: body(Number(form=later.form + Linear(done))))


def _summarise(
    walker: Walker, span: Span, count: Number | None, usage: ir.Usage, body: Callable[[Number], None]
) -> None:
    # A negative count fails the run, so it is at least 0 in any run that goes on.
    times = count.form if count else Linear.count()
    taint = count.taint if count else NOTHING
    iteration = Linear.unknown(0, max(times.high - 1, 0), whole=True)
    counter = iteration.terms[0][0]
    scope = Scope(span, walker.addresses.allocate(1, "loop", span), counter.serial, iteration)
    declared = {evidence.variable for evidence in walker.program.evidence}
    carried = {name: carry(walker.values[name], name.type, scope, name in declared) for name in usage.writes}
    outer, comparisons = walker.events, walker.comparisons
    observations, failures = len(walker.observations), len(walker.failures)
    walker.guards.append((taint, span._replace(end_line=span.line + 1)))
    walker.summarising.append(counter)
    changed = True
    while changed:
        walker.spend_effort(20 + 10 * len(carried) + len(comparisons.seen) // 64)
        # Only the last pass counts: the earlier ones ran on guesses that did not hold.
        del walker.observations[observations:], walker.failures[failures:]
        walker.events, walker.comparisons = [], comparisons.copy()
        walker.values.update({name: variable.head() for name, variable in carried.items()})
        body(Number(form=iteration, taint=taint))
        past = walker.comparisons.past.folded_into(scope.marker)
        changed = past != comparisons.past
        comparisons.past = past
        for name, variable in carried.items():
            changed |= variable.absorb(walker.values[name])
    walker.summarising.pop()
    walker.guards.pop()
    outer.append(Loop(span, count.form if count else None, counter, walker.events))
    walker.events = outer
    for name, variable in carried.items():
        walker.values[name] = depending_on(variable.after(times, walker.values[name]), taint)
