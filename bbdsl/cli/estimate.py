"""`bbdsl estimate`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.execution import call, fitting_command
from bbdsl.cli.inputs import weight_option
from bbdsl.cli.options import Epsilon, Given, delta_option


def _counts(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[int] | None:
    return [click.INT(count, param, ctx) for text in given for count in text.split(",")] or None


@fitting_command("estimate")
@click.option(
    "-n",
    "--n",
    metavar="N",
    multiple=True,
    callback=_counts,
    help="The number of training rows, or several: 50,100,200. By default, nearly the whole table.",
)
@click.option(
    "--epsilon", type=Epsilon(click.FloatRange(min=0)), metavar="E", help="The largest stable move."
)
@delta_option
@click.option("--trials", type=int, default=200, help="Pairs of fits at each n (default 200).")
@weight_option
def command(**given: Unpack[Given]) -> int:
    """Estimate the instability at any n by reusing rows. An estimate carries no guarantee.

    \b
    Example:
      bbdsl estimate --algorithm sklearn.linear_model:Ridge \\
          --data table.csv --target price -n 100,400 --epsilon 0.5
    """
    from bbdsl.api.estimating import estimate

    return output.answer(given, call(estimate, given))
