"""`bbdsl check`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.options import SCRIPT, Given, Proportion, set_option


@click.command("check")
@click.argument("scripts", metavar="SCRIPT...", nargs=-1, required=True, type=SCRIPT)
@click.option("--at", type=Proportion(), help="The true instability for the power figures (default delta/2).")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "github", "sarif"]),
    default="text",
    help="github prints annotations for GitHub Actions; sarif prints a SARIF 2.1.0 log.",
)
@set_option
@output.answer_options
def command(
    scripts: tuple[str, ...], at: float | None, values: dict[str, str], form: str, **given: Unpack[Given]
) -> int:
    """Check scripts: types, cost, validity and power. Needs no data and runs no user code.

    \b
    Examples:
      bbdsl check my_test.bbt
      bbdsl check std:binomial --set n=200 --set epsilon=0.5 --at 0.02
    """
    from bbdsl.api.test import load
    from bbdsl.diagnostics import formats

    if given["as_json"] and form != "text":
        raise click.UsageError("Give only one of --json and --format.")
    tests = [load(script, values) for script in scripts]
    analyses = [test.check(at) for test in tests]
    findings = [(analysis.origin, found) for analysis in analyses for found in analysis.diagnostics]
    if form == "text":
        output.show(given, *analyses)
    elif form == "sarif":
        output.say_json(formats.sarif(findings))
    elif findings:
        output.say(formats.github(findings))
    return output.conclude(given, *analyses, passed=all(each.proved and not each.errors for each in analyses))
