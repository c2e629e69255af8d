"""Ends processes from outside, which works even where they are stuck in C code.

It also runs as a script, which is the watcher of `watch`. So it imports nothing of bbdsl.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil

WATCH_SECONDS = 0.1
# The guard of a `Command` ends its program and removes its files, so it must outlive the rest.
_GUARD = "bbdsl-guard"


def new_mark() -> str:
    """A name for the environment. Programs inherit it, and so are known even once their parent is gone."""
    return f"BBDSL_MARK_{uuid.uuid4().hex.upper()}"


def end_all(root: psutil.Process | None, mark: str = "") -> None:
    """Ends a process, its descendants, and every process that has the mark, but never the one that calls."""
    doomed = []
    with suppress(psutil.Error):
        if root is not None:
            doomed += [root, *root.children(recursive=True)]
    for process in psutil.process_iter() if mark else ():
        with suppress(psutil.Error, OSError):
            if mark in process.environ():
                doomed.append(process)
    for process in doomed:
        with suppress(psutil.Error):
            if process.pid != os.getpid() and _GUARD not in process.cmdline():
                process.kill()


def is_orphan(child: psutil.Process, parent: psutil.Process) -> bool:
    # A parent that nobody has waited for is still listed, but its children have been handed on.
    return not parent.is_running() or (os.name == "posix" and child.ppid() != parent.pid)


def watch(child: int, parent: int, mark: str = "") -> subprocess.Popen[bytes]:
    """Starts a process that ends the child once its parent is gone. No signal to their group hits it."""
    command = [sys.executable, "-P", __file__, str(child), str(parent), mark]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _watch(child_pid: int, parent_pid: int, mark: str) -> None:
    child = None
    with suppress(psutil.Error):
        child = psutil.Process(child_pid)
        parent = psutil.Process(parent_pid)
        while not is_orphan(child, parent):
            time.sleep(WATCH_SECONDS)
    end_all(child, mark)


def how_it_ended(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"


if __name__ == "__main__":
    _watch(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
