"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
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


def by_name(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Reads repeated NAME=VALUE options."""
    pairs = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise click.BadParameter(f"write {param.metavar}, not {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def _report_path(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    """Checked at once, so that no fit is made for a report that cannot be written."""
    if path is not None and not ctx.resilient_parsing:
        from bbdsl.views.files import check_path

        check_path(path)
    return path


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
report_option = click.option(
    "--report",
    type=click.Path(),
    metavar="FILE.html",
    callback=_report_path,
    help="Also write a self-contained HTML report.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="INTEGER", help="The run's seed (default 0)."
)
delta_option = click.option(
    "--delta",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="D",
    default=0.1,
    help="The chance of a larger move that is tolerated (default 0.1).",
)
