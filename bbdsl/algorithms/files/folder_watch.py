"""Finds a cache on disk that a program reads, by the times at which files were read.

A file system that keeps no such times shows nothing.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice

import psutil

_MOST_ENTRIES = 100_000
# Beyond these, only a folder that has gained or lost a file is looked into. That saves a call for each file.
_NEAREST_ENTRIES = 5_000


class FolderWatch:
    """Watches the files that were written since a time, in these folders and below them."""

    def __init__(self, folders: Iterable[str], since: float) -> None:
        self._unread: dict[str, os.stat_result] = {}
        for folder in folders:
            for place, (entry, changed) in enumerate(islice(_entries(folder), _MOST_ENTRIES)):
                if place >= _NEAREST_ENTRIES and changed < since:
                    continue
                with suppress(OSError):
                    status = entry.stat()
                    if entry.is_file() and status.st_mtime >= since and status.st_size:
                        # Most systems note a reading only if the last one was before the last change.
                        if status.st_atime_ns >= status.st_mtime_ns:
                            os.utime(entry, ns=(status.st_mtime_ns - 10**9, status.st_mtime_ns))
                        self._unread[entry.path] = os.stat(entry)

    def __len__(self) -> int:
        return len(self._unread)

    def files_used(self) -> set[str]:
        """Those that have been read since, and left as they were."""
        return {path for path, is_changed in self._files_read() if not is_changed}

    def files_reworked(self) -> set[str]:
        """Those that have been both read and changed since. One that is still open may be anyone's log."""
        found = {path for path, is_changed in self._files_read() if is_changed}
        for holder in psutil.process_iter(["open_files"]) if found else ():
            found -= {file.path for file in holder.info["open_files"] or ()}
        return found

    def files(self) -> set[str]:
        return set(self._unread)

    def files_gone(self) -> set[str]:
        return set(filterfalse(os.path.exists, self._unread))

    def files_touched(self) -> set[str]:
        """Those that have been read, changed or removed since."""
        untouched = set()
        for path, before in self._unread.items():
            with suppress(OSError):
                now = os.stat(path)
                if (now.st_atime_ns, now.st_mtime_ns) == (before.st_atime_ns, before.st_mtime_ns):
                    untouched.add(path)
        return self.files() - untouched

    def _files_read(self) -> Iterator[tuple[str, bool]]:
        for path, before in self._unread.items():
            with suppress(OSError):
                now = os.stat(path)
                if now.st_atime_ns > before.st_atime_ns:
                    yield path, now.st_mtime_ns != before.st_mtime_ns


def seen_twice(first: set[str], second: set[str]) -> set[str]:
    """Another program may read files by chance, but hardly twice. Each checkpoint may have a new name."""
    return first | second if first and second else set()


class Listing:
    """What some folders hold now. Nothing is known of one that has too many files."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._paths: dict[str, set[str]] = {}
        for folder in folders:
            paths = {entry.path for entry, _ in islice(_entries(folder), _NEAREST_ENTRIES)}
            if len(paths) < _NEAREST_ENTRIES:
                self._paths[os.path.join(folder, "")] = paths

    def lacked(self, path: str) -> bool:
        if os.path.realpath(path) != path:
            # Links are not followed, so nothing was listed there.
            return False
        around = [paths for folder, paths in self._paths.items() if path.startswith(folder)]
        return bool(around) and not any(path in paths for paths in around)


def _entries(top: str) -> Iterator[tuple[os.DirEntry[str], float]]:
    """The nearest first, each with the time at which its folder last changed."""
    folders = deque([top])
    while folders:
        with suppress(OSError), os.scandir(folder := folders.popleft()) as entries:
            changed = os.stat(folder).st_mtime
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name not in ("__pycache__", ".git"):
                    folders.append(entry.path)
                yield entry, changed
