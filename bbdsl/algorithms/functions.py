"""A plain function as the algorithm."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from attrs import frozen

from bbdsl.algorithms.estimators.kind import offered_outputs
from bbdsl.algorithms.estimators.parts import is_estimator, is_list_of_seeds, is_seed_name
from bbdsl.algorithms.estimators.slots import Parts
from bbdsl.algorithms.estimators.table_words import TableWords
from bbdsl.algorithms.estimators.weights import WEIGHT
from bbdsl.algorithms.kinds import EXPECTED, Model, PythonKind, Training, name_of, parameters, shown
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.foreign import Estimator, Table

_ADD_SEED = "Add a third parameter for the seed, even if it goes unused: fit(X, y, seed)."


@frozen
class Predictor:
    """The function that a fit returned, as a model."""

    predict: Callable[[Any], Any]

    def __call__(self, X: Table) -> Any:
        return self.predict(X)


class FunctionKind(PythonKind):
    """`fit(X, y, seed)`, which returns `predict(X)` or an object that has `predict`."""

    def __init__(
        self, function: Callable[..., object], params: dict[str, object], weighted: bool, needs_predict: bool
    ) -> None:
        self.source, self.name, self._needs_predict = (function, params), name_of(function), needs_predict
        accepted = parameters(function)
        if weighted and WEIGHT not in accepted:
            raise AlgorithmError(
                f"Sample weights were given, but {self.name} takes none. Give it a parameter for them: "
                f"fit(X, y, seed, {WEIGHT})."
            )
        self._seed_name = seed_name = _seed_keyword(function)
        own_seed = _own_seed(_undecorated(function), params)
        self._has_own_seed = own_seed is not None and own_seed is not Parameter.empty
        # As in `seed = SEED if seed is None else seed`.
        self.may_choose_its_seed = own_seed is None
        later = [p for p in list(accepted.values())[2:] if p.kind is not p.POSITIONAL_ONLY]
        values = {p.name: params.get(p.name, p.default) for p in later if p.name != seed_name}
        self._further_seeds = {
            name: value
            for name, value in values.items()
            if (is_seed_name(name) and (value is None or type(value) is int)) or is_list_of_seeds(name, value)
        }
        self.seeds = ("seed", *self._further_seeds)
        arguments = (0, 0) if seed_name else (0, 0, 0)
        keywords = {name: 0 for name in (seed_name, WEIGHT if weighted else None) if name}
        try:
            bound = inspect.signature(function).bind(*arguments, **params | keywords)
        except TypeError as error:
            lacks_seed = len(accepted.keys() - params.keys()) == 2 and seed_name is None
            fix = _ADD_SEED if lacks_seed else EXPECTED
            raise AlgorithmError(f"{self.name} cannot be called: {error}. {fix}") from None
        unbound = [p for p in accepted.values() if p.name not in bound.arguments and p.name != WEIGHT]
        defaults = {p.name: p.default for p in unbound if p.default is not p.empty}
        self._parameters = {name: shown(value) for name, value in (defaults | params).items()}

    def given_no_seed(self) -> FunctionKind:
        twin = copy.copy(self)
        twin._has_own_seed = True
        return twin

    def parameters(self) -> dict[str, str]:
        return self._parameters

    def fit(self, source: tuple[Callable[..., object], dict[str, object]], training: Training) -> Estimator:
        function, params = source
        if training.weights is not None:
            params[WEIGHT] = training.weights
        if not training.own_seeds:
            params |= self._further_seeds
            words = TableWords(training.X, training.y)
            for slot in Parts(params).slots:
                slot.fill(training.seed, TableWords() if slot.holder is params else words)
        if training.own_seeds and self._has_own_seed:
            fitted = function(training.X, training.y, **params)
        elif self._seed_name is None:
            fitted = function(training.X, training.y, training.seed, **params)
        else:
            fitted = function(training.X, training.y, **params | {self._seed_name: training.seed})
        predicts = callable(fitted) or hasattr(fitted, "predict") or hasattr(fitted, "predict_proba")
        if self._needs_predict and not predicts:
            raise FitError(f"{self.name} returned a {type(fitted).__name__}, not a function predict(X).")
        return fitted

    def output_of(self, fitted: Estimator) -> str | None:
        owner = self.owner(fitted)
        if inspect.isfunction(owner) or (offered := offered_outputs(owner)) is None:
            return None
        if owner is fitted:
            return offered[0]
        if _is_method(fitted, "predict_proba"):
            return "probabilities"
        return "labels" if _is_method(fitted, "predict") and offered[0] != "values" else None

    def predict(self, model: Model, X: Table, probabilities: bool) -> Table:
        fitted = model.fitted
        if probabilities and hasattr(fitted, "predict_proba"):
            return fitted.predict_proba(X)
        return (fitted.predict if hasattr(fitted, "predict") else fitted)(X)

    def owner(self, fitted: Estimator) -> Estimator:
        return fitted.__self__ if inspect.ismethod(fitted) else fitted

    def as_given(self, fitted: Estimator) -> Estimator:
        if _is_method(fitted, "predict") or _is_method(fitted, "predict_proba"):
            return fitted.__self__
        return Predictor(fitted) if inspect.isroutine(fitted) else fitted


def _is_method(value: object, name: str) -> bool:
    return inspect.ismethod(value) and value.__name__ == name


def _third_parameter(function: Callable[..., object]) -> Parameter | None:
    third = list(parameters(function).values())[2:3]
    return next((p for p in third if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)), None)


def _seed_keyword(function: Callable[..., object]) -> str | None:
    """The keyword that takes the seed. None where the seed is given third, by position."""
    later = list(parameters(function).values())[2:]
    keywords = [p.name for p in later if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    if "seed" in keywords:
        return "seed"
    third = _third_parameter(function)
    if third is not None and third.default is third.empty and not is_seed_name(third.name):
        return "random_state" if "random_state" in keywords else None
    seeds = [p for p in later if p.name in keywords and (is_seed_name(p.name) or p.name == "rng")]
    seeds.sort(key=lambda p: (p.default is not p.empty, p.name != "random_state", p.name == "rng"))
    return seeds[0].name if seeds else None


def _own_seed(function: Callable[..., object], params: dict[str, object]) -> object:
    name = _seed_keyword(function)
    return Parameter.empty if name is None else params.get(name, parameters(function)[name].default)


def _undecorated(function: Callable[..., object]) -> Callable[..., object]:
    """A decorator that shows no parameters passes its arguments on to the function that it holds."""
    seen = [function]
    while _takes_only_any(function):
        is_closure = inspect.isfunction(function)
        members = (
            inspect.getclosurevars(function).nonlocals if is_closure else getattr(function, "__dict__", {})
        )
        held = [member for member in members.values() if inspect.isfunction(member) or _is_decorator(member)]
        if len(held) != 1 or held[0] in seen:
            break
        seen.append(function := held[0])
    return function


def _is_decorator(value: Any) -> bool:
    return (
        callable(value)
        and not inspect.isroutine(value)
        and not inspect.isclass(value)
        and _takes_only_any(value)
    )


def _takes_only_any(function: Callable[..., object]) -> bool:
    kinds = {parameter.kind for parameter in parameters(function).values()}
    return kinds - {Parameter.VAR_KEYWORD} == {Parameter.VAR_POSITIONAL}


def refuse_misplaced_seed(function: Callable[..., object]) -> None:
    """A setting or the sample weights must not get the seed, which would make it another algorithm."""
    function = _undecorated(function)
    if _seed_keyword(function) is not None:
        return
    name, third = name_of(function), _third_parameter(function)
    is_needed = third is not None and third.default is third.empty
    owner = getattr(getattr(function, "func", function), "__self__", None)
    predicts = any(hasattr(owner, method) for method in ("predict", "predict_proba", "get_params"))
    if is_estimator(owner) and predicts and "fit" in name.split("_") and not is_needed:
        raise AlgorithmError(
            f"This is the method {type(owner).__name__}.{name}, which takes no seed. "
            f"Give the estimator itself, without `.{name}`."
        )
    if third is None or third.name == "_" or is_seed_name(third.name):
        return
    if not is_needed or third.name.startswith(WEIGHT):
        raise AlgorithmError(
            f"{name} would get the seed as its {third.name}. Give it a parameter called seed, even if that "
            "goes unused: fit(X, y, seed)."
        )
