"""`bbdsl compare`."""

from __future__ import annotations

import ast
from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.execution import call, fitting_command
from bbdsl.cli.inputs import python_value, table_options
from bbdsl.cli.options import Given, claim_options, pairs_option


def _values(text: str) -> list[object]:
    try:
        # Commas inside brackets belong to one value, as in (10, 10),(50,).
        return list(ast.literal_eval(f"[{text}]"))
    except (ValueError, SyntaxError, TypeError):
        return [python_value(word.strip()) for word in text.split(",")]


@fitting_command("compare", several=True)
@pairs_option("--grid", metavar="NAME=A,B", help="A parameter's values. Repeatable.")
@click.option("--scoring", metavar="NAME", help="A scikit-learn score, such as roc_auc.")
@claim_options
@table_options
def command(grid: dict[str, str], **given: Unpack[Given]) -> int:
    """Certify several models, or a grid of parameters, under one error level and on the same draws.

    The exit status is 0 if some model is certified.

    \b
    Examples:
      bbdsl compare --algorithm deep=model.py:deep --algorithm shallow=model.py:shallow \\
          --data loans.csv --target default --scoring roc_auc --report models.html
      bbdsl compare --algorithm sklearn.linear_model:Ridge --grid alpha=1,100,10000 \\
          --data table.csv --target price
    """
    return compare_models(given, {name: _values(text) for name, text in grid.items()} or None)


def compare_models(given: Given, grid: dict[str, list[object]] | None = None) -> int:
    from bbdsl.api.comparing import compare

    models = call(compare, given, several=True, grid=grid)
    return output.answer(given, models, passed=bool(models))
