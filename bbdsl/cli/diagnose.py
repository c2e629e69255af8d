"""`bbdsl diagnose`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.execution import call, fitting_command
from bbdsl.cli.inputs import table_options
from bbdsl.cli.options import Given, measure_options


@fitting_command("diagnose")
@measure_options
@click.option("--max-fits", type=int, default=150, metavar="K", help="The most fits to make (default 150).")
@table_options
def command(**given: Unpack[Given]) -> int:
    """Say why a model moves: which rows or groups, and what new seeds or a new order do alone.

    The exit status is 1 if a row or a group stands out. A diagnosis is no certificate.

    \b
    Example:
      bbdsl diagnose --algorithm model.py:pipeline --data table.csv --target price
    """
    from bbdsl.api.diagnosing import diagnose

    diagnosis = call(diagnose, given)
    return output.answer(given, diagnosis, passed=not diagnosis.culprits)
