"""One round of a journal, fitted again."""

from __future__ import annotations

from attrs import frozen

from bbdsl.foreign import Table
from bbdsl.runtime.journal.replay import ReplayedRound


@frozen(repr=False)
class Replay:
    """`X`, `y` and `points` are what the algorithm received."""

    round: ReplayedRound
    X: Table
    y: Table
    points: Table
    same_algorithm: bool

    @property
    def matches(self) -> bool | None:
        """Whether the predictions are the recorded ones, up to rounding. None where none were recorded."""
        return None if self.round.recorded is None else self.round.matches
