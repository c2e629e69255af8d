"""A certificate with no script to write."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from typing import Any, Unpack

from attrs import evolve

from bbdsl.api.options import RunOptions
from bbdsl.api.refusals import refuse_arguments
from bbdsl.api.running import Request
from bbdsl.api.test import load
from bbdsl.results.run import Result
from bbdsl.stats import bounds
from bbdsl.stats.betting import Betting


def certify(
    algorithm: Any,
    X: Any,
    y: Any,
    n: int,
    epsilon: float | None = None,
    delta: float = 0.1,
    alpha: float = 0.05,
    seed: int = 0,
    jobs: int | str = 1,
    *,
    unlabeled: Any = None,
    stop_early: bool = True,
    values: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Runs `std:betting`, which chooses its design from the rows and budgets at hand.

    Without `epsilon`, it finds the smallest that it can certify. With `stop_early=False` it makes every
    trial, and the result has bounds on δ* and ε. `values` sets other header values, such as "budget.train".
    """
    request = Request.of(algorithm, X, y, unlabeled, seed, jobs, options, caller=certify)
    given = {"n": n, "epsilon": epsilon, "delta": delta, "alpha": alpha, "stop_early": stop_early}
    given |= values or {}
    has_sizes = request.learner.output != "labels"
    seeks_epsilon = given["epsilon"] is None and has_sizes
    if given["epsilon"] is None:
        given["epsilon"] = 0
    if seeks_epsilon:
        # The script then makes the same fits whatever ε is.
        given["stop_early"] = False
    test = load("std:betting", given)
    refuse_arguments(test.sized(request.counts))
    return with_epsilon(request.run(test, epsilon_found=seeks_epsilon, any_epsilon=has_sizes))


def with_epsilon(result: Result) -> Result:
    """Where ε was sought: the run as it would have been with the smallest ε that it certifies."""
    if not result.epsilon_found:
        return result
    claim, trials, (declared,) = result.claim, result.distances, result.program.evidence
    epsilon = bounds.smallest_epsilon(trials, declared.trials, claim.delta, claim.alpha)
    test = result.test.with_values(epsilon=epsilon or 0)
    # Moves can be larger than any ε that a claim may state.
    if epsilon is None or test.checked.program is None:
        return evolve(result, record=evolve(result.record, decision=False))
    name, shares = declared.variable.name, bounds.shares(trials, epsilon)
    state = Betting.start(declared.trials, declared.level, claim.delta)
    for share in shares:
        state = state.observe(share)
    observations = {name: evolve(result.record.observations[name], values=array("d", shares))}
    record = evolve(result.record, decision=state.rejects, evidence={name: state}, observations=observations)
    return evolve(result, test=test, analysis=test.proof, record=record)
