"""The options that state a claim, for `certify`, `compare` and `diagnose`."""

from __future__ import annotations

from typing import Any

import click

from bbdsl.cli.options import Share, alpha_option, delta_option, set_option, together


class _Epsilon(Share):
    """5% may be 0.05 of a probability or a twentieth of the prediction, so it needs --relative."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        is_percent, is_relative = "%" in str(value), bool(ctx and ctx.params.get("relative"))
        if is_relative and not is_percent and number >= 1:
            self.fail(
                f"with --relative, {value} is {number * 100:g}% of the prediction. Write that, or {value}%.",
                param,
                ctx,
            )
        if is_percent and not is_relative:
            self.fail(
                f"for a move of {value} of the prediction, write --epsilon {value} --relative. For that many "
                f"points of probability, write --epsilon {number:g}.",
                param,
                ctx,
            )
        return number


class _Drop(Share):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if "%" in str(value) and number >= 1:
            self.fail(f"dropping {value} of the rows leaves none to fit.", param, ctx)
        return number


epsilon_option = click.option(
    "--epsilon",
    type=_Epsilon(click.FloatRange(min=0)),
    metavar="E",
    help="The largest move that counts as stable. Without it, one is found.",
)
measure_options = together(
    epsilon_option,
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
    alpha_option,
    click.option("--top-k", type=int, metavar="K", help="A move is a point that leaves the holdout's top K."),
    click.option("--drop", type=_Drop(), metavar="K", help="Drop this many rows, or a share such as 1%."),
    click.option(
        "--change",
        type=click.Choice(["drop", "seed", "resample"]),
        default="drop",
        help="Drop rows (default), draw new seeds, or take a bootstrap sample.",
    ),
    click.option("--bounds", is_flag=True, help="Make every trial, and give bounds on delta and epsilon."),
    set_option,
)


def claim_arguments(given: dict[str, Any]) -> dict[str, Any]:
    names = ("n", "epsilon", "relative", "threshold", "delta", "alpha", "top_k", "drop", "change", "values")
    return {name: given[name] for name in names} | {"stop_early": not given["bounds"]}
