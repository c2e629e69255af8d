"""The `bbdsl` command: finds each subcommand, and turns every error into a message and an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import click

import bbdsl
from bbdsl.cli import output
from bbdsl.cli.hints import usage_hint
from bbdsl.errors import Error, RequestError
from bbdsl.version import __version__

# `bbdsl NAME` is the click command `command` of bbdsl/cli/NAME.py, imported only when it is used.
COMMANDS = {
    "demo": "Certify a model on the built-in Adult table.",
    "certify": "Certify a table's model, or an algorithm on n fresh rows.",
    "diagnose": "Say why a model moves: which rows, or its seeds.",
    "compare": "Certify several models under one error level.",
    "stabilize": "Fit a model that is stable by construction, and save it.",
    "plan": "Solve for the rows, budget, n, delta or power of a test.",
    "estimate": "Estimate instability from reused rows, with no guarantee.",
    "check": "Check scripts: types, cost, validity and power.",
    "audit": "Search for an unstable algorithm that a script certifies.",
    "run": "Run a script on an algorithm and a table.",
    "verify": "Derive a verdict again from a journal, with no fits.",
    "new": "Write a commented starter script.",
    "fmt": "Rewrite scripts in the one layout.",
    "explain": "Explain a diagnostic, with a wrong and a right example.",
    "lsp": "Serve an editor: diagnostics, hover, completion, formatting.",
    "completion": "Print the script that gives a shell tab completion.",
}
# Every other command runs in a child process, whose own exit status counts for nothing.
RUNS_NO_USER_CODE = {"demo", "plan", "check", "audit", "new", "fmt", "explain", "lsp", "completion"}
_GIVE_VERDICTS = ("demo", "certify", "run", "verify")


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"bbdsl.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in COMMANDS and not name.startswith("-") and not ctx.resilient_parsing:
            from bbdsl.checker.sources import suggest

            ctx.fail(f"There is no command {name!r}. {suggest(name, COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Click would exit with 1, which here means "not certified".
            ctx.exit(output.FAILED)

    def main(self, args: Sequence[str] | None = None, prog_name: str = "bbdsl", **extra: object) -> NoReturn:  # type: ignore[override]
        """Given `args`, it is part of another program, and stays in that program's process."""
        is_the_program = args is None
        if args is None:
            # A model's file may parse the arguments, and would take `--alpha` for its own.
            args, sys.argv[1:] = sys.argv[1:], []
        if is_the_program and args[:1] == ["check"]:
            # It is mostly imports, which leave no garbage to look for, on the way or at the exit.
            gc.set_threshold(200_000)
            atexit.register(gc.freeze)
        command = partial(_status_of, args, prog_name, extra)
        name = next((word for word in args if word in COMMANDS), None)
        if is_the_program and name and name not in RUNS_NO_USER_CODE:
            from bbdsl.cli.supervision import supervised

            sys.exit(_reporting_errors(partial(supervised, command), args))
        sys.exit(command())


def _status_of(args: Sequence[str], prog_name: str, extra: dict[str, Any]) -> int:
    command = partial(click.Group.main, main, args, prog_name, **extra | {"standalone_mode": False})
    with output.streams():
        return _reporting_errors(command, args)


def _reporting_errors(command: Callable[[], int | None], args: Sequence[str]) -> int:
    try:
        return command() or output.OK
    except click.ClickException as error:
        error.show()
        if hint := usage_hint(error, args):
            output.note(hint)
        kind, message, status = "UsageError", f"{error.format_message()} {hint}".rstrip(), output.REFUSED
    except (Exception, KeyboardInterrupt) as error:
        kind, message, status = _explained(error)
        output.note(message if message.startswith(("error[", "warning[")) else f"error: {message}")
    if "--json" in args:
        verdict = {"certified": False} if args[0] in _GIVE_VERDICTS else {}
        with suppress(BrokenPipeError):
            output.say_json({**verdict, "error": {"type": kind, "message": message, "status": status}})
    return status


def _explained(error: BaseException) -> tuple[str, str, int]:
    """The error's public name, its message and the exit status."""
    message, status = str(error), output.REFUSED if isinstance(error, RequestError) else output.FAILED
    if isinstance(error, click.Abort | KeyboardInterrupt):
        error, message, status = error.__cause__ or error, "Interrupted.", output.INTERRUPTED
    elif isinstance(error, MemoryError):
        message = "The machine ran out of memory."
    elif not isinstance(error, Error | OSError):
        message = f"{type(error).__name__}: {error}\nThis is a fault in bbdsl. BBDSL_DEBUG=1 shows where."
    if os.environ.get("BBDSL_DEBUG") and not isinstance(error, Error | KeyboardInterrupt):
        traceback.print_exception(error)
    names = [kind.__name__ for kind in type(error).__mro__]
    public = next(name for name in names if name in dir(bbdsl) or not isinstance(error, Error))
    return public, "\n".join([message, *getattr(error, "__notes__", ())]), status


@click.group("bbdsl", cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="bbdsl %(version)s")
def main() -> None:
    """Test whether a learning algorithm is stable: whether dropping one training row seldom moves a
    prediction by more than epsilon.

    \b
    Examples:
      bbdsl demo
      bbdsl certify --algorithm sklearn.linear_model:Ridge \\
          --data table.csv --target price --report price.html

    Exit status: 0 certified, or nothing found; 1 not certified, or something found; 2 the request
    cannot be run; 3 the run failed.
    """
