"""What commands print, and where: the answer on stdout, and everything else on stderr."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from bbdsl.cli.options import Given, together
from bbdsl.errors import RequestError, RunError

if TYPE_CHECKING:
    from bbdsl.views.shown import Shown

OK, FOUND, REFUSED, FAILED, INTERRUPTED = 0, 1, 2, 3, 130
_WIDEST = 110

# The real stdout, once `reserve_stdout` has pointed everything else at stderr.
_reserved: IO[str] | None = None
_answered = False

# Not every console has ε: on Windows, output that goes to a file or a CI log has not.
_SPELLED_OUT = "bbdsl.spelled_out"
_SPELLINGS = str.maketrans(
    {"ε": "epsilon", "δ": "delta", "α": "alpha"}
    | {"≤": "<=", "≥": ">=", "−": "-", "×": "x", "±": "+/-", "²": "^2"}
)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    spelled = error.object[error.start : error.end].translate(_SPELLINGS)
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(_SPELLED_OUT, _spell_out)


@contextmanager
def streams() -> Iterator[None]:
    """Around one command."""
    global _reserved, _answered
    _reserved, _answered, before = None, False, sys.stdout
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELLED_OUT)
    try:
        yield
    finally:
        sys.stdout = before


def reserve_stdout() -> None:
    """Sends to stderr whatever user code prints from now on, its C libraries and child processes too.

    The descriptor is never put back, since buffers and exit handlers write after the command ends.
    """
    global _reserved
    if _reserved is not None:
        return
    _reserved = sys.stdout
    if (real := sys.__stdout__) and real is sys.stdout:
        real.flush()
        _reserved = os.fdopen(os.dup(1), "w", encoding=real.encoding, errors=_SPELLED_OUT)
        os.dup2(2, 1)
    sys.stdout = sys.stderr


def say(text: str, err: bool = False) -> None:
    from bbdsl.views.renderers.text import harmless

    click.echo(harmless(text), file=sys.stderr if err else _reserved)


def note(text: str) -> None:
    say(text, err=True)


def say_json(document: object) -> None:
    """Only the first counts, so an error after the answer adds no second document."""
    import json

    from bbdsl.views.renderers.json_values import json_value

    global _answered
    if not _answered:
        _answered = True
        click.echo(json.dumps(json_value(document), indent=2, allow_nan=False), file=_reserved)


def _report_path(ctx: click.Context, param: click.Parameter, path: str | None) -> Path | None:
    """Checked at once, so that no fit is made for a report that cannot be written."""
    if path is None or ctx.resilient_parsing:
        return None
    from bbdsl.views.reports import check_path

    return check_path(path)


def _for_the_report(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not ctx.params.get("report"):
        raise click.UsageError("--title and --notes are for the report. Add --report FILE.html.")
    return text


answer_options = together(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout."),
    click.option(
        "--report", metavar="FILE.html", is_eager=True, callback=_report_path, help="Write one HTML page."
    ),
    click.option("--title", callback=_for_the_report, help="The report's title."),
    click.option("--notes", callback=_for_the_report, help="Notes to print in the report."),
)


def answer(given: Given, *results: Shown, passed: bool = True) -> int:
    """Shows the results as `answer_options` ask, and gives the exit status."""
    show(given, *results)
    return conclude(given, *results, passed=passed)


def show(given: Given, *results: Shown) -> None:
    from bbdsl.views.renderers.text import as_text

    if given["as_json"]:
        documents = [result.to_dict() for result in results]
        say_json(documents if len(documents) > 1 else documents[0])
    else:
        # In a pipe, a sentence stays on one line for `grep` and `head`.
        width = None
        if (stream := _reserved or sys.stdout).isatty():
            width = min(_WIDEST, os.get_terminal_size(stream.fileno()).columns)
        say("\n\n".join(as_text(result.document(), width) for result in results))


def conclude(given: Given, *results: Shown, passed: bool) -> int:
    """Writes the report. That comes after the answer, which a failure here must not cost."""
    from bbdsl.views.reports import write_report

    if path := given["report"]:
        try:
            write_report(path, [result.document() for result in results], given["title"], given["notes"])
        except RequestError as error:
            raise RunError(str(error)) from error
        note(f"Wrote the report to {path}.")
    return OK if passed else FOUND
