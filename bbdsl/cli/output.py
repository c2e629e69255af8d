"""What commands print, and where: the answer on stdout, and everything else on stderr."""

from __future__ import annotations

import io
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

import click

OK, FOUND, REFUSED, FAILED, INTERRUPTED = 0, 1, 2, 3, 130
_GIVE_VERDICTS = ("demo", "certify", "run", "verify")

# The real stdout, once `reserve_stdout` has pointed everything else at stderr.
_reserved: IO[str] | None = None
_answered = False


@contextmanager
def streams() -> Iterator[None]:
    """Around one command."""
    global _reserved, _answered
    _reserved, _answered, before = None, False, sys.stdout
    if isinstance(before, io.TextIOWrapper):
        before.reconfigure(errors="backslashreplace")  # not every console has ε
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
        _reserved = os.fdopen(os.dup(1), "w", encoding=real.encoding, errors="backslashreplace")
        os.dup2(2, 1)
    sys.stdout = sys.stderr


def say(text: str) -> None:
    click.echo(_harmless(text), file=_reserved)


def note(text: str) -> None:
    click.echo(_harmless(text), err=True)


def say_json(document: Any) -> None:
    import json

    global _answered
    _answered = True
    click.echo(json.dumps(_finite(document), indent=2, allow_nan=False), file=_reserved)


def show(answer: Any, as_json: bool) -> None:
    """Prints anything that has a readable repr and `to_dict`."""
    if as_json:
        say_json(answer.to_dict())
    else:
        say(repr(answer))


def report(path: str | None, *subjects: Any) -> None:
    """Comes after the answer, which a failure here must not cost."""
    if path is not None:
        from bbdsl.errors import RequestError, RunError
        from bbdsl.views.publishing import write

        try:
            write(path, *subjects)
        except RequestError as error:
            raise RunError(str(error)) from error
        note(f"Wrote the report to {path}.")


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


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
