"""What the built-ins need from a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from bbdsl.rows import Changed, Rows


class RoundValue(Protocol):
    """A round as a script holds it."""

    @property
    def data(self) -> Rows: ...

    @property
    def seed(self) -> float: ...

    @property
    def points(self) -> Rows: ...


class ModelHandle(Protocol):
    """A fitted model as a script holds it. Only the host can look inside."""


class Host(Protocol):
    def take(self, pool: str, count: int) -> Rows:
        """The next unused rows of "labeled" or "unlabeled". Ends the run if there are too few."""

    def whole_pool(self, pool: str) -> Rows: ...

    def table(self) -> Rows: ...

    def holdout(self) -> Rows: ...

    def fresh_change(self, full: RoundValue) -> Changed: ...

    def next_change(self, full: RoundValue) -> Changed:
        """Ends the run once every change has been given."""

    def coin(self, chance: float) -> bool: ...

    def uniform(self) -> float: ...

    def permutation(self, size: int, count: int | None = None) -> NDArray[np.int64]:
        """The ints below `size` in random order, or `count` of them in time that `size` does not add to."""

    def integers(self, below: int, count: int) -> NDArray[np.int64]: ...

    def labels(self, rows: Rows) -> list[float]: ...

    def column(self, rows: Rows, name: str | int) -> list[float]: ...

    def text_column(self, rows: Rows, name: str | int) -> list[str]: ...

    def predictions(self, fitted: RoundValue) -> Sequence[SupportsFloat]: ...

    def unstable(self, first: RoundValue, second: RoundValue) -> float: ...

    def distances(self, first: RoundValue, second: RoundValue) -> list[float]: ...

    def model(self, fitted: RoundValue) -> ModelHandle: ...

    def predict(self, model: ModelHandle, points: Rows) -> Sequence[SupportsFloat]: ...

    def attribute(self, model: ModelHandle, name: str) -> list[float]: ...
