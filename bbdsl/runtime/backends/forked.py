"""Runs one round with the user's own objects in place of a copy of them, to see that the copy is faithful.

The round runs in a fork of this process, so those objects stay as they are. The fork must leave no trace
and must not hang, so it gives up once the fit would fork again or use a connection, or waits for a thread
that a fork does not have.
"""

from __future__ import annotations

import ctypes
import math
import os
import signal
import sys
import warnings
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import psutil

from bbdsl.algorithms.files.traceless import clearing_up, traceless
from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import FitError
from bbdsl.runtime.fits import Fit

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

# Linux's PR_SET_PDEATHSIG.
_SIGNAL_AT_PARENTS_DEATH = 1
_PROBES = 50
_REACH_OUTSIDE = {"os.fork", "os.kill", "socket.connect", "socket.sendto", "sqlite3.connect"}
_IDLE_SECONDS, _TIMES_THE_FIT, _MORE_SECONDS = 0.2, 10, 5


class Original(NamedTuple):
    predictions: Predictions
    # Whether it answers alike at some of its training rows. That tells what a round at one point cannot.
    is_constant: bool


def fit_the_original(learner: Learner, fit: Fit) -> Original | None:
    """None where the fork cannot tell."""
    receiver, sender = Pipe(duplex=False)
    with receiver, sender, clearing_up(learner.files):
        pid = _fork() if learner.can_be_forked else None
        if pid is None:
            return None
        if pid == 0:
            _fit_and_exit(learner, fit, sender)
        sender.close()
        try:
            return _answer(receiver, pid, patience=_IDLE_SECONDS + fit.seconds)
        finally:
            # With any program that the fit has started.
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _fork() -> int | None:
    """Only on Linux do the system's libraries survive one."""
    # Python warns of a fork beside threads, for the deadlock that `_answer` looks out for.
    with suppress(OSError), warnings.catch_warnings(action="ignore"):
        return os.fork() if sys.platform == "linux" else None
    return None


def _answer(receiver: Connection, pid: int, patience: float) -> Original | None:
    with suppress(EOFError, OSError, psutil.Error):
        child, used = psutil.Process(pid), None
        while not receiver.poll(patience):
            before, used = used, child.cpu_times()
            if used == before and child.status() != psutil.STATUS_RUNNING:
                return None
        answer: Original = receiver.recv()
        return answer
    return None


def _fit_and_exit(learner: Learner, fit: Fit, sender: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(_SIGNAL_AT_PARENTS_DEATH, signal.SIGKILL)
        for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(math.ceil(_TIMES_THE_FIT * fit.seconds) + _MORE_SECONDS)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {sender.fileno()}:
            os.dup2(nowhere, descriptor)
        sys.addaudithook(_give_up_outside)
        with learner.session(), learner.uncopied(), traceless(learner.files):
            original = _original(learner, fit)
        sender.send(original)
    finally:
        os._exit(0)


def _give_up_outside(event: str, _: object) -> None:
    if event in _REACH_OUTSIDE:
        # No `except Exception` of the user's may catch it and fit on.
        raise SystemExit


def _original(learner: Learner, fit: Fit) -> Original:
    model = learner.fit(fit.data, fit.int_seed, fit.own_seeds)
    predictions, is_constant = learner.predict(model, fit.points), False
    if len(fit.points) == 1 and len(fit.data) > 1:
        with suppress(FitError):
            is_constant = bool((learner.predict(model, fit.data[:_PROBES]) == predictions).all())
    return Original(predictions, is_constant)
