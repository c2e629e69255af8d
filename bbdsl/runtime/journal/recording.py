"""Records a run as it goes, and answers from the record where it can.

A run is a fixed function of its script, its seed and what it is told: predictions, cells, attributes
and externs' results. So to resume is to run the script from the start, telling it what was recorded.
"""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from attrs import asdict

from bbdsl.errors import FitError, JournalError
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Backend, Fit
from bbdsl.runtime.journal.header import Header
from bbdsl.runtime.journal.store import Store, StoredRound
from bbdsl.runtime.reads import ModelValue
from bbdsl.runtime.record import RunRecord


class Journal:
    """With `after`, a new file is made only once the run has lasted that many seconds."""

    def __init__(
        self, path: Path, header: Header, after: float | None, announce: Callable[[Path], None] | None
    ) -> None:
        self._path, self._header, self._announce = path, header, announce
        self.store: Store | None = None
        self._unwritten: list[tuple[str, tuple[Any, ...]]] | None = []
        self._due = monotonic() + (after or 0)
        if after is None or path.exists():
            self._open()

    def _open(self) -> None:
        self.store = store = Store(self._path, self._header.to_json())
        try:
            recorded = Header.from_json(store.header)
            if difference := self._header.difference(recorded):
                versions = self._header.other_versions(recorded)
                resume = f"It ran with {', '.join(versions)}: resume it under those versions, or name"
                raise JournalError(
                    f"The journal {self._path} belongs to {difference}, and was left as it is. "
                    f"{resume if versions else 'Name'} another file."
                )
            store.begin_writing()
            if self._announce is not None:
                self._announce(self._path)
        except BaseException:
            self.close()
            raise

    def _add(self, table: str, row: tuple[Any, ...]) -> None:
        if self.store is not None:
            self.store.add(table, row)
        elif self._unwritten is not None:
            self._unwritten.append((table, row))
            if monotonic() >= self._due and table != "facts":
                self._begin_late()

    def _begin_late(self) -> None:
        unwritten, self._unwritten = self._unwritten or [], None
        try:
            if self._path.exists():
                raise JournalError(f"Another run has begun the journal {self._path}.")
            self._open()
        except JournalError as error:
            # Nobody asked for this journal, so the work so far is not given up for it.
            warnings.warn(f"{error} The run goes on without a journal.", stacklevel=1)
        for entry in unwritten:
            self._add(*entry)

    def record(self, fit: Fit) -> None:
        failed = isinstance(fit.result, FitError)
        predictions = np.zeros(0) if failed else fit.result
        stored = StoredRound(
            fit.number,
            fit.span.line,
            # SQLite keeps no sign on a zero.
            float(fit.seed) + 0.0,
            fit.int_seed,
            len(fit.data),
            len(fit.points),
            digest((fit.data, fit.points)),
            predictions.shape[-1] if predictions.ndim > 1 else 0,
            predictions.astype("<f8").tobytes(),
            str(fit.result).encode(errors="backslashreplace").decode() if failed else None,
            float(fit.seconds),
        )
        self._add("rounds", stored)

    def ask(self, question: tuple[Any, ...], answer: Callable[[], Any]) -> Any:
        key = digest(question)
        recorded = None if self.store is None else self.store.answer(key)
        if recorded is not None:
            return json.loads(recorded)
        found = answer()
        self._add("reads", (key, json.dumps(found)))
        return found

    def end(self, record: RunRecord) -> None:
        baseline = record.baseline and asdict(record.baseline)
        self._add("facts", ("ending", json.dumps({**ending_of(record), "baseline": baseline})))

    @property
    def path(self) -> Path | None:
        return None if self.store is None else self._path

    def __enter__(self) -> Journal:
        return self

    def __exit__(self, _: Any, error: BaseException | None, __: Any) -> None:
        path = self.path
        self.close()
        if path is not None and isinstance(error, KeyboardInterrupt):
            error.add_note(f"The finished rounds are saved in {path}. The same command resumes the run.")

    def close(self) -> None:
        if self.store is not None:
            self.store.close()
            self.store = None


class Journaled(Backend):
    """Gives a back end only the rounds that the journal lacks."""

    def __init__(self, inner: Backend, journal: Journal, failures_move: bool) -> None:
        super().__init__(inner.learner, inner.keep_models)
        self.runs_ahead = inner.runs_ahead
        self._inner, self._journal = inner, journal
        self.resumed = 0
        # A failure that ends the run is left out, so that the same round is tried again on resuming.
        kept = (np.ndarray, FitError) if failures_move else np.ndarray
        inner.on_finish = lambda fit: journal.record(fit) if isinstance(fit.result, kept) else None

    def submit(self, fit: Fit) -> None:
        store = self._journal.store
        if store is not None and restore(store, fit):
            self.resumed += 1
        else:
            self._inner.submit(fit)

    def wait(self, fit: Fit) -> None:
        self._inner.wait(fit)

    def window(self) -> int:
        return self._inner.window()

    def settled(self, fit: Fit) -> None:
        self._inner.settled(fit)


def restore(store: Store, fit: Fit) -> bool:
    """Gives the round its recorded result, if it has one."""
    stored = store.round(fit.number)
    if stored is None:
        return False
    if (stored.xi, stored.inputs) != (fit.seed, digest((fit.data, fit.points))):
        raise store.altered(f"round {fit.number} has other rows or another seed than its script gives")
    fit.result = stored.array() if stored.error is None else FitError(stored.error)
    fit.seconds = stored.seconds
    return True


def ending_of(record: RunRecord) -> dict[str, Any]:
    return {"decision": record.decision, "ended_by": record.ended_by, "used": asdict(record.used)}


def digest(value: Any) -> bytes:
    """Names a script's value in a journal, so this may never change."""
    if isinstance(value, Rows):
        made = [None if cells is None else cells.tolist() for cells in (value.xs, value.ys)]
        text = b"rows" + digest(made) + value.index.astype("<i8", copy=False).tobytes()
    elif isinstance(value, ModelValue):
        text = b"model" + digest(value.name)
    elif isinstance(value, list | tuple):
        text = b"list" + b"".join(map(digest, value))
    elif isinstance(value, float):
        text = b"real" + value.hex().encode()
    elif isinstance(value, str):
        text = b"text" + value.encode(errors="surrogatepass")
    else:
        text = b"none" if value is None else b"int%x" % value
    return hashlib.sha256(text).digest()[:16]
