"""The command line."""

from bbdsl.cli.group import main

__all__ = ["main"]
