"""Lets rounds be fitted again as if the run's fits had left nothing in the files that they read."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from bbdsl.algorithms.files.run_files import RunFiles


class FilesAsFound:
    """The files that the run made are moved aside meanwhile.

    Older ones may have other users, so they stay where they are, and the fits get substitutes.
    """

    def __init__(self, files: RunFiles) -> None:
        use = files.use
        self._files, self._originals = files, use.originals
        self._known = set(use.originals)
        # A checkpoint may get a new name in each fit, so that no fit has read the latest.
        suspects = sorted(use.passed_on | use.rewritten) if use.passed_on else []
        # An open database must not be parted from its log.
        self._made = [path for path in suspects if self._is_new(path) and not os.path.exists(f"{path}-wal")]
        self._older = sorted(use.passed_on.difference(self._made))
        self._folder = ""
        # Where the run's own version of each file lies.
        self._aside: dict[str, str] = {}

    def _is_new(self, path: str) -> bool:
        return path in self._originals and self._originals[path] is None

    def __enter__(self) -> FilesAsFound:
        if self._made or self._older:
            self._folder = tempfile.mkdtemp(prefix="bbdsl-files-")
        self._files.substitutes = {path: self._private_place(path) for path in self._older}
        self._made = [path for path in self._made if not os.path.lexists(path) or self._move_aside(path)]
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()
        self._files.substitutes = {}
        for path, aside in self._aside.items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.move(aside, path)
        if self._folder:
            shutil.rmtree(self._folder)

    def reset(self) -> None:
        """Before each fit."""
        if not self._folder:
            return
        made_since = filter(self._is_new, self._files.use.rewritten - self._known)
        for path in [*self._made, *made_since, *self._files.substitutes.values()]:
            with suppress(OSError):
                os.unlink(path)
        for path, substitute in self._files.substitutes.items():
            if (original := self._originals.get(path)) is not None:
                Path(substitute).write_bytes(original)
                os.utime(substitute, (0, 0))

    def leave_so(self) -> list[str]:
        """Lest the next run start from what this one's fits wrote. Gives a note on each file."""
        self.reset()
        for path in self._older:
            if (original := self._originals.get(path)) is not None:
                with suppress(OSError):
                    self._aside[path] = shutil.copy(path, self._private_place(path))
                    Path(path).write_bytes(original)
        kept, self._aside = self._aside, {}
        if kept:
            self._folder = ""
        return [
            f"{path} is as it was before the run. What the fits wrote is in {kept[path]}." for path in kept
        ]

    def _private_place(self, path: str) -> str:
        return os.path.join(tempfile.mkdtemp(dir=self._folder), os.path.basename(path))

    def _move_aside(self, path: str) -> bool:
        with suppress(OSError):
            if os.path.isfile(path):
                self._aside[path] = shutil.move(path, self._private_place(path))
        return path in self._aside
