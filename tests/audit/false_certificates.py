"""How often a script certifies each adversary: python -m tests.audit.false_certificates std:betting ..."""

import click

import bbdsl
from bbdsl.cli.options import set_option
from tests.audit.support import adversaries


@click.command()
@click.argument("script")
@set_option
@click.option("--runs", default=1000)
def main(script, values, runs):
    """Unlike an audit, this gives every adversary the same number of runs."""
    test = bbdsl.load(script, values)
    for seed, adversary in enumerate(adversaries(test)):
        found = test.simulate(adversary.algorithm(), adversary.population(), runs, seed, output="values")
        click.echo(
            f"{adversary.name:24} δ* = {adversary.instability:<9.6g} {found.certified:5} of {runs}  "
            f"{found.low:.4f} to {found.high:.4f}"
        )


if __name__ == "__main__":
    main()
