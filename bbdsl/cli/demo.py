"""`bbdsl demo`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.inputs import describe_table
from bbdsl.cli.options import Given, seed_option
from bbdsl.cli.progress import counting_fits


@click.command("demo")
@seed_option
@output.answer_options
def command(seed: int | None, **given: Unpack[Given]) -> int:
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
    with counting_fits() as progress:
        result = certify(booster(), X, y, epsilon=0.05, seed=seed, source="std:adult", progress=progress)
    status = output.answer(given, result, passed=result.certified)
    output.note(
        "\nNow on your own table:\n"
        "  bbdsl certify --algorithm model.py:pipeline --data table.csv --target COLUMN --report model.html\n"
        "Add -n 500 for a claim about any 500 rows from the same population. Either test is a short script,\n"
        "which --show-script prints; `bbdsl new` starts one of your own."
    )
    return status
