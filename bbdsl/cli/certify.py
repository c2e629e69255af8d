"""`bbdsl certify`."""

from __future__ import annotations

from typing import Any

import click

from bbdsl.cli.execution import arguments, conclude, fit_options, verdict_options
from bbdsl.cli.inputs import input_options
from bbdsl.cli.options import delta_option, set_option


@click.command("certify")
@click.option("-n", "--n", type=click.IntRange(min=1), metavar="N", required=True, help="The training size.")
@click.option(
    "--epsilon",
    type=click.FloatRange(min=0),
    metavar="E",
    help="The largest move that counts as stable. Without it, the smallest that can be certified.",
)
@delta_option
@click.option(
    "--alpha",
    type=float,
    metavar="L",
    default=0.05,
    help="The chance of a false certificate (default 0.05).",
)
@click.option("--bounds", is_flag=True, help="Make every trial, and give bounds on delta and epsilon.")
@click.option("--show-script", is_flag=True, help="Print the script that ran, and the verdict on stderr.")
@set_option
@input_options()
@fit_options
@verdict_options
def command(bounds: bool, show_script: bool, **given: Any) -> int:
    """Certify an algorithm on a table, with no script to write.

    \b
    Example:
      bbdsl certify --algorithm sklearn.linear_model:Ridge --param alpha=10 \\
          --data table.csv --target price -n 200 --epsilon 0.5
    """
    from bbdsl.api.certifying import certify

    claim = {name: given[name] for name in ("n", "epsilon", "delta", "alpha", "values")}
    with arguments(given) as found:
        result = certify(stop_early=not bounds, **claim, **found)
    return conclude(result, given, show_script)
