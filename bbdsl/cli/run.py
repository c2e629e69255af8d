"""`bbdsl run`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.execution import call, fitting_command, verdict_options
from bbdsl.cli.inputs import table_options
from bbdsl.cli.options import SCRIPT, Given, set_option


@fitting_command("run")
@click.argument("script", type=SCRIPT)
@set_option
@click.option("--allow-unproved", is_flag=True, help="Run a script that is not proved. It cannot certify.")
@table_options
@verdict_options
def command(script: str, values: dict[str, str], **given: Unpack[Given]) -> int:
    """Run a script on an algorithm and a table. A script that is not proved is refused before any fit.

    \b
    Example:
      bbdsl run std:binomial --set n=200 --set epsilon=0.5 \\
          --algorithm sklearn.linear_model:Ridge --data table.csv --target price
    """
    from bbdsl.api.admission import refuse_for_any_table
    from bbdsl.api.test import load

    test = load(script, values)
    refuse_for_any_table(test)
    result = call(test.run, given)
    return output.answer(given, result, passed=result.certified)
