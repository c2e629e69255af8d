"""The holdout of a claim about this table, and the model that was asked at it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike, NDArray

from bbdsl.data.dataset import Dataset
from bbdsl.errors import RequestError
from bbdsl.foreign import Estimator, Table
from bbdsl.phrases import did_you_mean

if TYPE_CHECKING:
    import pandas as pd


@frozen(slots=False, eq=False)
class FullFit:
    """Made when it is first wanted, since it must be fitted again where a journal answered for its round."""

    _make: Callable[[], Any]

    @cached_property
    def model(self) -> Estimator:
        return self._make()

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        # A fitted function is usually a closure, which `pickle` itself cannot take.
        return FullFit, (partial(pickle.loads, cloudpickle.dumps(self.model)),)


@frozen(slots=False, eq=False)
class Holdout:
    dataset: Dataset
    full_fit: FullFit
    # What the model that the user had already fitted predicts here, or None.
    users_predictions: NDArray[np.float64] | None
    # The segments that the user asked for, by name.
    segments: Mapping[str, pd.Series]

    @cached_property
    def frame(self) -> pd.DataFrame | None:
        return _frame_of(self.dataset)

    @cached_property
    def truth(self) -> NDArray[np.generic] | None:
        """The points' labels, where they have one each."""
        targets = self.dataset.holdout_targets()
        if targets is None or len(self.dataset.target_columns) > 1:
            return None
        return np.asarray(targets).reshape(-1)


def _frame_of(dataset: Dataset) -> pd.DataFrame | None:
    """The holdout's points, where they have named columns."""
    import pandas as pd

    points = dataset.holdout_features()
    if hasattr(points, "to_pandas"):
        points = points.to_pandas()
    return points if isinstance(points, pd.DataFrame) else None


def segments_by_name(given: Any, dataset: Dataset) -> dict[str, pd.Series]:
    """From the option `segments`. Raises if one does not fit the holdout."""
    if given is None or (isinstance(given, Mapping) and not given):
        return {}
    if not dataset.is_table:
        raise RequestError("Segments divide this table's holdout. Leave out n, or leave out the segments.")
    if isinstance(given, str):
        given = [given]
    if isinstance(given, list | tuple) and len(given) < dataset.unlabeled:
        given = {str(name): name for name in given}
    elif not isinstance(given, Mapping):
        given = {getattr(given, "name", None) or "segment": given}
    frame, set_aside = _frame_of(dataset), dataset.holdout_positions
    return {
        str(name): one_for_each_point(values, frame, dataset.unlabeled, dataset.labeled, set_aside)
        for name, values in given.items()
    }


def one_for_each_point(
    segments: Table, frame: pd.DataFrame | None, points: int, training_rows: int, set_aside: ArrayLike | None
) -> pd.Series:
    """From a column's name, a value for each point, or one for each row of the whole table."""
    import pandas as pd

    if isinstance(segments, str):
        if frame is None or segments not in frame:
            known = [] if frame is None else map(str, frame.columns)
            hint = did_you_mean(segments, known, "Give one value for each holdout point.")
            raise RequestError(f"The holdout has no column {segments!r}. {hint}")
        segments = frame[segments]
    if np.ndim(segments) != 1:
        raise RequestError("Give a column's name, or one value for each holdout point.")
    values = pd.Series(segments.to_pandas() if hasattr(segments, "to_pandas") else segments)
    if set_aside is not None and len(values) == training_rows + points:
        values = values.iloc[set_aside]
    if len(values) != points:
        raise RequestError(f"The holdout has {points:,} points, but {len(values):,} segments were given.")
    if not all(map(pd.api.types.is_hashable, values if values.dtype == object else ())):
        raise RequestError("A segment is named by a number or a text, not by a list or the like.")
    return values.reset_index(drop=True)
