"""Finds a fit that uses a file which was written earlier in the run, such as a cached model.

A file that a fit reads and leaves unchanged is a cache, and fails the round. One that it also changes may
be a log, so the refit in a new process is given that file as the run found it.
"""

from __future__ import annotations

import hashlib
import os
import re
import sqlite3
import stat
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from bbdsl.algorithms.files.redirecting import declare_like
from bbdsl.algorithms.files.run_files import FileUse, RunFiles
from bbdsl.algorithms.installed import INSTALLATIONS
from bbdsl.errors import FitError

SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/fd/", "/dev/std", "/dev/null")
# Files are stamped by a clock that lags `time.time`. Linux lets it be read, under this number.
_COARSE_CLOCK, _MOST_LAG = 5, 0.02
PROGRAMS = frozenset({"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn"})
_LISTINGS = frozenset({"os.listdir", "os.scandir"})
_WATCHED = PROGRAMS | _LISTINGS | {"open", "os.remove", "os.rename", "shutil.rmtree", "sqlite3.connect"}
_WATCHED |= {"socket.connect", "pickle.find_class"}
_REPLACES = os.O_WRONLY | os.O_TRUNC
_LARGEST_KEPT = 16 << 20
_SQLITE = b"SQLite format 3"
_stat = os.stat

# Fits in one process take turns, so there is at most one.
_watch: FileWatch | None = None
_is_listening = False


class FileWatch:
    """Entered around one fit, and around each of its predictions."""

    def __init__(self, files: RunFiles) -> None:
        global _is_listening
        if not _is_listening:
            sys.addaudithook(_listen)
            declare_like(_stat, _watched_stat)
            _is_listening = True
        self.files, self.use = files, FileUse()
        files.fits += 1
        self._began = (
            time.clock_gettime(_COARSE_CLOCK) if sys.platform == "linux" else time.time() - _MOST_LAG
        )
        # Files of earlier fits that this one read, with their content, and those that it asked about,
        # with whether each was an earlier fit's.
        self._read: dict[str, bytes | None] = {}
        self._asked: dict[str, bool] = {}
        # Files of earlier fits that this one added to.
        self._appended: set[str] = set()
        # Those that it opened although it should have got a substitute.
        self._reached: list[str] = []
        self._databases: set[str] = set()
        self.has_connected = False
        # The module and the name of each thing that a pickle has named.
        self._unpickled: set[tuple[str, str]] = set()

    def __enter__(self) -> None:
        global _watch
        self._outer = _watch, os.stat
        self._bystanders = set(threading.enumerate()) - {threading.current_thread()}
        # Compiled code opens files unseen, but a cache first asks whether its file exists.
        _watch, os.stat = self, _watched_stat

    def __exit__(self, error_type: object, *_: object) -> None:
        global _watch
        _watch, os.stat = self._outer
        used = [path for path in self._asked if self._is_left_over(path) and _has_been_read(path)]
        used += self._reached
        used += [path for path, content in self._read.items() if content and content == self._digest(path)]
        for path, was_left_over in self._asked.items():
            # Compiled code has written it again, perhaps after reading it.
            if was_left_over and not self._is_left_over(path) and path not in self.files.writers:
                self.use.passed_on.add(path)
                self.use.rewritten.add(path)
        self._asked, self._read = {}, {}
        self.use.inputs -= self.files.writers.keys() & self.use.inputs
        self.files.use.add(self.use)
        if used and error_type is None:
            raise cache_error(used[0])

    def unpickled(self) -> list[object]:
        return [getattr(sys.modules.get(module), name, None) for module, name in self._unpickled]

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in PROGRAMS:
            self.use.has_programs = True
        elif event in _LISTINGS:
            if isinstance(given := arguments[0] or ".", str | os.PathLike):
                self._note_listing(os.path.abspath(given), may_be_an_import=event == "os.listdir")
        elif event == "socket.connect":
            self.has_connected = True
        elif event == "pickle.find_class":
            self._unpickled.add(arguments)
        elif event == "os.rename":
            source, target = (Path(os.fsdecode(path)) for path in arguments[:2])
            for file in source.rglob("*") if os.path.isdir(source) else [source]:
                self._note_move(os.path.abspath(file), os.path.abspath(target / file.relative_to(source)))
        elif event == "shutil.rmtree":
            for file in Path(os.fsdecode(arguments[0])).rglob("*"):
                if _status(str(file)) is not None:
                    self.note(file, _REPLACES)
        elif event == "os.remove":
            if arguments[1] == -1:
                self.note(arguments[0], _REPLACES)
        elif event == "open":
            self.note(arguments[0], arguments[2])
        else:
            # A database may be named by a URI. Like a log, it may have other writers.
            path = os.path.abspath(re.sub(r"^file:|\?.*", "", str(arguments[0])))
            self._databases.add(path)
            self.note(path, os.O_RDWR | os.O_APPEND)

    def _note_listing(self, folder: str, may_be_an_import: bool) -> None:
        if folder.startswith(INSTALLATIONS) or (may_be_an_import and folder in sys.path):
            return
        self.use.listed.add(folder)
        # The name of a checkpoint can hand on a setting as well as its content can.
        for path in reversed(self.files.writers):
            is_of_the_run = (
                self.files.use.originals.get(path, b"") is None and path in self.files.use.rewritten
            )
            if is_of_the_run and os.path.dirname(path) == folder and self._is_left_over(path):
                self.use.passed_on.add(path)
                return

    def _note_move(self, source: str, target: str) -> None:
        self.note(source, _REPLACES)
        if self.files.use.originals.get(source, self.use.originals.get(source, b"")) is not None:
            # What was there before the run is not new under its new name.
            self.files.writers.setdefault(target, self)
        self.note(target, _REPLACES)

    def note(self, file: object, flags: int | None) -> None:
        """`flags` are those of os.open, or None if the fit only asked about the file."""
        thread = threading.current_thread()
        if isinstance(file, str | bytes | os.PathLike) and thread not in self._bystanders:
            # What is read in taking note is no reading of the fit's.
            self._bystanders.add(thread)
            try:
                self._note(os.path.abspath(os.fsdecode(file)), flags)
            finally:
                self._bystanders.discard(thread)

    def _note(self, path: str, flags: int | None) -> None:
        if path.startswith(SYSTEM_FOLDERS) or "__pycache__" in path or path.endswith(".pyc"):
            return
        status, is_first = _status(path), path not in self.files.use.originals
        if is_first and status is None and path not in self.files.writers and not os.path.islink(path):
            self.use.originals.setdefault(path, None)
        if flags is None:
            self._asked.setdefault(path, self._is_left_over(path))
            return
        if path in self.files.substitutes:
            self._reached.append(path)
        if status is not None and not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._note_reading(path, status)
        if flags & os.O_TRUNC:
            # It is changed, even if it comes to hold the same again.
            self._read.pop(path, None)
        if flags & (os.O_WRONLY | os.O_TRUNC):
            self.files.opened.pop(path, None)
        elif flags & os.O_RDWR and status is not None and path not in self.files.writers:
            self.files.opened[path] = _stamps(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            if not flags & os.O_APPEND:
                self.use.rewritten.add(path)
            elif self._is_left_over(path):
                self._appended.add(path)
            if is_first and status is not None and path not in self.files.writers:
                self._note_original(path, status)
            self.files.writers[path] = self

    def _note_original(self, path: str, status: os.stat_result) -> None:
        if status.st_mtime <= self.files.began and status.st_size <= _LARGEST_KEPT:
            with suppress(OSError, sqlite3.Error):
                is_database = status.st_size and path in self._databases
                self.use.originals[path] = _database(path) if is_database else Path(path).read_bytes()

    def _digest(self, path: str) -> bytes | None:
        if path not in self._databases:
            return content_digest(path)
        with suppress(sqlite3.Error):
            return hashlib.sha256(_database(path)).digest()
        return None

    def _note_reading(self, path: str, status: os.stat_result) -> None:
        if path in self._read:
            return
        if self._is_left_over(path):
            self._read[path] = self._digest(path)
            self.use.passed_on.add(path)
        elif path in self._appended:
            self.use.passed_on.add(path)
        elif status.st_mtime >= self._began:
            self.files.note_scratch(path, self)
        elif path not in self.files.writers and not path.startswith(INSTALLATIONS):
            self.use.inputs.add(path)

    def _is_left_over(self, path: str) -> bool:
        writer, status = self.files.writers.get(path), _status(path)
        if writer is self or status is None or not status.st_size or self._was_only_opened(path):
            return False
        return writer is not None or self.files.began < status.st_mtime < self._began

    def _was_only_opened(self, path: str) -> bool:
        stamps = self.files.opened.get(path)
        if stamps is None or stamps != _stamps(path) or max(stamps, default=0) / 1e9 > self.files.began:
            return False
        # Writing through a memory map need not change the stamp.
        original = self.files.use.originals.get(path)
        is_database = original is not None and original.startswith(_SQLITE)
        return original is None or is_database or hashlib.sha256(original).digest() == content_digest(path)


@contextmanager
def unwatched() -> Iterator[None]:
    """What bbdsl itself does to files in the middle of a fit is not the fit's doing."""
    global _watch
    watch, _watch = _watch, None
    try:
        yield
    finally:
        _watch = watch


class CacheError(FitError):
    path: str


def cache_error(path: str) -> CacheError:
    error = CacheError(
        f"This fit used {path}, which was written earlier in the run. A fit must depend on its own rows and "
        "seed alone. Turn that cache off and delete its files, or let each fit write in a temporary folder "
        "of its own. If the file owes nothing to the rows, like a download or a library's font cache, "
        "it must be there before the run."
    )
    error.path = path
    return error


def _status(path: str) -> os.stat_result | None:
    """Of an ordinary file."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := _stat(path)).st_mode):
            return status
    return None


def _stamps(path: str) -> tuple[int, ...]:
    """When it was last written, and so was its log if it is a database with one."""
    statuses = map(_status, (path, f"{path}-wal"))
    return tuple(status.st_mtime_ns for status in statuses if status is not None and status.st_size)


def _has_been_read(path: str) -> bool:
    status = _status(path)
    return status is not None and status.st_atime_ns > status.st_mtime_ns


def _database(path: str) -> bytes:
    """Its latest rows may lie in another file, and closing this one would drop the process's locks on it."""
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", timeout=0, uri=True)) as connection:
        return connection.serialize()


def content_digest(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


def _watched_stat(path: Any, **options: Any) -> os.stat_result:
    if _watch is not None:
        _watch.note(path, None)
    return _stat(path, **options)


def _listen(event: str, arguments: tuple[object, ...]) -> None:
    if event in _WATCHED and (watch := _watch) is not None:
        watch.hear(event, arguments)
