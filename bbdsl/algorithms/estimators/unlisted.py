"""Attributes that an estimator loses when it is made anew, since `get_params` does not list them.

Nothing tells a setting made by hand from what a fit has learned, except a fit: it leaves a setting alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from attrs import frozen

from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.copying.snapshot import Snapshot
from bbdsl.algorithms.estimators.boosters import steps
from bbdsl.algorithms.estimators.cloning import clone_of, is_plain
from bbdsl.algorithms.estimators.parts import (
    has_learned,
    holds_a_fit,
    is_estimator,
    is_frozen,
    lists_parameters,
    looks_fitted,
)
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator

_MOST_SETTINGS = 100


@frozen
class Unlisted:
    # That of the part which has it, as in `set_params`.
    path: str
    name: str
    value: Snapshot
    # The fingerprint of what the new estimator has in its place. None where the value holds nothing
    # that a fit has learned.
    in_its_place: str | None

    def may_be_a_setting(self, fitted: Estimator) -> bool:
        part = _parts(fitted).get(self.path)
        return part is not None and self.in_its_place in (None, _print_of(part, self.name))

    def put_back(self, estimator: Estimator) -> None:
        part = _parts(estimator)[self.path]
        holder, key = _places(part).get(self.name, (vars(part), self.name))
        holder[key] = self.value.load().value


@frozen
class Wiped:
    """What a part had learned, perhaps from other rows and on purpose."""

    path: str
    learned: Snapshot
    # Whether the user has fitted the whole. That fit accounts for the part if fits train it too.
    is_in_a_fitted_model: bool

    def may_be_a_setting(self, fitted: Estimator) -> bool:
        part = _all_parts(fitted).get(self.path)
        return part is not None and not (self.is_in_a_fitted_model and looks_fitted(part))

    def put_back(self, estimator: Estimator) -> None:
        vars(_all_parts(estimator)[self.path]).update(self.learned.load().value)


def wiped_fits(original: Estimator, remade: Estimator, is_from_a_factory: bool) -> list[Wiped]:
    """Those that a fit may go on from, or use as they are."""
    wiped, parts, new_parts = [], _all_parts(original), _all_parts(remade)
    is_fitted = holds_a_fit([original, *steps(original)][-1]) and not is_from_a_factory
    own = tuple(path and f"{path}__" for path, part in parts.items() if not is_plain(part))
    for path, part in parts.items():
        if is_frozen(part) or not looks_fitted(part) or type(new_parts.get(path)) is not type(part):
            continue
        goes_on = not is_plain(part) or bool(getattr(part, "warm_start", False))
        if (path and path.startswith(own)) or (goes_on and not is_fitted):
            learned = _beside_parameters(part)
            with suppress(AlgorithmError):  # No fit could be given what cannot be copied.
                wiped.append(Wiped(path, Snapshot(learned, of_a_model=True), is_fitted))
    return wiped


def _beside_parameters(part: Estimator) -> dict[str, object]:
    listed = part.get_params(deep=False)
    return {name: value for name, value in vars(part).items() if name not in listed}


def lost_attributes(original: Estimator, remade: Estimator) -> list[Unlisted]:
    """`remade` may have other parameters, and so other parts."""
    lost, new_parts = [], _parts(remade)
    for path, part in _parts(original).items():
        if is_plain(part) or type(new := new_parts.get(path)) is not type(part):
            continue
        for name, value, is_inner in _changed_attributes(part):
            in_its_place = (
                None if is_inner or not (holds_a_fit(part) or has_learned(part)) else _print_of(new, name)
            )
            with suppress(AlgorithmError):  # No fit could be given what cannot be copied.
                lost.append(Unlisted(path, name, Snapshot(value, of_a_model=True), in_its_place))
    return lost


def _changed_attributes(part: Estimator) -> Iterator[tuple[str, Any, bool]]:
    """Those that are not as its constructor leaves them, and whether each is an inner estimator."""
    listed, first, second = part.get_params(deep=False), clone_of(part), clone_of(part)
    usual_places = _places(first)
    for name, (holder, key) in _places(part).items():
        is_entry = name != key
        if name.partition("[")[0] in listed or (is_entry and name not in usual_places):
            continue
        # Something may differ between any two clones, such as the time when each was made.
        if (usual := _print_of(first, name)) != _print_of(second, name):
            continue
        value = holder[key]
        is_inner = all(map(_has_parameters, (value, getattr(first, name, None))))
        if is_inner:
            value = clone_of(value)
        if fingerprint(value) != usual:
            yield name, value, is_inner


def _parts(estimator: Estimator) -> dict[str, Any]:
    """By path. What is frozen is not made anew, so it is not looked into."""
    parts = {"": estimator, **estimator.get_params()} if _has_parameters(estimator) else {}
    for path, listed in list(parts.items()):
        for place, item in _items(listed, path):
            if not any(item is known for known in parts.values()):
                parts |= {f"{place}__{inner}".rstrip("_"): part for inner, part in _parts(item).items()}
    kept = tuple(f"{path}__" for path, part in parts.items() if is_frozen(part))
    return {path: part for path, part in parts.items() if _has_parameters(part) and not path.startswith(kept)}


def _all_parts(estimator: Estimator) -> dict[str, Any]:
    """With those that the user's own classes keep in attributes which are no parameters."""
    parts = _parts(estimator)
    for path, owner in list(parts.items()):
        for name, held in _beside_parameters(owner).items() if not is_plain(owner) else ():
            parts |= {f"{path}__{name}__{inner}".strip("_"): part for inner, part in _parts(held).items()}
    return parts


def _items(value: object, path: str) -> Iterator[tuple[str, object]]:
    """The estimators in nested lists and dicts, which `get_params` does not look into."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if is_estimator(item):
                yield f"{path}__{key}", item
            yield from _items(item, f"{path}__{key}")


def _has_parameters(value: object) -> bool:
    return is_estimator(value) and lists_parameters(value)


def _print_of(part: Estimator, name: str) -> str:
    holder, key = _places(part).get(name, ({}, name))
    return fingerprint(holder.get(key, ...))


def _places(part: Estimator) -> dict[str, tuple[dict[Any, Any], Any]]:
    """Its attributes, and the entries of those that are dicts, since a fit may write beside a setting."""
    members = getattr(part, "__dict__", {})
    places = {name: (members, name) for name in members}
    for name, value in members.items():
        if type(value) is dict and len(value) <= _MOST_SETTINGS:
            places |= {f"{name}[{key!r}]": (value, key) for key in value}
    return places
