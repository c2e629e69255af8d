"""The options that name an algorithm and a table, and the loading of both."""

from __future__ import annotations

import ast
import shlex
from typing import Any, NamedTuple

import click

from bbdsl.cli import output
from bbdsl.cli.options import by_name, together

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}
_SHOWN_COLUMNS = 40
_FILE = click.Path(dir_okay=False)


def input_options(required: bool = True) -> Any:
    option = click.option
    return together(
        option("--algorithm", metavar="A", help="package.module:Name or file.py:name."),
        option("--command", "program", metavar="TEXT", help='A program as the algorithm: "Rscript fit.R".'),
        option(
            "--param",
            "params",
            metavar="NAME=VALUE",
            multiple=True,
            callback=by_name,
            help="Set a parameter of the algorithm. Repeatable.",
        ),
        option(
            "--output",
            "compared",
            type=click.Choice(["auto", "values", "probabilities", "labels"]),
            default="auto",
            help="Which predictions to compare.",
        ),
        option(
            "--data", type=_FILE, required=required, help="A CSV, TSV, Parquet or xlsx file, or std:adult."
        ),
        option("--target", metavar="COLUMN", multiple=True, required=required, help="The column to predict."),
        option("--unlabeled", type=_FILE, help="A file of further rows, with no target."),
        option("--columns", metavar="A,B", multiple=True, help="Use only these columns."),
        option("--exclude", metavar="A,B", multiple=True, help="Leave these columns out."),
        option("--separator", metavar="C", help="The mark between cells, such as ';' or tab."),
        option("--decimal", metavar="C", help="The decimal mark."),
        option("--thousands", metavar="C", help="The mark between thousands."),
        option("--encoding", metavar="NAME", help="The file's encoding (default utf-8)."),
        option("--skip-rows", type=int, default=0, help="Lines above the header."),
        option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        option("--missing", metavar="TEXT", multiple=True, help="A further mark of a missing cell."),
        option(
            "--column-type",
            "column_types",
            metavar="NAME=TYPE",
            multiple=True,
            callback=by_name,
            help="number, int, float, bool, text or category.",
        ),
    )


class Inputs(NamedTuple):
    algorithm: Any
    X: Any
    y: Any
    unlabeled: Any
    output: str
    params: dict[str, Any]


def load_inputs(given: dict[str, Any]) -> Inputs:
    """Runs user code, whose printing goes to stderr from here on."""
    from attrs import fields_dict

    from bbdsl.algorithms.command import Command
    from bbdsl.algorithms.loading import load_algorithm
    from bbdsl.data.files.reading import ReadOptions, read_tables

    if (given["algorithm"] is None) == (given["program"] is None):
        raise click.UsageError("Give one of --algorithm and --command.", click.get_current_context())
    output.reserve_stdout()
    if given["program"] is None:
        algorithm = load_algorithm(given["algorithm"])
    else:
        algorithm = Command(_arguments(given["program"]), timeout=given.get("timeout"))
    options = ReadOptions(**{name: given[name] for name in fields_dict(ReadOptions)})
    X, y, unlabeled = read_tables(
        given["data"], target=given["target"], unlabeled=given["unlabeled"], options=options
    )
    output.note(describe_table(given["data"], X, y))
    if unlabeled is not None:
        output.note(f"Read {len(unlabeled):,} unlabelled rows from {given['unlabeled']}.")
    params = {name: _python_value(text) for name, text in given["params"].items()}
    return Inputs(algorithm, X, y, unlabeled, given["compared"], params)


def describe_table(name: str, X: Any, y: Any) -> str:
    return f"Read {len(X):,} rows from {name}.\n  X: {_schema(X)}\n  y: {_schema(y)}"


def _schema(table: Any) -> str:
    dtypes = {table.name: table.dtype} if table.ndim == 1 else dict(table.dtypes)
    groups: dict[str, list[str]] = {}
    for name, dtype in dtypes.items():
        kind = {"str": "text", "string": "text", "object": "text"}.get(dtype.name, dtype.name)
        groups.setdefault(kind, []).append(str(name))
    return "\n     ".join(
        ", ".join(names[:_SHOWN_COLUMNS])
        + (f" and {len(names) - _SHOWN_COLUMNS:,} more" if len(names) > _SHOWN_COLUMNS else "")
        + f" ({kind})"
        for kind, names in groups.items()
    )


def _arguments(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--command") from error


def _python_value(text: str) -> Any:
    """A Python literal where the text is one, and otherwise the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
