"""The fits that a certificate for one table costs, and how often it is false.

python benchmarks/table_cost.py --table bbdsl/data/adult.csv.gz income
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import click
import numpy as np
from certificate_cost import heading, row
from cost_banks import Array, Source
from table_banks import MODELS, collect
from threadpoolctl import threadpool_limits

import bbdsl
from bbdsl.stats import bounds
from bbdsl.stats.evidence import Betting

DELTA, ALPHA = Fraction(1, 10), Fraction(1, 20)
ROWS, POINTS = 1000, 200
RATES = (0.005, 0.05, 0.3)
GROUPS = (12, 32, 40, 56, 60, 100, 200, 500)


def replaying(shares: Array) -> Callable[..., Any]:
    """An algorithm that moves the share `shares[g]` of the holdout when it lacks group g."""
    # Rounding the running sum keeps the mean.
    moved = np.diff(np.round(np.cumsum(shares) * POINTS), prepend=0)

    def fit(X: Array, y: Array, seed: int) -> Callable[[Array], Array]:
        absent = np.bincount(y.astype(int), minlength=len(moved)) == 0
        count = moved[absent].sum()
        return lambda points: points[:, 0] + (points[:, 0] < count)

    return fit


def cost(shares: Array, runs: int) -> str:
    """The average fits of std:table, and its power, on a table with one group for each share."""
    groups = np.arange(max(ROWS, len(shares))) % len(shares)
    X = np.concatenate([-1.0 - np.arange(len(groups)), np.arange(POINTS)])[:, None]
    y = np.concatenate([groups + 0.5, np.zeros(POINTS)])
    values = {"claim.change": "drop_group", "given.groups": len(shares), "given.holdout": POINTS}
    test = bbdsl.load("std:table", values, n=len(groups), epsilon=0.5)
    found = test.simulate(replaying(shares), lambda rng, size: (X, y), runs=runs, groups=groups)
    return f"{found.cost['fits'].mean:.0f} ({found.power:.2f})"


def cost_at(distances: Array, rate: float, runs: int) -> str:
    """The cost at the ε that gives this δ*. Where ties leave none, the nearest δ* below it is named."""
    shares = (distances > np.quantile(distances, 1 - rate)).mean(axis=1)
    # Repeated until there are too many to list, as the rows of a large table are.
    found = cost(np.tile(shares, math.ceil(ROWS / len(shares))), runs)
    return found if shares.mean() > 0.98 * rate else f"{found} at {shares.mean():.2g}"


def found_epsilon(distances: Array, runs: int) -> float:
    """The median ε found from 100 refits, as a multiple of the move that a tenth exceed."""
    rng = np.random.default_rng(0)
    samples = (list(rng.choice(distances, 100)) for _ in range(runs))
    found = [bounds.smallest_epsilon(trials, 100, DELTA, ALPHA, Betting) or 0.0 for trials in samples]
    return float(np.median(found) / np.quantile(distances, 0.9))


def models_table(source: Source, cache: Path, runs: int) -> None:
    heading(f"Fits (power) on {source.name}", "Model", *(f"δ* = {rate}" for rate in RATES), "ε found ÷ true")
    for name in MODELS:
        distances = collect(source, name, cache)
        cells = (cost_at(distances, rate, runs) for rate in RATES)
        row(name, *cells, f"{found_epsilon(distances, 15):.2f}")
    row("all-or-nothing", *(cost(1.0 * (np.arange(ROWS) < rate * ROWS), runs) for rate in RATES), "")


def groups_table(runs: int) -> None:
    heading("Fits (power) by the number of groups", "Groups", "Nothing moves", "Each moves 5%", "5% move all")
    for count in GROUPS:
        erratic = np.clip(0.05 * count - np.arange(count), 0, 1)
        row(count, cost(np.zeros(count), 2), cost(np.full(count, 0.05), 2), cost(erratic, runs))


@click.command(help=__doc__)
@click.option(
    "--table",
    type=(click.Path(exists=True, dir_okay=False, path_type=Path), str),
    required=True,
    metavar="CSV TARGET",
)
@click.option("--runs", type=click.IntRange(1), default=100, help="Runs for each figure.")
@click.option("--cache", type=Path, default=".benchmark_cache", help="Where fitted banks are kept for reuse.")
def main(table: tuple[Path, str], runs: int, cache: Path) -> None:
    with threadpool_limits(1):
        models_table(Source.table(*table), cache, runs)
        groups_table(runs)


if __name__ == "__main__":
    main()
