"""Evaluates one expression on a set of states that all take the same path through it.

Where they do not, it raises, and the caller tries again on each part: `Disagree` for a condition,
`NeedsOutcome` for a coin whose outcome has not been chosen yet.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from fractions import Fraction

import numpy as np
from attrs import Factory, frozen

from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Meter, map_elementwise
from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import Builtin, Effect, Work, data, lists, numbers, types
from bbdsl.proof.exact.distances import SQUARED, holds_distances, of_distances
from bbdsl.proof.exact.fits import of_fits
from bbdsl.proof.exact.operations import as_real, compute, is_number, of_bag
from bbdsl.proof.exact.states import (
    DATA,
    DISTANCES,
    SEED,
    AnyMoved,
    AtMost,
    Bag,
    Distance,
    Distances,
    Fitted,
    Hidden,
    MadeChange,
    NotExact,
    Numeric,
    PairOutputs,
    Sized,
)
from bbdsl.proof.flow.comparisons import Threshold
from bbdsl.proof.flow.rules.randomness import exact_chance
from bbdsl.proof.idioms import as_extreme

_CALL_STEPS = 2
_OF_CLAIM = (Effect.READS_TABLE, Effect.DRAWS_CHANGE, Effect.TAKES_CHANGE)
_ON_LISTS = (lists.index, lists.part, lists.length, lists.append, data.concat, lists.counting)


class Disagree(Exception):
    def __init__(self, condition: np.ndarray) -> None:
        self.condition = condition


class NeedsOutcome(Exception):
    """`chance` is a coin's, or None for whether a pair moved."""

    def __init__(self, chance: Fraction | None) -> None:
        self.chance = chance


class Ended(Exception):
    pass


@frozen
class ExactSetup:
    """`pair_sites` are the calls that compare a clean pair. With `single`, each does so at one point."""

    program: ir.Program
    pair_sites: frozenset[ir.Call] = frozenset()
    # The calls that give a clean pair's largest distance.
    distance_sites: frozenset[ir.Call] = frozenset()
    # The rounds that carry a pair's coin, or None for all those of n rows.
    coin_rounds: frozenset[ir.Round] | None = frozenset()
    single: bool = True
    meter: Meter = Factory(Meter)
    # Whether a list that is built from 0s and 1s is kept as its length and its sum, without its order.
    bags: bool = False
    # The calls that round a clean trial's share, where these and not the pairs are the coins. With each
    # stands its result where it rounds up.
    rounding_sites: Mapping[ir.Call, bool] = Factory(dict)
    appends: set[ir.Call] = Factory(set)
    # Those that distances have been set against so far.
    thresholds: set[Threshold] = Factory(set)


def needed(value: object) -> Numeric:
    if not is_number(value):
        raise unknowable(value)
    return value


def unknowable(value: object) -> NotExact:
    """For a value that a rule needs, and that is not followed."""
    hidden = DISTANCES if isinstance(value, Distances) else DATA
    return NotExact((value if type(value) is Hidden else hidden).why)


class Evaluation:
    def __init__(self, setup: ExactSetup, values: dict[Hashable, object], outcomes: tuple[bool, ...]) -> None:
        self.setup, self.values, self.outcomes = setup, values, iter(outcomes)

    def truth(self, condition: object) -> bool:
        if type(condition) is not np.ndarray:
            return bool(needed(condition))
        if np.count_nonzero(condition) not in (0, len(condition)):
            raise Disagree(condition)
        return bool(condition[0])

    def common(self, value: object) -> float:
        """The number, once the states agree on it."""
        if isinstance(number := needed(value), np.ndarray):
            self.truth(number == number[0])
            return number[0].item()
        return number

    def number(self, node: ir.Expression) -> Numeric:
        return needed(self.value(node))

    def value(self, node: ir.Expression) -> object:
        match node:
            case ir.Load():
                return self.values[node.variable]
            case ir.Constant():
                return node.value
            case ir.Call():
                return self._call(node, [self.value(argument) for argument in node.arguments])
            case ir.Widen():
                return as_real(self.value(node.operand))
            case ir.Round():
                return self._round(node)
            case ir.Choice() if extreme := as_extreme(node):
                return self.value(extreme)
            case ir.Choice():
                condition = self.value(node.condition)
                if type(condition) is Hidden and node.usage.is_quiet:
                    return condition
                return self.value(node.then if self.truth(condition) else node.otherwise)
            case ir.Logic():
                for operand in node.operands[:-1]:
                    if self.truth(self.value(operand)) == (node.operator == "or"):
                        return node.operator == "or"
                return self.value(node.operands[-1])
            case ir.ListOf():
                return [self.value(item) for item in node.items]
            case ir.Comprehension():
                return self._comprehension(node)
            case ir.Let():
                self.setup.meter.spend(10)
                for variable, bound in node.bindings:
                    self.values[variable] = self.value(bound)
                result = self.value(node.body)
                for variable, _ in node.bindings:
                    del self.values[variable]
                return result
        assert isinstance(node, ir.ExternCall)
        for argument in node.arguments:
            self.value(argument)
        return Hidden(Obstacle.READS_AN_EXTERN)

    def _comprehension(self, node: ir.Comprehension) -> object:
        source, results = self.value(node.source), []
        if isinstance(source, Distances) and node.usage.is_quiet:
            return self._marks(node, source)
        if type(source) is not list:
            if node.usage.is_quiet:
                return DATA
            raise unknowable(source)
        for item in source:
            self.setup.meter.spend(10)
            self.values[node.variable] = item
            results.append(self.value(node.element))
        self.values.pop(node.variable, None)
        return results

    def _marks(self, node: ir.Comprehension, source: Distances) -> object:
        """A 0 or a 1 for each distance, by whether it is a move."""
        marks = []
        for moved in (True, False):
            self.values[node.variable] = Distance(moved, source.scale)
            marks.append(self.value(node.element))
        del self.values[node.variable]
        if not all(type(mark) in (bool, int, float) and mark in (0, 1) for mark in marks):
            return DATA
        if_moved, if_still = (int(mark == 1) for mark in marks)
        return Bag(source.length, if_moved * source.moved + if_still * (source.length - source.moved))

    def _outcome(self, chance: Fraction | None) -> bool:
        outcome = next(self.outcomes, None)
        if outcome is None:
            raise NeedsOutcome(chance)
        return outcome

    def _spend(self, **amounts: Numeric) -> None:
        totals = {name: needed(self.values[name]) + amount for name, amount in amounts.items()}
        for name, total in totals.items():
            if self.truth(total > getattr(self.setup.program.resources, name, np.inf)):
                raise Ended
        self.values.update(totals)

    def _round(self, node: ir.Round) -> Fitted:
        parts: dict[str, object] = {"eval": Sized(0)}
        for name, part in node.parts.items():
            parts[name] = self.value(part)
            if name == "stop" and self.truth(parts[name]):
                raise Ended
        setup, points = self.setup, _length(parts["eval"])
        rows = parts["data"] if type(parts["data"]) is AtMost else Sized(_length(parts["data"]))
        if type(rows) is AtMost and setup.program.resources.train < np.inf:
            raise NotExact(Obstacle.UNKNOWN_REFIT)
        self._spend(fits=1, train=rows.length, eval=points)
        if setup.coin_rounds is None:
            has_pairs = bool(setup.pair_sites or setup.distance_sites)
            has_coin = has_pairs and self.truth(rows.length == setup.program.claim.n)
        else:
            has_coin = node in setup.coin_rounds
        return Fitted(has_coin and self._outcome(None), rows, Sized(points))

    def _of_claim(self, node: ir.Call) -> object:
        """A change, one of its fields, or a name of the fixed table."""
        claim, holdout = self.setup.program.claim, self.setup.program.resources.unlabeled
        if node.builtin.effect is Effect.TAKES_CHANGE:
            raise NotExact(Obstacle.LISTED_CHANGES)
        if node.type == types.CHANGE:
            return MadeChange()
        if node.type == types.REAL:
            return SEED
        if not node.arguments:
            return Sized(claim.n if node.type == types.ROWS else holdout)
        varies = claim.change.fewest_rows(claim.extent) != claim.refit_rows
        return AtMost(claim.refit_rows) if varies else Sized(claim.refit_rows)

    def _call(self, node: ir.Call, arguments: list[object]) -> object:
        builtin = node.builtin
        walked = 0 if builtin.work is Work.CONSTANT else sum(len(x) for x in arguments if type(x) is list)
        self.setup.meter.spend(_CALL_STEPS + walked // 8)
        if builtin.effect is Effect.DRAWS_SEED:
            return SEED
        if node in self.setup.rounding_sites:
            return self._outcome(None) == self.setup.rounding_sites[node]
        if builtin.effect is Effect.TOSSES_COIN:
            chance = self.common(arguments[0])
            if not 0 <= chance <= 1:
                raise NotExact(Obstacle.BAD_CHANCE)
            return chance == 1 or (chance > 0 and self._outcome(exact_chance(node.arguments[0], chance)))
        if builtin.effect in _OF_CLAIM or (arguments and type(arguments[0]) is MadeChange):
            return self._of_claim(node)
        if builtin.effect is Effect.DRAWS_ROWS:
            count = self._at_least_zero(arguments[1])
            self._spend(**{str(arguments[0]): count})
            return Sized(count)
        # What is appended is only kept, and may be anything.
        kinds = [type(argument) for argument in (arguments[:1] if builtin is lists.append else arguments)]
        if AtMost in kinds:
            return DATA
        if builtin in (numbers.power, numbers.multiply) and node in self.setup.distance_sites:
            return _squared(arguments[0], node.type.is_list)
        if not {Fitted, PairOutputs, AnyMoved}.isdisjoint(kinds):
            result = of_fits(node, arguments, node in self.setup.pair_sites, self.setup.single)
            if type(result) is PairOutputs and node in self.setup.distance_sites:
                return [Distance(result.moved)] if node.type.is_list else Distance(result.moved)
            return result
        is_flat = all(argument.type.depth <= 1 for argument in node.arguments) and node.type.depth <= 1
        picks_from_list = builtin in (lists.index, lists.part) and kinds[0] is list
        if is_flat and not picks_from_list and any(map(holds_distances, arguments)):
            return of_distances(builtin, arguments, self.setup.thresholds)
        if (node.type in (types.ROWS, types.POINTS) and kinds[0] is not list) or kinds[0] is Sized:
            return self._of_rows(builtin, *arguments)
        hidden = next((argument for argument in arguments if type(argument) is Hidden), None)
        if type(arguments[0]) is Bag or (builtin is lists.append and self.setup.bags and arguments[0] == []):
            return of_bag(node, arguments)
        if builtin is lists.append and type(arguments[0]) is list:
            self.setup.appends.add(node)
            return builtin.body(*arguments)
        if hidden is not None or Bag in kinds or builtin.effect is not Effect.NONE:
            return hidden or DATA
        if builtin.is_field:
            return builtin.body(*arguments)
        if builtin in _ON_LISTS:
            result = builtin.body(*(self.common(x) if is_number(x) else x for x in arguments))
            self.setup.meter.spend(len(result) if type(result) is list else 0)
            return result
        if node.elementwise:
            return map_elementwise(lambda *items: self._computed(node, list(items)), *arguments)
        return self._computed(node, arguments)

    def _computed(self, node: ir.Call, arguments: list[object]) -> object:
        result = compute(node.builtin, arguments)
        self.setup.meter.spend(_CALL_STEPS + (result.bit_length() // 64 if type(result) is int else 0))
        return DATA if result is None else result

    def _at_least_zero(self, value: object) -> Numeric:
        if not self.truth((count := needed(value)) >= 0):
            raise NotExact(Obstacle.BAD_SLICE)
        return count

    def _of_rows(self, builtin: Builtin, first: object, *rest: object) -> object:
        if builtin is data.pool:
            return Sized(getattr(self.setup.program.resources, str(first)))
        if type(first) is not Sized:
            return Sized(1) if builtin is data.point else DATA
        size = first.length
        match builtin:
            case lists.index:
                return self._cut(size, needed(rest[0]), needed(rest[0]) + 1)
            case lists.part:
                return self._cut(size, needed(rest[0]), needed(rest[1]) if len(rest) > 1 else size)
            case data.drop:
                return self._cut(size, 0, size - 1)
            case data.sample:
                return self._cut(size, 0, needed(rest[0]))
            case data.concat:
                return Sized(size + _length(rest[0]))
            case data.bootstrap:
                return Sized(self._at_least_zero(rest[0]))
            case lists.length:
                return size
        return first if builtin in (data.shuffle, data.sort_by, data.relabel) else DATA

    def _cut(self, size: Numeric, start: Numeric, end: Numeric) -> Sized:
        self._at_least_zero(start)
        self._at_least_zero(size - end)
        return Sized(self._at_least_zero(end - start))


def _squared(value: object, is_list: bool) -> object:
    """The square of a pair's difference, or of its distance."""
    if type(value) is PairOutputs:
        return [Distance(value.moved, SQUARED)] if is_list else Distance(value.moved, SQUARED)
    return of_distances(numbers.power, [value, 2.0], set()) if holds_distances(value) else DATA


def _length(rows: object) -> Numeric:
    return rows.length if type(rows) is Sized else needed(rows)
