"""Pure built-ins on arrays of states. Each gives, state by state, exactly what a run would compute."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import Builtin, types
from bbdsl.proof.exact.states import Bag, Blurred, Hidden, NotExact
from bbdsl.stats.evidence.binomial import binomial_cdf

# Below this, ints neither overflow when multiplied nor round when compared with floats.
_SAFE = 2**31
_ORDER = Hidden(Obstacle.READS_AN_ORDER)


def _fold(combine: Callable[[Any, Any], Any], start: Any = None) -> Callable[..., Any]:
    def folded(*arguments: Any) -> Any:
        items = arguments[0] if len(arguments) == 1 else arguments
        return reduce(combine, items) if start is None else reduce(combine, items, start)

    return folded


@lru_cache(maxsize=4)
def _cdf_table(trials: float, chance: float) -> NDArray[np.float64]:
    return np.full(int(trials) + 2, np.nan)


def _binomial_cdf(failures: Any, trials: Any, chance: Any) -> Any:
    if type(trials) is np.ndarray or type(chance) is np.ndarray:
        return NotImplemented
    if not (0 <= trials < 1e6 and trials % 1 == 0 and 0 <= chance <= 1):
        return NotImplemented
    # The two outcomes of a trial ask for nearly the same values, so each is computed once.
    table, wanted = _cdf_table(trials, chance), np.clip(np.floor(failures), -1, trials).astype(np.int64)
    missing = wanted[np.isnan(table[wanted])]
    table[missing] = binomial_cdf(missing.astype(float), float(trials), float(chance))
    return table[wanted]


# IEEE arithmetic is the same in numpy as in Python. Anything else is computed by the built-in itself.
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "negate": operator.neg,
    "not": np.logical_not,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "min": _fold(np.minimum),
    "max": _fold(np.maximum),
    "any": _fold(np.logical_or),
    "all": _fold(np.logical_and),
    "sum": _fold(operator.add, 0),
    "mean": lambda items: reduce(operator.add, items, 0) / len(items),
    "binomial_cdf": _binomial_cdf,
}
_REDUCTIONS = ("min", "max", "any", "all", "sum", "mean")


# Rounding is monotone, so each of these is at its extremes where its arguments are at theirs.
_MONOTONE = {*"+-*/<>", "<=", ">=", "negate", "min", "max", "sqrt", "log", "exp", "floor", "ceil"}


def _enclosed(builtin: Builtin, arguments: Sequence[Any]) -> Any:
    ends = [argument if type(argument) is Blurred else [argument] for argument in arguments]
    if builtin.name not in _MONOTONE or len(ends) > 4:
        return NotImplemented
    corners = [compute(builtin, corner) for corner in itertools.product(*ends)]
    if any(corner is NotImplemented for corner in corners):
        return NotImplemented
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    crosses_zero = builtin.name == "/" and np.any(np.sign(ends[1][0]) != np.sign(ends[1][-1]))
    if crosses_zero or (low.dtype.kind != "f" and (low != high).any()):
        raise NotExact(Obstacle.ROUNDING_DECIDES)
    return Blurred(low, high) if low.dtype.kind == "f" else low


def _is_safe(number: Any) -> bool:
    if type(number) is np.ndarray:
        return number.dtype.kind != "i" or np.abs(number).max() < _SAFE
    return type(number) is not int or abs(number) < _SAFE


def is_number(value: Any) -> bool:
    return isinstance(value, bool | int | float | np.ndarray)


def compute(builtin: Builtin, arguments: Sequence[Any]) -> Any:
    """The built-in's result, or NotImplemented if an argument is not made of numbers."""
    if any(type(argument) is Blurred for argument in arguments):
        return _enclosed(builtin, arguments)
    is_reduction = builtin.name in _REDUCTIONS and len(arguments) == 1
    numbers = arguments[0] if is_reduction else arguments
    if type(numbers) not in (list, tuple) or not all(
        is_number(number) or type(number) is str for number in numbers
    ):
        return NotImplemented
    if not any(type(number) is np.ndarray for number in numbers):
        return builtin.body(*arguments)
    result: Any = NotImplemented
    if builtin.name in _ON_ARRAYS and all(map(_is_safe, numbers)):
        with np.errstate(divide="raise", invalid="raise", over="ignore", under="ignore"):
            result = _ON_ARRAYS[builtin.name](*arguments)
    if result is NotImplemented:
        columns = (
            column.tolist() for column in np.broadcast_arrays(*(np.asarray(x, dtype=object) for x in numbers))
        )
        results = [
            builtin.body(list(row)) if is_reduction else builtin.body(*row)
            for row in zip(*columns, strict=True)
        ]
        result = np.array(results)
        if len(set(map(type, results))) > 1:
            raise NotExact(Obstacle.INFINITE_COUNTER)
    if result.dtype.kind == "f" and np.isnan(result).any():
        raise FloatingPointError
    if result.dtype.kind not in "bf" and (result.dtype.kind != "i" or np.abs(result).max() >= _SAFE):
        raise NotExact(Obstacle.LARGE_COUNTER)
    return result


def as_real(value: Any) -> Any:
    if type(value) is list:
        return [as_real(item) for item in value]
    if type(value) is np.ndarray:
        return value.astype(float)
    return float(value) if is_number(value) else value


def of_bag(node: ir.Call, arguments: Sequence[Any]) -> Any:
    length, ones = arguments[0] or Bag(0, 0)
    name, item = node.builtin.name, arguments[-1]
    if name == "append" and is_number(item) and np.all((item == 0) | (item == 1)):
        return Bag(length + 1, ones + (item == 1))
    if name == "mean" and np.all(length > 0):
        return ones / length
    if name in ("max", "min") and np.all(length > 0) and len(arguments) == 1:
        extreme = ones > 0 if name == "max" else ones == length
        return (
            extreme
            if node.type == types.BOOL
            else as_real(extreme)
            if node.type == types.REAL
            else extreme * 1
        )
    result = {"len": length, "sum": ones, "any": ones > 0, "all": ones == length}.get(name, _ORDER)
    return as_real(result) if node.type == types.REAL else result
