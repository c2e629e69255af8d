"""`bbdsl completion`."""

from __future__ import annotations

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that gives a shell tab completion.

    \b
    Examples:
      eval "$(bbdsl completion bash)"      # in ~/.bashrc
      bbdsl completion fish > ~/.config/fish/completions/bbdsl.fish
    """
    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(completion(ctx.find_root().command, {}, "bbdsl", "_BBDSL_COMPLETE").source())
