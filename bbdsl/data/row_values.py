"""Groups and weights: one value for each row of X, paired by position."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC, Container, Index, container_of
from bbdsl.data.containers.base import first_non_number
from bbdsl.errors import DataError
from bbdsl.foreign import Table


def group_codes(groups: Table, rows: int) -> tuple[Index, list[Hashable]]:
    """Each row's group, numbered in order of appearance, and the groups' names."""
    import pandas as pd

    table = _one_column(groups, rows, "groups")
    cells: Table = table.data if table.kind.startswith("pandas") else table.column(table.data, 0)
    cells = cells.iloc[:, 0] if cells.ndim == 2 else cells
    try:
        codes, found = pd.factorize(cells)
    except TypeError as error:
        raise DataError(f"groups must hold numbers, texts or dates: {error}.") from error
    names = pd.Index(found, tupleize_cols=False).tolist()
    texts = [] if found.dtype.kind in NUMERIC else [name for name in names if isinstance(name, str)]
    blank = [names.index(name) for name in texts if not name.strip()]
    is_missing = np.isin(codes, [-1, *blank])
    refuse_rows(is_missing, "groups is missing", "Give each row a group, or remove those rows.")
    if 0 < len(texts) < len(names):
        other = next(name for name in names if not isinstance(name, str))
        raise DataError(
            f"groups mixes texts, such as {texts[0]!r}, with other values, such as {other!r}, so one group "
            "could pass for two. Convert them all to one type."
        )
    return codes.astype(np.int64, copy=False), names


def is_in_another_order(values: Table, x: Container) -> bool:
    """Whether pairing them with X by label, as pandas does, differs from pairing them by position."""
    if not (hasattr(values, "iloc") and x.kind.startswith("pandas")):
        return False
    theirs, ours = values.index, x.data.index
    if len(theirs) != len(ours) or theirs.equals(ours) or not (theirs.is_unique and ours.is_unique):
        return False
    if theirs.nlevels != ours.nlevels or (places := theirs.get_indexer(ours)).min(initial=0) < 0:
        return False
    by_position = np.asarray(values)
    return not np.array_equal(by_position[places], by_position)


def another_order_error(name: str) -> DataError:
    return DataError(
        f"{name} has the labels of X's index, but in another order. Give {name}.loc[X.index] to pair "
        f"them by label, or {name}.set_axis(X.index) to pair them by position."
    )


def weights(sample_weight: Table, rows: int) -> NDArray[np.float64]:
    table = _one_column(sample_weight, rows, "sample_weight")
    cells = table.column(table.data, 0)
    if (cell := first_non_number(cells)) is not None:
        raise DataError(f"sample_weight holds {cell!r}, which is not a number.")
    numbers = cells.astype(np.float64)
    refuse_rows(~np.isfinite(numbers), "sample_weight is missing or not finite", "Give each row a weight.")
    refuse_rows(numbers < 0, "sample_weight is negative", "A weight is 0 or more.")
    if rows and not numbers.any():
        raise DataError("sample_weight is zero in every row.")
    return numbers


def _one_column(values: Table, rows: int, name: str) -> Container:
    if isinstance(values, str):
        raise DataError(f"{name} takes one value for each row, not a column's name. Give X[{values!r}].")
    table = container_of(values, name)
    if len(table) != rows:
        raise DataError(f"X has {rows:,} rows and {name} has {len(table):,}. Give one value for each row.")
    if len(table.names) != 1:
        raise DataError(f"{name} has {len(table.names):,} columns. Give one value for each row.")
    return table


def refuse_rows(bad: NDArray[np.bool_], problem: str, fix: str) -> None:
    if bad.any():
        raise DataError(
            f"{problem} in {bad.sum():,} of {len(bad):,} rows, first in row {bad.argmax() + 1:,} "
            f"(counting data rows from 1). {fix}"
        )
