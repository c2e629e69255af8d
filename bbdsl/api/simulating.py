"""The power and the cost of a test, for one algorithm on generated data."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypedDict

import numpy as np
from attrs import asdict, field, frozen

from bbdsl import limits
from bbdsl.api.refusals import refuse_endless
from bbdsl.api.running import Request
from bbdsl.api.test import Test
from bbdsl.checker.program import Resources
from bbdsl.errors import DataError, RequestError, RunError
from bbdsl.planning.analysis import Analysis, Cost
from bbdsl.runtime.run import checked_seed
from bbdsl.stats.rates import clopper_pearson

Generate = Callable[[np.random.Generator, int], tuple[Any, Any]]
_ERROR = 0.05
_COSTS = ("fits", "training rows", "evaluation points", "labelled rows", "unlabelled rows")


class SimulateOptions(TypedDict, total=False):
    """As in `RunOptions`."""

    output: str
    params: Mapping[str, Any] | None
    failures: str
    externs: Mapping[str, Callable[..., Any]] | None


class Amount(NamedTuple):
    """What a run uses: the mean, Student's 95% interval for it, and the most that any run used."""

    mean: float
    low: float
    high: float
    most: int


@frozen(repr=False)
class Simulation:
    """`power` is the share of runs whose decision was to certify, from `low` to `high` at 95% (exact)."""

    analysis: Analysis = field(eq=False)
    seed: int
    runs: int
    certified: int
    power: float
    low: float
    high: float
    # By the names of `Analysis.cost`.
    cost: Mapping[str, Amount]
    ended_by: Mapping[str, int]
    # Whether the generator gave the first two runs the same table.
    same_data: bool

    def to_dict(self) -> dict[str, Any]:
        own = asdict(self, recurse=False, filter=lambda attribute, _: attribute.name != "analysis")
        cost = {name: amount._asdict() for name, amount in self.cost.items()}
        return {"script": self.analysis.origin, "validity": self.analysis.validity, **own, "cost": cost}

    def __repr__(self) -> str:
        lines = [
            f"{self.analysis.origin} decided to certify in {self.certified:,} of {self.runs:,} runs: "
            f"{self.power:.3g} (95% interval {self.low:.3g} to {self.high:.3g}).",
            *(
                f"  {title}: {used.mean:,.1f} a run ({used.low:,.1f} to {used.high:,.1f}), most {used.most:,}"
                for title, used in zip(_COSTS, self.cost.values(), strict=True)
                if used.most
            ),
        ]
        if not self.analysis.proved:
            lines.append("The script is not proved, so its decisions are not certificates.")
        if self.same_data:
            lines.append("The first two runs got the same table. Does the generator draw from its `rng`?")
        return "\n".join(lines)


def simulate(
    test: Test, algorithm: Any, generate: Generate, runs: int, seed: int, options: Mapping[str, Any]
) -> Simulation:
    if not (isinstance(runs, Integral) and 2 <= runs <= limits.SIMULATED_RUNS):
        raise RequestError(f"runs must be a whole number from 2 to {limits.SIMULATED_RUNS:,}, not {runs!r}.")
    runs, seed, analysis = int(runs), checked_seed(seed), refuse_endless(test)
    assert analysis.program is not None
    resources = analysis.program.resources
    if resources.labeled + resources.unlabeled > limits.ROWS_LENGTH:
        raise RequestError(f"Each run would draw more than {limits.ROWS_LENGTH:,} rows. Lower given.labeled.")
    certified, used, ended_by, tables = 0, [], Counter[str](), set()
    for run in range(runs):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run,)))
        run_seed = int(rng.integers(2**63))
        request = Request.of(
            algorithm,
            *_draw(generate, rng, resources),
            run_seed,
            1,
            options,
            SimulateOptions,
            type(test).simulate,
        )
        dataset = request.learner.dataset
        dataset.check_spaces(resources.x_space, resources.y_space)
        if run < 2:
            tables.add(dataset.fingerprint())
        try:
            record = request.execute(test, math.inf, details=False)
        except RunError as error:
            error.add_note(f"This was run {run + 1:,} of the simulation.")
            raise
        certified += record.decision
        used.append([getattr(record.used, name) for name in Cost._fields])
        ended_by[record.ended_by] += 1
    cost = dict(zip(Cost._fields, map(_amount, np.array(used).T), strict=True))
    low, high = clopper_pearson(certified, runs, _ERROR)
    return Simulation(
        analysis, seed, runs, certified, certified / runs, low, high, cost, dict(ended_by), len(tables) == 1
    )


def _draw(generate: Generate, rng: np.random.Generator, resources: Resources) -> tuple[Any, Any, Any]:
    X, y = _rows(generate, rng, resources.labeled)
    return X, y, _rows(generate, rng, resources.unlabeled)[0] if resources.unlabeled else None


def _rows(generate: Generate, rng: np.random.Generator, size: int) -> tuple[Any, Any]:
    expected = f"generate(rng, {size}) must return (X, y) with {size:,} rows"
    try:
        X, y = generate(rng, size)
        count = X.shape[0] if hasattr(X, "shape") else len(X)
    except Exception as error:
        raise DataError(f"{expected}. That failed with {type(error).__name__}: {error}") from error
    if count != size:
        raise DataError(f"{expected}, but X has {count:,}.")
    return X, y


def _amount(values: Any) -> Amount:
    from scipy.special import stdtrit

    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 1 - _ERROR / 2) * values.std(ddof=1) / math.sqrt(len(values)))
    return Amount(mean, max(0.0, mean - half), mean + half, int(values.max()))
