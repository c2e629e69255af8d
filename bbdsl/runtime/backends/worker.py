"""One worker process: its main loop, and the handle that the run holds."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from bbdsl.algorithms.failures import explain
from bbdsl.errors import RunError
from bbdsl.runtime.backends.shipping import Job, user_modules
from bbdsl.runtime.fits import Fit

# A worker waits this long for another run, since starting one can take longer than a whole run.
IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """Says "free" when it can take a job and "ready" once it has one; then sends one outcome a round."""

    def __init__(self) -> None:
        from loky.backend import get_context

        # loky starts a new interpreter, never a fork, and does not run the user's main module again.
        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(
            target=_serve, args=(theirs, os.getpid()), daemon=True, env=_ONE_THREAD
        )
        self.process.start()
        theirs.close()
        self.surroundings = surroundings()
        self.ready = self.reused = False
        self.batch: deque[Fit] = deque()
        # When its present round began, or when it was last released.
        self.since = 0.0

    def end(self) -> str:
        """Ends it with all that it started, and says how it died."""
        if self.process.is_alive():
            _end_descendants(self.process.pid)
            with suppress(OSError):
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()
        self.connection.close()
        status = self.process.exitcode
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"


def surroundings() -> Any:
    """What a new worker would inherit. An idle one is used again only while this is unchanged."""
    return os.getpid(), os.getcwd(), list(sys.path), dict(os.environ)


def _serve(connection: Any, parent: int) -> None:
    # Ctrl-C is the run's to handle, and its standard output is the run's to write.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.dup2(2, 1)
    multiprocessing.current_process().daemon = False  # The algorithm may start processes.
    if os.name == "posix":
        # A child that kept the pipe open would hide this process's death.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)
        threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    own_modules = set(user_modules())
    with suppress(EOFError, OSError):
        for runs in itertools.count():
            connection.send("free")
            if runs and not connection.poll(IDLE_SECONDS):
                break
            _work(connection)
            # The user's files may be edited before the next run.
            if not own_modules.issuperset(user_modules()):
                break
    _leave()


def _work(connection: Any) -> None:
    try:
        job: Job = pickle.loads(connection.recv_bytes())
    except Exception as error:
        connection.send(
            RunError(f"A worker process cannot load the algorithm: {explain(error)} Use one job.")
        )
        return
    with job.session():
        connection.send("ready")
        while (batch := connection.recv()) is not None:
            for task in batch:
                outcome = job.perform(task)
                sys.stdout.flush()
                connection.send(outcome)


def _follow(parent: int) -> None:
    """Ends this worker, in the middle of a fit too, once the run's process is gone."""
    while os.getppid() == parent:
        time.sleep(0.2)
    _leave()


def _leave() -> None:
    _end_descendants(os.getpid())
    os._exit(0)


def _end_descendants(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
