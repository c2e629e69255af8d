"""`bbdsl stabilize`."""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.execution import jobs_option
from bbdsl.cli.inputs import input_options, load_inputs, passed_on, read_options, weight_option
from bbdsl.cli.options import Epsilon, Given, Proportion
from bbdsl.cli.sections import SectionedCommand
from bbdsl.errors import RequestError, RunError
from bbdsl.output_files import anchored, whole_file

if TYPE_CHECKING:
    import pandas as pd

    from bbdsl.data.files.tables import Tables
    from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor


@click.command("stabilize", cls=SectionedCommand)
@click.option("--epsilon", type=Epsilon(), metavar="E", help="The largest move (1/20 of the range).")
@click.option("--delta", type=Proportion(), metavar="D", default=0.0, help="The chance of a larger move (0).")
@click.option("--bounds", type=float, nargs=2, metavar="LOW HIGH", help="The range of a regressor's values.")
@click.option("--parts", type=int, metavar="K", help="The parts of each repeat, in place of --epsilon.")
@click.option("--repeats", type=int, metavar="R", help="With --parts, how often the rows are dealt.")
@click.option("--max-models", metavar="M", default=200, help="The most models to fit (200).")
@click.option("--class", "classes", metavar="LABEL", multiple=True, help="List every class. Repeatable.")
@click.option("--save", type=click.Path(dir_okay=False), help="Write the fitted model here, as a pickle.")
@click.option("--force", is_flag=True, help="Let --save replace a file.")
@input_options()
@weight_option
@click.option("--seed", "random_state", type=click.IntRange(min=0), default=0, help="The seed (0).")
@jobs_option
@output.answer_options
def command(
    save: str | None,
    force: bool,
    bounds: tuple[float, float] | None,
    classes: tuple[str, ...],
    jobs: int | str,
    random_state: int,
    **given: Unpack[Given],
) -> int:
    """Fit a model that is stable by construction, and save it.

    \b
    Example:
      bbdsl stabilize --algorithm lightgbm:LGBMClassifier --data table.csv \\
          --target defaulted --epsilon 0.05 --save model.pkl --report model.html
    """
    destination = None if save is None else _destination(save, force, given)
    if given["program"] or given["unlabeled"] or given["compared"] != "auto":
        raise click.UsageError(
            "--command, --unlabeled and --output have no use here. Give an estimator as --algorithm, and one "
            "table. The model gives values with --bounds, and otherwise probabilities."
        )
    from bbdsl.cli.lasting import lasting_estimator

    inputs = load_inputs(given)
    with contextlib.chdir(inputs.folder):
        _refuse_fragile_types(inputs.tables, given)
    estimator, tables = lasting_estimator(str(given["algorithm"]), inputs, random_state), inputs.tables
    model = _ensemble(estimator, bounds, classes, tables.y)(
        estimator, n_jobs=jobs, random_state=random_state, **passed_on(given)
    )
    certificate = model.fit(tables.X, tables.y, tables.sample_weight).certificate_
    output.show(given, certificate)
    if destination is not None:
        _save(model, destination, force)
        output.note(f"Saved the model to {save}.")
    return output.conclude(given, certificate, passed=certificate.certified)


def _refuse_fragile_types(tables: Tables, given: Given) -> None:
    """Rows are dealt by their typed cells. Without the one cell that makes a column text, all would move."""
    from bbdsl.data.files.fragile import fragile_columns, fragile_option, fragile_stored_columns

    path = given["data"]
    if option := fragile_option(path, tables, read_options(given)):
        raise RequestError(
            "How this file is read may hang on one of its rows, and if it were read otherwise, every model "
            f"would change. Give {option} to settle that."
        )
    if stored := fragile_stored_columns(path, tables):
        raise RequestError(
            f"The type of the column {stored[0]!r} may hang on one row, and with another type every model "
            "would change. Give it the same type in each part of a folder, and leave no gap among whole "
            "numbers or truth values inside lists or records."
        )
    if fragile := next(fragile_columns(path, tables), None):
        name, kind = fragile
        raise RequestError(
            f"The type of the column {name!r} hangs on very few of its cells, and with another type "
            f"every model would change. Give --column-type '{name}={kind}', or leave the column out."
        )


def _destination(save: str, force: bool, given: Given) -> Path:
    """Checked before the first fit, so that a slip costs no work."""
    path = anchored(save)
    source = str(given["algorithm"]).rpartition(":")[0]
    if path in (anchored(given["data"]), anchored(source), given["report"]):
        raise click.UsageError("--save needs a file of its own, not that of --algorithm, --data or --report.")
    if os.path.lexists(save) and not force:
        raise RequestError(f"{save} already exists, so it is left alone. Give another name, or --force.")
    if not path.parent.is_dir():
        raise RequestError(f"{save} cannot be written, since there is no folder {path.parent}.")
    return path


def _ensemble(
    estimator: object, bounds: tuple[float, float] | None, classes: tuple[str, ...], y: pd.Series
) -> Callable[..., StabilizedClassifier | StabilizedRegressor]:
    import pandas as pd
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor

    has_tags = isinstance(estimator, BaseEstimator)
    if bounds is not None:
        if classes or (has_tags and is_classifier(estimator)):
            raise click.UsageError("--bounds is for a regressor. A classifier's probabilities need none.")
        return partial(StabilizedRegressor, bounds=bounds)
    if has_tags and is_regressor(estimator):
        raise click.UsageError(
            "A regressor needs --bounds LOW HIGH, within which every prediction is kept. Take them from what "
            "you know of the target, and not from this table."
        )
    labels = pd.Series(classes, dtype=object)
    if y.ndim == 1 and y.dtype.kind == "b":
        labels = labels.str.lower().isin(["true", "1"])
    elif y.ndim == 1 and y.dtype.kind in "iuf":
        labels = pd.to_numeric(labels, errors="coerce")
        if labels.isna().any():
            raise click.UsageError("The target holds numbers, so each --class must be a number.")
    return partial(StabilizedClassifier, classes=labels.tolist() or None)


def _save(model: object, path: Path, force: bool) -> None:
    import cloudpickle

    from bbdsl.algorithms.copying.snapshot import WithItsCode

    try:
        # By value where the estimator comes from the user's own file, so that it loads without that file.
        saved = cloudpickle.dumps(model)
    except (pickle.PicklingError, TypeError):
        # Its code uses a lock or an open log.
        saved = cloudpickle.dumps(WithItsCode(model))
    try:
        with whole_file(path, replace=force) as file:
            file.buffer.write(saved)
    except RequestError as error:
        raise RunError(str(error)) from error
