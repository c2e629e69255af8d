"""The power and the cost of a test, for one algorithm on generated data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from attrs import field, frozen

from bbdsl.planning.analysis import Analysis


class Amount(NamedTuple):
    """What a run uses: the mean, Student's 95% interval for it, and the most that any run used."""

    mean: float
    low: float
    high: float
    most: int


@frozen(repr=False)
class Simulation:
    """`power` is the share of runs whose decision was to certify, from `low` to `high` at 95% (exact)."""

    analysis: Analysis = field(eq=False)
    seed: int
    runs: int
    certified: int
    power: float
    low: float
    high: float
    # By the names of `Analysis.cost`.
    cost: Mapping[str, Amount]
    ended_by: Mapping[str, int]
    # Whether the generator gave the first two runs the same table.
    same_data: bool
