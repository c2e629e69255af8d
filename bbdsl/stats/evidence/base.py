"""What every kind of evidence offers: a running test of H0 "δ* > δ"."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import ClassVar, NamedTuple, Self

from bbdsl.stats.finite_space.space import Space


class Standing(NamedTuple):
    """For a kind that `has_wealth`, log wealths and the one that rejects. Else the total and its limit."""

    value: float
    limit: float
    against: float = 0.0


class Evidence(ABC):
    """An immutable state. The docstring of a subclass is the kind's entry in the reference.

    The prover relies on two things. `rejects` never reverts. And if each observation's mean, given the
    earlier ones, exceeds δ, then the chance that `rejects` ever holds is at most the level. A kind that
    `searches` or `lists_changes` states its own condition instead.
    """

    __slots__ = ()

    word: ClassVar[str]
    # How it decides, as the rest of a sentence that starts with its name.
    rule: ClassVar[str]

    # It takes only 0 and 1, and rejects when few enough are 1.
    binary: ClassVar[bool] = False
    # It observes the cases of a small finite `space`, which no other kind has.
    searches: ClassVar[bool] = False
    space: ClassVar[Space]
    # It observes each listed change once. Its answers are exact, so it spends none of its level.
    lists_changes: ClassVar[bool] = False
    # Each observation comes with a stake: `observe(value, stake)`.
    takes_stake: ClassVar[bool] = False
    # Its state is a `Martingale`.
    has_wealth: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        """The state before any observation. `draw` is uniform on [0, 1), for kinds that flip a coin."""

    @classmethod
    @abstractmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        """A lower bound on the observations after which it can reject, or None if it never can."""

    @classmethod
    def without_coin(cls) -> type[Evidence]:
        """The kind that rejects only where this one would, whatever its coin showed."""
        return cls

    @classmethod
    def counted_starts(cls, trials: int, level: Fraction, delta: Fraction) -> list[tuple[Self, Fraction]]:
        """For a kind whose state is all in its `counters`: each state it can start in, and its chance."""
        return []

    @classmethod
    def power(cls, trials: int, level: Fraction, delta: Fraction, at: float) -> float | None:
        """The chance to reject when all the trials are run and δ* is `at`, where a formula gives it."""
        return None

    @property
    def counters(self) -> tuple[object, ...]:
        """The arguments from which its class makes this state again, where it has `counted_starts`."""
        return ()

    @abstractmethod
    def observe(self, value: float) -> Self:
        """The state after one more observation. Those past `trials` change nothing."""

    def observe_staked(self, value: float, stake: float) -> Self:
        """The same with the script's stake, which counts only for a kind that `takes_stake`."""
        return self.observe(value)

    @property
    def standing(self) -> Standing | None:
        """How far it has come, where one number shows that."""
        return None

    @property
    @abstractmethod
    def count(self) -> int: ...

    @property
    @abstractmethod
    def total(self) -> float: ...

    @property
    @abstractmethod
    def rejects(self) -> bool: ...

    @property
    @abstractmethod
    def decided(self) -> bool: ...

    @property
    def rests_on_coin(self) -> bool:
        """Whether it rejects, and would not have if its coin had fallen the other way."""
        return False


class TwoSided(Evidence):
    """Evidence that also tests the other way, and needs nothing but the observations."""

    __slots__ = ()

    @property
    @abstractmethod
    def refutes(self) -> bool:
        """Whether it has ruled out, at its level, that the observations' mean is at most δ."""


def check_share(value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"an observation must lie in [0, 1], not {value}")
