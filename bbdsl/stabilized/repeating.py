"""Looks for signs that a fit is not fixed by its rows and seed, which the guarantee needs it to be."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.variants import after_a_decoy
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.copying.snapshot import Snapshot
from bbdsl.algorithms.estimators.cloning import arrays_of, constructed_anew, draws_when_made
from bbdsl.algorithms.estimators.parts import estimators_in
from bbdsl.algorithms.files.folder_watch import seen_twice
from bbdsl.algorithms.files.traceless import clearing_up
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions, differ_beyond_rounding
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.data.containers.base import Cell
from bbdsl.data.dataset import Dataset
from bbdsl.foreign import Estimator
from bbdsl.rows import Rows
from bbdsl.runtime.backends.processes import Processes
from bbdsl.runtime.fits import Backend
from bbdsl.runtime.refits import Refit, Refits
from bbdsl.stabilized.tables import WholeTable

_BLENDS, _MOST_BLENDED_COLUMNS = 1_000, 200


def between_rows(points: Container) -> Container | None:
    """Points between random pairs of these. Two models may agree at all real rows, but not on the way."""
    if len(points.names) > _MOST_BLENDED_COLUMNS:
        return None
    random = np.random.default_rng(0)

    def blend(one: Cell, other: Cell, share: float) -> Cell:
        if isinstance(one, float) and isinstance(other, float):
            return one + share * (other - one)
        return other if random.random() < share else one

    # Not every table can be built from its cells.
    with suppress(Exception):
        records = points.records(points.data)
        ends, shares = random.integers(len(records), size=(_BLENDS, 2)), random.random(_BLENDS).tolist()
        blends = [
            [blend(*cells, share) for cells in zip(records[first], records[second], strict=True)]
            for (first, second), share in zip(ends, shares, strict=True)
        ]
        return container_of(points.build(blends), "X")
    return None


def draws_unseeded_when_made(estimator: Estimator) -> bool:
    """Whether the program that made it would make another the next time, as with new first weights."""
    callers = process.Generators.now()

    def made(part: Estimator, seed: int) -> tuple[str, process.Draws]:
        process.seed_globals(seed)
        return fingerprint(arrays_of(constructed_anew(part))), process.draws_since(seed)

    def is_unseeded(part: Estimator) -> bool:
        (first, draws), (again, _), (other, _) = made(part, 1), made(part, 1), made(part, 2)
        return first != again or (first != other and not callers.surely_decide(draws))

    for weights in Survey(estimator).weights:
        # Seeding Keras seeds numpy too.
        if not (callers.torch if hasattr(weights, "detach") else callers.numpy):
            return True
    code = Snapshot(estimator, of_a_model=True).load()
    with process.exclusive, process.session(), code:
        return any(draws_when_made(part) and is_unseeded(part) for part in estimators_in(code.value))


def differs_in_a_new_process(
    estimator: Estimator, table: WholeTable, rows: Index, points: Index, seed: int, began: float
) -> bool:
    """As a fit does that follows the order of a set, or uses a cache. Raises where it cannot be tried."""
    both = table.part(np.concatenate([rows, points]))
    refit = Refit(Rows.between(0, len(rows)), Rows.between(len(rows), len(both.y)), seed)
    learner = Learner.of(estimator, Dataset.of(both.X, both.y, sample_weight=both.weights))
    with learner.session(), Backend(learner, False) as here:
        (expected,) = Refits(here, seed).predict([refit])
    learner.files.began = began
    learner.environment |= process.lasting_hash_seed()
    is_same, used = _repeats_apart(learner, refit, expected)
    return not is_same or bool(used and seen_twice(used, _repeats_apart(learner, refit, expected)[1]))


def _repeats_apart(learner: Learner, refit: Refit, expected: Predictions) -> tuple[bool, set[str]]:
    """Also gives the files that earlier fits wrote, and that this one read."""
    watch = learner.reach.watch_folders()
    with clearing_up(learner.files), Processes(learner.cut_off(), False, 1, None) as apart:
        (again,) = Refits(apart, 0).attempt([refit._replace(variant=after_a_decoy)])
    is_same = isinstance(again.result, np.ndarray) and not differ_beyond_rounding(expected, again.result)
    return is_same, watch.files_used() | watch.files_reworked() - learner.files.use.rewritten
