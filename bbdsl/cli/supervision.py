"""Runs a command in a child process, so that no code of the user's can decide the exit status.

The child reports the command's status through a pipe. How the child itself ends counts for nothing:
a fit, an import or an exit handler may end it with any status.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

import psutil

from bbdsl.cli import output
from bbdsl.errors import RunError
from bbdsl.runtime.backends.ending import end_all, how_it_ended, new_mark, watch

# After Ctrl-C, a fit that is stuck in C code gets this long.
_INTERRUPT_SECONDS = 3.0
_CAN_FORK = hasattr(os, "fork")


def supervised(command: Callable[[], int]) -> int:
    """The status that the command returned. Call this before anything has started a thread."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    mark = new_mark()
    child = _start(partial(_run, command, sender, mark))
    watcher = watch(child.pid, os.getpid(), mark)

    def terminate(number: int, _: object) -> None:
        end_all(child, mark)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, terminate)
    try:
        ending = _wait(child)
    except KeyboardInterrupt:
        if not receiver.poll():
            raise
        ending = output.INTERRUPTED
    finally:
        end_all(child, mark)
        watcher.kill()
        watcher.wait()
    if receiver.poll():
        return int(receiver.recv())
    raise RunError(
        f"The process that ran the algorithm {how_it_ended(ending)} before there was a verdict. "
        "If a fit did that, --jobs 2 will tell which."
    )


def _start(run: Callable[[], None]) -> psutil.Process:
    if not _CAN_FORK:
        spawned = multiprocessing.get_context("spawn").Process(target=run)
        spawned.start()
        return psutil.Process(spawned.pid)
    # Unlike a child of `multiprocessing`, this one keeps its stdin and runs its exit handlers.
    if pid := os.fork():
        return psutil.Process(pid)
    run()
    sys.exit()


def _run(command: Callable[[], int], sender: Connection, mark: str) -> None:
    os.environ[mark] = "1"
    pid, interrupted_at = os.getpid(), -_INTERRUPT_SECONDS

    def interrupt_once(*_: object) -> None:
        # A terminal signals both processes, and the parent passes its signal on.
        nonlocal interrupted_at
        if time.monotonic() - interrupted_at > _INTERRUPT_SECONDS:
            interrupted_at = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt_once)
    status = command()
    # A fit that forks may return here twice.
    if os.getpid() == pid:
        sender.send(status)


def _wait(child: psutil.Process) -> int:
    try:
        return int(child.wait() or 0)
    except KeyboardInterrupt:
        with suppress(psutil.Error):
            if os.name == "posix":
                child.send_signal(signal.SIGINT)
            child.wait(_INTERRUPT_SECONDS)
        raise
