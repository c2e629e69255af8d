"""What the refits did to each holdout point and segment. These are estimates, with no guarantee."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.claims.claim import Claim
from bbdsl.foreign import Table
from bbdsl.results.accuracy import accuracy_of
from bbdsl.results.holdout import Holdout, one_for_each_point
from bbdsl.results.provenance import Provenance
from bbdsl.runtime.record import Shipped

if TYPE_CHECKING:
    import pandas as pd

Numbers = NDArray[np.float64]

# A column with more values than this is cut at its quartiles, or left out if it holds text.
_MOST_SEGMENTS = 50
_FEW_NUMBERS = 8
_MOST_COLUMNS = 200
_SMALLEST_SEGMENT = 20


class Reproduction(NamedTuple):
    """How the full fit compares on the holdout with the model that the user had already fitted."""

    matches: bool
    largest_difference: float


@frozen(slots=False, eq=False)
class TableFindings:
    claim: Claim
    # None where one was sought and none was found.
    epsilon: float | None
    facts: Provenance
    shipped: Shipped
    # One array for each refit.
    distances: list[Numbers]
    holdout: Holdout | None

    @cached_property
    def scores(self) -> tuple[Numbers, Numbers, Numbers]:
        """The full fit's number at each point, and the least and the greatest among the refits.

        Of two classes it is the second's probability, and of more, the likeliest's. Of any other vector
        it is the entry that varied most.
        """
        shipped = self.shipped
        arrays = shipped.predictions, shipped.low, shipped.high
        if shipped.predictions.ndim == 1:
            return arrays
        if self.facts.output != "probabilities":
            entry = (shipped.high - shipped.low).argmax(axis=1)
        elif shipped.predictions.shape[1] == 2:
            entry = np.ones(len(shipped.predictions), np.intp)
        else:
            entry = shipped.predictions.argmax(axis=1)
        prediction, low, high = (array[np.arange(len(entry)), entry] for array in arrays)
        return prediction, low, high

    @cached_property
    def points(self) -> pd.DataFrame:
        """`moved` is the share of refits in which the point moved. It is NaN where the measure ignores it."""
        import pandas as pd

        prediction, low, high = self.scores
        output, columns = self.facts.output, dict[str, object]()
        if output == "labels":
            columns["prediction"] = self._named(prediction)
        else:
            columns = {"prediction": prediction, "low": low, "high": high}
            if output == "probabilities" and self.shipped.predictions.shape[1:] > (2,):
                columns["class"] = self._named(self.shipped.predictions.argmax(axis=1))
        total, largest, moves = np.zeros((3, len(prediction)))
        for distances in self.distances:
            spread = self.claim.measure.by_point(self.shipped.predictions, distances, output)
            total += spread
            largest = np.maximum(largest, spread)
            moves += np.where(np.isnan(spread), np.nan, spread > self.claim.epsilon)
        refits = len(self.distances) or np.nan
        if self.claim.measure.uses_epsilon(output):
            columns |= {"mean_move": total / refits, "largest_move": largest}
        elif output != "labels":
            columns["largest_move"] = np.maximum(high - prediction, prediction - low)
        columns["moved"] = np.nan if self.epsilon is None else moves / refits
        return pd.DataFrame(columns, index=self._index())

    def _named(self, codes: NDArray[np.generic]) -> list[object]:
        classes = self.facts.classes
        return [classes[int(code)] if 0 <= code < len(classes) else code for code in codes.tolist()]

    def _index(self) -> Any:
        points = None if self.holdout is None else self.holdout.dataset.holdout_features()
        index = getattr(points, "index", None)
        return self.facts.set_aside if index is None or callable(index) else index

    def by(self, segments: Table) -> pd.DataFrame:
        """One row a segment, the one that moved most often first."""
        summaries = {"prediction": "mean", "mean_move": "mean", "largest_move": "max", "moved": "mean"}
        if self.facts.output == "labels":
            del summaries["prediction"]
        points = self.points.reset_index(drop=True)
        frame = None if self.holdout is None else self.holdout.frame
        values = one_for_each_point(segments, frame, len(points), self.facts.rows, self.facts.set_aside)
        grouped = points.groupby(values.rename(None), dropna=False, observed=True, sort=False)
        table = grouped.agg({name: how for name, how in summaries.items() if name in points})
        table.insert(0, "points", grouped.size())
        return table.sort_values("moved", ascending=False, kind="stable").rename_axis(values.name)

    @cached_property
    def segments(self) -> pd.DataFrame | None:
        """`by` for each segment that the user named or else, without the smallest, for each column."""
        import pandas as pd

        if self.holdout is None:
            return None
        asked, frame, tables = self.holdout.segments, self.holdout.frame, []
        columns = [] if frame is None else list(frame.iloc[:, :_MOST_COLUMNS].items())
        for name, column in list(asked.items()) or columns:
            if (segments := _segments_of(column, len(column) if asked else _MOST_SEGMENTS)) is not None:
                table = self.by(segments).rename_axis("segment").reset_index()
                names = table["segment"].astype(object).fillna("(missing)").map(str)
                tables.append(table.assign(segment=names, column=str(name)))
        if not tables:
            return None
        found = pd.concat(tables).set_index(["column", "segment"])
        order = [name for name in ("moved", "mean_move") if name in found]
        smallest = 1 if asked else _SMALLEST_SEGMENT
        return found[found["points"] >= smallest].sort_values(order, ascending=False)

    @cached_property
    def accuracy(self) -> dict[str, float]:
        """The full fit's scores by name, where the holdout has labels."""
        truth = None if self.holdout is None else self.holdout.truth
        if truth is None:
            return {}
        return accuracy_of(self.shipped.predictions, truth, self.facts.output, self.facts.classes)

    @cached_property
    def reproduces(self) -> Reproduction | None:
        """None where the user's model was not fitted."""
        theirs = None if self.holdout is None else self.holdout.users_predictions
        if theirs is None:
            return None
        ours = self.shipped.predictions
        difference = float(abs(ours - theirs).max()) if ours.shape == theirs.shape else np.inf
        return Reproduction(not differ_beyond_rounding(ours, theirs), difference)


def _segments_of(column: pd.Series, most: int) -> pd.Series | None:
    import pandas as pd

    try:
        distinct = column.nunique()
    except TypeError:  # Its cells are lists or the like.
        return None
    if column.dtype.kind in "iufmM" and distinct > _FEW_NUMBERS:
        ranks = column.rank(method="min", pct=True).to_numpy(np.float64, na_value=np.nan)
        quarter = pd.Series(np.ceil(4 * ranks))
        parts = column.groupby(quarter.to_numpy())
        return quarter.map({key: f"{_short(part.min())} to {_short(part.max())}" for key, part in parts})
    return column if 1 < distinct <= most else None


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value).removesuffix(" 00:00:00")
