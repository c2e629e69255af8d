"""Reads a journal back: its header, its verdict, one round, or all rounds as CSV."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from attrs import evolve, frozen

from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions, differ_beyond_rounding
from bbdsl.checker.script import check_script
from bbdsl.data.dataset import Dataset
from bbdsl.errors import JournalError, RunError
from bbdsl.output_files import whole_file
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Backend, Fit, Question, RoundError, T
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.journal.digests import digest
from bbdsl.runtime.journal.entries import check_ending, restore
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.resuming import name_of
from bbdsl.runtime.journal.store import Store
from bbdsl.runtime.record import Baseline, RunRecord
from bbdsl.runtime.session import interpret
from bbdsl.syntax.parser import parse_script

Place = str | os.PathLike[str]
_COLUMNS = ("round", "line", "xi", "seed", "train", "eval", "seconds", "used", "predictions", "error")


class UnfinishedJournalError(JournalError):
    """A journal's run was cut short, so there is no verdict to derive."""


@frozen
class ReplayedRound:
    """One round, fitted again. `recorded` is None where the journal holds no predictions for it."""

    number: int
    line: int
    seed: int
    data: Rows
    points: Rows
    predictions: Predictions
    recorded: Predictions | None

    @property
    def matches(self) -> bool:
        return self.recorded is not None and not differ_beyond_rounding(self.predictions, self.recorded)


def read_journal(path: Place) -> JournalHeader:
    with closing(Store(Path(path))) as store:
        return JournalHeader.read(store)


def recorded_header(path: Place | None) -> JournalHeader | None:
    """None where a run would begin a new journal, or would open this file and say what is wrong with it."""
    with suppress(JournalError):
        if path is not None and os.path.isfile(path) and os.path.getsize(path):
            return read_journal(path)
    return None


def replay_journal(path: Place) -> RunRecord:
    """Runs the stored script on the stored results, with no data and no fit."""
    with closing(Store(Path(path))) as store:
        record, ending = _replay(store, None), store.ending()
        if ending is None:
            raise _lacks(store, "its ending")
        check_ending(store, ending, record)
        found = ending["baseline"]
        baseline = Baseline(found["loss"], found["constant_loss"], int(found["points"])) if found else None
        record = evolve(record, bounds_are_doubted=bool(store.fact("bounds_are_doubted")))
        return evolve(record, baseline=baseline, resumed=record.used.fits, journal=store.path)


def replay_round(journal: Place, number: int, dataset: Dataset, learner: Learner) -> ReplayedRound:
    """Fits one round again in this process: a recorded one, or the one that ended the run by failing."""
    with closing(Store(Path(journal))) as store:
        if JournalHeader.read(store).hashes["data"] != dataset.fingerprint():
            raise JournalError(f"The journal {store.path} belongs to another table.")
        try:
            record = _replay(store, number)
        except _Reached as reached:
            fit, stored = reached.fit, store.round(number)
        else:
            raise JournalError(f"There is no round {number}: the run has rounds 1 to {record.used.fits}.")
    with learner.session():
        result = fit.task().perform(learner).result
    if isinstance(result, RunError):
        raise RoundError.of(fit.failure(result)) from result.__cause__
    recorded = stored.array() if stored is not None and stored.error is None else None
    return ReplayedRound(number, fit.span.line, fit.int_seed, fit.data, fit.points, result, recorded)


def export_rounds(journal: Place, csv_path: Place) -> int:
    """Writes a new CSV file with one line a round, and gives their number."""
    with closing(Store(Path(journal))) as store, whole_file(csv_path, replace=False) as file:
        ending, writer = store.ending(), csv.writer(file)
        writer.writerow(_COLUMNS)
        for stored in store.rounds():
            used = "" if ending is None else stored.number <= ending["used"]["fits"]
            predictions = json.dumps(stored.array().tolist()) if stored.error is None else ""
            # The fixed words keep a spreadsheet from reading the algorithm's message as a formula.
            error = "" if stored.error is None else f"Failed: {stored.error}"
            writer.writerow([*stored[:6], stored.seconds, used, predictions, error])
        return store.count_rounds()


class _Reached(Exception):
    def __init__(self, fit: Fit) -> None:
        self.fit = fit


class _Recorded(Backend):
    """It has no learner: the journal tells everything."""

    def __init__(self, store: Store, header: JournalHeader, wanted: int | None) -> None:
        super().__init__(None, False)  # type: ignore[arg-type]
        self._store, self._header, self._wanted = store, header, wanted

    @property
    def sizes(self) -> tuple[int, int]:
        return self._header.labeled, self._header.unlabeled

    @property
    def output(self) -> str:
        return self._header.output

    def submit(self, fit: Fit) -> None:
        if fit.number == self._wanted:
            raise _Reached(fit)
        if not restore(self._store, fit):
            raise _lacks(self._store, f"round {fit.number}")

    def ask(self, question: Question, answer: Callable[[], T]) -> T:
        recorded = self._store.answer(digest(question))
        if recorded is None:
            raise _lacks(self._store, f"the result of a call of `{name_of(question)}`")
        return json.loads(recorded)


def _replay(store: Store, until: int | None) -> RunRecord:
    header = JournalHeader.read(store)
    checked = check_script(parse_script(header.source), header.overrides)
    if checked.program is None:
        raise JournalError(f"The script in {store.path} has an error: {checked.diagnostics[0].message}")
    backend = _Recorded(store, header, until)
    # Only failures that counted as moved are ever recorded.
    return interpret(RunHost(checked.program, backend, header.seed, failures_move=True), {})


def _lacks(store: Store, what: str) -> JournalError:
    if store.ending() is not None:
        return store.altered(f"it lacks {what}")
    return UnfinishedJournalError(
        f"The run in {store.path} is unfinished: it has {store.count_rounds():,} rounds and lacks {what}. "
        "Run the same command again to resume it."
    )
