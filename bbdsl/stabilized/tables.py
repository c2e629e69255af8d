"""The user's X, y and weights, in a form from which a part can be taken that tells nothing of other rows."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from numpy.typing import NDArray
from scipy import sparse

from bbdsl.certificates.by_construction import StabilizeError
from bbdsl.data import row_values
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.errors import DataError
from bbdsl.foreign import Table
from bbdsl.stabilized.averaging import Numbers
from bbdsl.stabilized.digests import Words, row_digests

# Class labels of any kind, or numbers.
Targets = NDArray[np.generic]


@frozen(eq=False)
class Part:
    X: Table
    y: Targets
    weights: Numbers | None

    def coded_here(self) -> Part:
        """polars keeps the codes of categories in the process, so they are given where the part is fitted."""
        x = container_of(self.X, "X")
        return evolve(self, X=x.isolated(self.X)) if x.kind.startswith("polars") else self


@frozen(eq=False)
class WholeTable:
    x: Container
    y: Targets
    weights: Numbers | None

    @classmethod
    def of(cls, X: Table, y: Targets, sample_weight: object) -> WholeTable:
        x = features_of(_by_columns(X) if isinstance(X, pd.DataFrame) else X)
        if len(x) != len(y):
            raise StabilizeError(f"X has {len(x):,} rows, and y has {len(y):,}.")
        return cls(x, y, None if sample_weight is None else _weights(sample_weight, len(y)))

    def digests(self, seed: int) -> Words:
        weights = [] if self.weights is None else [self.weights]
        return row_digests([self.x.data, self.y, *weights], len(self.y), seed)

    def counted(self, positions: Index) -> Index:
        """Without the rows of weight 0, since many estimators fail on a class that weighs nothing."""
        return positions if self.weights is None else positions[self.weights[positions] > 0]

    def part(self, positions: Index) -> Part:
        X, y = self.x.take(positions), container_of(self.y, "y")
        return Part(
            X if self.x.kind.startswith("polars") else self.x.isolated(X),
            y.isolated(y.take(positions)),
            None if self.weights is None else self.weights[positions],
        )


def features_of(X: Table) -> Container:
    if isinstance(X, pd.DataFrame | pd.Series):
        # A label may be a row number, and then changes when an earlier row is dropped.
        X = X.reset_index(drop=True)
    elif sparse.issparse(X):
        X = X.tocsr(copy=True)
        X.sum_duplicates()
    elif hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    x = container_of(X, "X")
    if not len(x):
        raise StabilizeError("X has no rows.")
    return x


def _by_columns(X: pd.DataFrame) -> pd.DataFrame:
    """A part lies in memory as its table does, and another order would round every sum otherwise."""
    columns = {place: column for place, (_, column) in enumerate(X.reset_index(drop=True).items())}
    rebuilt = pd.DataFrame(columns, index=range(len(X)), copy=True).set_axis(X.columns, axis=1)
    rebuilt.attrs = X.attrs
    return rebuilt


def _weights(sample_weight: object, rows: int) -> Numbers:
    try:
        return row_values.weights(np.asarray(sample_weight), rows)
    except (DataError, ValueError) as error:
        # scikit-learn expects a ValueError.
        raise StabilizeError(str(error)) from error
