"""The back end of `jobs`: worker processes on this machine.

Each worker has a pipe of its own and reports every round as it ends. So a death or a time-out is
charged to the one round that was running, and the rest of its batch goes to another worker.
"""

from __future__ import annotations

import threading
from contextlib import suppress
from multiprocessing.connection import wait
from time import monotonic
from typing import TYPE_CHECKING

from bbdsl.errors import AlgorithmError, FitError, RunError
from bbdsl.runtime.backends.batching import Batching
from bbdsl.runtime.backends.worker import IDLE_SECONDS, Worker, surroundings
from bbdsl.runtime.fits import Backend, Fit

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

# A busy worker gets this long to finish its discarded batch before it is killed.
_GRACE_SECONDS = 0.06
# Workers pay once the fits will take this long: about the time to start them.
_START_SECONDS = 2.0
_SLOWEST_FIT_NOT_WORTH_SENDING = 5e-4
# Hardly any test decides in fewer fits.
_FEWEST_FITS = 60

_idle: list[Worker] = []
_idle_lock = threading.Lock()


class Processes(Batching):
    batch_seconds = 0.02

    def __init__(self, learner: Learner, keep_models: bool, workers: int, timeout: float | None) -> None:
        super().__init__(learner, keep_models, workers, timeout)
        self._crew: list[Worker] = []
        self._packed = b""

    def open(self) -> None:
        self._packed = self.job.pack()

    def hire(self) -> None:
        while len(self._crew) < self.workers:
            try:
                self._crew.append(_idle_worker() or Worker())
            except OSError as error:
                raise RunError(f"A worker process cannot be started: {error}. Use fewer jobs.") from error

    def exchange(self, block: bool) -> None:
        self.hire()
        self._dispatch()
        self.listen(self._patience() if block else 0)
        now = monotonic()
        for worker in list(self._crew) if self.timeout is not None else ():
            if worker.batch and now - worker.since > (self.timeout or 0) and not worker.connection.poll():
                self._lose(worker, self.timed_out())

    def _patience(self) -> float | None:
        began = [worker.since for worker in self._crew if worker.batch]
        if self.timeout is None or not began:
            return None
        return min(max(0.0, min(began) + self.timeout - monotonic()), 3600)

    def _dispatch(self) -> None:
        idle = [worker for worker in self._crew if worker.ready and not worker.batch]
        while idle and self.waiting:
            batch, worker = self.next_batch(len(idle)), idle.pop()
            try:
                worker.connection.send([self.job.task(fit) for fit in batch])
            except OSError:
                # It died with nothing to do. Its pipe will say so.
                self.put_back(batch)
            else:
                worker.batch.extend(batch)
                worker.since = monotonic()

    def listen(self, seconds: float | None) -> None:
        workers = {worker.connection: worker for worker in self._crew}
        for connection in wait(list(workers), seconds):
            worker = workers[connection]
            try:
                message = worker.connection.recv()
                if message == "free":
                    worker.connection.send_bytes(self._packed)
            except (EOFError, OSError):
                self._lose(worker)
                continue
            if isinstance(message, RunError):
                raise message
            if message == "ready":
                worker.ready = True
            elif message != "free":
                worker.since = monotonic()
                self.finish(worker.batch.popleft(), message)

    def _lose(self, worker: Worker, error: FitError | None = None) -> None:
        self._crew.remove(worker)
        how = worker.end()
        if not worker.ready and not worker.reused:
            raise RunError(f"A worker process {how} before its first fit.")
        if worker.batch:
            fit, *unstarted = worker.batch
            self.put_back(unstarted)
            error = error or FitError(f"The process that ran {self.learner.name} {how}.")
            self.finish(fit, (error, None, monotonic() - worker.since))

    def close(self, finished: bool) -> None:
        deadline = monotonic() + _GRACE_SECONDS
        for worker in self._crew:
            if finished and _drained(worker, deadline):
                _release(worker)
            else:
                self.put_back(list(worker.batch)[1:])
                worker.end()
        self._crew.clear()


class Automatic(Processes):
    """Fits in the calling process until the fits prove slow enough for workers, and these are ready."""

    def __init__(self, learner: Learner, keep_models: bool, workers: int) -> None:
        super().__init__(learner, keep_models, workers, None)
        self._fits, self._seconds = -1, 0.0
        self._tried = self._parallel = False

    def open(self) -> None:
        """Nothing is packed until it is needed."""

    def submit(self, fit: Fit) -> None:
        if self._parallel:
            super().submit(fit)
            return
        Backend.submit(self, fit)
        # The first fit does not count: it also pays for imports.
        self._fits += 1
        self._seconds += fit.seconds if self._fits else 0.0
        if self._crew or (not self._tried and self._pays()):
            self._prepare()

    def _pays(self) -> bool:
        mean = self._seconds / max(1, self._fits)
        expected = max(self._seconds, _FEWEST_FITS * mean)
        return mean > _SLOWEST_FIT_NOT_WORTH_SENDING and expected > _START_SECONDS

    def _prepare(self) -> None:
        try:
            if not self._tried:
                self._tried = True
                super().open()
                self.hire()
            # After a fit that took longer than a worker's start, waiting for the workers is quicker.
            patient = self._seconds > self._fits * _START_SECONDS
            self.listen(None if patient else 0)
            while patient and self._crew and not any(worker.ready for worker in self._crew):
                self.listen(None)
            self.hire()
            self._parallel = any(worker.ready for worker in self._crew)
        except (AlgorithmError, RunError):
            # The algorithm works here and cannot work there, so it stays here.
            self.close(finished=False)


def _idle_worker() -> Worker | None:
    with _idle_lock:
        while _idle:
            worker = _idle.pop()
            if worker.surroundings == surroundings() and monotonic() - worker.since < IDLE_SECONDS - 1:
                return worker
            # After a fork, the list holds another process's workers.
            if worker.surroundings[0] == surroundings()[0]:
                worker.end()
    return None


def _drained(worker: Worker, deadline: float) -> bool:
    with suppress(EOFError, OSError):
        while worker.batch and worker.connection.poll(max(0.0, deadline - monotonic())):
            worker.connection.recv()
            worker.batch.popleft()
        if worker.ready and not worker.batch:
            worker.connection.send(None)
            return True
    return False


def _release(worker: Worker) -> None:
    worker.ready, worker.reused, worker.since = False, True, monotonic()
    with _idle_lock:
        _idle.append(worker)
