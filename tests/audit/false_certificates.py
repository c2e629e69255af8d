"""How often a script certifies each adversary: python -m tests.audit.false_certificates std:betting ..."""

import click

import bbdsl
from bbdsl.audit.arena import Contest
from bbdsl.audit.catalogue import adversaries_for
from bbdsl.cli.options import set_option
from bbdsl.stats.rates import clopper_pearson
from tests.audit.support import arena


@click.command()
@click.argument("script")
@set_option
@click.option("--runs", default=1000)
def main(script, values, runs):
    """Unlike an audit, this gives every adversary the same number of runs."""
    shared = arena(bbdsl.load(script, values))
    for place, adversary in enumerate(adversaries_for(shared, None)):
        contest = Contest(shared, adversary, (1, place))
        certified = sum(contest.play() for _ in range(runs))
        low, high = clopper_pearson(certified, runs, 0.05)
        click.echo(
            f"{adversary.name:28} δ* = {adversary.instability:<9.6g} {certified:5} of {runs}  "
            f"{low:.4f} to {high:.4f}"
        )


if __name__ == "__main__":
    main()
