"""The options that state a claim, for `certify`, `compare` and `diagnose`."""

from __future__ import annotations

import click

from bbdsl.cli.options import Epsilon, Share, delta_option, set_option, together


class _Drop(Share):
    def problem(self, text: str, number: float, ctx: click.Context | None) -> str | None:
        return f"dropping {text} of the rows leaves none to fit." if "%" in text and number >= 1 else None


measure_options = together(
    click.option(
        "--epsilon",
        type=Epsilon(click.FloatRange(min=0)),
        metavar="E",
        help="The largest move that counts as stable. Without it, one is found.",
    ),
    click.option(
        "--relative", is_flag=True, is_eager=True, help="Epsilon is a share of the prediction, such as 5%."
    ),
    click.option(
        "--threshold", type=Share(), metavar="T", help="A move is a score that crosses this cut-off."
    ),
    delta_option,
)
claim_options = together(
    click.option(
        "-n",
        "--n",
        type=click.IntRange(min=1),
        metavar="N",
        help="Make the claim of N fresh rows from the population. Without it, of this table's model.",
    ),
    measure_options,
    click.option("--alpha", type=Share(), default=0.05, help="The chance of a false certificate (0.05)."),
    click.option("--top-k", type=int, metavar="K", help="A move is a point that leaves the holdout's top K."),
    click.option("--drop", type=_Drop(), metavar="K", help="Drop this many rows, or a share such as 1%."),
    click.option(
        "--change",
        type=click.Choice(["drop", "seed", "resample"]),
        default="drop",
        help="Drop rows (default), draw new seeds, or take a bootstrap sample.",
    ),
    click.option(
        "--bounds",
        "stop_early",
        is_flag=True,
        callback=lambda ctx, param, bounds: not bounds,
        help="Make every trial, and give bounds on delta and epsilon.",
    ),
    set_option,
)
