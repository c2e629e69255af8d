"""The power and the cost of a test, for one algorithm on generated data."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl import limits
from bbdsl.api.admission import refuse_endless
from bbdsl.api.options import Algorithm, LearnerOptions
from bbdsl.api.request import Request
from bbdsl.api.results import Simulation
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Program
from bbdsl.data.containers import container_of
from bbdsl.errors import DataError, RequestError, RunError
from bbdsl.foreign import Table
from bbdsl.proof.prove import Cost
from bbdsl.results.simulation import Amount
from bbdsl.runtime.run import checked_seed
from bbdsl.stats.rates import clopper_pearson

Generate = Callable[[np.random.Generator, int], tuple[Any, Any]]
_ERROR = 0.05


class SimulateOptions(LearnerOptions, total=False):
    """As in `RunOptions`."""

    groups: Table
    failures: str
    externs: Mapping[str, Callable[..., object]] | None


def simulate(
    test: ConfiguredScript,
    algorithm: Algorithm,
    generate: Generate,
    runs: int,
    seed: int,
    options: Mapping[str, object],
) -> Simulation:
    if not (isinstance(runs, Integral) and 2 <= runs <= limits.SIMULATED_RUNS):
        raise RequestError(f"runs must be a whole number from 2 to {limits.SIMULATED_RUNS:,}, not {runs!r}.")
    runs, seed, analysis = int(runs), checked_seed(seed), refuse_endless(test)
    assert analysis.program is not None
    program, resources = analysis.program, analysis.program.resources
    if resources.labeled + resources.unlabeled > limits.ROWS_LENGTH:
        raise RequestError(f"Each run would draw more than {limits.ROWS_LENGTH:,} rows. Lower given.labeled.")
    certified, used, ended_by, tables = 0, [], Counter[str](), set()
    for run in range(runs):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run,)))
        run_seed = int(rng.integers(2**63))
        request = _request(algorithm, generate, rng, program, run_seed, options)
        dataset = request.learner.dataset
        dataset.check_spaces(resources.x_space, resources.y_space)
        if run < 2:
            tables.add(dataset.fingerprint())
        try:
            record = request.execute(test, program, math.inf, details=False)
        except RunError as error:
            error.add_note(f"This was run {run + 1:,} of the simulation.")
            raise
        certified += record.decision
        used.append([getattr(record.used, name) for name in Cost._fields])
        ended_by[record.ended_by] += 1
    cost = dict(zip(Cost._fields, map(_amount, np.array(used).T), strict=True))
    low, high = clopper_pearson(certified, runs, _ERROR)
    # A claim about this table may well be simulated on one table.
    same_data = len(tables) == 1 and program.claim.scope.draws_rows
    return Simulation(
        analysis, seed, runs, certified, certified / runs, low, high, cost, dict(ended_by), same_data
    )


def _request(
    algorithm: Algorithm,
    generate: Generate,
    rng: np.random.Generator,
    program: Program,
    seed: int,
    options: Mapping[str, object],
) -> Request:
    scope, rows, others = program.claim.scope, program.resources.labeled, program.resources.unlabeled
    if scope.draws_rows:
        X, y = _rows(generate, rng, rows)
        unlabeled = _rows(generate, rng, others)[0] if others else None
        return Request.of(scope, algorithm, X, y, unlabeled, seed, 1, options)
    X, y = (container_of(part, "The generated table") for part in _rows(generate, rng, rows + others))
    training, holdout = np.arange(rows), X.take(np.arange(rows, rows + others))
    request = Request.of(
        scope, algorithm, X.take(training), y.take(training), None, seed, 1, {**options, "holdout": holdout}
    )
    if request.dataset.groups != program.claim.groups:
        raise RequestError(
            f"The script has {program.claim.groups:,} groups. Give as many in groups=, one for each row."
        )
    return request


def _rows(generate: Generate, rng: np.random.Generator, size: int) -> tuple[Table, Table]:
    expected = f"generate(rng, {size}) must return (X, y) with {size:,} rows"
    try:
        X, y = generate(rng, size)
        count = X.shape[0] if hasattr(X, "shape") else len(X)
    except Exception as error:
        raise DataError(f"{expected}. That failed with {type(error).__name__}: {error}") from error
    if count != size:
        raise DataError(f"{expected}, but X has {count:,}.")
    return X, y


def _amount(values: NDArray[np.int64]) -> Amount:
    from scipy.special import stdtrit

    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 1 - _ERROR / 2) * values.std(ddof=1) / math.sqrt(len(values)))
    return Amount(mean, max(0.0, mean - half), mean + half, int(values.max()))
