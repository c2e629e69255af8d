"""Checks that the parameters of the user's fitted estimator are settings, and not results of that fit.

Every refit would keep such a result, so the step that chose it would never be tested.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from inspect import Parameter
from numbers import Real
from types import NoneType
from typing import NamedTuple

import numpy as np
from attrs import evolve

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.blanks import blanks_for, deciding_rows
from bbdsl.algorithms.checks.earlier_fits import for_other_settings, seems_fitted
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators.cloning import clone_of, constructor_arguments, copied
from bbdsl.algorithms.estimators.columns import unwrapped
from bbdsl.algorithms.estimators.parts import (
    GENERATORS,
    assign,
    estimators_in,
    is_estimator,
    is_known,
    is_seed_name,
    is_thread_count,
    lists_parameters,
)
from bbdsl.algorithms.installed import package_of
from bbdsl.algorithms.kinds import Experiment, parameters
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator
from bbdsl.rows import Rows

_COLLECTIONS = (list, tuple, set, dict, np.ndarray)
_PLAIN = (NoneType, bool, int, float, str, tuple, list, dict)


class _Parameter(NamedTuple):
    part: Estimator
    name: str
    value: object

    @property
    def blanks(self) -> list[object]:
        """With its default, if that may be something to choose from, such as a list of candidates."""
        default = self._default()
        is_new = not isinstance(default, NoneType | Real) and _setting(default) != _setting(self.value)
        return [*blanks_for(self.value), *([default] if is_new else [])]

    def _default(self) -> object:
        kind = type(self.part)
        if (default := parameters(kind)[self.name].default) is Parameter.empty:
            return None
        if type(default) not in _PLAIN:
            # It may stand for a factory, as in a dataclass.
            others = {name: held for name, held in _arguments(self.part).items() if name != self.name}
            with suppress(Exception):
                return getattr(kind(**copied(others)), self.name)
        return default


def check_parameters_are_not_learned(fitted: FittedRound) -> None:
    learner, rows = fitted.learner, fitted.model.rows
    found = _own_parameters(unwrapped(fitted.model.fitted))
    was_fitted = bool(found) and seems_fitted(fitted)
    if not found or not (was_fitted or _predicts_before_its_fit(fitted)):
        return
    learned = list(_written(fitted, rows[::2], {})) if was_fitted else []
    if not learned:
        confined = for_other_settings(fitted)
        learned = [path for path, parameter in found.items() if _is_filled(confined, path, parameter)]
    if learned:
        raise FitError(
            f"This {learner.name} is fitted already, and its fit sets the parameter {learned[0]} from the "
            "rows. Every refit would start from that value. Give it unfitted."
        )


def _predicts_before_its_fit(fitted: FittedRound) -> bool:
    """All that it has learned may lie in its parameters, as in the fields of a dataclass."""
    start = fitted.learner.starting_model(fitted.model.rows)
    return start is not None and fitted.squared_error_of(start) < np.inf


def _is_filled(fitted: FittedRound, path: str, parameter: _Parameter) -> bool:
    def filling(blank: object, rows: Rows, labeled_as: Rows | None) -> str | None:
        return _written(fitted, rows, {path: blank}, labeled_as).get(path)

    found = (deciding_rows(fitted, blank, partial(filling, blank)) for blank in parameter.blanks)
    return any(rows is not None for rows in found)


def _written(
    fitted: FittedRound, rows: Rows, blanks: Mapping[str, object], labeled_as: Rows | None = None
) -> dict[str, str]:
    """What a fit makes of the parameters that it changes. Some of them first get these blanks."""
    before: dict[str, tuple[_Parameter, str]] = {}

    def prepare(estimator: Estimator) -> None:
        for path, parameter in _own_parameters(estimator).items():
            if path in blanks:
                _reset(parameter, copied(blanks[path]))
        for path, parameter in _own_parameters(estimator).items():
            # What cannot be read has another fingerprint each time.
            if (setting := _setting(parameter.value)) == _setting(parameter.value):
                before[path] = parameter, setting

    # Fresh seeds would change parameters too.
    fitted = evolve(fitted, model=evolve(fitted.model, own_seeds=True))
    again, written = fitted.again(Experiment([prepare], labeled_as), rows), {}
    with process.exclusive, (again and again.model.code) or nullcontext():
        for path, (parameter, setting) in before.items():
            now = getattr(parameter.part, parameter.name, None)
            # A fit that picks the best few from a list leaves those few as they are.
            is_picked_anew = now is not parameter.value and isinstance(now, _COLLECTIONS)
            if is_picked_anew or _setting(now) != setting:
                written[path] = _setting(now)
    return written


def _reset(parameter: _Parameter, blank: object) -> None:
    """By the constructor if possible, since that may take note of whether the value was given."""
    part, name, _ = parameter
    if parameters(type(part))[name].kind is not Parameter.VAR_KEYWORD:
        with suppress(Exception):
            part.__dict__.update(vars(type(part)(**_arguments(part) | {name: blank})))
            return
    assign(part, name, blank)


def _arguments(part: Estimator) -> dict[str, object]:
    """With those that it keeps behind properties."""
    listed = part.get_params(deep=False) if lists_parameters(part) else {}
    properties = {name: value for name, value in listed.items() if name in parameters(type(part))}
    return properties | constructor_arguments(part)


def _setting(value: object) -> str:
    """A fingerprint that leaves out what an estimator in it has learned."""
    if not estimators_in(value):
        return fingerprint(value)
    is_listed = is_estimator(value) and lists_parameters(value)
    return fingerprint(clone_of(value)) if is_listed else type(value).__name__


def _own_parameters(estimator: Estimator) -> dict[str, _Parameter]:
    """Those of the user's own classes, but for the ones that are set for each fit."""
    found = {}
    for place, part in enumerate(estimators_in(estimator)):
        if is_known(part) or package_of(type(part).__module__) == "bbdsl":
            continue
        for name, value in _arguments(part).items():
            if not (is_seed_name(name) or is_thread_count(name) or isinstance(value, GENERATORS)):
                path = f"{type(part).__name__}.{name}"
                found[f"{path} (part {place + 1})" if path in found else path] = _Parameter(part, name, value)
    return found
