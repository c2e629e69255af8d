"""Decides which adversary plays next. No choice made here can affect the error of the verdict."""

from __future__ import annotations

import math
from collections.abc import Callable

from bbdsl.audit.arena import Contest
from bbdsl.stats.rates import ConfidenceSequence

# The chance that an audit refutes a valid script, over all its adversaries and all its looks.
ERROR = 0.001
# The share of the work that successive halving gets. The rest is spent only on a promising lead.
_HALVING = 0.35
# A witness plays on to this many runs, or for this share of the work, to sharpen its rate.
_WITNESS_RUNS, _WITNESS_SHARE = 200, 0.03


class Tournament:
    def __init__(
        self, contests: list[Contest], alpha: float, work: float, progress: Callable[[float], None] | None
    ) -> None:
        self._contests, self._alpha, self._work, self._progress = contests, alpha, work, progress
        self._sequence = ConfidenceSequence(ERROR / len(contests), min(1.5 * alpha, (1 + alpha) / 2))
        self._spent = 0.0
        # The certificates and runs of each contest at the moment when it refuted the script.
        self._refuted_at: dict[Contest, tuple[int, int]] = {}

    def run(self) -> Contest | None:
        """The best witness, if there is one."""
        self._halve()
        while not self._refuted_at and (lead := self._lead()):
            self._spend(lead, min(self._work / 100, self._work - self._spent))
        if not self._refuted_at:
            return None
        witness = max(self._refuted_at, key=lambda contest: self.interval(contest)[0])
        until = self._spent + self._work * _WITNESS_SHARE
        while witness.runs < _WITNESS_RUNS and self._spent < until:
            self._play(witness)
        return witness

    def interval(self, contest: Contest) -> tuple[float, float]:
        low, high = self._sequence.interval(contest.certified, contest.runs)
        if contest in self._refuted_at:
            # Every interval of the sequence holds, so later runs cannot take a refutation back.
            low = max(low, self._sequence.interval(*self._refuted_at[contest])[0])
        return low, high

    def _halve(self) -> None:
        alive = self._contests
        stages = max(1, math.ceil(math.log2(len(alive))))
        for stage in range(stages):
            share = (self._work * _HALVING - self._spent) / (stages - stage) / len(alive)
            for contest in alive:
                # Each has one turn even after a refutation, so that the report shows what else works.
                if self._spent < self._work and not (stage and self._refuted_at):
                    self._spend(contest, share)
            alive = sorted(alive, key=lambda contest: -contest.rate)[: math.ceil(len(alive) / 2)]

    def _spend(self, contest: Contest, work: float) -> None:
        until = self._spent + work
        while contest not in self._refuted_at:
            certified = self._play(contest)
            # Where runs are dear and few, a run that certifies is the best lead there is.
            on_a_streak = certified and contest.rate > (1 + self._alpha) / 2 and self._spent < self._work
            if self._spent >= until and not on_a_streak:
                return

    def _play(self, contest: Contest) -> bool:
        before = contest.work
        certified = contest.play()
        self._spent += contest.work - before
        if certified and self._sequence.exceeds(contest.certified, contest.runs, self._alpha):
            self._refuted_at.setdefault(contest, (contest.certified, contest.runs))
        if self._progress is not None:
            self._progress(min(1.0, self._spent / self._work))
        return certified

    def _lead(self) -> Contest | None:
        """The contest that is furthest above α, of those that the work left could take to a refutation."""
        left = self._work - self._spent

        def could_refute(contest: Contest) -> bool:
            more = left * contest.runs / contest.work
            hoped = min(1.0, contest.rate + self._noise(contest))
            return self._sequence.exceeds(contest.certified + more * hoped, contest.runs + more, self._alpha)

        above = (c for c in self._contests if left > 0 and c.rate > self._alpha and could_refute(c))
        return max(above, key=lambda c: (c.rate - self._alpha) / self._noise(c), default=None)

    def _noise(self, contest: Contest) -> float:
        return math.sqrt(self._alpha * (1 - self._alpha) / contest.runs)
