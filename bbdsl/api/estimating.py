"""Estimates of δ* from reused rows, for tables too small to certify."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Unpack

import numpy as np
from attrs import evolve

from bbdsl.api.admission import refuse_arguments
from bbdsl.api.options import Algorithm, FitOptions, refuse_unknown
from bbdsl.api.request import Request
from bbdsl.api.results import Estimate
from bbdsl.api.running import repeats
from bbdsl.api.test import Test, load
from bbdsl.claims.scope import Scope
from bbdsl.errors import RequestError
from bbdsl.foreign import Table
from bbdsl.phrases import counted
from bbdsl.results.estimate import EstimateAtN
from bbdsl.results.moves import Moves
from bbdsl.runtime.record import Used

_SCRIPT = Path(__file__).with_name("estimate.bbt")
_PROBES = 100


def estimate(
    algorithm: Algorithm,
    X: Table,
    y: Table,
    n: int | Iterable[int] | None = None,
    epsilon: float | None = None,
    delta: float = 0.1,
    seed: int | None = None,
    jobs: int | str = 1,
    *,
    unlabeled: Table = None,
    trials: int = 200,
    **options: Unpack[FitOptions],
) -> Estimate:
    """Estimates δ* at one n or several, from `trials` pairs of fits each. It carries no guarantee.

    By default `n` leaves out a tenth of the rows, at most 100, at which to compare each pair. Two more fits
    show whether equal fits agree.
    """
    refuse_unknown(options, FitOptions, estimate)
    request = Request.of(Scope.POPULATION, algorithm, X, y, unlabeled, seed, jobs, options)
    if not isinstance(trials, Integral) or trials < 2:
        raise RequestError(f"trials must be a whole number of at least 2, not {trials!r}.")
    if epsilon is None and request.learner.output == "labels":
        epsilon = 0.0
    shared = {"epsilon": epsilon or 0, "delta": delta, "trials": trials, "most_probes": _PROBES}
    base = load(_SCRIPT, request.counts, **shared)
    found = {size: _measure(request, base, size, epsilon is not None) for size in _sizes(request, n)}
    reproducible, used_to_repeat = repeats(request, min(found))
    each = [*(size.record.used for size in found.values()), used_to_repeat]
    facts = request.provenance(base.source, replaces_seeds=True)
    return Estimate(found, epsilon, delta, Used.together(each), facts, reproducible)


def _sizes(request: Request, n: int | Iterable[int] | None) -> list[int]:
    labeled, unlabeled = request.dataset.labeled, request.dataset.unlabeled
    largest = labeled if unlabeled else labeled - 1
    if n is None:
        return [labeled - max(0, min(_PROBES, math.ceil(labeled / 10)) - unlabeled)]
    sizes = list(n) if isinstance(n, Iterable) else [n]
    if not sizes or not all(isinstance(size, Integral) and 1 <= int(size) <= largest for size in sizes):
        raise RequestError(
            f"n must be a whole number from 1 to {largest:,}, or several, not {n!r}. The table has "
            f"{counted(labeled, 'row')}, and a prediction is compared at a row left out."
        )
    return sorted(set(map(int, sizes)))


def _measure(request: Request, base: Test, n: int, has_epsilon: bool) -> EstimateAtN:
    trials = base.values["trials"]
    # Each trial shuffles its whole pool, so a pool is cut to the rows that all the trials could use.
    pools = {name: min(rows, trials * (n + _PROBES)) for name, rows in request.counts.items()}
    test = base.with_values(pools, n=n)
    refuse_arguments(test)
    record = request.execute(test, test.program(), 2 * trials)
    moves = Moves.of(record, test.program().claim.change)
    shares = np.array([trial.value for trial in record.observations["e"]])
    assert moves is not None
    mean, error = float(shares.mean()), float(shares.std(ddof=1)) / math.sqrt(len(shares))
    at_delta = moves.quantile(1 - test.values["delta"])
    found = EstimateAtN(n, mean, error, at_delta, moves, record, record.rounds[0].eval)
    return found if has_epsilon else evolve(found, instability=None, standard_error=None)
