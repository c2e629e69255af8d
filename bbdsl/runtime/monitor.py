"""A second line of defence: checks each trial on its actual values, with none of the prover's logic.

Each observation below 1 must have a pair of its own to vouch for it: two fits that make the claim's
comparison, on draws that vouched for no earlier observation, and that moved no more than was observed.
Every valid script has such pairs, so a run that lacks one has a fault, in the script or in the prover.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Sequence
from itertools import combinations, count
from operator import attrgetter

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.rows import Rows
from bbdsl.runtime.pairs import Compared, Pair, PairCheck, Side

# An average of shares may fall short of the least of them by rounding.
_ROUNDING = 1e-9
# The most pairs, and rounds whose predictions were read, that may wait for their observation.
_WAITING = 20_000
_RECENT = 256
# The pairs of one trial may share a seed. Each round that is read is tried against this many that do.
_SHARING_A_SEED = 256
# A search names a case only once the one before is observed, so its two fits are among the last read.
_LATEST_READS = 32
_REUSED = "it reused the draws of an earlier comparison"
_least = attrgetter("least")


@frozen
class Breach:
    line: int
    reason: str


class _Draws:
    """The rows, seeds and changes that have vouched for something."""

    def __init__(self, rows: int) -> None:
        self._rows = np.zeros(rows, bool)
        self._others: set[Hashable] = set()

    def holds(self, pair: Pair, points: NDArray[np.int64]) -> bool:
        """Whether one of the pair's draws, or of these points, is used."""
        used_rows = np.count_nonzero(self._rows[pair.rows]) + np.count_nonzero(self._rows[points])
        return bool(used_rows) or not self._others.isdisjoint(pair.draws)

    def spend(self, pair: Pair, points: NDArray[np.int64]) -> bool:
        """Marks the pair's draws and these points as used. False, with nothing marked, if one already is."""
        if self.holds(pair, points):
            return False
        self.mark(pair, points)
        return True

    def mark(self, pair: Pair, points: NDArray[np.int64]) -> None:
        self._others.update(pair.draws)
        self._rows[pair.rows] = self._rows[points] = True

    def unused(self, points: NDArray[np.int64]) -> NDArray[np.int64]:
        return points[~self._rows[points]]


class _Watch:
    """The trials of one evidence object."""

    def __init__(self, rows: int) -> None:
        self.arrived: deque[Pair] = deque(maxlen=_WAITING)
        # Why the latest comparison was no pair, if it was none.
        self.flaw: str | None = None
        self.used = _Draws(rows)
        self._waiting: list[Pair] = []
        # The number of the oldest pair that goes on waiting.
        self._oldest_due = 0
        self._tossed: set[float] = set()

    def vouch(self, value: float, listed: bool, tosses: set[float]) -> str | None:
        """Finds a pair for this observation, or says why there is none."""
        if self.arrived:
            # A script may observe a trial after it has fitted later ones, so the last batch and the most
            # recent pairs go on waiting.
            kept = [pair for pair in self._waiting if pair.number >= self._oldest_due]
            self._waiting = sorted([*reversed(self.arrived), *kept], key=_least)
            self._oldest_due = min(self.arrived[0].number, self.arrived[-1].number + 1 - _RECENT)
            self.arrived.clear()
        if value >= 1:
            return None
        reason = self._spend_a_pair(value + _ROUNDING, listed)
        if reason is None or listed or not self._waiting:
            return reason
        # A fresh coin may round a share down to 0, but only where its number came up above that share.
        toss = min((toss for toss in tosses - self._tossed if toss >= self._waiting[0].least), default=None)
        if toss is None:
            return reason
        self._tossed.add(toss)
        return self._spend_a_pair(toss, listed)

    def _spend_a_pair(self, most: float, listed: bool) -> str | None:
        reason = self.flaw
        # The pair that moved most is tried first, which leaves the calmer ones for other observations.
        for position in reversed(range(bisect_right(self._waiting, most, key=_least))):
            pair = self._waiting.pop(position)
            if pair.listed != listed:
                reason = "its change was not drawn in the way that this kind of evidence needs"
            elif self.used.spend(pair, self._points(pair)):
                return None
            else:
                reason = "its rows, points, seed or change had a part in an earlier trial"
        if reason is None and self._waiting:
            return f"it observed less than the share that moved, {self._waiting[0].least:.6g}"
        return reason or "it compared no two fits of its own"

    def _points(self, pair: Pair) -> NDArray[np.int64]:
        if pair.whole:
            return pair.points
        # The script may have used any one of them.
        unused = self.used.unused(pair.points)
        return unused[:1] if len(unused) else pair.points


class Monitor:
    def __init__(self, check: PairCheck, rows: int, evidence: list[str]) -> None:
        self.check = check
        self._watches = {name: _Watch(rows) for name in evidence}
        self._numbers = count()
        self._read: dict[Hashable, deque[Side]] = {}
        self._all_draws, self._all_pairs = _Draws(rows), set[tuple[int, int]]()
        self._latest: deque[Side] = deque(maxlen=_LATEST_READS)
        # The random numbers that the script drew, and that no round took as its seed.
        self.tosses: set[float] = set()
        # The first breach by each evidence object's trials.
        self.breaches: dict[str, Breach] = {}
        self._unclean: Breach | None = None
        self._reuse: Breach | None = None
        self._before_coin, self._since_coin = _Draws(rows), deque[Pair](maxlen=_RECENT)
        self._has_tossed = self._coins_end_trials = False

    @property
    def unclean_comparison(self) -> Breach | None:
        """The first comparison that was no pair on draws of its own. A rule by hand needs there to be none.

        A coin may round the mean of several pairs, so those between two coins may share their draws.
        """
        return self._unclean or (None if self._coins_end_trials else self._reuse)

    def tossed(self) -> None:
        while self._since_coin:
            pair = self._since_coin.pop()
            self._before_coin.mark(pair, pair.points)
            self._has_tossed = True

    def compared(self, compared: Compared) -> bool:
        """Takes in a comparison, and tells whether it is the one that the claim is about."""
        found = self.check.pair(compared)
        if isinstance(found, Pair):
            found.number = next(self._numbers)
        self._latest += compared.first, compared.second
        for watch in self._watches.values():
            watch.flaw = found if isinstance(found, str) else None
            if isinstance(found, Pair):
                watch.arrived.append(found)
        low, high = sorted((compared.first.number, compared.second.number))
        if self._unclean is None and (low, high) not in self._all_pairs:
            self._all_pairs.add((low, high))
            self._check_by_itself(found, compared.second.line)
        return isinstance(found, Pair)

    def _check_by_itself(self, found: Pair | str, line: int) -> None:
        self._coins_end_trials = self._has_tossed
        if isinstance(found, str):
            self._unclean = Breach(line, found)
        elif self._has_tossed and self._before_coin.holds(found, found.points):
            self._unclean = Breach(line, _REUSED)
        else:
            self._since_coin.append(found)
            if not self._all_draws.spend(found, found.points):
                self._reuse = self._reuse or Breach(line, _REUSED)

    def read(self, side: Side) -> None:
        """Takes in predictions that the script holds as numbers, and so may compare by itself."""
        self._latest.append(side)
        key = self.check.kinship(side)
        earlier = self._read.setdefault(key, deque(maxlen=_SHARING_A_SEED))
        if len(self._read) > _WAITING:
            del self._read[next(iter(self._read))]
        has_partner = False
        for other in earlier:
            compared = self.check.by_hand(other, side)
            if compared is not None and isinstance(self.check.pair(compared), Pair):
                has_partner = self.compared(compared)
        if self.check.may_be_awaited(side, has_partner) and not any(side.repeats(other) for other in earlier):
            earlier.append(side)

    def observed(self, evidence: str, value: float, line: int, listed: bool) -> None:
        """`listed` is for evidence that counts each listed change once, where others need random ones."""
        watch = self._watches.get(evidence)
        if watch is not None and (reason := watch.vouch(value, listed, self.tosses)):
            self.breaches[evidence] = Breach(line, reason)
            del self._watches[evidence]

    def searched(self, evidence: str, case: Rows, points: Rows, moved: Sequence[bool], line: int) -> None:
        """For evidence that names each trial's training set and points, and is told where they moved."""
        if evidence not in self._watches:
            return
        reason = "it compared no two fits of its own"
        for one, other in combinations(reversed(self._latest), 2):
            found = self.check.pair_of_case(one, other, case, points, moved)
            if isinstance(found, str):
                reason = found
            elif found is not None and self._watches[evidence].used.spend(found, found.points):
                return
            elif found is not None:
                reason = "its seed had a part in an earlier trial"
        self.breaches[evidence] = Breach(line, reason)
        del self._watches[evidence]
