"""The holdout of a claim about this table, and the model that was asked at it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.data.dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd


@frozen(slots=False, eq=False)
class Holdout:
    dataset: Dataset
    # Gives the full fit. It fits again where a journal answered for that round.
    model: Callable[[], Any]
    # What the model that the user had already fitted predicts here, or None.
    users_predictions: NDArray[np.float64] | None
    # The segments that the user asked for, by name.
    segments: Mapping[str, object]

    @cached_property
    def frame(self) -> pd.DataFrame | None:
        """The points, where they have named columns."""
        import pandas as pd

        points = self.dataset.holdout_features()
        if hasattr(points, "to_pandas"):
            points = points.to_pandas()
        return points if isinstance(points, pd.DataFrame) else None

    @cached_property
    def truth(self) -> NDArray[Any] | None:
        """The points' labels, where they have one each."""
        targets = self.dataset.holdout_targets()
        if targets is None or len(self.dataset.target_columns) > 1:
            return None
        return np.asarray(targets).reshape(-1)
