"""Certifies several models under one error level, on the same draws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any, Unpack

import numpy as np

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.kinds import name_of
from bbdsl.algorithms.side_by_side import home_of, unpacked
from bbdsl.api.certifying import Question
from bbdsl.api.claiming import ChangeOptions, measure_of, scope_for
from bbdsl.api.options import Algorithm, TableOptions, refuse_unknown
from bbdsl.api.request import Request, dataset_of, seed_for
from bbdsl.api.results import Comparison, Result
from bbdsl.api.running import admitted
from bbdsl.certificates.family import level_of_each
from bbdsl.errors import Error, RequestError
from bbdsl.foreign import Table
from bbdsl.phrases import did_you_mean
from bbdsl.results.comparison import Score

Scorer = Callable[[Any, Table, Table], float]
Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]
_Candidates = dict[str, tuple[Algorithm, dict[str, object]]]

_MOST_MODELS = 1_000


def compare(
    models: Mapping[str, Algorithm] | Sequence[Algorithm] | Algorithm,
    X: Table,
    y: Table,
    n: int | None = None,
    epsilon: float | None = None,
    delta: float = 0.1,
    alpha: float = 0.05,
    seed: int | None = None,
    jobs: int | str | None = None,
    *,
    grid: Grid | None = None,
    scoring: str | Scorer | None = None,
    drop: float | None = None,
    change: str = "drop",
    relative: bool = False,
    threshold: float | None = None,
    top_k: int | None = None,
    unlabeled: Table = None,
    stop_early: bool = True,
    values: Mapping[str, object] | None = None,
    **options: Unpack[TableOptions],
) -> Comparison:
    """Makes `certify`'s claim of each model. All the verdicts hold together at level `alpha`.

    `models` is a dict by name, a list, or one model with a `grid` of parameters as in scikit-learn.
    `scoring` is a scikit-learn scorer or its name, and judges each full fit on the labelled holdout.
    """
    refuse_unknown(options, TableOptions, compare)
    candidates = _candidates(models, grid, options.get("params") or {})
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise RequestError(f"alpha must be above 0 and below 1, not {alpha!r}.")
    changes = ChangeOptions(change, drop, has_groups=options.get("groups") is not None)
    measure, level = measure_of(epsilon, relative, threshold, top_k), level_of_each(alpha, len(candidates))
    question = Question(n, epsilon, delta, level, changes, measure, stop_early, values or {})
    seed = seed_for(seed, X, y, options)
    dataset = dataset_of(scope_for(n), X, y, unlabeled, seed, options)
    scorer = _scorer(scoring, can_score=dataset.is_table and dataset.holdout_targets() is not None)
    requests = {}
    # Every model is admitted before the first is fitted.
    for name, (algorithm, params) in candidates.items():
        with _naming(name), home_of(algorithm):
            requests[name] = request = Request(
                dataset, unpacked(algorithm), seed, jobs, {**options, "params": params}
            )
            admitted(question.test_for(request), request)
    _refuse_mixed_outputs(requests)
    results, scores = {}, {}
    for name, (algorithm, _) in candidates.items():
        with _naming(name), home_of(algorithm):
            results[name] = question.ask(requests[name])
            scores[name] = _score(results[name], scoring, scorer)
        # What a function gives is known only once it has run.
        _refuse_mixed_outputs(requests)
    return Comparison(results, float(alpha), scores)


def _refuse_mixed_outputs(requests: Mapping[str, Request]) -> None:
    outputs = {request.learner.output for request in requests.values() if request.learner.output_is_settled}
    if len(outputs) > 1:
        raise RequestError(
            f"These models give {' and '.join(sorted(outputs))}, whose moves cannot be compared. "
            "Choose one with output=."
        )


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.add_note(f"This was the model {name!r}.")
        raise


def _candidates(models: object, grid: Grid | None, params: Mapping[str, object]) -> _Candidates:
    from sklearn.model_selection import ParameterGrid

    if isinstance(models, Mapping):
        named = [(str(name), model) for name, model in models.items()]
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        named = [(name_of(model), model) for model in listed]
    try:
        settings = ParameterGrid({} if grid is None else grid)
    except (TypeError, ValueError) as error:
        raise RequestError(f"The grid must list the values of each parameter: {error}") from error
    if not 1 <= len(named) * len(settings) <= _MOST_MODELS:
        raise RequestError(f"Give from 1 to {_MOST_MODELS:,} models, not {len(named) * len(settings):,}.")
    found: _Candidates = {}
    seen = Counter[str]()
    for title, model in named:
        for setting in settings:
            words = ", ".join(f"{key}={value!r}" for key, value in setting.items())
            name = title if not words else words if len(named) == 1 else f"{title}: {words}"
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name} ({seen[name]})"] = model, {**params, **setting}
    return found


def _scorer(scoring: str | Scorer | None, can_score: bool) -> Scorer | None:
    from sklearn.metrics import get_scorer, get_scorer_names

    if scoring is None:
        return None
    if not can_score:
        raise RequestError(
            "A score needs this table's model and a holdout with labels. Give holdout=(X_test, y_test) or "
            "no holdout, and no n; or leave out scoring."
        )
    if not callable(scoring) and scoring not in get_scorer_names():
        hint = did_you_mean(str(scoring), get_scorer_names(), "See sklearn.metrics.get_scorer_names().")
        raise RequestError(f"scikit-learn has no score {scoring!r}. {hint}")
    return get_scorer(scoring)


def _score(result: Result, scoring: str | Scorer | None, scorer: Scorer | None) -> Score:
    if scorer is None:
        accuracy = result.table.accuracy if result.table else {}
        name = next((name for name in ("ROC AUC", "R²", "accuracy") if name in accuracy), "score")
        return Score(name, accuracy.get(name, np.nan))
    from bbdsl.results.predictor import as_estimator

    assert result.holdout is not None
    name, dataset = scoring if isinstance(scoring, str) else "score", result.holdout.dataset
    try:
        model = as_estimator(result.model, result.output, result.facts.classes)
        return Score(name, float(scorer(model, dataset.holdout_features(), dataset.holdout_targets())))
    except Exception as error:
        # The certificates have been paid for, so they are not given up for a score.
        return Score(name, np.nan, explain(error))
