"""A small process that outlives a run, however that ends, to end its programs and remove their files.

It reads from a pipe that only the run's process holds, and so learns at once when that process is gone.
It runs this file as a script, so the file imports nothing of bbdsl.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from types import TracebackType

import psutil

# Each program has its folder in this variable, and so have its children, whichever group they join.
MARK = "BBDSL_ROUND_FOLDER"


class Guard:
    """The run's side. Whatever is in `folder` is removed when the guard is closed or the run dies."""

    def __enter__(self) -> Guard:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, "bbdsl-guard", tempfile.gettempdir()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._orders, self._answers = self._process.stdin, self._process.stdout
        _open.add(self)
        self.folder = os.fsdecode(self._answers.readline().rstrip(b"\r\n"))
        if not self.folder:
            raise OSError(f"no folder can be made in {tempfile.gettempdir()}")
        return self

    def started(self, pid: int) -> None:
        self._orders.write(b"%d\n" % pid)

    def ended(self, pid: int) -> None:
        self._orders.write(b"%d\n" % -pid)

    def let_go(self) -> None:
        self._orders.close()

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.let_go()
        with self._answers:
            # The pipe ends when the guard has done its work.
            self._answers.read()
        self._process.wait()


_open: weakref.WeakSet[Guard] = weakref.WeakSet()


def _let_all_go() -> None:
    """A forked child that kept a pipe open would hide the run's death."""
    for guard in list(_open):
        guard.let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_all_go)


def end_group(pid: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def end_marked(folder: str, programs: Iterable[int]) -> None:
    """Ends these programs with their descendants, and every process that was started for this folder."""
    doomed = []
    for pid in programs:
        with suppress(psutil.Error):
            doomed += [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        end_group(pid)
    for candidate in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if f"{candidate.environ().get(MARK)}{os.sep}".startswith(folder + os.sep):
                doomed.append(candidate)
    for victim in doomed:
        with suppress(psutil.Error):
            victim.kill()


def _watch(temporary_files: str) -> None:
    # Whoever ends a worker together with its descendants must not find the guard among them.
    if hasattr(os, "fork") and os.fork():
        os._exit(0)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    running: set[int] = set()
    folder = tempfile.mkdtemp(prefix="bbdsl-", dir=temporary_files)
    try:
        os.write(1, os.fsencode(folder) + b"\n")
        for pid in map(int, sys.stdin):
            running = running | {pid} if pid > 0 else running - {-pid}
    finally:
        end_marked(folder, running)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[2])
