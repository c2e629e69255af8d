"""`bbdsl explain`."""

from __future__ import annotations

from textwrap import fill, indent

import click

from bbdsl.cli import output
from bbdsl.diagnostics import Code
from bbdsl.diagnostics.explanations import explanation


class _Code(click.Choice[str]):
    """Any case is read. Click's own way to allow that lists the codes in lower case."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(value.upper(), param, ctx)


@click.command("explain")
@click.argument("code", metavar="[CODE]", required=False, type=_Code([code.value for code in Code]))
@click.option("--script", "side", type=click.Choice(["wrong", "right"]), help="Print that example in full.")
def command(code: str | None, side: str | None) -> None:
    """Explain a diagnostic, with a wrong and a right example. With no code, list them all.

    \b
    Examples:
      bbdsl explain E304
      bbdsl explain E304 --script wrong > wrong.bbt
    """
    if code is None:
        if side is not None:
            raise click.UsageError("--script needs a code.")
        output.say("\n".join(f"{each}  {explanation(each).title}" for each in Code))
        return
    found = explanation(Code(code))
    if side is not None:
        output.say(getattr(found, side).script.rstrip())
        return
    wrong, right = (indent(example.excerpt, "    ") for example in (found.wrong, found.right))
    output.say(f"{code}: {found.title}\n\n{fill(found.reason, 88)}\n\nWrong:\n\n{wrong}\n\nRight:\n\n{right}")
