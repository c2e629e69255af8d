"""The containers that a table may come in, behind one interface."""

from __future__ import annotations

import sys

import numpy as np

from bbdsl.data.containers.arrays import ArrayContainer, SparseContainer
from bbdsl.data.containers.base import NUMERIC, Cells, Container, Index
from bbdsl.data.containers.lists import ListContainer
from bbdsl.errors import DataError
from bbdsl.foreign import Table

__all__ = [
    "NUMERIC",
    "ArrayContainer",
    "Cells",
    "Container",
    "Index",
    "SparseContainer",
    "container_of",
]


def container_of(data: Table, role: str) -> Container:
    library = {cls.__module__.partition(".")[0] for cls in type(data).__mro__}
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise DataError(f"{role} has masked cells. Fill them first, for instance with .filled(np.nan).")
    if isinstance(data, np.ndarray) and data.ndim:
        return ArrayContainer(np.asarray(data))
    if isinstance(data, list | tuple | range):
        return ListContainer(data)
    if "pandas" in library:
        from bbdsl.data.containers.pandas_frames import PandasContainer

        return PandasContainer(data)
    if "polars" in library and type(data).__name__ != "LazyFrame":
        from bbdsl.data.containers.polars_frames import PolarsContainer

        return PolarsContainer(data)
    if "scipy" in library and sys.modules["scipy.sparse"].issparse(data) and data.ndim == 2:
        return SparseContainer(data)
    if isinstance(data, str):
        raise DataError(
            f"{role} is a str, but it takes values and not a name. Read a file first. For a column, give "
            f"table[{data!r}], and leave that column out of X."
        )
    raise DataError(
        f"{role} is a {type(data).__name__}. Give a numpy array, a pandas or polars frame (collected, "
        "if it is lazy), a scipy sparse matrix or a list, with one entry per row."
    )
