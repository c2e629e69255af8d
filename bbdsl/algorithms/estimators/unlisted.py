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
from bbdsl.algorithms.estimators.cloning import clone_of, is_plain
from bbdsl.algorithms.estimators.parts import (
    has_learned,
    holds_a_fit,
    is_estimator,
    is_frozen,
    lists_parameters,
)
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator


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
        vars(_parts(estimator)[self.path])[self.name] = self.value.load().value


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
    for name, value in getattr(part, "__dict__", {}).items():
        # Something may differ between any two clones, such as the time when each was made.
        if name in listed or (usual := _print_of(first, name)) != _print_of(second, name):
            continue
        is_inner = all(map(_has_parameters, (value, getattr(first, name, None))))
        if is_inner:
            value = clone_of(value)
        if fingerprint(value) != usual:
            yield name, value, is_inner


def _parts(estimator: Estimator) -> dict[str, object]:
    """By path. What is frozen is not made anew, so it is not looked into."""
    parts = {"": estimator, **estimator.get_params()} if _has_parameters(estimator) else {}
    kept = tuple(f"{path}__" for path, part in parts.items() if is_frozen(part))
    return {path: part for path, part in parts.items() if _has_parameters(part) and not path.startswith(kept)}


def _has_parameters(value: object) -> bool:
    return is_estimator(value) and lists_parameters(value)


def _print_of(part: Estimator, name: str) -> str:
    return fingerprint(getattr(part, "__dict__", {}).get(name, ...))
