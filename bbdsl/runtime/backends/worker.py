"""A worker as the run holds it, and those that wait for another run."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from time import monotonic

import psutil
from loky.backend import get_context

from bbdsl.algorithms.process import HASH_SEED
from bbdsl.runtime.backends.ending import end_all, how_it_ended, new_mark
from bbdsl.runtime.backends.keeper import IDLE_SECONDS, Surroundings, fill_closed_streams, keep
from bbdsl.runtime.fits import Fit

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_idle: list[Worker] = []
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Worker:
    """Takes a job once it says WAITING and rounds once it says READY; then sends one outcome a round."""

    def __init__(self, hash_seed: str) -> None:
        self._hash_seed = hash_seed
        fill_closed_streams()
        # loky starts a new interpreter, and does not run the user's main module again.
        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        self._last_words, their_words = context.Pipe(duplex=False)
        self._mark = new_mark()
        self._variables = {**_ONE_THREAD, self._mark: "1"}
        self._keeper = context.Process(
            target=keep,
            args=(theirs, their_words, os.getpid(), self._mark),
            daemon=True,
            env={**self._variables, HASH_SEED: hash_seed},
        )
        caller = multiprocessing.current_process()
        # A pool's worker is not allowed children, lest they outlive it. A keeper does not.
        was_daemon, caller.daemon = caller.daemon, False
        try:
            # loky flushes both streams, which may be None.
            with redirect_stdout(sys.stdout or StringIO()), redirect_stderr(sys.stderr or StringIO()):
                self._keeper.start()
        finally:
            caller.daemon = was_daemon
        theirs.close()
        their_words.close()
        self.pid: int = self._keeper.pid
        self._process = psutil.Process(self.pid)
        self.ready = False
        self.batch: deque[Fit] = deque()
        # When its present round began, or when it was released.
        self.since = 0.0

    @classmethod
    def hire(cls, environment: Mapping[str, str]) -> Worker:
        """A worker whose fits will run in a process that has run none before."""
        hash_seed = environment.get(HASH_SEED, "")
        with _lock:
            for worker in [idle for idle in reversed(_idle) if idle._hash_seed == hash_seed]:
                _idle.remove(worker)
                if monotonic() - worker.since < IDLE_SECONDS - 1 and worker._keeper.is_alive():
                    break
                worker.end()
            else:
                worker = cls(hash_seed)
        variables = {**environment, **worker._variables}
        worker.connection.send(Surroundings(os.getcwd(), sys.path, sys.argv, variables))
        return worker

    def release(self, deadline: float) -> bool:
        """Keeps it for another run, if it finishes its rounds by then."""
        with suppress(EOFError, OSError):
            while self.batch and self.connection.poll(max(0.0, deadline - monotonic())):
                self.connection.recv()
                self.batch.popleft()
            if self.ready and not self.batch:
                self.connection.send(None)
                self.ready, self.since = False, monotonic()
                with _lock:
                    _idle.append(self)
                return True
        return False

    def end(self) -> str:
        """Ends it with all that it started, and says how it died."""
        end_all(self._process, self._mark)
        self._keeper.join()
        status = self._keeper.exitcode
        with suppress(EOFError, OSError), self.connection, self._last_words:
            if self._last_words.poll():
                status = self._last_words.recv()
        return how_it_ended(status)


def end_idle_workers() -> None:
    with _lock:
        while _idle:
            _idle.pop().end()
