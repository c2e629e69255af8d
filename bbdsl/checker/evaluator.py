"""Compiles expressions to closures over a frame. Constant folding and the interpreter share it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence, Sized
from fractions import Fraction
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

from attrs import define

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.prelude import Effect, Work, types

# Only the checker knows the type of a script's value, so the closures below cannot state it.
Frame = list[Any]
Compiled = Callable[[Frame], Any]
Body = Callable[..., Any]
Piece = TypeVar("Piece", bound=ir.Node)
# A list costs one step for this many items, since it is walked far quicker than a loop is run.
_ITEMS_PER_STEP = 4
_FRACTION_ITEMS = 16
_BITS_PER_STEP = 128
_OPERATIONS_PER_STEP = 3
_HEAVY_OPERATIONS = 60
_ROWS_PER_STEP = 32


@define
class Meter:
    """Counts the steps since the last round, so that no script computes for ever."""

    steps: int = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > limits.STEPS_WITHOUT_A_ROUND:
            raise too_many_steps()

    def spend_on_items(self, items: Sequence[object], weight: int = 1) -> None:
        """Charges for a walk through nested lists, which may hold one long list many times over."""
        self.spend(1 + len(items) * weight // _ITEMS_PER_STEP)
        if items and type(items[0]) is list:
            for inner in items:
                if type(inner) is list:
                    self.spend_on_items(inner, weight)


def too_many_steps() -> LimitError:
    return LimitError(
        f"This takes more than the limit of {limits.STEPS_WITHOUT_A_ROUND:,} steps without a round."
    )


def located(error: Exception, span: Span) -> EvaluationError:
    """The error with the place of the innermost expression that raised it."""
    if not isinstance(error, EvaluationError):
        error = LimitError("This number is out of the range of a real, about 10^-308 to 10^308.")
    error.span = error.span or span
    return error


def widened(value: object, real: Callable[[int], object] = float) -> object:
    if type(value) is list:
        return [widened(item, real) for item in value]
    return real(value) if type(value) is int else value


def map_elementwise(body: Body, *arguments: object) -> list[object]:
    sizes = {len(argument) for argument in arguments if type(argument) is list}
    if len(sizes) > 1:
        raise EvaluationError(f"These lists have different lengths: {min(sizes):,} and {max(sizes):,}.")
    size = sizes.pop()
    return list(map(body, *(item if type(item) is list else [item] * size for item in arguments)))


class Evaluator:
    """Compiles everything but rounds and externs, which the interpreter's subclass adds.

    With `exact`, reals are Fractions wherever they can be.
    """

    def __init__(self, host: object, meter: Meter, exact: bool = False) -> None:
        self.host = host
        self.meter = meter
        self._exact = exact
        self._function_bodies: dict[ir.Expression, tuple[Compiled, int]] = {}
        self._operations = 0

    def costed(self, compile_: Callable[[Piece], Compiled], node: Piece) -> tuple[Compiled, int]:
        """The compiled node, and the steps to charge each time that it runs: more for a long one."""
        outside, self._operations = self._operations, 0
        compiled = compile_(node)
        inside, self._operations = self._operations, outside
        return compiled, 1 + inside // _OPERATIONS_PER_STEP

    def expression(self, node: ir.Expression) -> Compiled:
        if not isinstance(node, (ir.Constant, ir.Load)):
            self._operations += 1
        match node:
            case ir.Constant():
                value = node.exact if self._exact else node.value
                return lambda frame: value
            case ir.Load():
                return itemgetter(node.variable.slot)
            case ir.Widen() if not (node.type.is_list or self._exact):
                return self._apply(node, float, node.operand)
            case ir.Widen():
                return self._apply(node, self._widen, node.operand)
            case ir.Call():
                return self._apply(node, self._builtin(node), *node.arguments)
            case ir.ListOf():
                return self._apply(node, lambda *items: list(items), *node.items)
            case ir.Logic():
                return self._logic(node)
            case ir.Choice():
                condition, then, otherwise = map(self.expression, (node.condition, node.then, node.otherwise))
                return lambda frame: then(frame) if condition(frame) else otherwise(frame)
            case ir.Comprehension():
                return self._comprehension(node)
            case ir.Let():
                return self._let(node)
        raise TypeError(f"{type(node).__name__} needs a run")

    def _builtin(self, node: ir.Call) -> Body:
        work, body = node.builtin.work, node.builtin.body
        if work is Work.HEAVY:
            self._operations += _HEAVY_OPERATIONS
        if node.builtin.needs_host:
            body = partial(body, self.host)
        if node.builtin.effect is Effect.INSPECTS and node.type.innermost == types.REAL:
            body = _without_nan(body)
        gives_int = node.type.innermost == types.INT
        if work is Work.DIGITS and (self._exact or gives_int):
            body = self._metered(body, _steps_for_digits)
        if work is Work.ROWS and not node.type.is_list:
            body = self._metered(body, _steps_for_rows)
        return partial(map_elementwise, body) if node.elementwise else body

    def _apply(self, node: ir.Expression, body: Body, *arguments: ir.Expression) -> Compiled:
        work = node.builtin.work if isinstance(node, ir.Call) else Work.ITEMS
        if work is not Work.CONSTANT and any(part.type.is_list for part in (node, *arguments)):
            body = self._metered(body, partial(_steps_for_items, work))
        span, compiled = node.span, [self.expression(argument) for argument in arguments]
        arity = len(compiled)

        def call(frame: Frame) -> object:
            try:
                if arity == 2:
                    return body(compiled[0](frame), compiled[1](frame))
                if arity == 1:
                    return body(compiled[0](frame))
                return body(*[argument(frame) for argument in compiled])
            except (EvaluationError, OverflowError) as error:
                raise located(error, span) from error.__cause__

        return call

    def _widen(self, value: object) -> object:
        if type(value) is list:
            self.meter.spend_on_items(value, _FRACTION_ITEMS if self._exact else 1)
        return widened(value, Fraction if self._exact else float)

    def _metered(self, body: Body, steps_for: Callable[..., int]) -> Body:
        """Charges for each call as it ends. `steps_for` takes its result, and then its arguments."""

        def metered(*arguments: object) -> object:
            result = body(*arguments)
            if steps := steps_for(result, *arguments):
                self.meter.spend(steps)
            return result

        return metered

    def _logic(self, node: ir.Logic) -> Compiled:
        operands, settles = [self.expression(operand) for operand in node.operands], node.operator == "or"

        def logic(frame: Frame) -> bool:
            for operand in operands:
                if operand(frame) == settles:
                    return settles
            return not settles

        return logic

    def _comprehension(self, node: ir.Comprehension) -> Compiled:
        source, slot = self.expression(node.source), node.variable.slot
        element, steps = self.costed(self.expression, node.element)
        spend, span = self.meter.spend, node.span

        def comprehension(frame: Frame) -> list[object]:
            results = []
            try:
                for item in source(frame):
                    frame[slot] = item
                    spend(steps)
                    results.append(element(frame))
            except EvaluationError as error:
                raise located(error, span) from error.__cause__
            frame[slot] = None
            return results

        return comprehension

    def _let(self, node: ir.Let) -> Compiled:
        bindings = [(variable.slot, self.expression(value)) for variable, value in node.bindings]
        if node.body not in self._function_bodies:
            self._function_bodies[node.body] = self.costed(self.expression, node.body)
        body, steps = self._function_bodies[node.body]
        spend, span = self.meter.spend, node.span

        def let(frame: Frame) -> object:
            try:
                spend(1 + steps + len(bindings))
            except EvaluationError as error:
                raise located(error, span) from None
            for slot, value in bindings:
                frame[slot] = value(frame)
            result = body(frame)
            for slot, _ in bindings:
                frame[slot] = None
            return result

        return let


def _without_nan(body: Body) -> Body:
    """For numbers that come from the data or a model. The prover's bounds hold for no NaN."""

    def checked(*arguments: object) -> object:
        result = body(*arguments)
        if any(map(math.isnan, result if type(result) is list else [result])):
            raise EvaluationError("This holds a missing value or a NaN, which a script cannot compute with.")
        return result

    return checked


def _steps_for_digits(result: object, *_: object) -> int:
    """Each long int or fraction is charged as it is made, before a list of them can fill the memory."""
    if type(result) is Fraction:
        return 8 + (result.numerator.bit_length() + result.denominator.bit_length()) // _BITS_PER_STEP
    bits = result.bit_length() if type(result) is int else 0
    return bits // _BITS_PER_STEP if bits > _BITS_PER_STEP else 0


def _steps_for_rows(result: Sized, rows: Sized, *_: object) -> int:
    return max(len(rows), len(result)) // _ROWS_PER_STEP


def _steps_for_items(work: Work, result: object, *arguments: object) -> int:
    """A long int or a fraction counts as several items."""
    items = result if type(result) is list else arguments[0]
    if type(items) is not list or not items:
        return 0
    weight = _FRACTION_ITEMS if type(items[-1]) is Fraction else 1
    if type(items[-1]) is int:
        weight = math.ceil((1 + items[-1].bit_length()) / _BITS_PER_STEP)
    # These only copy references, and a list that is built item by item copies itself each time.
    return len(items) * weight // (_ITEMS_PER_STEP * (64 if work is Work.COPIES else 1))
