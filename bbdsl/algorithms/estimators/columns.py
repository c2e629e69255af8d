"""Columns that need converting: texts and dates for a booster, and those of a precomputed kernel."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from attrs import define, field, frozen
from numpy.typing import NDArray

from bbdsl.foreign import Estimator, Table

# CatBoost takes no missing cell among categories.
_MISSING = "(missing)"


@define
class BoosterColumns:
    """Makes a pandas frame that a booster can read: dates become days, and texts become categories.

    The first frame, the training rows, gives the lists of categories. So no fit learns which values the
    rest of the table holds, and a value that its rows lack is a missing cell.
    """

    texts: list[Hashable]
    dates: list[Hashable]
    numbers: list[Hashable]
    # CatBoost wants the texts themselves, with no missing cell.
    keep_texts: bool
    _dtypes: dict[Hashable, Table] = field(factory=dict, init=False)

    def __call__(self, X: Table) -> Table:
        if hasattr(X, "to_pandas"):
            self._keep_enums(X)
            # A polars category's list is shared by the whole table.
            frame = X.cast(dict.fromkeys(self.texts, sys.modules["polars"].String)).to_pandas()
        else:
            frame = X.copy(deep=False)
        for name in self.dates:
            frame[name] = _days(frame[name])
        for name in self.numbers:
            frame[name] = _numbers(frame[name])
        for name in self.texts:
            frame[name] = _texts(frame[name]) if self.keep_texts else self._categories(name, frame[name])
        return frame

    def _keep_enums(self, X: Table) -> None:
        """XGBoost can read one itself, and tells a level that its rows lack from a missing cell."""
        import pandas as pd

        for name in self.texts:
            if name not in self._dtypes and isinstance(dtype := X.schema[name], sys.modules["polars"].Enum):
                self._dtypes[name] = pd.CategoricalDtype(dtype.categories.to_list() or [""])

    def _categories(self, name: Hashable, column: Table) -> Table:
        import pandas as pd

        if name not in self._dtypes:
            # XGBoost fails on a column with no category at all.
            self._dtypes[name] = pd.Categorical(column if column.notna().any() else [""]).dtype
        dtype = self._dtypes[name]
        return pd.Categorical.from_codes(dtype.categories.get_indexer(column), dtype=dtype)


def _numbers(column: Table) -> Table:
    import pandas as pd

    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _texts(column: Table) -> Table:
    return column.astype(object).where(column.notna(), _MISSING).astype(str)


def _days(column: Table) -> Table:
    import pandas as pd

    if column.dtype.kind != "m":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return (column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


@frozen(eq=False)
class KernelColumns:
    """Keeps the columns of a precomputed kernel that belong to the training rows."""

    positions: NDArray[np.int64]

    def __call__(self, X: Table) -> Table:
        if hasattr(X, "iloc"):
            return X.iloc[:, self.positions].to_numpy()
        return (X.tocsr() if hasattr(X, "tocsr") else np.asarray(X))[:, self.positions]


class WithColumns:
    """A fitted estimator that takes X as the user has it. All else is the estimator's own."""

    _TAKE_X = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score", "transform")

    def __init__(self, estimator: Estimator, convert: Callable[[Table], Table]) -> None:
        self.estimator, self.convert = estimator, convert

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "estimator" not in vars(self):
            raise AttributeError(name)
        member = getattr(self.estimator, name)
        if name not in self._TAKE_X:
            return member
        return lambda X, *arguments, **options: member(self.convert(X), *arguments, **options)

    def __repr__(self) -> str:
        return f"WithColumns({self.estimator!r})"


def unwrapped(fitted: Estimator) -> Estimator:
    while isinstance(fitted, WithColumns):
        fitted = fitted.estimator
    return fitted
