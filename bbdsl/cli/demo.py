"""`bbdsl demo`."""

from __future__ import annotations

from typing import Any

import click

from bbdsl.cli import output
from bbdsl.cli.execution import conclude
from bbdsl.cli.inputs import describe_table
from bbdsl.cli.options import json_option, seed_option
from bbdsl.cli.progress import progress_bar


@click.command("demo")
@seed_option
@output.report_option
@json_option
def command(seed: int | None, **given: Any) -> int:
    """Certify a gradient booster on the whole built-in Adult table. Needs no network.

    \b
    Example:
      bbdsl demo --report demo.html
    """
    from bbdsl.api.certifying import certify
    from bbdsl.api.demo import adult, booster

    output.note("If one census row is dropped, how often does a booster's prediction move by more than 0.05?")
    X, y = adult()
    output.note(describe_table("the Adult table (Becker and Kohavi, UCI, CC BY 4.0)", X, y) + "\n")
    with progress_bar() as progress:
        result = certify(booster(), X, y, epsilon=0.05, seed=seed, source="std:adult", progress=progress)
    status = conclude(result, given)
    output.note(
        "\nNow on your own table:\n"
        "  bbdsl certify --algorithm model.py:pipeline --data table.csv --target COLUMN --report model.html\n"
        "Add -n 500 for a claim about any 500 rows from the same population. Either test is a short script,\n"
        "which --show-script prints; `bbdsl new` starts one of your own."
    )
    return status
