"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TypedDict, TypeVar

import click
from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., object])


class Given(TypedDict, total=False):
    """The shared options that the commands act on. Others have the names of Python's, and are passed on."""

    algorithm: str | tuple[str, ...] | None
    program: str | None
    params: dict[str, str]
    compared: str
    data: str
    target: tuple[str, ...]
    unlabeled: str | None
    holdout: str | None
    groups: str | None
    sample_weight: str | None
    by: tuple[str, ...]
    timeout: float | None
    journal: str | None
    no_journal: bool
    as_json: bool
    report: Path | None
    title: str | None
    notes: str | None


class _Script(click.ParamType):
    """A path or a standard script."""

    name = "script"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from bbdsl.checker.sources import standard_scripts

        found = [name for name in standard_scripts() if name.startswith(incomplete) and len(incomplete) >= 3]
        return [CompletionItem(name) for name in found] or [CompletionItem(incomplete, type="file")]


SCRIPT = _Script()


class Proportion(click.ParamType):
    """A number that may be written as a percentage."""

    name = "number"

    def __init__(self, allowed: click.ParamType = click.FLOAT) -> None:
        self._allowed = allowed

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        percent = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*%", text)
        try:
            number = float(Decimal(percent[1]) / 100 if percent else text)
        except ValueError:
            self.fail(f"write a number such as 0.05, with a point, not {value!r}.", param, ctx)
        if problem := self.problem(text, number, ctx):
            self.fail(problem, param, ctx)
        return self._allowed.convert(number, param, ctx)

    def problem(self, text: str, number: float, ctx: click.Context | None) -> str | None:
        return None


class Epsilon(Proportion):
    """5% may be 0.05 of a probability or a twentieth of the prediction, so it needs --relative."""

    def problem(self, text: str, number: float, ctx: click.Context | None) -> str | None:
        # None where the command has no such option.
        is_relative = ctx.params.get("relative") if ctx else None
        if "%" not in text and is_relative and number >= 1:
            return f"with --relative, {text} is {number * 100:g}% of the prediction. Write that, or {text}%."
        if "%" not in text or is_relative:
            return None
        if is_relative is None:
            return f"here it is in the units of the prediction. For {text} of probability, write {number:g}."
        return (
            f"for a move of {text} of the prediction, write --epsilon {text} --relative. For that many "
            f"points of probability, write --epsilon {number:g}."
        )


class _Drop(Proportion):
    def problem(self, text: str, number: float, ctx: click.Context | None) -> str | None:
        return f"dropping {text} of the rows leaves none to fit." if "%" in text and number >= 1 else None


def pairs_option(*names: str, help: str, metavar: str = "NAME=VALUE") -> Callable[[F], F]:
    """An option that may be repeated, and gives a dict by name."""
    return click.option(*names, metavar=metavar, multiple=True, callback=_by_name, help=help)


def _by_name(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise click.BadParameter(f"write {param.metavar}, not {text!r}.")
        if name.strip() in pairs and param.name == "grid":
            raise click.BadParameter(f"{name.strip()} is given twice. List all its values at once, as A,B,C.")
        pairs[name.strip()] = value.strip()
    return pairs


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


set_option = pairs_option(
    "--set", "values", help="Replace a header value, such as n=200 or budget.train=50_000. Repeatable."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="INTEGER",
    help="The run's seed. By default it is derived from the table.",
)
delta_option = click.option(
    "--delta",
    type=Proportion(click.FloatRange(0, 1, max_open=True)),
    metavar="D",
    default=0.1,
    help="The chance of a larger move that is tolerated (default 0.1).",
)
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
        "--threshold", type=Proportion(), metavar="T", help="A move is a score that crosses this cut-off."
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
    click.option(
        "--alpha", type=Proportion(), default=0.05, help="The chance of a false certificate (0.05)."
    ),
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
