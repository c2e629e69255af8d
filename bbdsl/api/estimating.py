"""Estimates of δ* from reused rows, for tables too small to certify."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from attrs import asdict, astuple, evolve, field, frozen

from bbdsl.api.options import FitOptions
from bbdsl.api.refusals import refuse_arguments
from bbdsl.api.running import Request
from bbdsl.api.test import Test, load
from bbdsl.errors import RequestError
from bbdsl.results.moves import Moves, finite
from bbdsl.results.provenance import Facts
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.views import wording

_SCRIPT = Path(__file__).with_name("estimate.bbt")
_PROBES = 50
_NO_GUARANTEE = (
    "These are estimates, with no guarantee: every trial reuses the same rows, so a rare row that the "
    "table lacks can make the truth far worse."
)


@frozen
class SizeEstimate:
    """The estimates at one n. `instability` is δ* at the given ε, and None where none was given.

    `standard_error` is the noise from reshuffling this table, not the error of the table itself.
    `epsilon_at_delta` is the move that a share δ of predictions exceeded.
    """

    n: int
    instability: float | None
    standard_error: float | None
    epsilon_at_delta: float
    moves: Moves
    record: RunRecord = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "instability": self.instability,
            "standard_error": self.standard_error,
            "epsilon_at_delta": finite(self.epsilon_at_delta),
            "moves": self.moves.to_dict(),
        }


@frozen(repr=False)
class Estimate:
    """`estimate[n]` holds the estimates at that n. Nothing here is a certificate."""

    sizes: Mapping[int, SizeEstimate]
    epsilon: float | None
    delta: float
    used: Used
    facts: Facts
    reproducible: bool | None

    def __getitem__(self, n: int) -> SizeEstimate:
        return self.sizes[n]

    @property
    def caveats(self) -> list[str]:
        each = (
            wording.algorithm_caveats(self.facts, s.record, self.reproducible) for s in self.sizes.values()
        )
        found = dict(zip(self.sizes, each, strict=True))
        labelled = (
            line if all(line in others for others in found.values()) else f"For n = {n:,}: {line}"
            for n, lines in found.items()
            for line in lines
        )
        return list(dict.fromkeys(labelled))

    def to_dict(self) -> dict[str, Any]:
        return {
            "guarantee": None,
            "note": _NO_GUARANTEE,
            "epsilon": self.epsilon,
            "delta": self.delta,
            "estimates": [size.to_dict() for size in self.sizes.values()],
            "used": asdict(self.used),
            "caveats": self.caveats,
            "reproducible": self.reproducible,
            **self.facts.to_dict(),
        }

    def __repr__(self) -> str:
        lines = [_NO_GUARANTEE, f"{wording.usage(self.used)}. Seed {self.facts.seed}."]
        for size in self.sizes.values():
            lines += wording.section(f"At n = {size.n:,}:", self._findings(size))
        return "\n".join(lines + wording.section("Keep in mind:", self.caveats))

    def _findings(self, size: SizeEstimate) -> list[str]:
        lines = []
        if size.instability == 0:
            lines.append(f"In no trial did dropping a row {wording.event(self.facts, self.epsilon, '')}.")
        elif self.epsilon is not None:
            lines.append(
                f"Dropping a row {wording.event(self.facts, self.epsilon)} with chance about "
                f"{size.instability:.2g} (± {size.standard_error:.1g} from reshuffling alone)."
            )
        if self.facts.output != "labels":
            lines.append(f"A share δ = {self.delta:g} of moves exceed about ε = {size.epsilon_at_delta:.3g}.")
        return lines + wording.sizes(size.moves, self.facts)


def estimate(
    algorithm: Any,
    X: Any,
    y: Any,
    n: int | Iterable[int] | None = None,
    epsilon: float | None = None,
    delta: float = 0.1,
    seed: int = 0,
    jobs: int | str = 1,
    *,
    unlabeled: Any = None,
    trials: int = 200,
    **options: Unpack[FitOptions],
) -> Estimate:
    """Estimates δ* at one n or several, from `trials` pairs of fits each. It carries no guarantee.

    `n` defaults to the largest that the table allows. Two more fits show whether equal fits agree.
    """
    request = Request.of(algorithm, X, y, unlabeled, seed, jobs, options, FitOptions, estimate)
    if not isinstance(trials, Integral) or trials < 2:
        raise RequestError(f"trials must be a whole number of at least 2, not {trials!r}.")
    if epsilon is None and request.learner.output == "labels":
        epsilon = 0.0
    shared = {"epsilon": epsilon or 0, "delta": delta, "trials": trials, "most_probes": _PROBES}
    base = load(_SCRIPT, request.counts, **shared)
    found = {size: _measure(request, base, size, epsilon is not None) for size in _sizes(request, n)}
    reproducible = request.repeats(min(found))
    fits, train, points, labeled, extra = zip(*(astuple(s.record.used) for s in found.values()), strict=True)
    again = 2 * min(_PROBES, request.learner.dataset.labeled)
    used = Used(sum(fits) + 2, sum(train) + 2 * min(found), sum(points) + again, max(labeled), max(extra))
    facts = Facts.of(request.learner, base.source, request.seed)
    return Estimate(found, epsilon, delta, used, facts, reproducible)


def _sizes(request: Request, n: Any) -> list[int]:
    dataset = request.learner.dataset
    largest = dataset.labeled - (not dataset.unlabeled)
    sizes = [largest] if n is None else list(n) if isinstance(n, Iterable) else [n]
    if not sizes or not all(isinstance(size, Integral) and 1 <= int(size) <= largest for size in sizes):
        raise RequestError(
            f"n must be a whole number from 1 to {largest:,}, or several, not {n!r}. The table has "
            f"{wording.counted(dataset.labeled, 'row')}, and a prediction is compared at a row left out."
        )
    return sorted(set(map(int, sizes)))


def _measure(request: Request, base: Test, n: int, has_epsilon: bool) -> SizeEstimate:
    trials = base.overrides["trials"]
    # Each trial shuffles its whole pool, so a pool is cut to the rows that all the trials could use.
    pools = {name: min(rows, trials * (n + _PROBES)) for name, rows in request.counts.items()}
    test = base.with_values(pools, n=n)
    refuse_arguments(test)
    record = request.execute(test, 2 * trials)
    moves, shares = Moves.of(record, n), np.array(record.observations["e"].values)
    assert moves is not None
    mean, error = float(shares.mean()), float(shares.std(ddof=1)) / math.sqrt(len(shares))
    at_delta = moves.quantile(1 - test.values["delta"])
    found = SizeEstimate(n, mean, error, at_delta, moves, record)
    return found if has_epsilon else evolve(found, instability=None, standard_error=None)
