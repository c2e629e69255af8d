"""Runs a program on its back end, with its journal and its confirmation."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from bbdsl.algorithms.files.as_found import setting_caches_aside
from bbdsl.checker.program import Program
from bbdsl.errors import RequestError
from bbdsl.runtime.asked_again import confirm_calls
from bbdsl.runtime.backends.confirming import Confirming, UnconfirmedError
from bbdsl.runtime.backends.places import Places
from bbdsl.runtime.backends.second_opinions import Findings, second_opinions_for
from bbdsl.runtime.externs import Externs, check_supplied
from bbdsl.runtime.fits import Backend
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.recording import Journal
from bbdsl.runtime.journal.resuming import Journaled
from bbdsl.runtime.journal.unasked import with_unasked_journal
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.session import interpret

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bbdsl.algorithms.learner import Learner
    from bbdsl.data.dataset import Dataset


def run_program(
    program: Program,
    dataset: Dataset,
    learner: Learner,
    *,
    source: str = "",
    overrides: Mapping[str, object] | None = None,
    seed: int = 0,
    jobs: int | str = 1,
    executor: Executor | None = None,
    scheduler: str | None = None,
    journal: str | os.PathLike[str] | None = None,
    journal_folder: str | os.PathLike[str] | None = None,
    on_journal: Callable[[Path], None] | None = None,
    notes: Mapping[str, object] | None = None,
    externs: Externs | None = None,
    failures: str = "stop",
    timeout: float | None = None,
    progress: Callable[[Used], None] | None = None,
    details: bool = True,
    findings: Callable[[RunRecord], Findings | None] | None = None,
) -> RunRecord:
    """Runs a checked program. Any error on the way is a `RunError`, never a decision.

    `source` and `overrides` are what the program was checked from; a journal stores them, with `notes`.
    With no `journal`, a long run keeps one in `journal_folder`.
    `on_journal(path)` is called once a journal is in use. `scheduler` is a Dask scheduler's address.
    `timeout` is in seconds a round. Without `details`, the record holds only totals and evidence.
    Where `findings(record)` gives any, a round of the user's own code is first confirmed in a new process.
    """
    check_supplied(program.externs, externs or {})
    _check_searchable(program, dataset, learner)
    seed = checked_seed(seed)
    if failures not in ("stop", "moved"):
        raise RequestError(f'failures must be "stop" or "moved", not {failures!r}.')
    externs = {name: function for name, function in (externs or {}).items() if name in program.externs}
    failures_move, epsilon = failures == "moved", program.claim.epsilon
    places = Places(jobs, executor, scheduler, timeout)
    needs_confirming = not learner.is_sealed or second_opinions_for(learner, program.claim) is not None

    def run(kept: Journal | None) -> RunRecord:
        with kept or nullcontext(), setting_caches_aside(learner.files):
            with places.open(learner, program.resources.models == "transparent") as backend:
                backend.fewest_fits = _fewest_fits(program) if dataset.is_table else 0
                backend.most_train, backend.most_eval = program.resources.train, program.resources.eval
                journaled = None if kept is None else Journaled(backend, kept, failures_move, epsilon)
                confirming = None
                if findings is not None and (needs_confirming or backend.runs_ahead):
                    confirming = Confirming(journaled or backend, program.claim)
                outermost = confirming or journaled or backend
                host = RunHost(program, outermost, seed, failures_move, progress, details)
                record = interpret(host, externs)
                if journaled is not None:
                    journaled.confirm()
                    record = evolve(record, resumed=min(journaled.resumed, record.used.fits))
            if confirming is not None and findings is not None and (found := findings(record)):
                try:
                    confirming.confirm(found, timeout)
                except UnconfirmedError:
                    if kept is not None:
                        kept.distrust()
                    raise
                record = evolve(record, bounds_are_doubted=confirming.doubts_bounds)
                if record.constant is None and confirming.saw_a_constant:
                    record = evolve(record, constant=True)
                # A second answer withholds the certificate already, and names the line.
                if record.predict_calls and record.second_answer is None and not learner.is_sealed:
                    confirm_calls(record.predict_calls, learner, epsilon, timeout)
            if kept is not None:
                record = evolve(record, journal=kept.end(record))
        return evolve(record, discarded=backend.discarded()) if backend.runs_ahead else record

    if journal is None and journal_folder is None:
        return run(None)
    if not source:
        raise RequestError("A journal needs the source of the script.")
    header = JournalHeader.of(source, overrides or {}, seed, learner, externs, notes or {})
    if journal is not None:
        return run(Journal(Path(journal), header, on_journal))
    return with_unasked_journal(run, Path(journal_folder or ""), header, failures, on_journal)


def open_backend(
    learner: Learner,
    *,
    jobs: int | str = 1,
    executor: Executor | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
) -> AbstractContextManager[Backend]:
    """For rounds that no script asks for."""
    return Places(jobs, executor, scheduler, timeout).open(learner, keep_models=False)


def _check_searchable(program: Program, dataset: Dataset, learner: Learner) -> None:
    """A search makes its rows from the listed x and y, so real rows must tell a fit nothing more."""
    if not any(evidence.kind.searches for evidence in program.evidence):
        return
    made = "`exhaustive` evidence makes its own rows from the listed x and y"
    if dataset.has_weights:
        raise RequestError(
            f"{made}, so it cannot speak of rows that have sample weights. Make the weight a column of X "
            "and list its values, or use std:betting."
        )
    if dataset.has_date_index and not learner.is_sealed:
        raise RequestError(
            f"{made}, so it cannot speak of rows that have dates in their index. If the algorithm does not "
            "read them, remove them with reset_index(drop=True). Otherwise use std:betting."
        )


def _fewest_fits(program: Program) -> int:
    """The full fit, and the refits that certify a table's model if nothing moves."""
    alpha, delta = program.claim.alpha, program.claim.delta
    return 1 + math.ceil(math.log(alpha) / math.log1p(-delta)) if 0 < alpha < 1 and 0 < delta < 1 else 0


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**128:
        raise RequestError(f"The seed must be a whole number from 0 to 2^128 − 1, not {seed!r:.60}.")
    return int(seed)
