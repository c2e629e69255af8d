"""Loops: followed one iteration at a time, or summarised by induction."""

from __future__ import annotations

from collections.abc import Callable

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.prelude import types
from bbdsl.proof.flow import sequences
from bbdsl.proof.flow.events import Loop
from bbdsl.proof.flow.footprint import NOTHING, Drawn, Footprint
from bbdsl.proof.flow.invariants import LoopSummary, invariant_of
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import List, Number, Value, depending_on, known_number
from bbdsl.proof.flow.walk import Walk

_FEW_LEFT = 200
# A `repeat { }` is followed this far, in case a stop rule is sure to end it.
_ENDLESS_TRIED = 2_000


def for_each(
    walk: Walk, span: Span, variable: ir.Variable, source: Value, usage: ir.Usage, body: Callable[[], None]
) -> None:
    assert isinstance(source, List)

    def iteration(position: Number) -> None:
        item = sequences.index(source, position, variable.type, span)
        if isinstance(item, Number) and item.form.is_constant and variable.type == types.INT:
            item = known_number(int(item.form.offset), item.taint)
        walk.values[variable] = item
        body()

    repeat(walk, span, Number(form=source.length, taint=source.taint), usage, iteration)
    walk.values.pop(variable, None)


def repeat(
    walk: Walk, span: Span, count: Number | None, usage: ir.Usage, body: Callable[[Number], None]
) -> None:
    total = _ENDLESS_TRIED if count is None else int(count.form.offset)
    if (count and not count.form.is_constant) or not walk.unrolling.covers(total, usage):
        _summarise(walk, span, count, usage, body)
        return
    done = 0
    while done < total and not (total - done > _FEW_LEFT and walk.is_futile):
        walk.spend_effort(1)
        body(known_number(done))
        done += 1
    if done < total or count is None:
        rest = count and known_number(total - done)
        _summarise(walk, span, rest, usage, lambda later: body(Number(form=later.form + Linear(done))))


def _summarise(
    walk: Walk, span: Span, count: Number | None, usage: ir.Usage, body: Callable[[Number], None]
) -> None:
    # A negative count fails the run, so it is at least 0 in any run that goes on.
    times = count.form if count else Linear.count()
    taint = count.taint if count else NOTHING
    iteration = Linear.unknown(0, max(times.high - 1, 0), whole=True)
    counter = iteration.terms[0][0]
    summary = LoopSummary(span, walk.addresses.allocate(1, Drawn.LOOP, span), counter.serial, iteration)
    declared = {evidence.variable for evidence in walk.program.evidence}
    invariants = {
        name: invariant_of(walk.values[name], name.type, summary, name in declared) for name in usage.writes
    }
    outer, comparisons = walk.events, walk.comparisons
    observations, failures = len(walk.observations), len(walk.failures)
    walk.trials.guards.append((taint, span._replace(end_line=span.line + 1)))
    if not walk.summarising:
        walk.before_loop = set(walk.values.values())
    walk.summarising[counter] = Footprint.of(summary.marker, summary.marker + 1)
    changed = True
    while changed:
        walk.spend_effort(20 + 10 * len(invariants) + len(comparisons.seen) // 64)
        # Only the last pass counts: the earlier ones ran on guesses that did not hold.
        del walk.observations[observations:], walk.failures[failures:]
        walk.events, walk.comparisons = [], comparisons.copy()
        walk.values.update({name: variable.head() for name, variable in invariants.items()})
        walk.new_moment()
        body(Number(form=iteration, taint=taint))
        walk.new_moment()
        changed = comparisons.absorb(walk.comparisons, summary.marker)
        for name, variable in invariants.items():
            changed |= variable.absorb(walk.values[name])
    del walk.summarising[counter]
    walk.trials.guards.pop()
    outer.append(Loop(span, count.form if count else None, counter, walk.events))
    walk.events = outer
    for name, variable in invariants.items():
        walk.values[name] = depending_on(variable.after(times, walk.values[name]), taint)
