"""Turns rounds and endings into a journal's rows, and back."""

from __future__ import annotations

import json
from collections.abc import Iterator

import numpy as np
from attrs import asdict

from bbdsl.errors import FitError
from bbdsl.runtime.fits import Fit
from bbdsl.runtime.journal.digests import digest
from bbdsl.runtime.journal.store import Ending, Row, Store, StoredRound
from bbdsl.runtime.record import RunRecord

# A table's name, and a row of it.
Entry = tuple[str, Row]


def entries_of(fit: Fit) -> Iterator[Entry]:
    """The round itself comes last, so that a journal never holds it without the rest."""
    if fit.warnings:
        yield "reads", (digest(("warnings", fit.number)), json.dumps(fit.warnings))
    predictions = fit.result if isinstance(fit.result, np.ndarray) else np.zeros(0)
    error = str(fit.result) if isinstance(fit.result, FitError) else None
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
        None if error is None else error.encode(errors="backslashreplace").decode(),
        float(fit.seconds),
    )
    yield "rounds", stored


def fact(name: str, value: object) -> Entry:
    return "facts", (name, json.dumps(value))


def restore(store: Store, fit: Fit) -> bool:
    """Gives the round its recorded result, if it has one."""
    stored = store.round(fit.number)
    if stored is None:
        return False
    if (stored.xi, stored.inputs) != (fit.seed, digest((fit.data, fit.points))):
        raise store.altered(f"round {fit.number} has other rows or another seed than its script gives")
    fit.result = stored.array() if stored.error is None else FitError(stored.error)
    fit.seconds = stored.seconds
    fit.warnings = tuple(json.loads(store.answer(digest(("warnings", fit.number))) or "[]"))
    return True


def ending_of(record: RunRecord) -> Ending:
    baseline = asdict(record.baseline) if record.baseline else None
    return Ending(
        decision=record.decision, ended_by=record.ended_by, used=asdict(record.used), baseline=baseline
    )


def check_ending(store: Store, ending: Ending, record: RunRecord) -> None:
    # The baseline needs the table, which a replay lacks.
    if {**ending, "baseline": None} != {**ending_of(record), "baseline": None}:
        raise store.altered("its rounds do not lead to the ending that it records")
