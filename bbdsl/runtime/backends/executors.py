"""The back end of `executor` and `scheduler`: any `concurrent.futures` executor, Dask's among them.

A task names its job by a token. A worker that lacks the job says so without fitting, and only then is
the job, with its table, sent along.
"""

from __future__ import annotations

import os
import pickle
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

from bbdsl.algorithms.failures import explain
from bbdsl.errors import RequestError, RunError
from bbdsl.runtime.backends.batching import Batching
from bbdsl.runtime.backends.shipping import Job, Task
from bbdsl.runtime.fits import Fit, Outcome

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

_CONNECT_SECONDS = 10
_JOBS_KEPT = 2
# The jobs of runs in this process, which threads use as they are; and those that were sent here.
_own_jobs: dict[tuple[str, int], Job] = {}
_received_jobs: dict[str, Job] = {}


def run_batch(token: str, packed: bytes | None, tasks: list[Task]) -> list[Outcome] | None:
    own = _own_jobs.get((token, os.getpid()))
    job = own or _received_jobs.get(token)
    if job is None:
        if packed is None:
            return None
        for old in list(_received_jobs)[: 1 - _JOBS_KEPT]:
            _received_jobs.pop(old, None)
        job = _received_jobs[token] = pickle.loads(packed)
    with job.session():
        return [job.perform(task, sent=own is None) for task in tasks]


class Executors(Batching):
    batch_seconds = 0.1

    def __init__(
        self,
        learner: Learner,
        keep_models: bool,
        executor: Executor,
        workers: int | None,
        timeout: float | None,
    ) -> None:
        # A Dask client's own futures are not those of `concurrent.futures`.
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        super().__init__(learner, keep_models, workers or _size_of(executor), timeout)
        self._executor = executor
        self._token = uuid.uuid4().hex
        self._packed: bytes | None = None
        self._running: dict[Future[Any], tuple[list[Fit], float]] = {}
        if timeout is not None:
            self.batch_seconds = 0

    def open(self) -> None:
        _own_jobs[self._token, os.getpid()] = self.job

    def exchange(self, block: bool) -> None:
        while self.waiting and len(self._running) < self.workers:
            self._send(self.next_batch(self.workers - len(self._running)), None)
        if not self._running:
            return
        patience = None
        if self.timeout is not None:
            oldest = min(began for _, began in self._running.values())
            patience = min(max(0.0, oldest + self.timeout - monotonic()), 3600)
        wait(self._running, patience if block else 0, FIRST_COMPLETED)
        for future, (batch, began) in list(self._running.items()):
            if future.done():
                del self._running[future]
                self._receive(future, batch)
            elif self.timeout is not None and monotonic() - began > self.timeout:
                self._abandon(future, batch[0])

    def _send(self, batch: list[Fit], packed: bytes | None) -> None:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # The rounds' numbers make each call distinct, so Dask cannot merge two.
                future = self._executor.submit(
                    run_batch, self._token, packed, list(map(self.job.task, batch))
                )
        except Exception as error:
            self._fail(batch, error)
        else:
            self._running[future] = batch, monotonic()

    def _receive(self, future: Future[Any], batch: list[Fit]) -> None:
        try:
            outcomes = future.result()
        except (Exception, CancelledError) as error:
            self._fail(batch, error)
            return
        if outcomes is None:
            self._packed = self._packed or self.job.pack()
            self._send(batch, self._packed)
            return
        for fit, outcome in zip(batch, outcomes, strict=True):
            self.finish(fit, outcome)

    def _fail(self, batch: list[Fit], cause: BaseException) -> None:
        """An executor does not tell which round broke it, so this never counts as a move."""
        for fit in batch:
            problem = RunError(f"The executor lost a round, or one that ran beside it: {explain(cause)}")
            error = RunError(str(fit.failure(problem)))
            error.__cause__ = cause
            fit.result = error

    def _abandon(self, future: Future[Any], fit: Fit) -> None:
        del self._running[future]
        future.cancel()
        # An executor cannot end a running call, so that worker is lost.
        self.workers -= 1
        if not self.workers:
            raise RunError(f"{fit.failure(self.timed_out())} Every worker of the executor is now stuck.")
        self.finish(fit, (self.timed_out(), None, self.timeout or 0.0))

    def close(self, finished: bool) -> None:
        for future in self._running:
            future.cancel()
        _own_jobs.pop((self._token, os.getpid()), None)


def _size_of(executor: Any) -> int:
    """`Executor` has no public way to ask this. `jobs` overrides the answer."""
    client = getattr(executor, "_client", None)
    size = len(client.nthreads()) if hasattr(client, "nthreads") else getattr(executor, "_max_workers", None)  # type: ignore[union-attr]
    return size or os.cpu_count() or 1


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise RequestError("A Dask cluster needs the dask extra: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise RequestError(f"No Dask scheduler answers at {address}: {explain(error)}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise RequestError(f"The Dask scheduler at {address} has no workers. Start some.") from None
        yield client.get_executor(pure=False)
