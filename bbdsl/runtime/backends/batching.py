"""What the parallel back ends share: the queue of rounds, the size of a batch, and the count of waste."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import deque

from bbdsl.algorithms.learner import Learner
from bbdsl.errors import FitError
from bbdsl.runtime.backends.job import Job
from bbdsl.runtime.fits import Backend, Fit, Outcome, Used

_LARGEST_BATCH = 64
# The interpreter runs this many batches for each worker ahead of the oldest unfinished round.
_BATCHES_AHEAD = 3
# Fits on a whole table are costly. No more than this many are started past the earliest certificate.
_MOST_WASTED = 2


class Batching(Backend, ABC):
    runs_ahead = True
    # A batch should take about this many seconds.
    batch_seconds: float

    def __init__(self, learner: Learner, keep_models: bool, workers: int, timeout: float | None) -> None:
        super().__init__(learner, keep_models)
        self.job = Job.of(learner, keep_models)
        self.workers, self.timeout = workers, timeout
        self.waiting: deque[Fit] = deque()
        self.batch_size = 1
        self._mean_seconds = 0.0
        self._latest_settled = 0
        # The rounds that a worker has been given and the run has not come to.
        self._started: set[Fit] = set()
        # Those that were run a second time, since their first result was lost.
        self.lost: set[Fit] = set()

    @abstractmethod
    def exchange(self, block: bool) -> None:
        """Gives waiting rounds to idle workers and takes in results. With `block`, waits for some news."""

    def submit(self, fit: Fit) -> None:
        fit.was_sent_to_a_worker = True
        self.waiting.append(fit)
        if len(self.waiting) >= self.batch_size:
            self.exchange(block=False)

    def wait(self, fit: Fit) -> None:
        while fit.result is None:
            self.exchange(block=True)

    def window(self) -> int:
        if not self.learner.dataset.is_table:
            return _BATCHES_AHEAD * self.workers * self.batch_size
        busy = self.workers * self.batch_size + 1
        allowed = self.fewest_fits + _MOST_WASTED - self._latest_settled
        return min(busy, allowed) if allowed > _MOST_WASTED else busy

    def next_batch(self, idle: int) -> list[Fit]:
        """The oldest waiting rounds, leaving a fair share for the other idle workers."""
        size = min(self.batch_size, math.ceil(len(self.waiting) / idle))
        batch = [self.waiting.popleft() for _ in range(size)]
        self._started.update(batch)
        return batch

    def put_back(self, batch: list[Fit]) -> None:
        """For rounds that never reached the algorithm."""
        self._started.difference_update(batch)
        self.waiting.extendleft(reversed(batch))

    def finish(self, fit: Fit, outcome: Outcome) -> None:
        try:
            # A round from another process has a kind of output that this learner has not seen.
            if outcome.output:
                self.learner.settle_output(outcome.output)
                self.learner.check_names(list(outcome.names))
        except FitError as error:
            outcome = Outcome(error, None, outcome.seconds)
        self._mean_seconds = (3 * (self._mean_seconds or outcome.seconds) + outcome.seconds) / 4
        fitting = int(self.batch_seconds / max(self._mean_seconds, 1e-6))
        self.batch_size = max(1, min(fitting, self.batch_size + 1, _LARGEST_BATCH))
        super().finish(fit, outcome)

    def timed_out(self) -> FitError:
        return FitError(f"{self.learner.name} timed out after {self.timeout:g} s.")

    def settled(self, fit: Fit) -> None:
        self._started.discard(fit)
        self._latest_settled = fit.number

    def discarded(self) -> Used:
        fits = [*self._started, *self.lost]
        return Used(len(fits), sum(len(fit.data) for fit in fits), sum(len(fit.points) for fit in fits))
