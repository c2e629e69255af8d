"""Tells a setting for a column, a class or a category that is called "seed" from a seed."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from bbdsl.algorithms.column_kinds import category_columns
from bbdsl.foreign import Table


class TableWords:
    def __init__(self, X: Table = None, y: Table = None) -> None:
        self._X, self._y = X, y

    def explain(self, key: object, keys: Collection[object]) -> bool:
        """Whether this key of a dict names a column, or most of its keys are names or texts in the table."""
        columns = set(getattr(self._X, "columns", ()))
        # A booster's settings have a "seed", whatever the columns are called.
        if key in columns and key != "seed":
            return True
        return 2 * len((columns | self._texts) & set(keys)) > len(keys)

    @cached_property
    def _texts(self) -> set[str]:
        X = self._X
        tables = [X[name] for name in category_columns(X)[0]] if hasattr(X, "columns") else [X]
        arrays = (np.asarray(table) for table in (*tables, self._y) if hasattr(table, "shape"))
        cells = (cell for array in arrays if array.dtype.kind in "OUT" for cell in array.ravel().tolist())
        return {cell for cell in cells if isinstance(cell, str)}
