"""The journal that a long run keeps of its own accord. Nobody asked for it, so it never fails a run."""

from __future__ import annotations

import hashlib
import json
import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bbdsl.errors import JournalError, RunError
from bbdsl.output_files import anchored
from bbdsl.runtime.backends.confirming import UnconfirmedError
from bbdsl.runtime.journal.entries import Entry
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.recording import Announce, Journal
from bbdsl.runtime.journal.store import JournalInUseError
from bbdsl.runtime.record import RunRecord

# A run that lasts this long is worth a journal.
LONG_RUN_SECONDS = 10.0
_UNFINISHED_DAYS = 30
_OWN_FILE = re.compile(r"[0-9a-f]{16}(?P<finished>-finished)?\.journal(-wal|-journal)?")
# Unlike a warning, this cannot be turned into an error.
_log = logging.getLogger("bbdsl")


def with_unasked_journal(
    run: Callable[[Journal], RunRecord],
    folder: Path,
    header: JournalHeader,
    failures: str,
    announce: Announce | None,
) -> RunRecord:
    journal = UnaskedJournal(folder, header, failures, announce)
    try:
        return run(journal)
    except (JournalError, UnconfirmedError):
        journal.discard()
        if not journal.is_resumed:
            raise
        _log.warning("The run starts afresh, since its journal cannot be confirmed.")
    return run(UnaskedJournal(journal.path.parent, header, failures, announce))


class UnaskedJournal(Journal):
    """Named after its run, so that the same request finds it again. A new one is begun only in a long run."""

    def __init__(self, folder: Path, header: JournalHeader, failures: str, announce: Announce | None) -> None:
        run = [header.hashes, header.plain_overrides, header.seed, failures]
        name = hashlib.sha256(json.dumps(run, sort_keys=True, default=str).encode()).hexdigest()[:16]
        super().__init__(anchored(folder) / f"{name}.journal", header, announce)
        self._due = time.monotonic() + LONG_RUN_SECONDS
        self.is_resumed = False
        # Whether the file is this run's, to write to and to remove.
        self._is_own = False
        # None once the file has been begun, or given up.
        self._unwritten: list[Entry] | None = []

    def open(self) -> None:
        try:
            if self.path.exists():
                self._is_own = True
                super().open()
                self._unwritten, self.is_resumed = None, True
        except (JournalInUseError, OSError) as error:
            self._give_up(error)
        except JournalError:
            self.discard()

    def add(self, entry: Entry) -> None:
        try:
            if self.store is not None:
                super().add(entry)
            elif self._unwritten is not None:
                self._unwritten.append(entry)
                if time.monotonic() >= self._due:
                    self._begin(self._unwritten)
        except (JournalError, RunError, OSError) as error:
            self._give_up(error)

    def _begin(self, entries: list[Entry]) -> None:
        self._unwritten = None
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It must be new: another run may have begun it meanwhile.
        self.path.touch(exist_ok=False)
        self._is_own = True
        super().open()
        for entry in entries:
            super().add(entry)

    def _give_up(self, error: Exception) -> None:
        if isinstance(error, JournalInUseError):
            self._is_own = False
        self.discard()
        self._unwritten = None
        _log.warning("The run goes on without a journal: %s", error.__cause__ or error)

    def discard(self) -> None:
        self.close()
        if not self._is_own:
            return
        self._is_own = False
        for suffix in ("-wal", "-journal", ""):
            with suppress(OSError):
                Path(f"{self.path}{suffix}").unlink()

    def end(self, record: RunRecord) -> Path | None:
        """Renames the file, so that it cannot answer for a later run. Only the latest such file is kept."""
        super().end(record)
        if self.store is None:
            return None
        self.close()
        finished = self.path.with_stem(f"{self.path.stem}-finished")
        with suppress(OSError):
            # A log that could not be folded in, on a full disk, holds part of the run.
            if not Path(f"{self.path}-wal").exists():
                self.path.replace(finished)
                _prune(finished)
                return finished
        self.discard()
        return None


def _prune(latest: Path) -> None:
    stale = time.time() - _UNFINISHED_DAYS * 86_400
    with suppress(OSError):
        for file in latest.parent.iterdir():
            own = _OWN_FILE.fullmatch(file.name)
            if own and file != latest and (own["finished"] or file.stat().st_mtime < stale):
                file.unlink(missing_ok=True)
