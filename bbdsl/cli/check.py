"""`bbdsl check`."""

from __future__ import annotations

import click

from bbdsl.cli import output
from bbdsl.cli.options import SCRIPT, json_option, set_option


@click.command("check")
@click.argument("scripts", metavar="SCRIPT...", nargs=-1, required=True, type=SCRIPT)
@click.option("--at", type=float, help="The true instability for the power figures (default delta/2).")
@set_option
@json_option
def command(scripts: tuple[str, ...], at: float | None, values: dict[str, str], as_json: bool) -> int:
    """Check scripts: types, cost, validity and power. Needs no data and runs no user code.

    \b
    Examples:
      bbdsl check my_test.bbt
      bbdsl check std:binomial --set n=200 --set epsilon=0.5 --at 0.02
    """
    from bbdsl.api.test import load

    tests = [load(script, values) for script in scripts]
    analyses = [test.check(at) for test in tests]
    if as_json:
        documents = [analysis.to_dict() for analysis in analyses]
        output.say_json(documents if len(documents) > 1 else documents[0])
    else:
        output.say("\n\n".join(map(repr, analyses)))
    return output.OK if all(found.proved and not found.errors for found in analyses) else output.FOUND
