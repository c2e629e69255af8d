"""How often std:table certifies a claim that is only just false, for every change.

python -m tests.stats.table_level --runs 200

Each algorithm moves the whole holdout on a hidden set of changes, whose chance has a closed form.
"""

import click
import numpy as np
from attrs import frozen

import bbdsl

ROWS, POINTS = 1000, 2


@frozen
class Case:
    """`jumps(kept, seed)` is given the rows of a fit. Row i is in group i mod `groups`."""

    change: str
    instability: float
    jumps: object
    groups: int = 0

    def false_certificates(self, runs, alpha, stop_early=True):
        jumps = self.jumps

        def algorithm(X, y, seed):
            jump = float(jumps(X[:, 0], seed))
            return lambda points: points[:, 0] + jump

        values = {"claim.change": self.change, "given.groups": self.groups, "given.holdout": POINTS}
        delta = round(self.instability - 0.001, 3)
        test = bbdsl.load("std:table", values, n=ROWS, epsilon=0.5, delta=delta, alpha=alpha)
        groups = np.arange(ROWS) % self.groups if self.groups else None
        test = test.with_values(stop_early=stop_early)
        return test.simulate(algorithm, numbered_rows, runs=runs, groups=groups).certified


def numbered_rows(rng, size):
    return np.arange(size, dtype=float)[:, None], np.arange(size) + 0.5


def lacks_any(hidden):
    return lambda kept, seed: np.count_nonzero(kept < hidden) < hidden


def lacks_both(kept, seed):
    return kept.min() >= 2


def dropping_groups(groups):
    hidden = round(groups / 10)
    return Case("drop_group", hidden / groups, lacks_any(hidden), groups)


def resampling_groups(groups):
    return Case("resample_groups", (1 - 2 / groups) ** groups, lacks_both, groups)


CASES = {
    "one row of 1,000": Case("drop(1)", 0.1, lacks_any(100)),
    "100 rows of 1,000": Case("drop(100)", 0.1, lacks_any(1)),
    **{f"one group of {groups}": dropping_groups(groups) for groups in (12, 40, 100, 500)},
    # In a tenth of the runs the full fit's own seed is hidden too, and then δ* is 0.9.
    "new seeds": Case("seed", 0.1, lambda kept, seed: seed % 10 == 7),
    "a resample of 1,000 rows": Case("resample", 0.998**1000, lacks_both),
    **{f"a resample of {groups} groups": resampling_groups(groups) for groups in (6, 500)},
}


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=200)
def main(runs):
    for name, case in CASES.items():
        early, full = (case.false_certificates(runs, 0.05, stop) / runs for stop in (True, False))
        click.echo(f"| {name} | {case.instability:.3f} | {early:.3f} | {full:.3f} |")


if __name__ == "__main__":
    main()
