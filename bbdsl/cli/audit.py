"""`bbdsl audit`."""

from __future__ import annotations

from typing import Unpack

import click
from attrs import evolve

from bbdsl.cli import output
from bbdsl.cli.options import SCRIPT, Given, set_option
from bbdsl.cli.progress import progress_bar
from bbdsl.errors import RequestError


@click.command("audit")
@click.argument("script", type=SCRIPT)
@set_option
@click.option("--seed", type=click.IntRange(min=0), default=0, help="The audit's seed (0).")
@click.option("--effort", default=1.0, help="Multiply the work, to find smaller flaws (1).")
@click.option(
    "--witness",
    metavar="FILE.py",
    type=click.Path(dir_okay=False),
    help="Where to write a witness (default NAME_witness.py). A name that is taken gets a number.",
)
@output.answer_options
def command(
    script: str, values: dict[str, str], seed: int, effort: float, witness: str | None, **given: Unpack[Given]
) -> int:
    """Search for an unstable algorithm that a script certifies too often. Finding none is not a proof.

    \b
    Examples:
      bbdsl audit my_test.bbt
      bbdsl audit std:betting --set n=20 --set epsilon=0.5
    """
    from bbdsl.api.test import load

    test = load(script, values)
    name = test.program().name
    with progress_bar() as show:
        audit = test.audit(seed=seed, effort=effort, progress=lambda share: show(share, 1, f"{share:.0%}"))
    if audit.refuted:
        try:
            audit = evolve(audit, witness_file=audit.write_witness(witness or f"{name}_witness.py"))
        except RequestError as error:
            # The verdict stands without its file.
            output.note(f"warning: {error}")
    return output.answer(given, audit, passed=not audit.refuted)
