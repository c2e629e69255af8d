"""What commands print, and where: the answer on stdout, and everything else on stderr."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from bbdsl.errors import RequestError, RunError

if TYPE_CHECKING:
    from bbdsl.views.shown import Shown

F = TypeVar("F", bound=Callable[..., Any])

OK, FOUND, REFUSED, FAILED, INTERRUPTED = 0, 1, 2, 3, 130
_GIVE_VERDICTS = ("demo", "certify", "run", "verify")

# The real stdout, once `reserve_stdout` has pointed everything else at stderr.
_reserved: IO[str] | None = None
_answered = False

# Not every console has ε: on Windows, output that goes to a file or a CI log has not.
_SPELLED_OUT = "bbdsl.spelled_out"
_SPELLINGS = str.maketrans(
    {
        "ε": "epsilon",
        "δ": "delta",
        "α": "alpha",
        "≤": "<=",
        "≥": ">=",
        "−": "-",
        "×": "x",
        "±": "+/-",
        "²": "^2",
    }
)


def _spell_out(error: Any) -> tuple[str, int]:
    spelled = error.object[error.start : error.end].translate(_SPELLINGS)
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(_SPELLED_OUT, _spell_out)


@contextmanager
def streams() -> Iterator[None]:
    """Around one command."""
    global _reserved, _answered
    _reserved, _answered, before = None, False, sys.stdout
    if isinstance(before, io.TextIOWrapper):
        before.reconfigure(errors=_SPELLED_OUT)
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(errors=_SPELLED_OUT)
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


def say(text: str) -> None:
    click.echo(_harmless(text), file=_reserved)


def note(text: str) -> None:
    click.echo(_harmless(text), err=True)


def say_json(document: object) -> None:
    import json

    from bbdsl.views.renderers.json_values import json_value

    global _answered
    _answered = True
    click.echo(json.dumps(json_value(document), indent=2, allow_nan=False), file=_reserved)


def show(answer: Shown, as_json: bool) -> None:
    if as_json:
        say_json(answer.to_dict())
    else:
        say(repr(answer))


class Report(NamedTuple):
    """What --report, --title and --notes ask for. It can stand for its path."""

    given: str
    path: Path
    title: str | None
    notes: str | None

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def report_option(command: F) -> F:
    """Adds the three options. The command gets one argument, `report`: a `Report`, or None."""
    for name, text in {"notes": "Notes to print in the report.", "title": "The report's title."}.items():
        option = click.option(f"--{name}", is_eager=True, expose_value=False, callback=_remember, help=text)
        command = option(command)
    return click.option(
        "--report", metavar="FILE.html", callback=_requested_report, help="Write a report: one HTML page."
    )(command)


def _remember(context: click.Context, option: click.Parameter, text: str | None) -> None:
    context.meta[f"bbdsl.{option.name}"] = text


def _requested_report(context: click.Context, option: click.Parameter, path: str | None) -> Report | None:
    """Checked at once, so that no fit is made for a report that cannot be written."""
    if context.resilient_parsing:
        return None
    title, notes = context.meta["bbdsl.title"], context.meta["bbdsl.notes"]
    if path is None:
        if title is not None or notes is not None:
            raise click.UsageError("--title and --notes are for the report. Add --report FILE.html.")
        return None
    from bbdsl.views.reports import check_path

    return Report(path, check_path(path), title, notes)


def report(requested: Report | None, *subjects: Shown) -> None:
    """Comes after the answer, which a failure here must not cost."""
    if requested is None:
        return
    from bbdsl.views.reports import write_report

    documents = [subject.document() for subject in subjects]
    try:
        write_report(requested.path, documents, requested.title, requested.notes)
    except RequestError as error:
        raise RunError(str(error)) from error
    note(f"Wrote the report to {requested.given}.")


def fail(kind: str, message: str, status: int, arguments: Sequence[str]) -> int:
    """With --json, an error is the document."""
    if "--json" in arguments and not _answered:
        verdict = {"certified": False} if arguments[0] in _GIVE_VERDICTS else {}
        with suppress(BrokenPipeError):
            say_json({**verdict, "error": {"type": kind, "message": message, "status": status}})
    return status


def _harmless(text: str) -> str:
    """Names and cells from users' files cannot steer the terminal."""
    from bbdsl.diagnostics.render import printable

    return "\n".join(printable(line.expandtabs(4)) for line in text.split("\n"))
