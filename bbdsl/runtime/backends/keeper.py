"""The two processes behind one worker.

The *keeper* runs no code of the user's. For each run it starts a *fitter*, which ends with that run, so
nothing that a fit leaves in a process reaches the next run. The keeper ends the fitter when the calling
process is gone. It also imports the libraries that fitters needed, so that on Linux, where it forks them,
the next one starts in milliseconds.
"""

from __future__ import annotations

import importlib
import io
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, NamedTuple

import psutil

from bbdsl.errors import RunError
from bbdsl.runtime.backends.ending import WATCH_SECONDS, end_all, is_orphan

if TYPE_CHECKING:
    from multiprocessing.context import ForkContext

# A keeper waits this long for another run, since starting one can take longer than a whole run.
IDLE_SECONDS = 30
# What a fitter says when it can take the job, and when it has loaded it.
WAITING, READY = "waiting", "ready"


class Surroundings(NamedTuple):
    """What a new child of the calling process would inherit."""

    folder: str
    path: list[str]
    arguments: list[str]
    environment: dict[str, str]

    def enter(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.path
        sys.argv[:] = self.arguments
        os.environ.clear()
        os.environ.update(self.environment)
        importlib.invalidate_caches()


def fill_closed_streams() -> None:
    """A daemon may have closed its standard streams, and a pipe must not take the number of one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def keep(connection: Connection, last_words: Connection, caller_pid: int, mark: str) -> None:
    """Serves one run after another. If a fitter dies, its exit status goes to `last_words`."""
    if os.name == "posix":
        # A signal to the caller's whole group must leave this process to clear up.
        os.setsid()
    _settle_in(connection)
    libraries: list[str] | None = ["bbdsl.algorithms.learner", "bbdsl.runtime.backends.shared_job", "numpy"]
    with suppress(EOFError, OSError, psutil.Error):
        caller = psutil.Process(caller_pid)
        while libraries is not None and connection.poll(IDLE_SECONDS):
            connection.recv().enter()
            _preload(libraries)
            receiver, sender = multiprocessing.Pipe(duplex=False)
            fitter = _context().Process(target=_fit, args=(connection, sender, receiver))
            fitter.start()
            # Unlike the fitter's sentinel, `is_alive` is not misled by children that outlive it.
            while not wait([receiver, fitter.sentinel], WATCH_SECONDS) and fitter.is_alive():
                if is_orphan(psutil.Process(), caller):
                    end_all(psutil.Process(fitter.pid))
            libraries = receiver.recv() if receiver.poll() else None
            fitter.join()
            if libraries is None:
                last_words.send(fitter.exitcode)
    end_all(None, mark)
    os._exit(0)


def _preload(libraries: list[str]) -> None:
    if sys.platform != "linux":
        return
    from bbdsl.algorithms import process
    from bbdsl.algorithms.installed import KNOWN, is_library, package_of

    if "polars" in libraries:
        # Importing it starts threads, after which this process could not fork. CatBoost imports it, and any
        # library that is not known may.
        safe = (KNOWN | {"torch"}) - {"polars", "catboost"}
        libraries = [name for name in libraries if package_of(name) in safe and "polars" not in name]
    for name in libraries:
        with suppress(Exception):
            importlib.import_module(name)
            # The answer is cached, and takes reading the installers' records.
            is_library(name)
    # So is the list of thread pools, which takes longer to make than a fork.
    with process.session():
        pass


def _context() -> ForkContext:
    # Arrow's allocator keeps one thread, and is safe to fork. Other threads may hold locks.
    if sys.platform == "linux" and threading.active_count() == 1 and psutil.Process().num_threads() <= 2:
        return multiprocessing.get_context("fork")
    from loky.backend import get_context

    return get_context("loky")


def _settle_in(connection: Connection) -> None:
    # Ctrl-C is the run's to handle, and its standard output is the run's to write.
    signal.signal(signal.SIGINT, lambda *_: None)
    fill_closed_streams()
    os.dup2(2, 1)
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    multiprocessing.current_process().daemon = False
    # A fit's own pools start as they would in the caller, and not in loky's way.
    multiprocessing.set_start_method(None, force=True)
    if os.name == "posix":
        os.set_inheritable(connection.fileno(), False)


def _fit(connection: Connection, keeper: Connection, keepers_end: Connection) -> None:
    # While this is open, a long message to a keeper that has been killed would wait for ever.
    keepers_end.close()
    _settle_in(connection)
    preloaded = set(sys.modules)
    if os.name == "posix":
        # A child that kept the pipe open would hide this process's death.
        os.register_at_fork(after_in_child=connection.close)
    from bbdsl.algorithms.installed import is_library

    with suppress(EOFError, OSError):
        _serve(connection)
        keeper.send([name for name in list(sys.modules) if name not in preloaded and is_library(name)])
    end_all(psutil.Process())
    os._exit(0)


def _serve(connection: Connection) -> None:
    from bbdsl.algorithms.failures import explain
    from bbdsl.runtime.backends.shared_job import SharedJob

    connection.send(WAITING)
    try:
        job = SharedJob.receive(connection)
        job.learner.check_loads()
    except Exception as error:
        connection.send(RunError(f"Another process cannot load the algorithm: {explain(error)}"))
        raise EOFError from error
    with job.session():
        connection.send(READY)
        while (batch := connection.recv()) is not None:
            for task in batch:
                outcome = job.perform(task)
                sys.stdout.flush()
                connection.send(outcome)
