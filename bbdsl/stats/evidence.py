"""What every kind of evidence offers: a running test of H0 "δ* > δ"."""

from __future__ import annotations

from fractions import Fraction
from typing import ClassVar, Protocol, Self


class Evidence(Protocol):
    """An immutable state. The class's docstring is the kind's entry in the reference.

    The prover relies on two things. `rejects` never reverts. And if each observation's mean, given
    the earlier ones, exceeds δ, then the chance that `rejects` ever holds is at most the level.
    """

    binary: ClassVar[bool]  # whether it takes only 0 and 1

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float) -> Self:
        """The state before any observation. `draw` is uniform on [0, 1), for kinds that flip a coin."""

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        """The fewest observations after which it can reject, or None if it never can."""

    def observe(self, value: float) -> Self:
        """The state after one more observation. Those past `trials` change nothing."""

    @property
    def count(self) -> int: ...

    @property
    def total(self) -> float: ...

    @property
    def rejects(self) -> bool: ...

    @property
    def decided(self) -> bool: ...
