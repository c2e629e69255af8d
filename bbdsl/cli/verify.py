"""`bbdsl verify`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.inputs import input_options, load_inputs, table_options
from bbdsl.cli.options import Given
from bbdsl.output_files import anchored


@click.command("verify")
@click.argument("path", metavar="JOURNAL", type=click.Path(dir_okay=False))
@click.option("--csv", type=click.Path(dir_okay=False), help="Instead, write the rounds to this new file.")
@click.option(
    "--replay",
    "number",
    type=click.IntRange(min=1),
    metavar="ROUND",
    help="Instead, fit this one round again. Give the run's algorithm and table, with the options below.",
)
@output.answer_options
@input_options(required=False)
@table_options
def command(path: str, csv: str | None, number: int | None, **given: Unpack[Given]) -> int:
    """Derive a verdict again from a journal, with no data and no fits.

    \b
    Examples:
      bbdsl verify run.journal --report run.html
      bbdsl verify run.journal --csv rounds.csv
      bbdsl verify run.journal --replay 17 \\
          --algorithm model.py:fit --data table.csv --target price
    """
    from bbdsl.api.verifying import replay, verify
    from bbdsl.runtime.journal.replay import export_rounds

    if given["report"] and csv is not None:
        raise click.UsageError("--report shows the verdict, so it cannot go with --csv.")
    if number is not None:
        if csv is not None or not (given["data"] and given["target"]):
            raise click.UsageError("--replay needs --data and --target, and cannot go with --csv.")
        journal, inputs = anchored(path), load_inputs(given)
        replayed = replay(journal, number, inputs.algorithm, **inputs.keywords())
        return output.answer(given, replayed, passed=replayed.matches is not False)
    if given["data"] or given["algorithm"] or given["program"]:
        raise click.UsageError("The algorithm and the table are read only with --replay ROUND.")
    if csv is None:
        result = verify(path)
        return output.answer(given, result, passed=result.certified)
    rounds = export_rounds(path, csv)
    output.note(f"Wrote {rounds:,} rounds to {csv}.")
    if given["as_json"]:
        output.say_json({"csv": csv, "rounds": rounds})
    return output.OK
