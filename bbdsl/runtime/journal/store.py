"""The journal's file: SQLite that holds only numbers, text and JSON, each row with a checksum.

Format 1 has three tables. `facts` holds the header, the kind of output, a digest of each file that the fits
read and, once the run has decided, the ending. `rounds` holds each finished round. `reads` holds the rounds'
warnings, and the answer to each other question of the script.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import JournalError, RunError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"bbtj")
_LOCK_SECONDS = 0.5
# How the files begin that SQLite keeps beside a database.
_OF_SQLITE = (b"\x37\x7f\x06", b"\xd9\xd5\x05", b"\0\0\0", b"")
_TABLES = {
    "facts": "name TEXT PRIMARY KEY, json TEXT",
    "rounds": "number INTEGER PRIMARY KEY, line INTEGER, xi REAL, seed INTEGER, train INTEGER, eval INTEGER, "
    "inputs BLOB, width INTEGER, predictions BLOB, error TEXT, seconds REAL",
    "reads": "question BLOB PRIMARY KEY, json TEXT",
}
Row = Sequence[int | float | str | bytes | None]
_SCHEMA = [f"CREATE TABLE {name} ({columns}, checksum BLOB)" for name, columns in _TABLES.items()]


class AlteredJournalError(JournalError):
    """A journal does not hold what its run wrote."""


class JournalInUseError(JournalError):
    """Another run holds a journal's lock."""


class _UnopenedError(JournalError):
    """The file system would not let SQLite open a journal."""


class Ending(TypedDict):
    decision: bool
    ended_by: str
    used: dict[str, int]
    baseline: dict[str, float] | None


class StoredRound(NamedTuple):
    """`inputs` is a hash of the rows and points. `width` is 0 where a prediction is one number."""

    number: int
    line: int
    xi: float
    seed: int
    train: int
    eval: int
    inputs: bytes
    width: int
    predictions: bytes
    error: str | None
    seconds: float

    def array(self) -> Predictions:
        values = np.frombuffer(self.predictions, "<f8").astype(np.float64)
        return values.reshape(-1, self.width) if self.width else values


class Store:
    """Holds the file's lock while it is open for writing."""

    def __init__(self, path: Path, header: str | None = None) -> None:
        """With the JSON of a `header` it is opened for writing, and made if it does not exist."""
        self.path = path
        self._salt = b""
        self._writing = False
        if header is None and not path.is_file():
            raise JournalError(f"There is no journal {path}.")
        self._resources = ExitStack()
        try:
            self._connect(path, header)
        except _UnopenedError as error:
            if header is not None:
                if path.parent.is_dir() and not os.access(path.parent, os.W_OK):
                    raise JournalError(
                        f"The journal {path} cannot be kept: its folder is read-only."
                    ) from error
                raise
            # A read-only or network file system may lack locks, or refuse to fold in a killed run's log.
            try:
                self._connect(self._local_copy(), None)
            except OSError:
                self._resources.close()
                raise error from None

    def _connect(self, file: Path, new_header: str | None) -> None:
        # A plain path, since SQLite refuses the URI of a UNC path. Being absolute, it is no special name.
        self._file = file.absolute()
        try:
            with self._reading():
                _protect_neighbours(file)
                database = sqlite3.connect(self._file, _LOCK_SECONDS, isolation_level=None)
                self._database = self._resources.enter_context(closing(database))
                self.header = self._open(new_header)
        except BaseException:
            self._resources.close()
            raise

    def _local_copy(self) -> Path:
        copy = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="bbdsl-")), "journal")
        for suffix in ("", "-wal", "-journal"):
            if os.path.exists(f"{self.path.resolve()}{suffix}"):
                shutil.copyfile(f"{self.path.resolve()}{suffix}", f"{copy}{suffix}")
        return copy

    def _open(self, new_header: str | None) -> str:
        execute = self._database.execute
        execute("PRAGMA trusted_schema = OFF")
        # The log then needs no shared memory, which network file systems lack.
        execute("PRAGMA locking_mode = EXCLUSIVE")
        if new_header is None:
            execute("PRAGMA query_only = ON")
        else:
            execute("BEGIN EXCLUSIVE")
            # SQLite has by now undone a creation that was cut short, which leaves the file empty.
            if not self._file.stat().st_size:
                for statement in _SCHEMA:
                    execute(statement)
                execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                execute(f"PRAGMA user_version = {FORMAT}")
                self._insert("facts", ("header", new_header))
            if execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID:
                execute("COMMIT")
        if execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise self._foreign()
        if (version := execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise JournalError(f"{self.path} has format {version}, from a later bbdsl. Upgrade to open it.")
        schema = [sql for (sql,) in execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")]
        header = self.fact("header") if sorted(schema) == sorted(_SCHEMA) else None
        if header is None:
            raise self.altered("its tables are not those of a journal")
        # Ties every other row to this header.
        self._salt = hashlib.sha256(header.encode()).digest()
        return header

    def _begin_writing(self) -> None:
        # A commit then survives the process's death without waiting for the disk.
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._writing = True

    def close(self) -> None:
        if self._writing:
            # Folds the log into the one file. On a full disk it stays beside it, and nothing is lost.
            with suppress(sqlite3.Error):
                self._database.execute("PRAGMA journal_mode = DELETE")
        self._resources.close()

    def round(self, number: int) -> StoredRound | None:
        rows = self._rows("rounds", "WHERE number = ?", number)
        return next(map(StoredRound._make, rows), None)

    def rounds(self) -> Iterator[StoredRound]:
        return map(StoredRound._make, self._rows("rounds", "ORDER BY number"))

    def count_rounds(self) -> int:
        with self._reading():
            return self._database.execute("SELECT count(*) FROM rounds").fetchone()[0]

    def last_round(self) -> int:
        with self._reading():
            return self._database.execute("SELECT max(number) FROM rounds").fetchone()[0] or 0

    def answer(self, question: bytes) -> str | None:
        return next((str(text) for _, text in self._rows("reads", "WHERE question = ?", question)), None)

    def fact(self, name: str) -> str | None:
        return next((str(text) for _, text in self._rows("facts", "WHERE name = ?", name)), None)

    def ending(self) -> Ending | None:
        return json.loads(self.fact("ending") or "null")

    def output(self) -> str | None:
        return json.loads(self.fact("output") or "null")

    def add(self, table: str, row: Row) -> None:
        try:
            if not self._writing:
                self._begin_writing()
            self._insert(table, row)
        except sqlite3.Error as error:
            raise RunError(
                f"The journal {self.path} cannot be written: {error}. It keeps the rounds so far; make room "
                "and run the same command to resume."
            ) from error

    def _insert(self, table: str, row: Row) -> None:
        statement = f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)"
        self._database.execute(statement, (*row, self._checksum(row)))

    def _rows(self, table: str, clause: str, *keys: int | str | bytes) -> Iterator[Row]:
        with self._reading():
            for *row, checksum in self._database.execute(f"SELECT * FROM {table} {clause}", keys):
                if checksum != self._checksum(row):
                    what = f"round {row[0]}" if table == "rounds" else f"a row of its table `{table}`"
                    raise self.altered(f"{what} does not match its checksum")
                yield row

    def _checksum(self, row: Row) -> bytes:
        digest = hashlib.sha256(self._salt)
        for cell in row:
            text = cell if isinstance(cell, bytes) else str(cell).encode()
            digest.update(b"%s %d:%s" % (type(cell).__name__.encode(), len(text), text))
        return digest.digest()[:16]

    def altered(self, how: str) -> AlteredJournalError:
        return AlteredJournalError(f"The journal {self.path} has been altered or damaged: {how}.")

    def _foreign(self) -> JournalError:
        return JournalError(f"{self.path} is not a bbdsl journal. It was left as it is; name another file.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY and _lacks_locks(self._file):
                problem = "lies on a file system that has no locks. Keep it on a local disk"
                raise _UnopenedError(f"The journal {self.path} {problem}.") from None
            if code == sqlite3.SQLITE_BUSY:
                raise JournalInUseError(f"The journal {self.path} is in use by another run.") from None
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            if code == sqlite3.SQLITE_CORRUPT:
                raise self.altered(str(error)) from None
            raise _UnopenedError(f"The journal {self.path} cannot be opened: {error}.") from error


def _lacks_locks(file: Path) -> bool:
    """SQLite takes that for a lock which someone holds."""
    if not hasattr(os, "lockf"):
        return False
    # Where there are locks this stays open, since closing it would drop those that this process holds.
    descriptor = os.open(file, os.O_RDONLY)
    try:
        os.lockf(descriptor, os.F_TEST, 0)
    except OSError as error:
        if error.errno == errno.ENOLCK:
            os.close(descriptor)
            return True
    return False


def _protect_neighbours(journal: Path) -> None:
    for neighbour in (f"{journal.resolve()}-journal", f"{journal.resolve()}-wal"):
        with suppress(OSError), open(neighbour, "rb") as file:
            if file.read(3) not in _OF_SQLITE:
                raise JournalError(
                    f"The journal {journal} needs the name {neighbour} for its log, and would delete the "
                    "file of that name. Rename one of the two."
                )
