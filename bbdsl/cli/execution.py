"""How fits are run, for the commands that run them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bbdsl.cli import output
from bbdsl.cli.inputs import load_inputs
from bbdsl.cli.options import json_option, seed_option, together
from bbdsl.cli.progress import progress_bar

if TYPE_CHECKING:
    from bbdsl.api.results import Result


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
fit_options = together(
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
    json_option,
    output.report_option,
)
verdict_options = together(
    click.option("--journal", type=click.Path(dir_okay=False), help="Record rounds here, or resume from it."),
    click.option("--no-journal", is_flag=True, help="Keep no journal, however long the run."),
    click.option("--check-repeat", is_flag=True, help="Make two more fits to see whether equal fits agree."),
)


@contextmanager
def arguments(given: dict[str, Any], several: bool = False) -> Iterator[dict[str, Any]]:
    """The keyword arguments of `certify` and its kin, while a progress bar shows. `several`: `compare`'s."""
    report, journal = given.get("report"), given.get("journal")
    if report and journal and os.path.realpath(report) == os.path.realpath(journal):
        raise click.UsageError("--report and --journal need different files.")
    folder = os.getcwd()
    inputs = load_inputs(given)
    if journal and os.getcwd() != folder:
        # Loading the user's code has changed the working folder.
        journal = os.path.join(folder, journal)
    found = inputs.keywords()
    if several:
        del found["algorithm"]
        found["models"] = inputs.algorithms
    found |= {name: given[name] for name in ("seed", "jobs", "scheduler", "failures")}
    found["source"] = given["data"]
    if given["program"] is None:
        found["timeout"] = given["timeout"]
    if "journal" in given and not several:
        found |= {
            "journal": journal,
            "segments": inputs.tables.by if "by" in given else None,
            "journal_folder": None if given["journal"] or given["no_journal"] else _journal_folder(),
            "on_journal": _announce,
            "check_repeat": given["check_repeat"],
        }
    with progress_bar() as progress:
        yield found | {"progress": progress}


def conclude(result: Result, given: dict[str, Any], show_script: bool = False) -> int:
    if not show_script:
        output.show(result, given["as_json"])
    elif given["as_json"]:
        output.say_json(result.to_dict() | {"source": result.script})
    else:
        output.note(repr(result))
        output.say(result.script.rstrip())
    output.report(given.get("report"), result)
    return output.OK if result.certified else output.FOUND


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
