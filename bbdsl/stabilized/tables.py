"""The user's X, y and weights, in a form from which a part can be taken that tells nothing of other rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from numpy.typing import NDArray
from scipy import sparse

from bbdsl.certificates.by_construction import StabilizeError
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.stabilized.digests import Words, row_digests


@frozen(eq=False)
class Part:
    X: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None


@frozen(eq=False)
class Table:
    x: Container
    y: NDArray[Any]
    weights: NDArray[np.float64] | None

    @classmethod
    def of(cls, X: Any, y: NDArray[Any], sample_weight: Any) -> Table:
        x = features_of(X)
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
        y = container_of(self.y, "y")
        return Part(
            self.x.isolated(self.x.take(positions)),
            y.isolated(y.take(positions)),
            None if self.weights is None else self.weights[positions],
        )


def features_of(X: Any) -> Container:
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


def _weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise StabilizeError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape != (rows,):
        raise StabilizeError(
            f"sample_weight must have one number for each of {rows:,} rows, not {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise StabilizeError("Each sample weight must be a finite number of at least 0.")
    if not weights.any():
        raise StabilizeError("Every sample weight is zero, so there is nothing to fit.")
    return weights
