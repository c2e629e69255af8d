"""`bbdsl audit`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from bbdsl.cli import output
from bbdsl.cli.options import SCRIPT, json_option, set_option


@click.command("audit")
@click.argument("script", type=SCRIPT)
@set_option
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="INTEGER", help="The audit's seed (0)."
)
@click.option(
    "--effort", type=float, default=1.0, help="Multiply the work, to find smaller flaws (default 1)."
)
@click.option(
    "--witness",
    metavar="FILE.py",
    type=click.Path(dir_okay=False),
    help="Where to write a witness (default NAME_witness.py). A name that is taken gets a number.",
)
@output.report_option
@json_option
def command(
    script: str,
    values: dict[str, str],
    seed: int,
    effort: float,
    witness: str | None,
    report: output.Report | None,
    as_json: bool,
) -> int:
    """Search for an unstable algorithm that a script certifies too often. Finding none is not a proof.

    \b
    Examples:
      bbdsl audit my_test.bbt
      bbdsl audit std:betting --set n=20 --set epsilon=0.5
    """
    from attrs import evolve

    from bbdsl.api.test import load
    from bbdsl.errors import RequestError

    test = load(script, values)
    name = test.program().name
    with _progress() as progress:
        audit = test.audit(seed=seed, effort=effort, progress=progress)
    if audit.refuted:
        try:
            audit = evolve(audit, witness_file=audit.write_witness(witness or f"{name}_witness.py"))
        except RequestError as error:
            # The verdict stands without its file.
            output.note(f"warning: {error}")
    output.show(audit, as_json)
    output.report(report, audit)
    return output.FOUND if audit.refuted else output.OK


@contextmanager
def _progress() -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Auditing", total=1)
        yield lambda share: bar.update(task, completed=share)
