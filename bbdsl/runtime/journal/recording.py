"""The journal of a run in progress."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from bbdsl.errors import JournalError
from bbdsl.runtime.journal.entries import Entry, check_ending, ending_of, fact
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.store import Store
from bbdsl.runtime.record import RunRecord

Announce = Callable[[Path], None]


class Journal:
    def __init__(self, path: Path, header: JournalHeader, announce: Announce | None) -> None:
        self.path, self.header, self._announce = path, header, announce
        self.store: Store | None = None

    def open(self) -> None:
        """Takes the file's lock. `header` is from then on the one that the file holds."""
        store = Store(self.path, self.header.to_json())
        try:
            recorded = JournalHeader.read(store)
            if difference := self.header.difference(recorded):
                versions = self.header.other_versions(recorded) if "algorithm" in difference else []
                resume = f"It ran with {', '.join(versions)}: resume it under those versions, or name"
                raise JournalError(
                    f"The journal {self.path} belongs to {difference}, and was left as it is. "
                    f"{resume if versions else 'Name'} another file."
                )
            if store.fact("unconfirmed"):
                raise JournalError(
                    f"The rounds in the journal {self.path} could not be confirmed in a new process, so they "
                    "cannot be trusted now either. Name another file."
                )
            if self._announce is not None:
                self._announce(self.path)
        except BaseException:
            store.close()
            raise
        self.store, self.header = store, recorded

    def add(self, entry: Entry) -> None:
        assert self.store is not None
        self.store.add(*entry)

    def end(self, record: RunRecord) -> Path | None:
        """Gives the file that now holds the whole run, if there is one."""
        if self.store is None:
            return None
        if ending := self.store.ending():
            check_ending(self.store, ending, record)
        else:
            if record.bounds_are_doubted:
                self.add(fact("bounds_are_doubted", True))
            self.add(fact("ending", ending_of(record)))
        return self.path

    def distrust(self) -> None:
        """What gave the rounds away, such as a cache on disk, may no longer show when they are resumed."""
        if self.store is not None and not self.store.ending():
            self.add(fact("unconfirmed", True))

    def close(self) -> None:
        if self.store is not None:
            self.store.close()
            self.store = None

    def __enter__(self) -> Journal:
        self.open()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.store is not None and isinstance(error, KeyboardInterrupt):
            error.add_note(f"The finished rounds are saved in {self.path}. The same command resumes the run.")
        self.close()
