"""`bbdsl demo`."""

from __future__ import annotations

from typing import Any

import click

from bbdsl.cli import output
from bbdsl.cli.execution import conclude
from bbdsl.cli.inputs import describe_table
from bbdsl.cli.options import json_option, report_option, seed_option
from bbdsl.cli.progress import progress_bar


@click.command("demo")
@seed_option
@report_option
@json_option
def command(seed: int, **given: Any) -> int:
    """Certify a logistic-regression pipeline on the built-in Adult table. Needs no network.

    \b
    Example:
      bbdsl demo
    """
    from bbdsl.api.certifying import certify
    from bbdsl.api.demo import adult, pipeline

    output.note("Is logistic regression on 500 census rows stable when one of them is dropped?")
    X, y = adult()
    output.note(describe_table("the Adult table (Becker and Kohavi, UCI, CC BY 4.0)", X, y) + "\n")
    with progress_bar() as progress:
        result = certify(pipeline(), X, y, n=500, epsilon=0.05, seed=seed, progress=progress)
    status = conclude(result, given)
    output.note(
        "\nNow on your own table:\n"
        "  bbdsl certify --algorithm model.py:pipeline --data table.csv --target COLUMN -n 500"
    )
    return status
