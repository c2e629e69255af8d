"""What gradient boosters need before they accept an ordinary table.

Only a booster that gets the table or the labels through known libraries alone is helped. What the
user's own classes and functions receive is never changed.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Hashable

import numpy as np

from bbdsl.algorithms import column_kinds
from bbdsl.algorithms.estimators import columns
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    is_estimator,
    is_known,
    is_thread_count,
    libraries,
    looks_fitted,
)
from bbdsl.foreign import Estimator, Table

# The texts that CatBoost reads as a missing number.
_CATBOOST_BLANKS = ("", "-", "NA", "Na", "na", "N/A", "n/a", "#N/A", "NULL", "Null", "null", "None", "none")
_CATBOOST_VOLUME = {"verbose", "silent", "logging_level", "verbose_eval"}
_DRAWN_BY_THREAD = {(name, "goss") for name in ("boost", "boosting", "boosting_type", "data_sample_strategy")}
_DRAWN_BY_THREAD |= {("use_quantized_grad", "true"), ("sampling_method", "gradient_based")}
# So do searches. scikit-learn's other wrappers, such as bagging, make an array of a frame.
_PASS_FRAMES_ON = (
    "Voting",
    "Stacking",
    "MultiOutput",
    "OneVsRest",
    "Calibrated",
    "TransformedTarget",
    "FixedThreshold",
)


def members(estimator: Estimator) -> list[Estimator]:
    """The estimators to which a known search or ensemble passes its table."""
    if not is_known(estimator) or hasattr(estimator, "steps"):
        return []
    inner = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    listed = getattr(estimator, "estimators", None)
    if isinstance(listed, list):
        inner += [member[1] for member in listed if isinstance(member, tuple)]
    return [part for part in inner if is_estimator(part)]


def steps(estimator: Estimator) -> list[Estimator]:
    # A FrozenEstimator shows the attributes of what it holds, where `steps` may be a count.
    listed = getattr(estimator, "steps", None) if is_known(estimator) else None
    if not isinstance(listed, list | tuple):
        return []
    return [step[1] for step in listed if isinstance(step, list | tuple)]


def readers(estimator: Estimator) -> list[Estimator]:
    """The estimators that receive X as it is. A search that replaces its parts is not looked into."""
    if lists_estimators(estimator):
        return [estimator]
    passes_frames_on = hasattr(estimator, "refit") or any(
        cls.__name__.startswith(_PASS_FRAMES_ON) for cls in type(estimator).__mro__
    )
    inner = steps(estimator)[:1] or (members(estimator) if passes_frames_on else [])
    return [reader for part in inner for reader in readers(part)] or [estimator]


def grids_of(search: Estimator) -> list[dict[str, object]]:
    """Empty unless it is a known search."""
    if not is_known(search):
        return []
    space = getattr(search, "param_grid", None) or getattr(search, "param_distributions", None) or []
    return [space] if isinstance(space, dict) else list(space)


def lists_estimators(search: Estimator) -> bool:
    listed = (values for _, values in _searched(search) if isinstance(values, list | tuple))
    return any(is_estimator(value) for values in listed for value in values)


def _searched(search: Estimator) -> list[tuple[str, object]]:
    """Each parameter that it sets, with its values."""
    return [choice for grid in grids_of(search) for choice in grid.items()]


def predictors(estimator: Estimator) -> list[Estimator]:
    """The estimators at the ends of pipelines."""
    inner = steps(estimator)[-1:] or members(estimator)
    return [predictor for part in inner for predictor in predictors(part)] or [estimator]


def _is_booster(reader: Estimator) -> bool:
    # scikit-learn's own is slow to import, and no estimator can be one before that.
    ensembles = sys.modules.get("sklearn.ensemble")
    names = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
    is_histogram = any(isinstance(reader, getattr(ensembles, name, ())) for name in names)
    return is_histogram or bool(libraries(reader) & BOOSTERS)


def reads_categories(estimator: Estimator) -> bool:
    """Whether X goes to boosters alone, and through no code of the user's."""
    return all(is_known(reader) and _is_booster(reader) for reader in readers(estimator))


def reads_texts(estimator: Estimator) -> bool:
    return all("catboost" in libraries(reader) for reader in readers(estimator))


def threads_problem(estimator: Estimator, own_seeds: bool) -> str | None:
    """Names a setting under which its threads give another model than one thread does.

    Most only draw other numbers, as another seed would. Those of XGBoost's linear booster race.
    """
    if not libraries(estimator) & {"lightgbm", "xgboost"}:
        return None
    given = {name: str(value).lower() for name, value in settings_of(estimator).items() if value is not None}
    if any(is_thread_count(name) and value == "1" for name, value in given.items()):
        return None
    found = [f"{name}={value}" for name, value in given.items() if (name, value) in _DRAWN_BY_THREAD]
    if given.get("booster") == "gblinear" and given.get("updater", "shotgun") == "shotgun":
        found = ["updater=shotgun"]
    elif not (found and own_seeds):
        return None
    return (
        f"With {found[0]}, a {type(estimator).__name__} gives another model on several threads than on the "
        "one that each fit gets. Set n_jobs=1, also in the model that you ship."
    )


def seems_loaded(estimator: Estimator) -> bool:
    """By XGBoost's `load_model`, which sets two parameters and restores none of those of its training."""
    if "xgboost" not in libraries(estimator) or not is_known(estimator) or not looks_fitted(estimator):
        return False
    if estimator.base_score is None or estimator.booster is None:
        return False
    # A user may have set both, but writes a number, and a booster that has been trained has a metric.
    metrics = json.loads(estimator.get_booster().save_config())["learner"]["metrics"]
    return isinstance(estimator.base_score, list) or not metrics


def settings_of(model: Estimator) -> dict[str, object]:
    """The booster that `lightgbm.train` gives keeps them in `params`. Of XGBoost's, only the seed is read."""
    if "xgboost" in libraries(model) and hasattr(model, "save_config"):
        return {"seed": int(json.loads(model.save_config())["learner"]["generic_param"]["seed"])}
    settings = model.get_params() if hasattr(model, "get_params") else getattr(model, "params", None)
    return settings if isinstance(settings, dict) else {}


def configure(parts: list[Estimator]) -> None:
    """Sets what the boosters need in order to run quietly, and shows CatBoost's seed and threads."""
    for part in parts:
        if libraries(part) & {"catboost", "lightgbm"}:
            searched = {name.rpartition("__")[2] for search in parts for name, _ in _searched(search)}
            _configure(part, searched)


def _configure(estimator: Estimator, searched: set[str]) -> None:
    """A booster fails if it gets a setting under two names, and a search may give it the other."""
    given = estimator.get_params().keys()
    if "lightgbm" in libraries(estimator):
        if not {"verbose", "verbosity"} & given:
            estimator.set_params(verbose=-1)
        return
    # CatBoost lists only the parameters that were set. Its default seed is 0.
    defaults: dict[str, object] = {"thread_count": 1, "allow_writing_files": False}
    if not {"random_state", "random_seed"} & given:
        defaults["random_state" if "random_state" in searched else "random_seed"] = 0
    if not _CATBOOST_VOLUME & (given | searched):
        defaults["verbose"] = False
    estimator.set_params(**{name: value for name, value in defaults.items() if name not in given})


def allow_categories(estimator: Estimator, X: Table) -> None:
    """Tells the boosters that read the table about its columns of categories."""
    needy = [reader for reader in readers(estimator) if libraries(reader) & {"catboost", "xgboost"}]
    names = _category_columns(estimator, X)[0] if needy else []
    for reader in needy if names else ():
        if "xgboost" in libraries(reader):
            reader.set_params(enable_categorical=True)
        elif "cat_features" not in (given := reader.get_params()):
            taken = [*given.get("text_features", ()), *given.get("embedding_features", ())]
            places = {name: at for at, name in enumerate(X.columns)}
            free = [places[name] for name in names if places[name] not in taken and name not in taken]
            # scikit-learn can clone it with a tuple, but not with a list.
            reader.set_params(cat_features=tuple(free))


def converter(estimator: Estimator, X: Table) -> columns.BoosterColumns | None:
    """For one fit, from its own rows alone. None where the estimator can take X as it is."""
    if not reads_categories(estimator):
        return None
    keeps_texts = reads_texts(estimator)
    categories, texts = _category_columns(estimator, X)
    texts, dates = categories if keeps_texts else texts, column_kinds.date_columns(X)
    texts = [name for name in texts if not _is_told(estimator, "embedding_features", name, X)]
    numbers = [
        name for name in column_kinds.number_columns(X) if not _is_told(estimator, "cat_features", name, X)
    ]
    return columns.BoosterColumns(texts, dates, numbers, keeps_texts) if texts or dates or numbers else None


def _category_columns(estimator: Estimator, X: Table) -> tuple[list[Hashable], list[Hashable]]:
    """As `column_kinds.category_columns`, less the texts that these boosters read as numbers."""
    categories, texts = column_kinds.category_columns(X)
    if any(libraries(reader) & {"lightgbm", "xgboost"} for reader in readers(estimator)):
        return categories, texts
    blanks = _CATBOOST_BLANKS if reads_texts(estimator) else ()
    numeric = {name for name in texts if column_kinds.spells_numbers(X[name], blanks)}
    numeric -= {name for name in numeric if _is_told(estimator, "cat_features", name, X)}
    return [n for n in categories if n not in numeric], [n for n in texts if n not in numeric]


def _is_told(estimator: Estimator, role: str, name: Hashable, X: Table) -> bool:
    """Whether CatBoost is told that the column has this role, by its name or place."""
    catboosts = [reader for reader in readers(estimator) if "catboost" in libraries(reader)]
    told = [reader.get_params().get(role, ()) for reader in catboosts]
    return any(name in given or list(X.columns).index(name) in given for given in told)


def recode_labels(estimator: Estimator, y: Table) -> None:
    """XGBoost accepts only the labels 0, 1, ... with no gap. Steps before it still get y as it is."""
    needy = [p for p in predictors(estimator) if "xgboost" in libraries(p) and hasattr(p, "predict_proba")]
    if not needy or (labels := np.asarray(y)).size != len(labels):
        return
    classes = np.unique(labels)
    if classes.dtype.kind in "biuf" and np.array_equal(classes, np.arange(len(classes))):
        return
    from bbdsl.algorithms.estimators.xgboost_labels import accept_any_labels

    for booster in needy:
        accept_any_labels(booster)


def without_unseen_class(fitted: Estimator, probabilities: Table, points: int | None = None) -> Table:
    """A booster gives columns for classes that it never saw: after one class, or with a fixed num_class."""
    fitted = columns.unwrapped(fitted)
    while is_known(fitted, "predict_proba"):
        if libraries(fitted) & BOOSTERS:
            seen = len(fitted.classes_)
            if np.ndim(probabilities) != 2 or np.ndim(fitted.classes_) != 1:
                break
            if seen == 1:
                return np.ones((points or len(probabilities), 1))
            # Under another objective, more columns are more labels.
            is_multiclass = str(getattr(fitted, "objective", "")).startswith("multi")
            return probabilities[:, :seen] if is_multiclass else probabilities
        fitted = steps(fitted)[-1] if steps(fitted) else getattr(fitted, "best_estimator_", None)
    return probabilities
