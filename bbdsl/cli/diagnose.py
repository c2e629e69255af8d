"""`bbdsl diagnose`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.claim_options import measure_options
from bbdsl.cli.execution import call, fit_options
from bbdsl.cli.inputs import input_options, table_options
from bbdsl.cli.options import Given
from bbdsl.cli.sections import SectionedCommand


@click.command("diagnose", cls=SectionedCommand)
@measure_options
@click.option("--max-fits", type=int, default=150, metavar="K", help="The most fits to make (default 150).")
@input_options()
@table_options
@fit_options
def command(**given: Unpack[Given]) -> int:
    """Say why a model moves: which rows or groups, and what new seeds or a new order do alone.

    The exit status is 1 if a row or a group stands out. A diagnosis is no certificate.

    \b
    Example:
      bbdsl diagnose --algorithm model.py:pipeline --data table.csv --target price
    """
    from bbdsl.api.diagnosing import diagnose

    diagnosis = call(diagnose, given, source=given["data"])
    return output.answer(given, diagnosis, passed=not diagnosis.culprits)
