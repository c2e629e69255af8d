"""Says why this table's model moves."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Unpack

from attrs import astuple

from bbdsl.api.claiming import measure_of
from bbdsl.api.options import Algorithm, TableOptions, refuse_unknown
from bbdsl.api.request import Request
from bbdsl.api.results import Diagnosis
from bbdsl.claims.scope import Scope
from bbdsl.diagnosis.examination import FEWEST_FITS, examine
from bbdsl.errors import RequestError
from bbdsl.foreign import Table
from bbdsl.runtime.refits import Refits


def diagnose(
    algorithm: Algorithm,
    X: Table,
    y: Table,
    epsilon: float | None = None,
    delta: float = 0.1,
    seed: int | None = None,
    jobs: int | str | None = None,
    *,
    max_fits: int = 150,
    relative: bool = False,
    threshold: float | None = None,
    **options: Unpack[TableOptions],
) -> Diagnosis:
    """Searches for the most influential rows or groups, and confirms each by a refit without it alone.

    It also tells the move from dropping a row apart from those of reseeding and of reordering. A row that
    it finds is a witness; finding none proves nothing.
    """
    refuse_unknown(options, TableOptions, diagnose)
    if not isinstance(max_fits, Integral) or max_fits < FEWEST_FITS:
        raise RequestError(f"max_fits must be a whole number of at least {FEWEST_FITS}, not {max_fits!r}.")
    if epsilon is not None and not (isinstance(epsilon, Real) and epsilon >= 0):
        raise RequestError(f"epsilon must be a number of at least 0, not {epsilon!r}.")
    if not (isinstance(delta, Real) and 0 <= delta < 1):
        raise RequestError(f"delta must be at least 0 and below 1, not {delta!r}.")
    measure = measure_of(epsilon, relative, threshold, None)
    request = Request.of(Scope.TABLE, algorithm, X, y, None, seed, jobs, options)
    learner = request.learner
    if learner.output_is_settled and (problem := measure.output_problem(learner.output, learner.classes)):
        raise RequestError(problem)
    progress = options.get("progress")
    with request.backend() as backend:
        refits = Refits(backend, request.seed, progress and (lambda used: progress(used, max_fits)))
        found = examine(refits, learner, request.seed, measure, epsilon, float(delta), int(max_fits))
    return Diagnosis(
        *astuple(found, recurse=False), refits.used, request.provenance("", replaces_seeds=False)
    )
