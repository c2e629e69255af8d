"""`bbdsl stabilize`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from bbdsl.cli import output
from bbdsl.cli.execution import jobs_option
from bbdsl.cli.inputs import input_options, load_inputs, weight_option
from bbdsl.cli.options import AbsoluteMove, Share, json_option
from bbdsl.cli.sections import SectionedCommand
from bbdsl.errors import RequestError, RunError
from bbdsl.output_files import anchored, whole_file

_SETTINGS = ("epsilon", "delta", "parts", "repeats", "max_models", "random_state")


@click.command("stabilize", cls=SectionedCommand)
@click.option(
    "--epsilon", type=AbsoluteMove(), metavar="E", help="The largest move (default: 1/20 of the range)."
)
@click.option(
    "--delta", type=Share(), metavar="D", default=0.0, help="The chance of a larger move (default 0)."
)
@click.option(
    "--bounds", type=float, nargs=2, metavar="LOW HIGH", help="The range of a regressor's predictions."
)
@click.option("--parts", type=int, metavar="K", help="The parts of each repeat, in place of --epsilon.")
@click.option("--repeats", type=int, metavar="R", help="With --parts, how often the rows are dealt.")
@click.option(
    "--max-models", type=int, metavar="M", default=200, help="The most models to fit (default 200)."
)
@click.option("--class", "classes", metavar="LABEL", multiple=True, help="List every class. Repeatable.")
@click.option("--save", type=click.Path(dir_okay=False), help="Write the fitted model here, as a pickle.")
@click.option("--force", is_flag=True, help="Let --save replace a file.")
@input_options()
@weight_option
@click.option("--seed", "random_state", type=click.IntRange(min=0), default=0, help="The seed (default 0).")
@jobs_option
@json_option
@output.report_option
def command(save: str | None, force: bool, report: output.Report | None, **given: Any) -> int:
    """Fit a model that is stable by construction, and save it.

    \b
    Example:
      bbdsl stabilize --algorithm lightgbm:LGBMClassifier --data table.csv \\
          --target defaulted --epsilon 0.05 --save model.pkl --report model.html
    """
    destination = None if save is None else _destination(save, force, report, given["data"])
    for option, name in (("--command", "program"), ("--unlabeled", "unlabeled")):
        if given[name] is not None:
            raise click.UsageError(
                f"{option} has no use here. Give an estimator as --algorithm, and one table."
            )
    if given["compared"] != "auto":
        raise click.UsageError(
            "--output has no use here. A model gives values with --bounds, else probabilities."
        )
    inputs = load_inputs(given)
    (algorithm,), tables = inputs.algorithms.values(), inputs.tables
    model = _stabilized(algorithm, inputs.params, tables.y, given)
    model.fit(tables.X, tables.y, tables.sample_weight)
    output.show(model.certificate_, given["as_json"])
    if destination is not None:
        _save(model, destination, force)
        output.note(f"Saved the model to {save}.")
    output.report(report, model.certificate_)
    return output.OK if model.certificate_.certified else output.FOUND


def _destination(save: str, force: bool, report: output.Report | None, data: str) -> Path:
    """Checked before the first fit, so that a slip costs no work."""
    path = anchored(save)
    if path == anchored(data) or (report is not None and path == anchored(report)):
        raise click.UsageError("--save needs a file of its own, and not that of --data or --report.")
    if os.path.lexists(save) and not force:
        raise RequestError(f"{save} already exists, so it is left alone. Give another name, or --force.")
    if not path.parent.is_dir():
        raise RequestError(f"{save} cannot be written, since there is no folder {path.parent}.")
    return path


def _stabilized(algorithm: Any, params: dict[str, Any], y: Any, given: dict[str, Any]) -> Any:
    import pandas as pd
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    from bbdsl.algorithms.estimators.kind import made_estimator
    from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor

    estimator = made_estimator(algorithm, params)
    settings = {name: given[name] for name in _SETTINGS}
    settings["n_jobs"] = given["jobs"]
    has_tags = isinstance(estimator, BaseEstimator)
    if given["bounds"] is not None:
        if given["classes"] or (has_tags and is_classifier(estimator)):
            raise click.UsageError("--bounds is for a regressor. A classifier's probabilities need none.")
        return StabilizedRegressor(estimator, bounds=given["bounds"], **settings)
    if has_tags and is_regressor(estimator):
        raise click.UsageError(
            "A regressor needs --bounds LOW HIGH, within which every prediction is kept. Take them from what "
            "you know of the target, and not from this table."
        )
    classes = pd.Series(given["classes"], dtype=object)
    if y.ndim == 1 and y.dtype.kind == "b":
        classes = classes.str.lower().isin(["true", "1"])
    elif y.ndim == 1 and y.dtype.kind in "iuf":
        classes = pd.to_numeric(classes, errors="coerce")
        if classes.isna().any():
            raise click.UsageError("The target holds numbers, so each --class must be a number.")
    return StabilizedClassifier(estimator, classes=classes.tolist() or None, **settings)


def _save(model: object, path: Path, force: bool) -> None:
    import cloudpickle

    try:
        with whole_file(path, replace=force) as file:
            # By value where the estimator comes from the user's own file, so that it loads without that file.
            cloudpickle.dump(model, file.buffer)
    except RequestError as error:
        raise RunError(str(error)) from error
