"""`bbdsl lsp`."""

from __future__ import annotations

from importlib.util import find_spec

import click

from bbdsl.errors import RequestError


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, help="The only transport. Some editors pass this.")
def command() -> None:
    """Serve an editor over stdin and stdout: diagnostics, hover, completion, definitions and formatting.

    \b
    Example, as the command that your editor starts for .bbt files:
      bbdsl lsp
    """
    if find_spec("pygls") is None:
        raise RequestError("The language server needs the lsp extra: pip install 'pygls>=2.1'")
    from bbdsl.lsp.server import server

    server.start_io()
