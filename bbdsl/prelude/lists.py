"""Lists, and the indexing that they share with rows. A list is never changed once built."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sized
from typing import TypeVar

from bbdsl import limits
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.prelude.builtin import Work, builtin
from bbdsl.prelude.numbers import Scalar, checked
from bbdsl.rows import Rows

Item = TypeVar("Item")

_EXTREME = (
    "(xs: list[int]) -> int",
    "(xs: list[real]) -> real",
    "(xs: list[bool]) -> bool",
    "(a: int, b: int, ...) -> int",
    "(a: real, b: real, ...) -> real",
)


def check_length(length: float) -> None:
    if length > limits.LIST_LENGTH:
        raise LimitError(f"This list is longer than the limit of {limits.LIST_LENGTH:,} items.")


def check_count(count: float, what: str) -> None:
    if type(count) is not int or count < 0:
        raise EvaluationError(f"{what} must be a finite number that is at least 0, not {show(count)}.")


def show(number: Scalar) -> str:
    """A number for a message, however large it is."""
    if type(number) is int and number.bit_length() > 64:
        return f"about {'-' if number < 0 else ''}10^{round(math.log10(abs(number)))}"
    return f"{number:,}" if type(number) is int else f"{float(number):g}"


@builtin(
    "[]",
    "Operators",
    "(xs: list[T], i: int) -> T",
    "(xs: rows, i: int) -> rows",
    "(xs: points, i: int) -> points",
    work=Work.CONSTANT,
)
def index(xs: list[Item] | Rows, i: int) -> Item | Rows:
    """`xs[i]`, counting from 0. Of rows, it is that one row."""
    if not 0 <= i < len(xs):
        raise EvaluationError(
            f"Index {show(i)} is out of range: there are {len(xs):,} items, counted from 0."
        )
    return xs[i] if isinstance(xs, list) else xs[i : i + 1]


@builtin(
    "[:]",
    "Operators",
    *(
        f"(xs: {kind}, a: int{end}) -> {kind}"
        for kind in ("list[T]", "rows", "points")
        for end in ("", ", b: int")
    ),
    work=Work.COPIES,
)
def part(xs: list[Item] | Rows, a: int, b: int | None = None) -> list[Item] | Rows:
    """`xs[a:b]`, from 0 with the end excluded. Either bound may be left out."""
    size = len(xs)
    if b is None:
        b = size
    if not 0 <= a <= b <= size:
        raise EvaluationError(f"The slice [{show(a)}:{show(b)}] is out of range: there are {size:,} items.")
    return xs[a:b]


@builtin("len", "Numbers", "(xs: list[T]) -> int", "(xs: points) -> int", work=Work.CONSTANT)
def length(xs: Sized) -> int:
    """The number of items or rows. It reads no value."""
    return len(xs)


@builtin("sum", "Numbers", "(xs: list[int]) -> int", "(xs: list[real]) -> real", "(xs: list[bool]) -> int")
def total(xs: list[Scalar]) -> Scalar:
    """The sum. Of bools, the number that are true."""
    # A plain loop, because `sum` rounds floats differently from one Python to the next.
    result: Scalar = 0
    for x in xs:
        result = result + x
    return checked(result)


@builtin("mean", "Numbers", "(xs: list[real]) -> real", "(xs: list[bool]) -> real")
def mean(xs: list[Scalar]) -> Scalar:
    """The average. Of bools, the share that are true."""
    return total.body(_some(xs, "mean")) / len(xs)


@builtin("min", "Numbers", *_EXTREME)
def least(first: Scalar | list[Scalar], *more: Scalar) -> Scalar:
    """The least of a list, or of several numbers."""
    return min(_some(first, "min") if isinstance(first, list) else [first, *more])


@builtin("max", "Numbers", *_EXTREME)
def greatest(first: Scalar | list[Scalar], *more: Scalar) -> Scalar:
    """The greatest of a list, or of several numbers."""
    return max(_some(first, "max") if isinstance(first, list) else [first, *more])


def _some(xs: list[Scalar], name: str) -> list[Scalar]:
    if not xs:
        raise EvaluationError(f"An empty list has no {name}.")
    return xs


@builtin("sort", "Numbers", "(xs: list[int]) -> list[int]", "(xs: list[real]) -> list[real]", reserved=False)
def ascending(xs: list[Scalar]) -> list[Scalar]:
    """The numbers from the least to the greatest."""
    return sorted(xs)


any_true = builtin("any", "Numbers", "(xs: list[bool]) -> bool", doc="Whether at least one is true.")(any)
all_true = builtin("all", "Numbers", "(xs: list[bool]) -> bool", doc="Whether none is false.")(all)


@builtin(
    "range",
    "Numbers",
    "(end: int) -> list[int]",
    "(start: int, end: int) -> list[int]",
    "(start: int, end: int, step: int) -> list[int]",
    stays_a_call=True,
)
def counting(*bounds: int) -> list[int]:
    """The ints from `start` (0 if left out) up to `end`, which is excluded."""
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if step == 0 or any(type(bound) is not int for bound in bounds):
        raise EvaluationError("range needs finite bounds and a step that is not 0.")
    check_length(-((start - end) // step))
    return list(range(start, end, step))


@builtin("append", "Numbers", "(xs: list[T], x: T) -> list[T]", work=Work.COPIES)
def append(xs: list[Item], x: Item) -> list[Item]:
    """A new list: xs, then x."""
    check_length(len(xs) + 1)
    return [*xs, x]


@builtin("grid", "Looking at data", "(column: list[value], ...) -> list[value]", reserved=False)
def grid(*columns: list[Item]) -> list[list[Item]]:
    """Every combination of one value from each list: a space of several columns."""
    check_length(math.prod(map(len, columns)) * len(columns))
    if any(type(value) is list for column in columns for value in column):
        raise EvaluationError("Each list given to grid holds the plain values of one column.")
    return [list(cell) for cell in itertools.product(*columns)]
