"""`bbdsl plan`."""

from __future__ import annotations

from typing import Any, Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.inputs import data_option, passed_on, read_options, reading_options
from bbdsl.cli.options import Given, Proportion
from bbdsl.phrases import counted


def _count(text: str) -> float:
    """Reads 40000, 40_000, 4e4 and inf."""
    try:
        return int(text)
    except ValueError:
        return float(text)


@click.command("plan")
@click.option("-n", "--n", type=_count, metavar="N", help="The training rows that a claim is about.")
@click.option("--rows", "--labeled", "rows", type=_count, metavar="N", help="The labelled rows at hand.")
@data_option(required=False)
@click.option("--budget", "--train", "budget", type=_count, metavar="N", help="Training rows over all fits.")
@click.option("--delta", type=Proportion(), metavar="D", help="The tolerated chance of a move (0.1).")
@click.option("--power", type=Proportion(), metavar="P", help="The chance to certify that you want (0.8).")
@click.option("--alpha", type=Proportion(), metavar="L", help="The chance of a false certificate (0.05).")
@click.option("--at", type=Proportion(), metavar="D", help="The algorithm's true instability (delta/2).")
@click.option("--unlabeled", "spare", type=_count, default=0, metavar="N", help="Unlabelled rows (0).")
@click.option("--eval", type=_count, metavar="N", help="Evaluation points over all fits (no limit).")
@click.option("--models", type=click.Choice(["black_box", "transparent"]), help="Which ceiling (black_box).")
@click.option(
    "--solve",
    type=click.Choice(["rows", "budget", "n", "delta", "power"]),
    help="What to solve for, where several are left out.",
)
@click.option("--target", multiple=True, hidden=True)  # So that a `certify` line can be reused.
@reading_options
@output.answer_options
def command(rows: float | None, spare: float, **given: Unpack[Given]) -> int:
    """Solve for the first that is left out of rows, n, power, delta and budget: the limit for any valid
    test, and what the standard tests need. With all five given, find the power. With a table, also
    give the cost of certifying its own model. Defaults are in brackets.

    \b
    Examples:
      bbdsl plan --data loans.csv       # what can my table certify?
      bbdsl plan -n 200                 # how many rows do I need?
      bbdsl plan --rows 30000           # the same, from its number of rows
      bbdsl plan --rows 30000 -n 500    # what are my chances?
    """
    from bbdsl.api.planning import plan

    if given["data"] is not None:
        if rows is not None:
            raise click.UsageError("Give --data or --rows, not both.")
        from bbdsl.data.files.reading import count_rows

        rows = count_rows(given["data"], read_options(given))
        output.note(f"Read {counted(rows, 'row')} from {given['data']}.")
    asked: dict[str, Any] = passed_on(given) | {"rows": rows, "unlabeled": spare}
    return output.answer(given, plan(**{name: value for name, value in asked.items() if value is not None}))
