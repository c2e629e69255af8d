"""Finds a result of an earlier fit in a place that cannot be compared with a newly made one.

That is a dict of settings, a helper with no `fit`, a parameter of a library's estimator within the user's, or
a part whose constructor cannot be called again.
A fit leaves such a result alone, but computes it from the rows if it finds the place empty.
"""

from __future__ import annotations

import copy
import inspect
from argparse import Namespace
from contextlib import nullcontext
from functools import partial
from numbers import Real
from types import SimpleNamespace
from typing import Any

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.blanks import blanks_for, deciding_rows
from bbdsl.algorithms.checks.earlier_fits import for_other_settings, seems_fitted
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators.cloning import can_be_made_anew
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    GENERATORS,
    Place,
    assign,
    children_of,
    estimators_in,
    holds_a_fit,
    is_blank,
    is_dict,
    is_estimator,
    is_known,
    is_seed_name,
    is_thread_count,
    libraries,
    lists_parameters,
    own_parts,
    places_in,
)
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.kinds import Adjustment, Experiment, parameters
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator
from bbdsl.rows import Rows

# Most are settings. Each takes up to four fits, and more only if a fit fills it.
_MOST_SUSPECTS = 100
# A larger dict is data, and is tried as a whole.
_MOST_SETTINGS = 50
_ABSENT = ...


def check_keeps_no_memo(fitted: FittedRound) -> None:
    start, rows = fitted.learner.starting_model(fitted.model.rows), fitted.model.rows
    if start is None:
        return
    with process.exclusive, start.code or nullcontext():
        places = _suspects(start.fitted)
        before = [_print_of(place.value) for place in places]
    # In an unfitted model, the user has put it there. A part that cannot be made anew may hide its fit.
    own = (place for place in places if is_estimator(place.holder) and not _is_a_librarys(place.holder))
    may_be_fitted = any(map(_holds_data, own))
    if not places or not (may_be_fitted or seems_fitted(fitted)):
        return
    after = _after_a_fit(fitted, rows[::2])
    kept = [number for number, (was, now) in enumerate(zip(before, after, strict=False)) if was == now]
    if len(kept) > _MOST_SUSPECTS:
        raise FitError(
            f"This {fitted.learner.name} has over {_MOST_SUSPECTS} settings that may be results of an "
            "earlier fit. Give a function fit(X, y, seed) that makes it with new settings and fits it."
        )
    if kept:
        fitted = for_other_settings(fitted)
    for number in kept:
        place = places[number]
        if any(_is_a_memo(fitted, number, blank) for blank in _blanks_for(place)):
            raise FitError(
                f"This {fitted.learner.name} holds {place.key!r} from an earlier fit, and each refit would "
                "keep it, so it still knows the rows that are dropped. Give it unfitted, with new settings "
                "and helpers."
            )


def _blanks_for(place: Place) -> list[object]:
    return [*blanks_for(place.value), *([] if _is_a_librarys(place.holder) else [_ABSENT])]


def _is_a_memo(fitted: FittedRound, number: int, blank: object) -> bool:
    emptied = partial(_empty, number, blank)
    left_blank = None if blank is _ABSENT else fingerprint(copy.copy(blank))

    def filling(rows: Rows, labeled_as: Rows | None) -> str | None:
        found = next(iter(_after_a_fit(fitted, rows, emptied, labeled_as)[number:]), None)
        return None if found == left_blank else found

    deciding = deciding_rows(fitted, blank, filling)
    return deciding is not None and not fitted.is_always_same_after([emptied], deciding)


def _after_a_fit(
    fitted: FittedRound, rows: Rows, adjust: Adjustment = lambda _: None, labeled_as: Rows | None = None
) -> list[str | None]:
    """The fingerprint of each suspect, also after a fit that has failed on the way."""
    places: list[Place] = []
    # By the id of what it holds. A fit may replace a whole dict or helper with a changed copy.
    outer: dict[int, Place] = {}

    def prepare(estimator: Estimator) -> None:
        found = _suspects(estimator)
        outer.update({id(place.value): place for place in places_in(estimator)})
        # If this fails, there is nothing to read.
        adjust(estimator)
        places.extend(found)

    def held_now(place: Place) -> object:
        holder = place.holder
        if (above := outer.get(id(holder))) is not None:
            replacement = _child(above.holder, above.key)
            holder = replacement if type(replacement) is type(holder) else holder
        return _child(holder, place.key)

    again = fitted.again(Experiment([prepare], labeled_as), rows)
    with process.exclusive, (again and again.model.code) or nullcontext():
        return [_print_of(held_now(place)) for place in places]


def _suspects(estimator: Estimator) -> list[Place]:
    """The likeliest come first."""
    places = places_in(estimator)
    of_libraries = {id(place.value) for place in places if is_known(place.holder)}
    holders = {id(place.holder): place.holder for place in places}
    unchecked = {key for key, holder in holders.items() if _is_unchecked(holder, key in of_libraries)}
    found = [place for place in places if id(place.holder) in unchecked and _may_be_a_result(place)]
    found += _chosen_parameters(estimator)
    return sorted(found, key=lambda place: (not _holds_data(place), not isinstance(place.value, Real)))


def _chosen_parameters(estimator: Estimator) -> list[Place]:
    """The settings, other than defaults, of a library's estimator that the user's class holds or extends."""
    parts = {id(part): part for own in own_parts(estimator) for part in estimators_in(own)}
    found = []
    for part in filter(_is_a_librarys, parts.values()):
        defaults = {name: given.default for name, given in parameters(type(part)).items()}
        for name, value in part.get_params(deep=False).items():
            is_a_value = value is not None and not (estimators_in(value) or isinstance(value, GENERATORS))
            is_chosen = is_a_value and fingerprint(value) != fingerprint(defaults.get(name))
            if is_chosen and not (is_seed_name(name) or is_thread_count(name)):
                found.append(Place(part, name, value))
    return found


def _is_a_librarys(holder: object) -> bool:
    return (
        is_estimator(holder)
        and (is_known(holder) or bool(libraries(holder) & BOOSTERS))
        and lists_parameters(holder)
    )


def _holds_data(place: Place) -> bool:
    return not (isinstance(place.value, Real | str) or inspect.isroutine(place.value))


def _is_unchecked(holder: Any, is_a_librarys_parameter: bool) -> bool:
    if is_dict(holder):
        return len(holder) <= _MOST_SETTINGS and not is_a_librarys_parameter
    if isinstance(holder, Namespace | SimpleNamespace):
        return True
    if isinstance(holder, type) or is_library(type(holder).__module__):
        return False
    return not (is_estimator(holder) and can_be_made_anew(holder))


def _may_be_a_result(place: Place) -> bool:
    value = place.value
    if is_estimator(value):
        return holds_a_fit(value)
    is_a_setting = isinstance(value, (type, *GENERATORS)) or is_seed_name(place.key)
    # A fit may well choose 0, or turn a flag off.
    return not is_a_setting and (isinstance(value, Real) or not is_blank(value))


def _child(holder: object, key: object) -> object:
    return next((child for name, _, child in children_of(holder) if name == key), None)


def _print_of(value: object) -> str | None:
    return None if value is None else fingerprint(value)


def _empty(number: int, blank: object, estimator: Estimator) -> None:
    holder, key, _ = _suspects(estimator)[number]
    if blank is not _ABSENT:
        assign(holder, key, copy.copy(blank))
    elif is_dict(holder):
        del holder[key]
    else:
        object.__delattr__(holder, key)
