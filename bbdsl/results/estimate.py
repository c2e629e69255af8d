"""Estimates of δ* from reused rows."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import field, frozen

from bbdsl.results.moves import Moves
from bbdsl.results.provenance import Provenance
from bbdsl.runtime.record import RunRecord, Used


@frozen
class EstimateAtN:
    """The estimates at one n. `instability` is δ* at the given ε, and None where none was given.

    `standard_error` is the noise from reshuffling this table, not the error of the table itself.
    `epsilon_at_delta` is the move that a share δ of predictions exceeded.
    """

    n: int
    instability: float | None
    standard_error: float | None
    epsilon_at_delta: float
    moves: Moves
    record: RunRecord = field(repr=False)
    # The points at which each pair of fits was compared.
    points: int = 1


@frozen(repr=False)
class Estimate:
    sizes: Mapping[int, EstimateAtN]
    epsilon: float | None
    delta: float
    used: Used
    facts: Provenance
    reproducible: bool | None

    def __getitem__(self, n: int) -> EstimateAtN:
        return self.sizes[n]
