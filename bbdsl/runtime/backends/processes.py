"""The back end of `jobs`: worker processes on this machine.

Each worker has a pipe of its own and reports every round as it ends. So a death or a time-out is
charged to the one round that was running, and the rest of its batch goes to another worker. A pool
such as loky's ends all its workers when one dies, and cannot tell which task was at fault.
"""

from __future__ import annotations

import math
from multiprocessing.connection import wait
from time import monotonic

from bbdsl.algorithms.learner import Learner
from bbdsl.errors import FitError, RunError
from bbdsl.runtime.backends.batching import Batching
from bbdsl.runtime.backends.keeper import READY, WAITING
from bbdsl.runtime.backends.shared_job import SharedJob
from bbdsl.runtime.backends.worker import Worker
from bbdsl.runtime.fits import Outcome

# A busy worker gets this long to finish its discarded batch before it is killed.
_GRACE_SECONDS = 0.06
_LONGEST_WAIT_SECONDS = 3600


class Processes(Batching):
    batch_seconds = 0.02

    def __init__(self, learner: Learner, keep_models: bool, workers: int, timeout: float | None) -> None:
        super().__init__(learner, keep_models, workers, timeout)
        self.crew: list[Worker] = []
        self._shared: SharedJob | None = None

    def open(self) -> None:
        self.shared_job()

    def shared_job(self) -> SharedJob:
        if self._shared is None:
            try:
                self._shared = SharedJob(self.job)
            except OSError as error:
                raise RunError(f"The table cannot be shared with another process: {error}.") from error
        return self._shared

    def hire(self) -> None:
        while len(self.crew) < self.workers:
            try:
                self.crew.append(Worker.hire(self.learner.environment))
            except OSError as error:
                raise RunError(f"A worker process cannot be started: {error}. Use fewer jobs.") from error

    def exchange(self, block: bool) -> None:
        self.hire()
        self._dispatch()
        patience = min(_LONGEST_WAIT_SECONDS, *map(self._time_left, self.crew))
        self.listen(max(0.0, patience) if block else 0)
        for worker in list(self.crew):
            if self._time_left(worker) < 0 and not worker.connection.poll():
                self._lose(worker, self.timed_out())

    def _time_left(self, worker: Worker) -> float:
        if self.timeout is None or not worker.batch:
            return math.inf
        return worker.since + self.timeout - monotonic()

    def _dispatch(self) -> None:
        idle = [worker for worker in self.crew if worker.ready and not worker.batch]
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
        workers = {worker.connection: worker for worker in self.crew}
        for connection in wait(list(workers), seconds):
            worker = workers[connection]
            try:
                message = worker.connection.recv()
                if message == WAITING:
                    self.shared_job().send(worker.connection, worker.pid)
            except (EOFError, OSError):
                self._lose(worker)
                continue
            if isinstance(message, RunError):
                raise message
            if isinstance(message, Outcome):
                worker.since = monotonic()
                self.finish(worker.batch.popleft(), message)
            elif message == READY:
                worker.ready = True

    def _lose(self, worker: Worker, error: FitError | None = None) -> None:
        self.crew.remove(worker)
        how = worker.end()
        if not worker.ready:
            raise RunError(f"A worker process {how} before its first fit.")
        if worker.batch:
            fit, *unstarted = worker.batch
            self.put_back(unstarted)
            error = error or FitError(f"The process that ran {self.learner.name} {how}.")
            self.finish(fit, Outcome(error, None, monotonic() - worker.since))

    def __exit__(self, error_type: object, *rest: object) -> None:
        # A refusal leaves idle workers sound, and the next run would wait for new ones to import again.
        is_refusal = isinstance(error_type, type) and issubclass(error_type, RunError)
        is_idle = not any(worker.batch for worker in self.crew)
        self.close(finished=error_type is None or (is_refusal and is_idle))

    def close(self, finished: bool) -> None:
        deadline = monotonic() + _GRACE_SECONDS
        for worker in self.crew:
            if not (finished and worker.release(deadline)):
                self.put_back(list(worker.batch)[1:])
                worker.end()
        self.crew.clear()
        if self._shared is not None:
            self._shared.close()
            self._shared = None
