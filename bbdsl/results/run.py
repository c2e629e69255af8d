"""What a run found."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from attrs import astuple, fields, frozen
from numpy.typing import NDArray

from bbdsl.certificates.tested import Judgement
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.errors import RequestError
from bbdsl.foreign import Estimator, Table
from bbdsl.planning.analysis import Analysis
from bbdsl.results.holdout import Holdout
from bbdsl.results.moves import Moves
from bbdsl.results.provenance import Provenance
from bbdsl.results.table import TableFindings
from bbdsl.runtime.record import RoundRecord, Used
from bbdsl.stats import bounds

if TYPE_CHECKING:
    import pandas as pd


@frozen(repr=False, slots=False, eq=False, kw_only=True)
class RunResult(Judgement):
    """A judgement, with what describes it. `test` and `analysis` hold the ε that was found, if any."""

    test: ConfiguredScript
    analysis: Analysis
    facts: Provenance
    # For a claim about this table. None where the table was not at hand, as in `verify`.
    holdout: Holdout | None = None

    @property
    def epsilon_found(self) -> bool:
        return self.seeks_epsilon

    @property
    def uses_epsilon(self) -> bool:
        return self.claim.measure.uses_epsilon(self.output)

    @property
    def is_exact(self) -> bool:
        """Whether the verdict comes from trying every change."""
        return self.exact_instability is not None and self.outcome != "undecided"

    @property
    def used(self) -> Used:
        return self.record.used

    @property
    def ended_by(self) -> str:
        return self.record.ended_by

    @property
    def constant(self) -> bool:
        """Whether the predictions were seen not to depend on the point."""
        return bool(self.record.constant)

    @property
    def one_sided(self) -> bool:
        """Whether the measure has a cut-off that no score ever came to."""
        scores, cutoff = self.record.score_range, self.claim.measure.crossed_at
        return scores is not None and cutoff is not None and not scores[0] <= cutoff <= scores[1]

    @property
    def unchanged(self) -> bool:
        """Whether every refit gave the very numbers of its full fit, where that could be a slip."""
        # A library's labels often outlast a dropped row.
        is_odd = self.output != "labels" or self.own_code or self.claim.change.reseeds
        return is_odd and bool(self.record.comparisons) and not self.record.refits_differ

    @property
    def within_epsilon(self) -> bool:
        """Whether no two predictions were more than ε apart, even at different points."""
        record, output = self.record, self.output
        has_one_scale = output == "values" or (output == "probabilities" and len(self.facts.classes) == 2)
        if not record.score_range or record.constant is not False or not has_one_scale:
            return False
        low, high = record.score_range
        return self.claim.measure.is_difference and high - low <= self.claim.epsilon

    @property
    def warnings(self) -> Mapping[str, int]:
        """Each of the algorithm's warnings, with the number of rounds that gave it."""
        return self.record.warnings

    @property
    def seed(self) -> int:
        return self.facts.seed

    @property
    def values(self) -> Mapping[str, object]:
        return self.test.values

    @property
    def script(self) -> str:
        """The script that ran, with its values in place."""
        return self.test.to_script()

    @property
    def instability(self) -> float | None:
        """An estimate of δ*, with no guarantee."""
        return float(np.mean(self.observations)) if self.observations else None

    @cached_property
    def trials_to_decide(self) -> int | None:
        """For an undecided run, an estimate of the trials with which a new one would decide."""
        if self.outcome != "undecided" or self.record.failed_count or not self.is_sound:
            return None
        return bounds.trials_to_decide(self.observations, self.claim.delta, self.claim.alpha)

    @property
    def rows_to_decide(self) -> int | None:
        """The same in labelled rows, where each trial needs fresh ones."""
        if self.trials_to_decide is None or not self.claim.scope.draws_rows:
            return None
        return math.ceil(self.trials_to_decide * self.used.labeled / len(self.observations))

    @cached_property
    def moves(self) -> Moves | None:
        return Moves.of(self.record, self.claim.change, self._position_of)

    def _position_of(self, row: int) -> int:
        """A training row's position in the user's table, from which the holdout may have been taken."""
        return row + int(np.searchsorted(self._rows_before_each_set_aside, row, side="right"))

    @cached_property
    def _rows_before_each_set_aside(self) -> NDArray[np.int64]:
        positions = np.sort(np.array(self.facts.set_aside or [], np.int64))
        return positions - np.arange(len(positions))

    @property
    def rounds(self) -> pd.DataFrame:
        """One row a round. A comparison's later round also has its first dropped row and its largest move."""
        import pandas as pd

        names = [attribute.name for attribute in fields(RoundRecord)]
        frame = pd.DataFrame(list(map(astuple, self.record.rounds)), columns=names)
        compared = {max(found.first, found.second): found for found in self.record.comparisons}
        moves = {number: found.distances.max() for number, found in compared.items()}
        dropped = {
            number: self._position_of(found.dropped)
            for number, found in compared.items()
            if found.dropped is not None and self.claim.change.drops
        }
        frame["dropped_row"] = frame["number"].map(dropped).astype("Int64")
        frame["move"] = frame["number"].map(moves)
        return frame.rename(columns={"number": "round"})

    @cached_property
    def table(self) -> TableFindings | None:
        """What the refits did to each holdout point. None for a claim about the population."""
        if self.record.shipped is None:
            return None
        distances = [found.distances for found in self.record.comparisons if found.is_pair]
        return TableFindings(
            self.claim, self.epsilon, self.facts, self.record.shipped, distances, self.holdout
        )

    @property
    def model(self) -> Estimator:
        """The full fit: the model that the certificate is about."""
        self._table_findings("model")
        if self.holdout is None:
            raise RequestError("A journal holds no models. Run the same call again to get the model.")
        return self.holdout.full_fit.model

    @property
    def points(self) -> pd.DataFrame:
        """One row a holdout point: its prediction, and how far and how often it moved. Estimates."""
        return self._table_findings("points").points

    def by(self, segments: Table) -> pd.DataFrame:
        """The same by segment, given a column's name or one value for each holdout point. Estimates."""
        return self._table_findings("by").by(segments)

    def _table_findings(self, name: str) -> TableFindings:
        if self.table is None:
            raise RequestError(
                f"`{name}` belongs to a claim about this table, which has one model and one holdout. "
                "Leave out n to make that claim."
            )
        return self.table
