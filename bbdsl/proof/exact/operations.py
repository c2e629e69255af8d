"""Pure built-ins on arrays of states. Each gives, state by state, exactly what a run would compute."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import Builtin, lists, numbers, types
from bbdsl.proof.exact.states import Bag, Blurred, Hidden, NotExact, Numeric
from bbdsl.stats.evidence.binomial import binomial_cdf

# Below this, ints neither overflow when multiplied nor round when compared with floats.
_SAFE = 2**31
_ORDER = Hidden(Obstacle.READS_AN_ORDER)


def _fold(combine: np.ufunc) -> Callable[..., Numeric]:
    """For one list, or for several numbers."""
    return lambda first, *more: reduce(combine, [first, *more] if more else first)


@lru_cache(maxsize=4)
def _cdf_table(trials: float, chance: float) -> NDArray[np.float64]:
    return np.full(int(trials) + 2, np.nan)


def _binomial_cdf(failures: Numeric, trials: Numeric, chance: Numeric) -> Numeric | None:
    if isinstance(trials, np.ndarray) or isinstance(chance, np.ndarray):
        return None
    if not (0 <= trials < 1e6 and trials % 1 == 0 and 0 <= chance <= 1):
        return None
    # The two outcomes of a trial ask for nearly the same values, so each is computed once.
    table, wanted = _cdf_table(trials, chance), np.clip(np.floor(failures), -1, trials).astype(np.int64)
    missing = wanted[np.isnan(table[wanted])]
    table[missing] = binomial_cdf(missing.astype(float), float(trials), float(chance))
    return table[wanted]


# IEEE arithmetic is the same in numpy as in Python. Anything else is computed by the built-in itself.
_ON_ARRAYS: dict[Builtin, Callable[..., Numeric | None]] = {
    numbers.add: operator.add,
    numbers.subtract: operator.sub,
    numbers.multiply: operator.mul,
    numbers.divide: operator.truediv,
    numbers.remainder: operator.mod,
    **{plain: plain.body for plain in (*numbers.COMPARISONS, numbers.negate, numbers.absolute)},
    numbers.invert: np.logical_not,
    numbers.sqrt: np.sqrt,
    lists.least: _fold(np.minimum),
    lists.greatest: _fold(np.maximum),
    lists.any_true: _fold(np.logical_or),
    lists.all_true: _fold(np.logical_and),
    lists.total: lambda items: reduce(operator.add, items, 0),
    lists.mean: lambda items: reduce(operator.add, items, 0) / len(items),
    numbers.binomial_cdf: _binomial_cdf,
}
_REDUCTIONS = (lists.least, lists.greatest, lists.any_true, lists.all_true, lists.total, lists.mean)


# Rounding is monotone, so each of these is at its extremes where its arguments are at theirs.
_MONOTONE = {
    *(numbers.add, numbers.subtract, numbers.multiply, numbers.divide, numbers.negate),
    *(numbers.sqrt, numbers.log, numbers.exp, numbers.floor, numbers.ceil),
    *(*numbers.ABOVE, *numbers.BELOW, lists.least, lists.greatest),
}


def _enclosed(builtin: Builtin, arguments: Sequence[object]) -> object:
    ends: list[Sequence[object]] = [each if type(each) is Blurred else [each] for each in arguments]
    if builtin not in _MONOTONE or len(ends) > 4:
        return None
    corners = [compute(builtin, list(corner)) for corner in itertools.product(*ends)]
    if any(corner is None for corner in corners):
        return None
    stacked = np.array(corners)
    low, high = stacked.min(axis=0), stacked.max(axis=0)
    crosses_zero = builtin is numbers.divide and np.any(np.diff(np.sign(np.array(ends[1])), axis=0))
    if crosses_zero or (low.dtype.kind != "f" and (low != high).any()):
        raise NotExact(Obstacle.ROUNDING_DECIDES)
    return Blurred(low, high) if low.dtype.kind == "f" else low


def _is_safe(number: object) -> bool:
    if type(number) is np.ndarray:
        return number.dtype.kind != "i" or np.abs(number).max() < _SAFE
    return type(number) is not int or abs(number) < _SAFE


def is_number(value: object) -> TypeGuard[Numeric]:
    return isinstance(value, (int, float, np.ndarray))


def compute(builtin: Builtin, arguments: list[object]) -> object:
    """The built-in's result, or None if an argument is not made of numbers."""
    if any(type(argument) is Blurred for argument in arguments):
        return _enclosed(builtin, arguments)
    is_reduction = builtin in _REDUCTIONS and len(arguments) == 1
    operands = arguments[0] if is_reduction else arguments
    if type(operands) is not list or not all(is_number(x) or type(x) is str for x in operands):
        return None
    if not any(type(number) is np.ndarray for number in operands):
        return builtin.body(*arguments)
    result = None
    if builtin in _ON_ARRAYS and all(map(_is_safe, operands)):
        with np.errstate(divide="raise", invalid="raise", over="ignore", under="ignore"):
            result = _ON_ARRAYS[builtin](*arguments)
    if result is None:
        columns = np.broadcast_arrays(*(np.asarray(x, dtype=object) for x in operands))
        rows = np.column_stack(columns).tolist()
        results = [builtin.body(row) if is_reduction else builtin.body(*row) for row in rows]
        result = np.array(results)
        if len(set(map(type, results))) > 1:
            raise NotExact(Obstacle.INFINITE_COUNTER)
    assert isinstance(result, np.ndarray | np.generic)
    if result.dtype.kind == "f" and np.isnan(result).any():
        raise FloatingPointError
    if result.dtype.kind not in "bf" and (result.dtype.kind != "i" or np.abs(result).max() >= _SAFE):
        raise NotExact(Obstacle.LARGE_COUNTER)
    return result


def as_real(value: object) -> object:
    if type(value) is list:
        return [as_real(item) for item in value]
    if type(value) is np.ndarray:
        return value.astype(float)
    return float(value) if isinstance(value, (int, float)) else value


def of_bag(node: ir.Call, arguments: Sequence[object]) -> object:
    length, ones = arguments[0] if isinstance(arguments[0], Bag) else Bag(0, 0)
    builtin, item = node.builtin, arguments[-1]
    if builtin is lists.append and is_number(item) and np.all((item == 0) | (item == 1)):
        return Bag(length + 1, ones + (item == 1))
    if builtin is lists.mean and np.all(length > 0):
        return ones / length
    if builtin in (lists.greatest, lists.least) and np.all(length > 0) and len(arguments) == 1:
        extreme = ones > 0 if builtin is lists.greatest else ones == length
        result: object = extreme if node.type == types.BOOL else extreme * 1
    else:
        result = {
            lists.length: length,
            lists.total: ones,
            lists.any_true: ones > 0,
            lists.all_true: ones == length,
        }.get(builtin, _ORDER)
    return as_real(result) if node.type == types.REAL else result
