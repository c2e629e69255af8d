"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])


class _Script(click.ParamType):
    """A path or a standard script."""

    name = "script"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from bbdsl.checker.sources import standard_scripts

        found = [
            name for name in standard_scripts() if incomplete[:3] == "std" and name.startswith(incomplete)
        ]
        return [CompletionItem(name) for name in found] or [CompletionItem(incomplete, type="file")]


SCRIPT = _Script()


class Share(click.ParamType):
    """A number that may be written as a percentage."""

    name = "number"

    def __init__(self, allowed: click.ParamType = click.FLOAT) -> None:
        self._allowed = allowed

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*%", value.strip()):
            value = Decimal(value.strip().removesuffix("%").strip()) / 100
        try:
            number = float(value)
        except ValueError:
            self.fail(f"write a number such as 0.05, with a point, not {value!r}.", param, ctx)
        return self._allowed.convert(number, param, ctx)


class AbsoluteMove(Share):
    """For a command with no relative measure, where 5% could be taken for a share of the prediction."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if "%" in str(value):
            self.fail(
                f"here it is in the units of the prediction. For {value} of probability, write {number:g}.",
                param,
                ctx,
            )
        return number


def by_name(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Reads repeated NAME=VALUE options."""
    pairs = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise click.BadParameter(f"write {param.metavar}, not {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


set_option = click.option(
    "--set",
    "values",
    metavar="NAME=VALUE",
    multiple=True,
    callback=by_name,
    help="Replace a header value, such as n=200 or budget.train=50_000. Repeatable.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="INTEGER",
    help="The run's seed. By default it is derived from the table.",
)
delta_option = click.option(
    "--delta",
    type=Share(click.FloatRange(0, 1, max_open=True)),
    metavar="D",
    default=0.1,
    help="The chance of a larger move that is tolerated (default 0.1).",
)
alpha_option = click.option(
    "--alpha",
    type=Share(),
    metavar="L",
    default=0.05,
    help="The chance of a false certificate (default 0.05).",
)
