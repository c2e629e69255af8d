"""How often std:table certifies a claim that is only just false, for every change.

python -m tests.stats.table_level --runs 200

Each algorithm moves the whole holdout on a hidden set of changes, whose chance has a closed form.
"""

import click
import numpy as np
from attrs import frozen

import bbdsl

HOLDOUT = np.arange(1.0, 5.0)[:, None]


@frozen
class Case:
    """`jumps(kept, seed)` is given the rows of a fit. Row i is in group i mod `groups`."""

    instability: float
    jumps: object
    options: dict
    rows: int = 1000
    groups: int = 0

    def certifies(self, seed, alpha, stop_early):
        jumps = self.jumps

        def algorithm(X, y, seed):
            jump = float(jumps(y.astype(int), seed))
            return lambda points: points[:, 0] + jump

        rows = np.arange(self.rows)
        return bbdsl.certify(
            algorithm,
            -1.0 - rows[:, None],
            rows + 0.5,
            epsilon=0.5,
            delta=round(self.instability - 0.001, 3),
            alpha=alpha,
            seed=seed,
            jobs=1,
            holdout=HOLDOUT,
            groups=rows % self.groups if self.groups else None,
            stop_early=stop_early,
            **self.options,
        ).certified


def lacks_any(hidden):
    return lambda kept, seed: np.count_nonzero(kept < hidden) < hidden


def lacks_both(kept, seed):
    return kept.min() >= 2


def dropping_groups(groups):
    hidden = round(groups / 10)
    return Case(hidden / groups, lacks_any(hidden), {}, groups=groups)


def resampling_groups(groups):
    return Case((1 - 2 / groups) ** groups, lacks_both, {"change": "resample"}, groups=groups)


CASES = {
    "one row of 1,000": Case(0.1, lacks_any(100), {}),
    "100 rows of 1,000": Case(0.1, lacks_any(1), {"drop": 100}),
    **{f"one group of {groups}": dropping_groups(groups) for groups in (12, 40, 100, 500)},
    "new seeds": Case(0.1, lambda kept, seed: seed % 10 == 7, {"change": "seed"}),
    "a resample of 1,000 rows": Case(0.998**1000, lacks_both, {"change": "resample"}),
    **{f"a resample of {groups} groups": resampling_groups(groups) for groups in (6, 500)},
}


def false_certificates(case, runs, alpha, stop_early):
    # The full fit gets the run's seed, which must not be a hidden one.
    return sum(case.certifies(10 * run, alpha, stop_early) for run in range(runs))


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=200)
def main(runs):
    for name, case in CASES.items():
        rates = (false_certificates(case, runs, 0.05, early) / runs for early in (True, False))
        click.echo(
            f"| {name} | {case.instability:.3f} | " + " | ".join(f"{rate:.3f}" for rate in rates) + " |"
        )


if __name__ == "__main__":
    main()
