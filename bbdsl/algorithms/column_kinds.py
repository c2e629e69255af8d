"""Which of a frame's columns hold texts, dates or numbers."""

from __future__ import annotations

import sys
from collections.abc import Hashable

import numpy as np

from bbdsl.foreign import Table

_FEW_CELLS = 20


def category_columns(X: Table) -> tuple[list[Hashable], list[Hashable]]:
    """The names of a frame's columns of texts or categories, and those of them that need converting."""
    polars, pandas = sys.modules.get("polars"), sys.modules.get("pandas")
    if polars is not None and isinstance(X, polars.DataFrame):
        kinds = (polars.String, polars.Categorical, polars.Enum)
        names = [name for name, dtype in X.schema.items() if isinstance(dtype, kinds)]
        return names, names
    if pandas is None or not isinstance(X, pandas.DataFrame):
        return [], []
    dtypes = list(X.dtypes.items())
    texts = {name for name, dtype in dtypes if pandas.api.types.is_string_dtype(dtype)}
    texts -= {*number_columns(X), *date_columns(X)}
    names = [name for name, dtype in dtypes if name in texts or isinstance(dtype, pandas.CategoricalDtype)]
    return names, [name for name in names if name in texts]


def date_columns(X: Table) -> list[Hashable]:
    """The names of a frame's columns of dates or durations."""
    polars, pandas = sys.modules.get("polars"), sys.modules.get("pandas")
    if polars is not None and isinstance(X, polars.DataFrame):
        kinds = (polars.Date, polars.Datetime, polars.Duration)
        return [name for name, dtype in X.schema.items() if isinstance(dtype, kinds)]
    if pandas is not None and isinstance(X, pandas.DataFrame):
        typed = [name for name, dtype in X.dtypes.items() if dtype.kind in "mM"]
        return typed + _objects_of(X, ("date", "datetime"))
    return []


def number_columns(X: Table) -> list[Hashable]:
    """The names of a pandas frame's columns of Python objects that are numbers or truth values."""
    return _objects_of(X, ("boolean", "decimal", "floating", "integer", "mixed-integer-float"))


def _objects_of(X: Table, kinds: tuple[str, ...]) -> list[Hashable]:
    return [name for name, cells in object_columns(X) if kind_of(cells) in kinds]


def kind_of(cells: Table) -> str:
    return str(sys.modules["pandas"].api.types.infer_dtype(cells))


def object_columns(X: Table) -> list[tuple[Hashable, Table]]:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame):
        return []
    return list(X.loc[:, [dtype == np.dtype(object) for dtype in X.dtypes]].items())


def spells_numbers(column: Table, blanks: tuple[str, ...]) -> bool:
    """Whether a column is of texts such as "37", which some boosters read as numbers, and of `blanks`."""
    if "categor" in str(column.dtype).lower() or str(column.dtype).startswith("Enum"):
        return False
    try:
        for cells in (column.head(_FEW_CELLS), column):
            texts = cells.to_numpy()
            texts[~np.isin(texts, blanks)].astype(np.float64)
    except (TypeError, ValueError):
        return False
    return True
