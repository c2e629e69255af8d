"""Other conditions under which a round is made again, before a certificate. They leave no trace."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.idle_fits import other_labels
from bbdsl.algorithms.checks.time_limit import OutOfTime, time_limit
from bbdsl.algorithms.files.traceless import traceless
from bbdsl.algorithms.learner import Learner
from bbdsl.data.containers.base import Kept
from bbdsl.errors import FitError
from bbdsl.rows import Rows

# From the learner and the round's rows, seed and `own_seeds`, the learner that is to make the round.
Variant = Callable[[Learner, Rows, int, bool], AbstractContextManager[Learner]]
_FEW_POINTS = 200


@contextmanager
def without_a_trace(learner: Learner, *_: object) -> Iterator[Learner]:
    with _no_trace(learner):
        yield learner


@contextmanager
def as_in_table(learner: Learner, *_: object) -> Iterator[Learner]:
    """The rows keep all that tells of the table's other rows."""
    with _no_trace(learner):
        yield learner.keeping(Kept.ALL)


@contextmanager
def numbered_anew(learner: Learner, *_: object) -> Iterator[Learner]:
    """The rows of a table have the index that they would get if it were read without the dropped ones."""
    with _no_trace(learner):
        yield learner.keeping(Kept.PLACES)


@contextmanager
def as_seeded_before(learner: Learner, *_: object) -> Iterator[Learner]:
    """The fit goes on from the global generators as the caller left them."""
    with _no_trace(learner):
        yield learner.from_callers_generators()


@contextmanager
def given_no_seed(learner: Learner, *_: object) -> Iterator[Learner]:
    with _no_trace(learner):
        yield learner.given_no_seed().from_callers_generators()


@contextmanager
def on_threads(count: int, learner: Learner, *_: object) -> Iterator[Learner]:
    """scikit-learn shares the training rows out among them, whatever `n_jobs` is. That decides ties."""
    with _no_trace(learner), process.exclusive, process.openmp_threads(count):
        # Of many points, it shares out those instead. A program would be run again for each batch.
        yield learner if learner.is_program else learner.in_batches(_FEW_POINTS)


def _no_trace(learner: Learner) -> AbstractContextManager[object]:
    return nullcontext() if learner.is_sealed else traceless(learner.files)


@contextmanager
def after_a_decoy(
    learner: Learner, rows: Rows, seed: int, own_seeds: bool, draw: int = 0, seconds: float = 0
) -> Iterator[Learner]:
    """What is not copied may remember a choice from its first fit. The run's rows would choose alike."""
    resampled = rows[np.random.default_rng(draw).integers(len(rows), size=len(rows))]
    # A fit that trains until its loss is small never ends on these labels.
    with traceless(learner.files), suppress(FitError, OutOfTime), time_limit(seconds):
        model = learner.fit(resampled, seed, own_seeds, other_labels(learner, rows, draw))
        learner.predict(model, rows[:2])
    # What the decoy wrote has been undone.
    learner.files.writers.clear()
    with traceless(learner.files):
        yield learner
