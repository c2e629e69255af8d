"""A plain function as the algorithm."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from attrs import frozen

from bbdsl.algorithms.estimators.kind import offered_outputs
from bbdsl.algorithms.estimators.parts import is_estimator, is_seed_name
from bbdsl.algorithms.estimators.weights import WEIGHT
from bbdsl.algorithms.kinds import EXPECTED, Model, PythonKind, Training, name_of, parameters, shown
from bbdsl.errors import AlgorithmError, FitError

_ADD_SEED = "Add a third parameter for the seed, even if it goes unused: fit(X, y, seed)."


@frozen
class Predictor:
    """The function that a fit returned, as a model."""

    predict: Callable[[Any], Any]

    def __call__(self, X: Any) -> Any:
        return self.predict(X)


class FunctionKind(PythonKind):
    """`fit(X, y, seed)`, which returns `predict(X)` or an object that has `predict`."""

    def __init__(
        self, function: Callable[..., Any], params: dict[str, Any], weighted: bool, needs_predict: bool
    ) -> None:
        self.source, self.name, self._needs_predict = (function, params), name_of(function), needs_predict
        accepted = parameters(function)
        seed = accepted.get("seed")
        self._by_name = seed is not None and seed.kind is seed.KEYWORD_ONLY
        if weighted and WEIGHT not in accepted:
            raise AlgorithmError(
                f"Sample weights were given, but {self.name} takes none. Give it a parameter for them: "
                f"fit(X, y, seed, {WEIGHT})."
            )
        arguments, keywords = ((0, 0), {"seed": 0}) if self._by_name else ((0, 0, 0), {})
        if weighted:
            keywords[WEIGHT] = 0
        try:
            bound = inspect.signature(function).bind(*arguments, **keywords, **params)
        except TypeError as error:
            lacks_seed = len(accepted.keys() - params.keys()) == 2 and seed is None
            fix = _ADD_SEED if lacks_seed else EXPECTED
            raise AlgorithmError(f"{self.name} cannot be called: {error}. {fix}") from None
        unbound = [p for p in accepted.values() if p.name not in bound.arguments and p.name != WEIGHT]
        defaults = {p.name: p.default for p in unbound if p.default is not p.empty}
        self._parameters = {name: shown(value) for name, value in (defaults | params).items()}

    def parameters(self) -> dict[str, str]:
        return self._parameters

    def fit(self, source: tuple[Callable[..., Any], dict[str, Any]], training: Training) -> Any:
        function, params = source
        if training.weights is not None:
            params[WEIGHT] = training.weights
        if self._by_name:
            fitted = function(training.X, training.y, seed=training.seed, **params)
        else:
            fitted = function(training.X, training.y, training.seed, **params)
        predicts = callable(fitted) or hasattr(fitted, "predict") or hasattr(fitted, "predict_proba")
        if self._needs_predict and not predicts:
            raise FitError(f"{self.name} returned a {type(fitted).__name__}, not a function predict(X).")
        return fitted

    def output_of(self, fitted: Any) -> str | None:
        owner = self.owner(fitted)
        if inspect.isfunction(owner) or (offered := offered_outputs(owner)) is None:
            return None
        if owner is fitted:
            return offered[0]
        if _is_method(fitted, "predict_proba"):
            return "probabilities"
        return "labels" if _is_method(fitted, "predict") and offered[0] != "values" else None

    def predict(self, model: Model, X: Any, probabilities: bool) -> Any:
        fitted = model.fitted
        if probabilities and hasattr(fitted, "predict_proba"):
            return fitted.predict_proba(X)
        return getattr(fitted, "predict", fitted)(X)

    def owner(self, fitted: Any) -> Any:
        return fitted.__self__ if inspect.ismethod(fitted) else fitted

    def as_given(self, fitted: Any) -> Any:
        if _is_method(fitted, "predict") or _is_method(fitted, "predict_proba"):
            return fitted.__self__
        return Predictor(fitted) if inspect.isroutine(fitted) else fitted


def _is_method(value: Any, name: str) -> bool:
    return inspect.ismethod(value) and value.__name__ == name


def refuse_misplaced_seed(function: Callable[..., Any]) -> None:
    """An estimator's `fit` would take the seed for its sample weights, and so be another algorithm."""
    accepted = list(parameters(function).values())
    if any(p.name == "seed" and p.kind is p.KEYWORD_ONLY for p in accepted):
        return
    third = next((p for p in accepted[2:3] if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)), None)
    takes_seed = third is not None and (is_seed_name(third.name) or third.default is third.empty)
    owner = getattr(getattr(function, "func", function), "__self__", None)
    predicts = any(hasattr(owner, name) for name in ("predict", "predict_proba", "get_params"))
    fits = "fit" in name_of(function).split("_")
    if is_estimator(owner) and predicts and fits and not takes_seed:
        raise AlgorithmError(
            f"This is the method {type(owner).__name__}.{name_of(function)}, which takes no seed. "
            f"Give the estimator itself, without `.{name_of(function)}`."
        )
    if third is not None and third.name.startswith("sample_weight"):
        raise AlgorithmError(
            f"{name_of(function)} would get the seed as its {third.name}. "
            "Make the seed its third parameter: fit(X, y, seed)."
        )
