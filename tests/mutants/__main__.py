"""The long mutation check: python -m tests.mutants --count 2000"""

import itertools
import sys
import traceback
from collections import Counter

import click

from tests.mutants.campaign import EFFORT, judge, mutants


@click.command()
@click.option("--count", default=2000, help="The number of distinct, well-typed mutants.")
@click.option("--seed", default=0)
@click.option("--effort", default=EFFORT, help="The effort of each audit.")
@click.option("--sample", default=10, help="Also audit each SAMPLE-th mutant that is not proved.")
@click.option("--only", default="", help="Mutate only the scripts whose names match this pattern.")
def main(count, seed, effort, sample, only):
    """Prints each mutant that shows a fault in the analysis, then the counts."""
    totals = Counter()
    for number, (title, test) in enumerate(itertools.islice(mutants(seed, only), count), 1):
        try:
            events, faults = judge(test, effort, audit_unproved=number % sample == 0)
        except Exception:
            events, faults = Counter(["crash"]), traceback.format_exc().splitlines()[-4:]
        totals += events + Counter(mutants=1, faulty=bool(faults))
        if faults:
            click.echo("\n".join(f"# {line}" for line in (f"FAULT {title}", *faults)) + f"\n{test.source}")
        if number % 100 == 0:
            click.echo(f"{number:,} done, {totals['faulty']:,} faulty", err=True)
    for name, total in sorted({"faulty": 0, **totals}.items()):
        click.echo(f"{total:7,}  {name}")
    sys.exit(bool(totals["faulty"]))


main()
