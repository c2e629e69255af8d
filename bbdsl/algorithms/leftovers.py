"""Finds a fit that reads a file which another fit wrote. A new process would read the same file."""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import Any

from bbdsl.errors import FitError

# A file's time comes from a coarser clock than `time.time`.
_CLOCK_STEP = 0.05
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")


class _Watching(threading.local):
    watch: FileWatch | None = None


_now = _Watching()
_is_listening = False


class RunFiles:
    """The files that this run's fits have written in this process, each with the last fit to write it."""

    def __init__(self) -> None:
        self.began = time.time()
        self.writers: dict[str, object] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"began": self.began, "writers": {}}


class FileWatch:
    """Entered around one fit, and around each of its predictions."""

    def __init__(self, files: RunFiles) -> None:
        global _is_listening
        if not _is_listening:
            sys.addaudithook(_listen)
            _is_listening = True
        self._files, self._began = files, time.time()
        self._leftover: str | None = None

    def __enter__(self) -> None:
        self._outer, _now.watch = _now.watch, self

    def __exit__(self, *_: object) -> None:
        _now.watch = self._outer
        if self._leftover is not None:
            raise FitError(
                f"This fit read {self._leftover}, which was written during the run, by another fit or "
                "program. A fit must depend on its own rows and seed alone. Turn that cache off, or let each "
                "fit write in a tempfile.TemporaryDirectory() of its own."
            )

    def wrote(self, path: str) -> None:
        self._files.writers[path] = self

    def read(self, path: str) -> None:
        writer = self._files.writers.get(path)
        if writer is self or path.startswith(_SYSTEM_FOLDERS) or not os.path.isfile(path):
            return
        status = os.stat(path)
        if status.st_size and (writer or self._files.began < status.st_mtime < self._began - _CLOCK_STEP):
            self._leftover = path


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if (event != "open" and event != "os.rename") or (watch := _now.watch) is None:
        return
    file = arguments[event == "os.rename"]
    if isinstance(file, int):
        return
    try:
        path = os.path.abspath(os.fsdecode(file))
        if "__pycache__" in path or ".pyc" in path:
            return
        flags = os.O_WRONLY if event == "os.rename" else arguments[2]
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            watch.read(path)
        # What a fit adds to an old file does not make the file its own.
        if flags & (os.O_WRONLY | os.O_RDWR) and not (flags & os.O_APPEND and os.path.exists(path)):
            watch.wrote(path)
    except OSError:
        return
