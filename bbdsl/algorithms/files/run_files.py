"""What a run's fits have done to files, in this process."""

from __future__ import annotations

import os
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LARGEST_KEPT = 1 << 20


class RunFiles:
    def __init__(self) -> None:
        self.began = time.time()
        self.fits = 0
        # The last fit to write each file.
        self.writers: dict[str, object] = {}
        # Those that one fit wrote and a later one read.
        self.passed_on: set[str] = set()
        # Those that a fit added to, as to a log.
        self.appended: set[str] = set()
        self.has_programs = False
        # The folders whose files a fit has listed.
        self.listed: set[str] = set()
        # What the run found in a file, or None where there was no file.
        self._originals: dict[str, bytes | None] = {}
        # The files that a fit has written and read back, each with that fit.
        self._scratch: dict[str, object] = {}
        self._reuses_scratch = False

    def __getstate__(self) -> dict[str, object]:
        return vars(RunFiles()) | {"began": self.began}

    def note_absent(self, path: str) -> None:
        self._originals.setdefault(path, None)

    def note_original(self, path: str, status: os.stat_result) -> None:
        """Before a fit changes the file."""
        if path not in self._originals and path not in self.writers and status.st_size <= _LARGEST_KEPT:
            with suppress(OSError):
                self._originals[path] = Path(path).read_bytes()

    def note_scratch(self, path: str, fit: object) -> None:
        self._reuses_scratch |= self._scratch.setdefault(path, fit) is not fit

    @property
    def rewrites_a_file(self) -> bool:
        return not self.passed_on <= self.appended

    @property
    def may_clash(self) -> bool:
        """Whether fits side by side might use each other's files. One fit alone cannot show that."""
        is_early = self.fits == 1 and bool(self._scratch or self.writers)
        return is_early or self._reuses_scratch or bool(self.passed_on)

    @contextmanager
    def as_they_were(self, only_new: bool) -> Iterator[None]:
        """Meanwhile the files that passed between fits are as the run found them.

        After an error they stay so, lest the next run start from them. The run's own lie beside them.
        """
        with ExitStack() as undo:
            moved = {}
            # A checkpoint may get a new name in each fit, so that no fit has read the latest.
            created = {
                path for path in self.writers.keys() - self.appended if self._originals.get(path) is None
            }
            paths = self.passed_on | created if self.rewrites_a_file else self.passed_on
            for path in sorted(paths & self._originals.keys()):
                # An open database must not be parted from its log.
                if (only_new and self._originals[path] is not None) or os.path.exists(f"{path}-wal"):
                    continue
                if os.path.isdir(path):
                    continue
                with suppress(OSError):
                    moved[path] = _moved_aside(path)
                    undo.callback(os.replace, moved[path], path)
                    self._reset(path, moved[path])
            try:
                yield
            except Exception as error:
                undo.pop_all()
                for path, aside in moved.items():
                    self._reset(path, aside)
                    error.add_note(f"{path} is as it was before the run. What the fits wrote is in {aside}.")
                raise

    def _reset(self, path: str, aside: str) -> None:
        if (original := self._originals[path]) is None:
            Path(path).unlink(missing_ok=True)
        else:
            # A private file stays private.
            Path(path).touch(stat.S_IMODE(os.stat(aside).st_mode))
            Path(path).write_bytes(original)


def _moved_aside(path: str) -> str:
    os.rename(path, aside := f"{path}.bbdsl-{uuid.uuid4().hex[:8]}")
    return aside
