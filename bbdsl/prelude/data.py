"""Drawing, rearranging and reading rows; seeds and coins."""

from __future__ import annotations

from collections.abc import Sized
from typing import TypeVar

import numpy as np

from bbdsl import limits
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.prelude.builtin import Effect, Work, builtin
from bbdsl.prelude.host import Host
from bbdsl.prelude.lists import check_count, check_length, show
from bbdsl.rows import Rows, TableFact

Joinable = TypeVar("Joinable", Rows, list[object])


def _keeps_kind(rest: str = "") -> tuple[str, ...]:
    return tuple(f"(rows: {kind}{rest}) -> {kind}" for kind in ("rows", "points"))


def _check_rows(count: int) -> None:
    if count > limits.ROWS_LENGTH:
        raise LimitError(f"This makes more rows than the limit of {limits.ROWS_LENGTH:,}.")


def _check_one_each(rows: Sized, values: Sized, name: str) -> None:
    if len(rows) != len(values):
        raise EvaluationError(
            f"{name} needs one value for each row, but got {len(values):,} for {len(rows):,}."
        )


@builtin("take", "Fresh data", *_keeps_kind(", k: int"), effect=Effect.DRAWS_ROWS)
def take(host: Host, pool: str, k: int) -> Rows:
    """The next k unused rows of `labeled` or `unlabeled`. Past the end of the pool, the test stops."""
    check_count(k, "The number of rows to take")
    return host.take(pool, k)


@builtin("pool", "Operators", "(name: string) -> points", effect=Effect.READS_POOL, reserved=False)
def pool(host: Host, name: str) -> Rows:
    """`labeled` or `unlabeled` as a value: the whole pool, all of which then counts as used."""
    return host.whole_pool(name)


@builtin("drop", "Derived data", *_keeps_kind())
def drop(rows: Rows) -> Rows:
    """The rows without the last one."""
    if not len(rows):
        raise EvaluationError("There is no row to drop.")
    return rows[:-1]


@builtin("sample", "Derived data", *_keeps_kind(", k: int"), effect=Effect.REARRANGES, work=Work.ROWS)
def sample(host: Host, rows: Rows, k: int) -> Rows:
    """k of the rows, in random order, without replacement."""
    check_count(k, "The number of rows to sample")
    if k > len(rows):
        raise EvaluationError(f"Cannot sample {show(k)} of {len(rows):,} rows without replacement.")
    return rows[host.permutation(len(rows), k)]


@builtin("bootstrap", "Derived data", *_keeps_kind(", k: int"), effect=Effect.REARRANGES, work=Work.ROWS)
def bootstrap(host: Host, rows: Rows, k: int) -> Rows:
    """k of the rows, drawn with replacement."""
    check_count(k, "The number of rows to draw")
    _check_rows(k)
    if not len(rows):
        raise EvaluationError("There are no rows to draw from.")
    return rows[host.integers(len(rows), k)]


@builtin("shuffle", "Derived data", *_keeps_kind(), effect=Effect.REARRANGES, work=Work.ROWS)
def shuffle(host: Host, rows: Rows) -> Rows:
    """The same rows in random order."""
    return rows[host.permutation(len(rows))]


@builtin(
    "concat",
    "Derived data",
    "(a: rows, b: rows) -> rows",
    "(a: points, b: points) -> points",
    "(a: list[T], b: list[T]) -> list[T]",
    work=Work.ROWS,
)
def concat(a: Joinable, b: Joinable) -> Joinable:
    """a, then b."""
    (check_length if type(a) is list else _check_rows)(len(a) + len(b))
    return a + b


@builtin(
    "labels",
    "Derived data",
    "(rows: rows) -> list[real]",
    effect=Effect.INSPECTS,
    reveals=(TableFact.CLASS_CODES,),
)
def labels(host: Host, rows: Rows) -> list[float]:
    """The rows' labels. Classes that are not numbers read as 0, 1, 2, ... in sorted order."""
    check_length(len(rows))
    return host.labels(rows)


@builtin(
    "relabel", "Derived data", "(rows: points, ys: list[value]) -> rows", reveals=(TableFact.CLASS_CODES,)
)
def relabel(rows: Rows, ys: list[object]) -> Rows:
    """The same points with the labels ys."""
    _check_one_each(rows, ys, "relabel")
    return rows.relabeled(ys)


@builtin("fresh_seed", "Randomness", "() -> real", effect=Effect.DRAWS_SEED)
def fresh_seed(host: Host) -> float:
    """A new seed ξ, uniform on [0, 1]."""
    return host.uniform()


@builtin("uniform", "Randomness", "() -> real", effect=Effect.DRAWS_SEED)
def uniform(host: Host) -> float:
    """A random number, uniform on [0, 1]."""
    return host.uniform()


@builtin("coin", "Randomness", "(p: real) -> bool", effect=Effect.TOSSES_COIN)
def coin(host: Host, p: float) -> bool:
    """True with chance p."""
    if not 0 <= p <= 1:
        raise EvaluationError(f"A coin's chance must be from 0 to 1, not {show(p)}.")
    return host.coin(p)


@builtin(
    "column",
    "Looking at data",
    "(rows: points, name: string) -> list[real]",
    "(rows: points, position: int) -> list[real]",
    effect=Effect.INSPECTS,
)
def column(host: Host, rows: Rows, name: str | int) -> list[float]:
    """One column of numbers, by name or by position from 0."""
    check_length(len(rows))
    return host.column(rows, name)


@builtin(
    "text_column",
    "Looking at data",
    "(rows: points, name: string) -> list[string]",
    "(rows: points, position: int) -> list[string]",
    effect=Effect.INSPECTS,
    reserved=False,
)
def text_column(host: Host, rows: Rows, name: str | int) -> list[str]:
    """One column as text."""
    check_length(len(rows))
    return host.text_column(rows, name)


@builtin("filter", "Looking at data", *_keeps_kind(", keep: list[bool]"))
def keep_where(rows: Rows, keep: list[bool]) -> Rows:
    """The rows at which `keep` is true."""
    _check_one_each(rows, keep, "filter")
    return rows[np.array(keep, dtype=bool)]


@builtin("sort_by", "Looking at data", *_keeps_kind(", keys: list[real]"))
def sort_by(rows: Rows, keys: list[float]) -> Rows:
    """The rows from the least key to the greatest. Ties keep their order."""
    _check_one_each(rows, keys, "sort_by")
    return rows[np.argsort(np.array(keys, dtype=float), kind="stable")]


@builtin("point", "Looking at data", "(x: value) -> points")
def point(x: object) -> Rows:
    """One new point. With several columns, x is a list with a value for each."""
    return Rows.made([x])


@builtin(
    "rows_from",
    "Looking at data",
    "(xs: list[value], ys: list[value]) -> rows",
    reveals=(TableFact.CLASS_CODES,),
)
def rows_from(xs: list[object], ys: list[object]) -> Rows:
    """New rows from their xs and their labels."""
    _check_one_each(xs, ys, "rows_from")
    return Rows.made(xs, ys)
