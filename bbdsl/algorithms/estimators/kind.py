"""Objects with `fit` and `predict`, and the classes and functions that make them."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from attrs import frozen

from bbdsl.algorithms import process
from bbdsl.algorithms.copying.snapshot import Snapshot
from bbdsl.algorithms.estimators import booster_names, boosters, columns
from bbdsl.algorithms.estimators.cloning import (
    constructor_arguments,
    copied,
    is_cloned,
    is_drawn_from_its_seed,
    is_plain,
    parts_copied_whole,
    reseed_settings,
    unfitted,
)
from bbdsl.algorithms.estimators.fit_arguments import refuse_lost_arguments
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    WHOLE,
    estimators_in,
    filled_attributes,
    has_learned,
    holds_a_fit,
    is_estimator,
    is_frozen,
    is_known,
    is_seed_name,
    is_thread_count,
    libraries,
    lists_parameters,
    looks_fitted,
    own_parts,
    unfrozen_parts,
)
from bbdsl.algorithms.estimators.table_words import TableWords
from bbdsl.algorithms.estimators.template import Template
from bbdsl.algorithms.estimators.unlisted import Unlisted, Wiped, lost_attributes, wiped_fits
from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.kinds import (
    EXPECTED,
    Model,
    PythonKind,
    Training,
    Traits,
    name_of,
    parameters,
    refuse_groups_parameter,
    shown,
)
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, Error, FitError
from bbdsl.foreign import Estimator, Table

_CANDIDATES = 50


@frozen
class _Factory:
    """A class or function that makes an estimator. It may draw random numbers, so it runs for every fit."""

    make: Callable[..., object]
    arguments: dict[str, object]
    # The parameters that it does not take itself, to be set on what it makes.
    params: dict[str, object]

    @classmethod
    def of(cls, make: Callable[..., object], params: dict[str, object]) -> _Factory:
        accepted = parameters(make)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
        arguments = {k: v for k, v in params.items() if k in accepted or (takes_any and "__" not in k)}
        return cls(make, arguments, {key: value for key, value in params.items() if key not in arguments})

    @property
    def seeds(self) -> dict[str, inspect.Parameter]:
        return {name: parameter for name, parameter in parameters(self.make).items() if is_seed_name(name)}

    def product(self, seed: int, own_seeds: bool) -> Estimator:
        if own_seeds:
            needed = {name: seed for name, p in self.seeds.items() if p.default is p.empty}
            return self.make(**needed | self.arguments)
        return self.make(**self.arguments | self.fresh_seeds(seed))

    def fresh_seeds(self, seed: int) -> dict[str, int]:
        return {name: process.derive(seed, name) for name in self.seeds}


@frozen
class _Given:
    """The user's own object, which is made ready inside each fit's copy of the code.

    A copy made apart from its code would no longer share with it a sentinel, a dict or an array.
    """

    estimator: Estimator
    params: dict[str, object]

    def product(self, seed: int, own_seeds: bool) -> Estimator:
        return self.estimator


class EstimatorKind(PythonKind):
    def __init__(self, source: Any, params: dict[str, object], dataset: Dataset, needs_predict: bool) -> None:
        self._weighted = dataset.has_weights
        _refuse_finalizers(source)
        estimator, factory, own_params = source, None, params
        if not is_estimator(source):
            factory = _Factory.of(source, params)
            estimator, own_params = _first_product(factory), factory.params
            _refuse_training_function(factory, estimator)
            if inspect.isclass(source) and lists_parameters(estimator) and is_plain(estimator):
                estimator, factory = source(**factory.arguments), None
        elif _in_a_copy(is_drawn_from_its_seed, source):
            # Only the constructor can give it another seed.
            factory = _Factory.of(type(source), copied(constructor_arguments(source)) | params)
            estimator, own_params = _first_product(factory), factory.params
        _check_usable(source, estimator, needs_predict)
        _refuse_loaded_booster(estimator)
        refuse_lost_arguments(estimator, own_params)
        template = Template(estimator, self._weighted, own_params)
        booster_names.refuse_unknown(template.estimators, params)
        booster_names.refuse_hidden(template.estimators, params)
        if dataset.groups and not is_known(estimator):
            refuse_groups_parameter(estimator.fit, type(estimator).__name__)
        _refuse_threaded(estimator, own_params, own_seeds=dataset.is_table)
        is_remade = is_cloned(estimator) or (own_params and lists_parameters(estimator))
        self.unlisted: list[Unlisted | Wiped] = []
        if is_remade:
            self.unlisted += lost_attributes(estimator, template.estimator)
            self.unlisted += wiped_fits(estimator, template.estimator, factory is not None)
            if own_params and not all(map(is_plain, template.estimators)):
                # Those ran constructors with the old parameters, which may write into shared settings.
                template = Template(estimator, self._weighted, own_params)
        self.source = factory or (template if is_remade else _Given(estimator, own_params))
        self.name = type(estimator).__name__
        seeds = template.seeds(TableWords(dataset.x.data, dataset.y.data))
        self.seeds = tuple(dict.fromkeys([*(factory.seeds if factory else ()), *seeds]))
        needs_checks = template.has_functions or template.thread_counts or self.unlisted
        self.only_estimators = factory is None and not needs_checks
        made = template.estimator
        # A table's model gets its points as the user's own would, unless it fails on them.
        self.unseen_as_missing = (
            boosters.reads_categories(made) and not boosters.reads_texts(made) and not dataset.is_table
        )
        self.keeps_classes = all(map(is_plain, boosters.predictors(made)))
        self._outputs = offered_outputs(template.estimator)
        self.thread_counts = tuple(template.thread_counts)
        self._frozen_parts = template.frozen_parts
        self._parameters = _parameters(estimator) | {name: shown(value) for name, value in params.items()}
        for name, value in _parameters(made).items():
            if name in self._parameters and is_thread_count(name):
                self._parameters[name] = value
        self._kernel_columns = _kernel_columns(template.estimator, dataset)
        is_trained = (
            estimator is source
            and not (is_cloned(source) or is_plain(source))
            and _in_a_copy(has_learned, source)
        )
        was_fitted = any(map(looks_fitted, unfrozen_parts(estimator)))
        is_filled = not is_cloned(estimator) and _in_a_copy(_is_filled_with_data, estimator)
        self.traits = Traits(
            is_a_factory=factory is not None,
            was_fitted=was_fitted,
            is_filled=is_filled,
            is_remade=bool(is_remade),
            may_keep_a_fit=holds_a_fit(estimator) and bool(parts_copied_whole(estimator)),
            may_share_changed_rows=template.may_share_changed_rows,
        )
        if is_trained and WHOLE not in self._frozen_parts:
            self._frozen_parts.insert(0, WHOLE)
        if not params and (is_trained or holds_a_fit(estimator)):
            convert = boosters.converter(estimator, dataset.x.data)
            self.shipped = estimator if convert is None else columns.WithColumns(estimator, convert)

    def outputs(self) -> tuple[str, ...] | None:
        return self._outputs

    def parameters(self) -> dict[str, str]:
        return self._parameters

    def frozen_parts(self, held: list[str]) -> list[str]:
        return self._frozen_parts or held

    def as_it_starts(self, source: Template | _Factory | _Given) -> Estimator:
        if not isinstance(source, Template):
            source = Template(source.product(0, own_seeds=True), self._weighted, source.params, is_spare=True)
        return source.estimator

    def fit(self, source: Template | _Factory | _Given, training: Training) -> Estimator:
        if not isinstance(source, Template):
            if isinstance(source, _Factory) and not training.own_seeds:
                reseed_settings(source.arguments, training.seed, TableWords(training.X, training.y))
            product = source.product(training.seed, training.own_seeds)
            given = source.fresh_seeds(training.seed) if isinstance(source, _Factory) else {}
            source = Template(product, self._weighted, source.params, is_spare=True)
            source.keep_shared_seeds(given.values())
        for adjust in training.experiment.adjustments:
            adjust(source.estimator)
        if training.experiment.keeps_threads:
            source.restore_threads()
        seed = None if training.own_seeds else training.seed
        if self._kernel_columns is None:
            return source.fit(training.X, training.y, seed, training.weights)
        index = training.rows.index
        if ((index < 0) | (index >= len(self._kernel_columns))).any():
            raise FitError("A precomputed kernel has no column for a row that is unlabelled or newly made.")
        convert = columns.KernelColumns(self._kernel_columns[index])
        fitted = source.fit(convert(training.X), training.y, seed, training.weights)
        return columns.WithColumns(fitted, convert)

    def predict(self, model: Model, X: Table, probabilities: bool) -> Table:
        return model.fitted.predict_proba(X) if probabilities else model.fitted.predict(X)

    def owner(self, fitted: Estimator) -> Estimator:
        return columns.unwrapped(fitted)


def _refuse_finalizers(source: object) -> None:
    for part in estimators_in(source):
        finalizer = getattr(type(part), "__del__", None)
        if inspect.isfunction(finalizer) and not is_library(finalizer.__module__) and holds_a_fit(part):
            raise AlgorithmError(
                f"This {type(part).__name__} is fitted, and the `__del__` of a copy could remove what your "
                "model needs, such as its files. Give it unfitted."
            )


def _refuse_loaded_booster(estimator: Estimator) -> None:
    for part in filter(boosters.seems_loaded, unfrozen_parts(estimator)):
        raise AlgorithmError(
            f"This {type(part).__name__} seems to come from `load_model`, which restores no settings, so its "
            "refits would be of another model. Give it unfitted, with its training settings. If it is a part "
            "that is never refitted, wrap it in a FrozenEstimator."
        )


def _refuse_training_function(factory: _Factory, product: Estimator) -> None:
    """One with defaults for its rows can be called with none. Only the model that it gave would be tested."""
    unset = parameters(factory.make).keys() - factory.arguments.keys() - factory.seeds.keys()
    if inspect.isclass(factory.make) or len(unset) < 2 or not is_estimator(product):
        return
    if holds_a_fit(product) or _in_a_copy(_has_a_filled_part, product):
        raise AlgorithmError(
            f"{name_of(factory.make)} can be called with no data, but then gives a fitted model. If it "
            "trains on its first two parameters, remove their defaults. If it only loads a model, give that "
            "model."
        )


def _refuse_threaded(estimator: Estimator, params: dict[str, object], own_seeds: bool) -> None:
    if not any(libraries(part) & BOOSTERS for part in estimators_in(estimator)):
        return
    for part in estimators_in(unfitted(estimator, params)):
        if problem := boosters.threads_problem(part, own_seeds):
            raise AlgorithmError(problem)


def made_estimator(source: object, params: dict[str, object]) -> Estimator:
    """A new unfitted estimator with these parameters, from an estimator, a class or a factory."""
    try:
        estimator = source
        if not is_estimator(source):
            if not callable(source) or not is_factory(source, params):
                raise AlgorithmError(f"{name_of(source)} is not an estimator, and does not make one.")
            factory = _Factory.of(source, params)
            estimator, params = factory.product(0, own_seeds=True), factory.params
        _check_usable(source, estimator, needs_predict=True)
        return unfitted(estimator, params)
    except Error:
        raise
    except (Exception, SystemExit) as error:
        raise AlgorithmError(f"The algorithm cannot be set up: {explain(error)}") from error


def is_factory(source: object, params: dict[str, object]) -> bool:
    """Whether `source` is called without data."""
    if inspect.isclass(source) and hasattr(source, "fit"):
        return True
    accepted = parameters(source)
    if any(p.kind is p.VAR_POSITIONAL for p in accepted.values()) or [*accepted][:2] == ["X", "y"]:
        return False
    first_defaults = [p.default for p in accepted.values()][:2]
    if len(first_defaults) == 2 and all(getattr(default, "shape", ()) for default in first_defaults):
        # It trains on a table, for which it has a default.
        return False
    needed = [p for p in accepted.values() if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    return all(p.name in params or is_seed_name(p.name) for p in needed)


def offered_outputs(estimator: Estimator) -> tuple[str, ...] | None:
    """The default comes first. None if the estimator does not say what it is."""
    if steps := boosters.steps(estimator):
        return offered_outputs(steps[-1])
    if offers := [offered_outputs(candidate) for candidate in _candidates(estimator)]:
        return min(offers, key=lambda offer: len(offer or ()))
    # scikit-learn's guide for developers told users to set the second, before there were tags.
    role = getattr(_tags(estimator), "estimator_type", None) or getattr(estimator, "_estimator_type", None)
    # A stack with the default last step shows its methods only on its class until it is fitted.
    if hasattr(estimator if hasattr(estimator, "predict") else type(estimator), "predict_proba"):
        # skorch gives every network that method.
        is_regressor = role == "regressor"
        return (
            ("values", "probabilities", "labels") if is_regressor else ("probabilities", "labels", "values")
        )
    if role in ("classifier", "clusterer", "outlier_detector"):
        return ("labels", "values")
    return ("values", "labels") if role == "regressor" else None


def _candidates(search: Estimator) -> list[Estimator]:
    """Some models of an unfitted search, whose parameters may give them methods that it does not show."""
    space = boosters.grids_of(search)
    if not space or hasattr(search, "predict_proba") or holds_a_fit(search):
        return []
    from sklearn.model_selection import ParameterSampler

    with warnings.catch_warnings(action="ignore"):  # A small grid has fewer settings than are asked for.
        settings = list(ParameterSampler(space, _CANDIDATES, random_state=0))
    return [unfitted(search.estimator, copied(setting)) for setting in settings]


def _tags(estimator: Estimator) -> Any:
    try:
        return estimator.__sklearn_tags__()
    except AttributeError:
        return None


def _first_product(factory: _Factory) -> Estimator:
    """Made by a copy, so that the user's own objects stay as they are."""
    code = Snapshot(factory, of_a_model=True).load()
    with process.exclusive, process.session(), code:
        process.seed_globals(0)
        return code.value.product(0, own_seeds=True)


def _has_a_filled_part(estimator: Estimator) -> bool:
    return any(map(has_learned, own_parts(estimator)))


def _is_filled_with_data(estimator: Estimator) -> bool:
    filled = (value for part in own_parts(estimator) for value in filled_attributes(part).values())
    return not all(isinstance(value, int | float | str) for value in filled)


def _in_a_copy(question: Callable[[Estimator], bool], estimator: Estimator) -> bool:
    """For questions that run the user's constructor. They are false of a library's estimator."""
    if all(map(is_plain, estimators_in(estimator))):
        return False
    code = Snapshot(estimator, of_a_model=True).load()
    with process.exclusive, process.session(), code:
        return question(code.value)


def _check_usable(source: object, estimator: Estimator, needs_predict: bool) -> None:
    name = type(estimator).__name__
    if not is_estimator(estimator):
        raise AlgorithmError(f"{name_of(source)} gives a {name}, which has no `fit`. {EXPECTED}")
    last = [estimator, *boosters.steps(estimator)][-1]
    last = [last, *_candidates(last)][-1]
    if needs_predict and not any(hasattr(last, a) for a in ("predict", "predict_proba", "final_estimator")):
        raise AlgorithmError(
            f"{name} has `fit` but no `predict`, so it has no predictions to compare. If it transforms the "
            "table, put it before a model in a pipeline."
        )
    if _learns_nothing(estimator):
        raise AlgorithmError(
            f"This {name} stays as it was fitted, whatever rows it is given, so a certificate would say "
            "nothing. Give the estimator that is inside the FrozenEstimator: bbdsl refits it."
        )


def _learns_nothing(estimator: Estimator) -> bool:
    if is_frozen(estimator):
        return True
    steps = [step for step in boosters.steps(estimator) if is_estimator(step)]
    is_vote = is_known(estimator) and hasattr(estimator, "estimators") and hasattr(estimator, "weights")
    parts = boosters.members(estimator) if is_vote else steps
    return bool(parts) and all(map(_learns_nothing, parts))


def _parameters(estimator: Estimator) -> dict[str, str]:
    if lists_parameters(estimator):
        given = estimator.get_params()
    else:
        given = {
            k: v for k, v in getattr(estimator, "__dict__", {}).items() if k in parameters(type(estimator))
        }
    # The steps of a pipeline are also listed one by one.
    lists = ("steps", "estimators", "transformers", "transformer_list")
    kept = {name: value for name, value in given.items() if name.rpartition("__")[2] not in lists}
    # XGBoost lists every parameter that was left alone, as None.
    is_xgboost = "xgboost" in libraries(estimator)
    return {name: shown(value) for name, value in kept.items() if value is not None or not is_xgboost}


def _kernel_columns(estimator: Estimator, dataset: Dataset) -> Any:
    """For an estimator that takes a precomputed kernel: the column of X that belongs to each row."""
    if not getattr(getattr(_tags(estimator), "input_tags", None), "pairwise", False):
        return None
    set_aside = 0 if dataset.holdout_positions is None else len(dataset.holdout_positions)
    rows, width = dataset.labeled + set_aside, len(dataset.x.names)
    if width != rows:
        raise AlgorithmError(
            f"{type(estimator).__name__} takes a precomputed kernel or distance, so X must have one column "
            f"for each of its rows. It has {rows:,} rows and {width:,} columns."
        )
    return dataset.training_positions
