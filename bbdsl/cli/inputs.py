"""The options that name an algorithm and a table, and the loading of both."""

from __future__ import annotations

import ast
import contextlib
import importlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click
from attrs import asdict, fields_dict, frozen

from bbdsl.cli import output
from bbdsl.cli.options import F, Given, pairs_option, together
from bbdsl.data.files.options import ReadOptions
from bbdsl.foreign import Estimator, Table
from bbdsl.phrases import counted, did_you_mean

if TYPE_CHECKING:
    from bbdsl.data.files.tables import Tables

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}
_OUTPUTS = ("auto", "values", "probabilities", "labels")
_SHOWN_COLUMNS = 40
_READING = fields_dict(ReadOptions)
# A folder is a table too, if it holds Parquet parts.
_FILE = click.Path()


def _at_most_one(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:
        hint = " To test several, use `bbdsl compare`." if param.name == "algorithm" else ""
        raise click.UsageError(f"{param.opts[0]} is given {len(given)} times; this command takes one.{hint}")
    return given[0] if given else None


def _single(*names: str, **settings: object) -> Callable[[F], F]:
    """An option that refuses to be repeated, where click would keep the last."""
    return click.option(*names, multiple=True, cls=None, callback=_at_most_one, **settings)


def _output_name(ctx: click.Context, param: click.Parameter, text: str) -> str:
    if text not in _OUTPUTS and ":" not in text:
        known = f"give {', '.join(_OUTPUTS)} or file.py:function, not {text!r}. "
        raise click.BadParameter((known + did_you_mean(text, _OUTPUTS)).strip())
    return text


weight_option = _single("--sample-weight", metavar="COLUMN", help="The column of the rows' weights.")
table_options = together(
    _single(
        "--holdout",
        type=_FILE,
        metavar="FILE",
        help="Rows to compare predictions at, with or without the target.",
    ),
    _single("--groups", metavar="COLUMN", help="Drop whole groups, which this column names."),
    weight_option,
)
by_option = click.option(
    "--by", metavar="COLUMN", multiple=True, help="Show the moves for each value of this column. Repeatable."
)
reading_options = together(
    click.option("--columns", metavar="A,B", multiple=True, help="Use only these columns."),
    click.option("--exclude", metavar="A,B", multiple=True, help="Leave these columns out."),
    click.option("--separator", metavar="C", help="The mark between cells, such as ';' or tab."),
    click.option("--decimal", metavar="C", help="The decimal mark."),
    click.option("--thousands", metavar="C", help="The mark between thousands."),
    click.option("--date-order", metavar="ORDER", help="dmy, mdy or ymd, for dates such as 01/02/03."),
    click.option("--encoding", metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    click.option("--skip-rows", type=int, default=0, help="Lines above the header."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--missing", metavar="TEXT", multiple=True, help="A further mark of a missing cell."),
    pairs_option(
        "--column-type",
        "column_types",
        metavar="NAME=TYPE",
        help="number, int, float, bool, date, text or category.",
    ),
)


def data_option(required: bool) -> Callable[[F], F]:
    return _single(
        "--data", type=_FILE, required=required, help="A CSV, TSV, Parquet or xlsx file, or std:adult."
    )


def input_options(required: bool = True, several: bool = False) -> Callable[[F], F]:
    """With `several`, --algorithm may be repeated."""
    option = click.option
    named = "package.module:Name or file.py:name."
    repeated = option("--algorithm", metavar="A", multiple=True, help=f"{named} Repeatable, also as LABEL=A.")
    return together(
        repeated if several else _single("--algorithm", metavar="A", help=named),
        _single("--command", "program", metavar="TEXT", help='A program as the algorithm: "Rscript fit.R".'),
        pairs_option("--param", "params", help="Set a parameter of the algorithm. Repeatable."),
        option(
            "--output",
            "compared",
            metavar="KIND",
            default="auto",
            callback=_output_name,
            help="What to compare: auto, values, probabilities, labels, or file.py:function for a vector "
            "that the function takes from the fitted model.",
        ),
        data_option(required),
        option("--target", metavar="COLUMN", multiple=True, required=required, help="The column to predict."),
        _single("--unlabeled", type=_FILE, help="A file of further rows, with no target."),
        reading_options,
    )


@frozen
class Inputs:
    # By label. Only a command with `input_options(several=True)` has more than one.
    algorithms: dict[str, object]
    tables: Tables
    output: str | Callable[[Estimator], object]
    params: dict[str, object]
    # The working folder as it was before any code of the user's ran.
    folder: str

    @property
    def algorithm(self) -> object:
        return next(iter(self.algorithms.values()))

    def keywords(self) -> dict[str, Table]:
        """The arguments of `certify` and its kin. A table or a column that was not asked for is left out."""
        tables = asdict(self.tables, recurse=False, filter=lambda field, value: value is not None)
        del tables["by"], tables["options"]
        return tables | {"output": self.output, "params": self.params}


def load_inputs(given: Given) -> Inputs:
    """Runs user code, whose printing goes to stderr from here on."""
    if bool(given["algorithm"]) == (given["program"] is not None):
        raise click.UsageError("Give one of --algorithm and --command.", click.get_current_context())
    output.reserve_stdout()
    folder = os.getcwd()
    modules: dict[str, ModuleType] = {}
    algorithms = _algorithms(given, modules)
    # The user's code may have changed the working folder, and its fits may need that.
    with contextlib.chdir(folder):
        compared = _output(given["compared"], modules)
    with contextlib.chdir(folder):
        tables = _tables(given)
    # Those imports looked for any relative entry of the search path in the wrong folder.
    importlib.invalidate_caches()
    params = {name: python_value(text) for name, text in given["params"].items()}
    return Inputs(algorithms, tables, compared, params, folder)


def _tables(given: Given) -> Tables:
    from bbdsl.data.files.tables import read_tables

    tables = read_tables(
        given["data"],
        target=given["target"],
        options=read_options(given),
        unlabeled=given.get("unlabeled"),
        holdout=given.get("holdout"),
        groups=given.get("groups"),
        sample_weight=given.get("sample_weight"),
        by=given.get("by"),
    )
    output.note(describe_table(given["data"], tables.X, tables.y))
    if tables.unlabeled is not None:
        output.note(f"Read {counted(len(tables.unlabeled), 'unlabelled row')} from {given['unlabeled']}.")
    if tables.holdout is not None:
        labels = "without" if tables.holdout[1] is None else "with"
        rows = counted(len(tables.holdout[0]), "holdout row")
        output.note(f"Read {rows} from {given['holdout']}, {labels} the target.")
    return tables


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**{name: given[name] for name in _READING})


def passed_on(given: Given) -> dict[str, Any]:
    """The options that go to a Python function as they are, under their own names."""
    return {name: value for name, value in given.items() if name not in {*Given.__annotations__, *_READING}}


def _algorithms(given: Given, modules: dict[str, ModuleType]) -> dict[str, object]:
    from bbdsl.algorithms.command import Command
    from bbdsl.algorithms.loading import load_algorithm
    from bbdsl.algorithms.side_by_side import load_side_by_side

    if given["program"] is not None:
        return {given["program"]: Command(_arguments(given["program"]), timeout=given.get("timeout"))}
    if isinstance(given["algorithm"], str):
        return {given["algorithm"]: load_algorithm(given["algorithm"], modules)}
    references = {}
    for text in given["algorithm"] or ():
        labelled = re.fullmatch(r"([^:/\\(=]+)=(.+)", text)
        label, reference = labelled.groups() if labelled else (text, text)
        if label in references:
            raise click.UsageError(f"--algorithm {label} is given twice.")
        references[label] = reference
    return load_side_by_side(references, modules)


def _output(name: str, modules: dict[str, ModuleType]) -> str | Callable[[Estimator], object]:
    from bbdsl.algorithms.loading import load_algorithm

    if name in _OUTPUTS:
        return name
    function = load_algorithm(name, modules)
    if not callable(function):
        raise click.BadParameter(f"{name} is not a function of the fitted model.", param_hint="--output")
    return function


def describe_table(name: str, X: Table, y: Table) -> str:
    return f"Read {len(X):,} rows from {name}.\n  X: {_schema(X)}\n  y: {_schema(y)}"


def _schema(table: Table) -> str:
    dtypes = {table.name: table.dtype} if table.ndim == 1 else dict(table.dtypes)
    groups = defaultdict(list)
    for name, dtype in dtypes.items():
        kind = "text" if dtype.name in ("str", "string", "object") else dtype.name
        groups["date" if dtype.kind == "M" else kind].append(str(name))
    lines = []
    for kind, names in groups.items():
        more = f" and {len(names) - _SHOWN_COLUMNS:,} more" if len(names) > _SHOWN_COLUMNS else ""
        lines.append(f"{', '.join(names[:_SHOWN_COLUMNS])}{more} ({kind})")
    return "\n     ".join(lines)


def _arguments(text: str) -> list[str]:
    """Split as a shell would, except that a backslash escapes only a quotation mark or, on Unix, a space."""
    escaped = '"' if os.name == "nt" else "\"' "
    protected = re.sub(rf"\\(?![{escaped}])", "\0", text)
    try:
        return [word.replace("\0", "\\") for word in shlex.split(protected)]
    except ValueError as error:
        hint = " Leave out a backslash that ends a quoted folder, or write it as /." if '\\"' in text else ""
        raise click.BadParameter(f"{error}.{hint}", param_hint="--command") from error


def python_value(text: str) -> object:
    """A Python literal where the text is one, and otherwise the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
