"""The back end of `executor`: any `concurrent.futures` executor.

A task names its job by a token. A worker that lacks the job says so without fitting, and only then is
the job, with its table, sent along.
"""

from __future__ import annotations

import itertools
import os
import pickle
import platform
import uuid
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from functools import cached_property
from time import monotonic
from typing import NamedTuple

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import RunError
from bbdsl.runtime.backends.batching import Batching
from bbdsl.runtime.backends.job import Job
from bbdsl.runtime.fits import Fit, Outcome, Task

_JOBS_KEPT = 2
_LONGEST_WAIT_SECONDS = 1.0
# The jobs of runs in this process, which threads use as they are; and those that were sent here.
_own_jobs: dict[tuple[str, int], Job] = {}
_received_jobs: dict[str, Job | bytes] = {}


class Reply(NamedTuple):
    """`outcomes` is None from a worker that lacks the job."""

    worker: tuple[str, int]
    outcomes: list[Outcome] | None


def receive_job(token: str, packed: bytes) -> None:
    for old in list(_received_jobs)[: 1 - _JOBS_KEPT]:
        _received_jobs.pop(old, None)
    _received_jobs[token] = packed


def forget_job(token: str) -> None:
    _received_jobs.pop(token, None)


def run_batch(token: str, packed: bytes | None, tasks: list[Task]) -> Reply:
    worker = platform.node(), os.getpid()
    if own := _own_jobs.get((token, os.getpid())):
        with own.session():
            return Reply(worker, [task.perform(own.learner) for task in tasks])
    if packed is not None and token not in _received_jobs:
        receive_job(token, packed)
    job = _received_jobs.get(token)
    if job is None:
        return Reply(worker, None)
    if isinstance(job, bytes):
        job = _received_jobs[token] = pickle.loads(job)
        job.learner.check_loads()
    with job.session():
        return Reply(worker, [job.perform(task) for task in tasks])


class _Sent(NamedTuple):
    batch: list[Fit]
    serial: int
    time: float


class Executors(Batching):
    batch_seconds = 0.1

    def __init__(
        self, learner: Learner, keep_models: bool, executor: Executor, workers: int, timeout: float | None
    ) -> None:
        super().__init__(learner, keep_models, workers, timeout)
        self.executor = executor
        self.token = uuid.uuid4().hex
        self._running: dict[Future[Reply], _Sent] = {}
        self._serials = itertools.count()
        # For each worker that lacked the job, the serial of the last batch that was sent with it in reply.
        self._delivered: dict[tuple[str, int], int] = {}
        self._last_news = 0.0
        if timeout is not None:
            self.batch_seconds = 0

    def open(self) -> None:
        _own_jobs[self.token, os.getpid()] = self.job

    @cached_property
    def packed(self) -> bytes:
        return self.job.pack()

    def start(self, packed: bytes | None, tasks: list[Task]) -> Future[Reply]:
        return self.executor.submit(run_batch, self.token, packed, tasks)

    def check_alive(self) -> None:
        """Called after each second without news."""

    def exchange(self, block: bool) -> None:
        while self.waiting and len(self._running) < self.workers:
            self.send(self.next_batch(self.workers - len(self._running)), None)
        if not self._running:
            return
        patience = min(max(0.0, self._time_left()), _LONGEST_WAIT_SECONDS) if block else 0
        done, _ = wait(self._running, patience, FIRST_COMPLETED)
        for future in [future for future in self._running if future in done]:
            self._receive(future)
        if not done and self._time_left() < 0:
            self._abandon(next(iter(self._running)))
        elif not done and block:
            self.check_alive()

    def _time_left(self) -> float:
        """Of the oldest batch, which may have stood in the executor's queue until the last one ended."""
        if self.timeout is None:
            return float("inf")
        return max(next(iter(self._running.values())).time, self._last_news) + self.timeout - monotonic()

    def send(self, batch: list[Fit], packed: bytes | None) -> int:
        serial, tasks = next(self._serials), [self.job.task(fit) for fit in batch]
        try:
            future = self.start(packed, tasks)
        except Exception as error:
            self.fail(batch, error)
        else:
            self._running[future] = _Sent(batch, serial, monotonic())
        return serial

    def _receive(self, future: Future[Reply]) -> None:
        batch, serial, _ = self._running.pop(future)
        self._last_news = monotonic()
        try:
            worker, outcomes = future.result()
        except (Exception, CancelledError) as error:
            self.fail(batch, error)
            return
        if outcomes is None:
            if serial < self._delivered.get(worker, -1):
                self.send(batch, None)
            else:
                self._delivered[worker] = self.send(batch, self.packed)
            return
        for fit, outcome in zip(batch, outcomes, strict=True):
            is_late = self.timeout is not None and outcome.seconds > self.timeout
            self.finish(fit, Outcome(self.timed_out(), None, outcome.seconds) if is_late else outcome)

    def fail(self, batch: list[Fit], cause: BaseException) -> None:
        """An executor does not tell which round broke it, so this never counts as a move."""
        for fit in batch:
            problem = RunError(f"The executor lost a round, or one that ran beside it: {explain(cause)}")
            error = RunError(str(fit.failure(problem)))
            error.__cause__ = cause
            fit.result = error

    def _abandon(self, future: Future[Reply]) -> None:
        (fit,) = self._running.pop(future).batch
        future.cancel()
        # An executor cannot end a running call, so that worker is lost.
        self.workers -= 1
        if not self.workers:
            raise RunError(f"{fit.failure(self.timed_out())} Every worker of the executor is now stuck.")
        self.finish(fit, Outcome(self.timed_out(), None, self.timeout or 0.0))

    def close(self, finished: bool) -> None:
        for future in self._running:
            future.cancel()
        _own_jobs.pop((self.token, os.getpid()), None)
