"""How fits are run, for the commands that run them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from bbdsl.cli import output
from bbdsl.cli.inputs import by_option, input_options, load_inputs, passed_on
from bbdsl.cli.options import F, Given, seed_option, together
from bbdsl.cli.progress import counting_fits
from bbdsl.cli.sections import SectionedCommand
from bbdsl.output_files import anchored

T = TypeVar("T")


def _jobs(ctx: click.Context, param: click.Parameter, text: str) -> int | str:
    if text not in ("auto", "-1") and not (text.isdecimal() and int(text)):
        raise click.BadParameter(f"give auto, -1 (every core) or a number of at least 1, not {text!r}.")
    return text if text == "auto" else int(text)


jobs_option = click.option(
    "--jobs",
    "-j",
    metavar="N",
    default="auto",
    callback=_jobs,
    help="Worker processes. The default, auto, uses the cores where that pays.",
)
_fit_options = together(
    seed_option,
    jobs_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster."),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        metavar="SECONDS",
        help="A round that takes longer has failed.",
    ),
    click.option(
        "--failures",
        type=click.Choice(["stop", "moved"]),
        default="stop",
        help="Whether a failed round ends the run (default) or counts as a move.",
    ),
    output.answer_options,
)
verdict_options = together(
    by_option,
    click.option("--journal", type=click.Path(dir_okay=False), help="Record rounds here, or resume from it."),
    click.option("--no-journal", is_flag=True, help="Keep no journal, however long the run."),
    click.option("--check-repeat", is_flag=True, help="Make two more fits to see whether equal fits agree."),
)


def fitting_command(name: str, several: bool = False) -> Callable[[F], click.Command]:
    """Makes a command that takes an algorithm, or `several`, with a table and the options of the fits."""
    options = together(input_options(several=several), _fit_options)
    return lambda function: click.command(name, cls=SectionedCommand)(options(function))


def call(function: Callable[..., T], given: Given, several: bool = False, **own: object) -> T:
    """Calls `certify` or one of its kin, while a progress bar shows. `compare` takes `several` algorithms."""
    journal, folder = given.get("journal"), os.getcwd()
    if journal and anchored(journal) == given["report"]:
        raise click.UsageError("--report and --journal need different files.")
    inputs = load_inputs(given)
    keywords = inputs.keywords() | passed_on(given) | own | {"source": given["data"]}
    if given["program"] is None:
        keywords["timeout"] = given["timeout"]
    if "journal" in given and not several:
        keywords |= {
            # Loading the user's code may have changed the working folder.
            "journal": os.path.join(folder, journal) if journal and os.getcwd() != folder else journal,
            "segments": inputs.tables.by,
            "journal_folder": None if journal or given["no_journal"] else _journal_folder(),
            "on_journal": _announce,
        }
    with counting_fits() as progress:
        return function(inputs.algorithms if several else inputs.algorithm, progress=progress, **keywords)


def _announce(path: Path) -> None:
    output.note(f"Keeping a journal in {path}. If this run is cut short, the same command resumes it.")


def _journal_folder() -> Path | None:
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "bbdsl")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        output.note(
            f"No journal will be kept, since {folder} cannot be made ({error.strerror}). Give --journal."
        )
        return None
    return folder
