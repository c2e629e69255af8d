"""The most that a run can use, from its outline. A loop is jumped over, never unrolled."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction

from attrs import Factory, define

from bbdsl.checker.program import Program
from bbdsl.diagnostics import Span
from bbdsl.prelude.numbers import Scalar
from bbdsl.proof.flow.events import CHANGES, Branch, Event, Halt, Loop, Spend
from bbdsl.proof.flow.linear import HUGE, ONE, Linear, Symbol, times
from bbdsl.proof.flow.values import Draw, Trigger

Totals = dict[Hashable, float]
Bindings = tuple[tuple[Symbol, float], ...]


@define
class Range:
    """Bounds on what has been used, over the runs that reach some place."""

    low: Counter[Hashable] = Factory(Counter)
    high: Counter[Hashable] = Factory(Counter)

    def plus(self, other: Range, fewest: Scalar = 1, most: Scalar = 1) -> Range:
        low, high = self.low.copy(), self.high.copy()
        low.update({name: times(amount, fewest) for name, amount in other.low.items()})
        high.update({name: times(amount, most) for name, amount in other.high.items()})
        return Range(low, high)

    def hull(self, other: Range) -> Range:
        return Range(self.low & other.low, self.high | other.high)


def caps_of(program: Program) -> Totals:
    limited = {name: getattr(program.resources, name) for name in ("train", "eval", "labeled", "unlabeled")}
    caps: Totals = {name: cap if cap < HUGE else math.inf for name, cap in limited.items()}
    caps[CHANGES] = program.claim.change.count(program.claim.extent)
    return dict.fromkeys(["fits", "full_fits", "seeds", *program.evidence], math.inf) | caps


def worst_case(
    events: Sequence[Event], program: Program, spend_effort: Callable[[int], None]
) -> tuple[Totals, list[Span]]:
    """The most of each amount, and the `repeat { }` loops that nothing is sure to end."""
    walk = _Walk(caps_of(program), spend_effort)
    walk.through(events, Range(), ())
    return {name: min(_whole(walk.most[name]), cap) for name, cap in walk.caps.items()}, walk.endless


def _whole(amount: Scalar) -> float:
    return math.inf if amount > HUGE else math.ceil(amount)


def _bound(form: Linear, bindings: Bindings) -> Linear:
    for symbol, value in bindings:
        form = form.where(symbol, value)
    return form


def _amounts(event: Spend | Draw, bindings: Bindings) -> Range:
    spent = event.amounts if isinstance(event, Spend) else {"seeds": ONE} if event.counted else {}
    forms = {name: _bound(form, bindings) for name, form in spent.items()}
    return Range(
        Counter({name: max(form.low, 0) for name, form in forms.items()}),
        Counter({name: _whole(max(form.high, 0)) for name, form in forms.items()}),
    )


def _counts(loop: Loop, bindings: Bindings) -> tuple[Scalar, float]:
    if loop.count is None:
        return math.inf, math.inf
    count = _bound(loop.count, bindings)
    return max(count.low, 0), _whole(max(count.high, 0))


def _one_pass(events: Sequence[Event], bindings: Bindings) -> Range:
    """What the events use if they all run to their end."""
    total = Range()
    for event in events:
        if isinstance(event, Spend | Draw):
            total = total.plus(_amounts(event, bindings))
        elif isinstance(event, Branch):
            total = total.plus(_one_pass(event.sides[0], bindings).hull(_one_pass(event.sides[1], bindings)))
        elif isinstance(event, Loop):
            total = total.plus(_one_pass(event.body, bindings), *_counts(event, bindings))
            total.high = Counter({name: _whole(amount) for name, amount in total.high.items()})
            total.low = Counter({name: min(amount, HUGE) for name, amount in total.low.items()})
    return total


def _sure_triggers(events: Sequence[Event], bindings: Bindings) -> Iterator[Trigger]:
    """The triggers of the stop rules that every pass over the events meets."""
    for event in events:
        if isinstance(event, Halt):
            for trigger in event.triggers:
                yield Trigger(_bound(trigger.form, bindings), trigger.only_at_zero)
        elif isinstance(event, Loop) and 1 <= (fewest := _counts(event, bindings)[0]) < math.inf:
            yield from _sure_triggers(event.body, (*bindings, (event.iteration, math.floor(fewest) - 1)))


def _first_firing(trigger: Trigger, counter: Symbol) -> float:
    """The iteration by which the trigger has fired for sure."""
    step, start = trigger.form.coefficient(counter), trigger.form.where(counter, 0)
    if trigger.only_at_zero:
        if not start.is_constant or (start.offset and not step):
            return math.inf
        iteration = Fraction(-start.offset) / Fraction(step or 1)
        return int(iteration) if iteration >= 0 and iteration.denominator == 1 else math.inf
    if start.low >= 0:
        return 0
    return -(start.low // step) if step > 0 and start.low > -math.inf else math.inf


class _Walk:
    def __init__(self, caps: Totals, spend_effort: Callable[[int], None]) -> None:
        self.caps, self.spend_effort = caps, spend_effort
        self.most: Counter[Hashable] = Counter()
        self.endless: list[Span] = []

    def through(self, events: Sequence[Event], used: Range | None, bindings: Bindings) -> Range | None:
        """What has been used after the events, or None if no run gets past them."""
        for event in events:
            if used is None:
                break
            if isinstance(event, Spend | Draw):
                used = self._reached(used.plus(_amounts(event, bindings)))
            elif isinstance(event, Branch):
                left, right = (self.through(side, used, bindings) for side in event.sides)
                used = left.hull(right) if left and right else left or right
            elif isinstance(event, Loop):
                used = self._loop(event, used, bindings)
            elif any(trigger.fires for trigger in _sure_triggers([event], bindings)):
                used = None
        return used

    def _reached(self, used: Range) -> Range | None:
        if any(amount > self.caps[name] for name, amount in used.low.items()):
            return None
        self.most |= used.high
        return used

    def _loop(self, loop: Loop, used: Range, bindings: Bindings) -> Range | None:
        self.spend_effort(10 * (1 + len(loop.body) + len(bindings)))
        fewest, most = _counts(loop, bindings)
        each = _one_pass(loop.body, bindings)
        # No run completes more iterations than this.
        complete = most
        for name, cap in self.caps.items():
            if each.low[name] and cap < math.inf:
                complete = min(complete, (cap - used.low[name]) // each.low[name])
        for trigger in _sure_triggers(loop.body, bindings):
            complete = min(complete, _first_firing(trigger, loop.iteration))
        if complete == math.inf:
            if loop.count is None:
                self.endless.append(loop.span)
            self.through(loop.body, used, bindings)
            self.most |= used.plus(each, 0, math.inf).high
            return used.plus(each, fewest, math.inf) if fewest < math.inf else None
        after = used.plus(each, complete, complete)
        if complete >= 1:
            # An inner `repeat { }` or a sure stop may keep even one iteration from completing.
            if self.through(loop.body, used, (*bindings, (loop.iteration, 0))) is None:
                return used if fewest < 1 else None
            self.most |= after.high
        if complete < most:
            self.through(loop.body, after, (*bindings, (loop.iteration, complete)))
        return used.plus(each, fewest, complete) if fewest <= complete else None
