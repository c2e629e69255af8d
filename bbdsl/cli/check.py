"""`bbdsl check`."""

from __future__ import annotations

import click

from bbdsl.cli import output
from bbdsl.cli.options import SCRIPT, json_option, set_option


@click.command("check")
@click.argument("scripts", metavar="SCRIPT...", nargs=-1, required=True, type=SCRIPT)
@click.option("--at", type=float, help="The true instability for the power figures (default delta/2).")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "github", "sarif"]),
    default="text",
    help="github prints annotations for GitHub Actions; sarif prints a SARIF 2.1.0 log.",
)
@set_option
@output.report_option
@json_option
def command(
    scripts: tuple[str, ...],
    at: float | None,
    values: dict[str, str],
    form: str,
    report: output.Report | None,
    as_json: bool,
) -> int:
    """Check scripts: types, cost, validity and power. Needs no data and runs no user code.

    \b
    Examples:
      bbdsl check my_test.bbt
      bbdsl check std:binomial --set n=200 --set epsilon=0.5 --at 0.02
    """
    from bbdsl.api.test import load

    if as_json and form != "text":
        raise click.UsageError("Give only one of --json and --format.")
    tests = [load(script, values) for script in scripts]
    analyses = [test.check(at) for test in tests]
    if as_json:
        documents = [analysis.to_dict() for analysis in analyses]
        output.say_json(documents if len(documents) > 1 else documents[0])
    elif form != "text":
        from bbdsl.diagnostics import formats

        findings = [(analysis.origin, found) for analysis in analyses for found in analysis.diagnostics]
        if form == "sarif":
            output.say_json(formats.sarif(findings))
        elif findings:
            output.say(formats.github(findings))
    else:
        output.say("\n\n".join(map(repr, analyses)))
    output.report(report, *analyses)
    return output.OK if all(found.proved and not found.errors for found in analyses) else output.FOUND
