"""Lets rounds be fitted again as if the run's fits had left nothing in the files that they read."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bbdsl.algorithms.files.run_files import RunFiles
from bbdsl.errors import RunError


class FilesAsFound:
    """What the fits wrote is moved aside meanwhile, and put back at the end.

    A log or a database from before the run may have other writers. So it stays where it is, and the fits
    get a substitute.
    """

    def __init__(self, files: RunFiles) -> None:
        use = files.use
        self._files, self._originals, self._known = files, use.originals, set(use.originals)
        # A checkpoint may get a new name in each fit, so that no fit has read the latest.
        self._suspects = (
            sorted(use.passed_on | set(filter(self._is_new, use.rewritten))) if use.passed_on else []
        )
        self._folder = ""
        # Where the run's own version of each file lies. None if the last fit removed it.
        self._aside: dict[str, str | None] = {}
        # A second copy of each that lies among the user's files, where a fit may clear it away.
        self._spares: dict[str, str] = {}

    def __enter__(self) -> FilesAsFound:
        if self._suspects:
            self._folder = tempfile.mkdtemp(prefix="bbdsl-files-")
        try:
            for path in self._suspects:
                self._hide(path)
        except OSError as error:
            self.__exit__()
            raise RunError(
                f"No round can be confirmed without a file that fits read and change: {error}"
            ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._remove_what_was_written()
        self._files.substitutes = {}
        for path in self._aside:
            if aside := self._runs_version(path):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.move(aside, path)
        if self._folder:
            shutil.rmtree(self._folder)

    def reset(self) -> None:
        """Before each fit."""
        self._remove_what_was_written()
        for path in self._suspects:
            if (original := self._originals.get(path)) is not None:
                place = Path(self._files.substitutes.get(path, path))
                place.parent.mkdir(parents=True, exist_ok=True)
                # A private file stays private.
                model = Path(self._runs_version(path) or path)
                place.touch(stat.S_IMODE(model.stat().st_mode) if model.exists() else 0o600)
                place.write_bytes(original)
                os.utime(place, (0, 0))

    def leave_so(self) -> list[str]:
        """Lest the next run start from what this one's fits wrote. Gives a note on each file."""
        self.reset()
        kept = {}
        for path in self._originals.keys() & set(self._suspects):
            original = self._originals[path]
            aside = self._runs_version(path)
            self._aside.pop(path, None)
            if aside:
                kept[path] = shutil.move(aside, self._private_place(path))
            elif path in self._files.substitutes and original is not None and not is_open_database(path):
                kept[path] = shutil.copy(path, self._private_place(path))
                Path(path).write_bytes(original)
        if kept:
            self._folder = ""
        return [
            f"{path} is as it was before the run. What the fits wrote is in {kept[path]}." for path in kept
        ]

    def _runs_version(self, path: str) -> str | None:
        aside = self._aside.get(path)
        return aside if aside is None or os.path.lexists(aside) else self._spares.get(path)

    def _is_new(self, path: str) -> bool:
        return self._originals.get(path, b"") is None

    def _hide(self, path: str) -> None:
        is_own = self._is_new(path) and not is_open_database(path)
        if not is_own and path not in self._files.use.rewritten:
            if path not in self._originals:
                # A fit that found it absent might begin it anew, in a way that reaches the real one.
                raise OSError(
                    f"{path} is too large to copy, or is written by compiled code or another program. Let "
                    "each fit write in a temporary folder of its own, or turn their use of it off."
                )
            self._files.substitutes[path] = self._private_place(path)
        elif not (os.path.isfile(path) or os.path.islink(path)):
            self._aside[path] = None
        elif is_own:
            self._aside[path] = shutil.move(path, self._private_place(path))
        else:
            self._spares[path] = shutil.copy2(path, self._private_place(path), follow_symlinks=False)
            # Should the run be killed, the user finds an older file beside its place.
            self._aside[path] = shutil.move(path, f"{path}.{os.path.basename(self._folder)}")

    def _remove_what_was_written(self) -> None:
        """By the rounds that were fitted again."""
        made_since = filter(self._is_new, self._files.use.rewritten - self._known) if self._suspects else ()
        for path in [*self._aside, *made_since, *self._files.substitutes.values()]:
            with suppress(OSError):
                os.unlink(path)

    def _private_place(self, path: str) -> str:
        return os.path.join(tempfile.mkdtemp(dir=self._folder), os.path.basename(path))


@contextmanager
def setting_caches_aside(files: RunFiles) -> Iterator[None]:
    """The next run would take a cache that this one has made for a part of the algorithm, and certify it."""
    try:
        yield
    except RunError as error:
        for path in sorted(files.caches):
            is_new = path in files.new_caches or files.use.originals.get(path, b"") is None
            aside = f"{path}.bbdsl-{secrets.token_hex(4)}"
            if is_new and not is_open_database(path):
                with suppress(OSError):
                    os.rename(path, aside)
                    error.add_note(f"This run made {path}, and has renamed it to {aside}.")
        raise


def is_open_database(path: str) -> bool:
    """One that must not be parted from its log."""
    return os.path.exists(f"{path}-wal")
