"""Turns the options of `certify` into the claim of a standard script."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
from attrs import frozen

from bbdsl.checker.sources import suggest
from bbdsl.claims.changes import Change, DropGroup, DropRows, Extent, Resample, ResampleGroups, Reseed
from bbdsl.claims.measures import Absolute, Measure, Relative, Threshold, TopK
from bbdsl.claims.scope import Scope
from bbdsl.errors import RequestError

_CHANGES = ("drop", "seed", "resample")
_STATED_BY = {
    **{name: f"Give it as the option {name}." for name in ("n", "epsilon", "delta", "alpha")},
    "scope": "Give n for the population, or leave it out for this table.",
    "change": "Give one of the options drop, groups and change.",
    "measure": "Give one of the options relative, threshold and top_k.",
    "given.holdout": "It is counted in the holdout that you give.",
    "given.groups": "It is counted in the groups that you give.",
}


def scope_for(n: int | None) -> Scope:
    return Scope.TABLE if n is None else Scope.POPULATION


def measure_of(epsilon: object, relative: bool, threshold: float | None, top_k: int | None) -> Measure:
    if isinstance(epsilon, str) and "%" in epsilon:
        raise RequestError(
            f"epsilon must be a number, not {epsilon!r}. For 5 points of a probability, give epsilon=0.05. "
            "For 5% of the prediction, give epsilon=0.05 and relative=True."
        )
    chosen: dict[str, Measure] = {}
    if checked_flag("relative", relative, "Give the share as epsilon."):
        chosen["relative"] = Relative()
    if threshold is not None:
        chosen["threshold"] = Threshold(_number("threshold", threshold))
    if top_k is not None:
        chosen["top_k"] = TopK(_whole("top_k", top_k))
    if len(chosen) > 1:
        raise RequestError(f"{' and '.join(chosen)} each say when a prediction has moved. Give one of them.")
    name, measure = next(iter(chosen.items()), ("", Absolute()))
    if epsilon is not None and not measure.has_epsilon:
        raise RequestError(
            f"With {name}, a point has moved or it has not, so epsilon has no meaning. Leave out epsilon, "
            f"or leave out {name} to certify the size of a move."
        )
    return measure


@frozen
class ChangeOptions:
    """Checked before the table is read. A share of rows becomes a count once the rows are known."""

    change: str
    drop: float | None
    has_groups: bool

    def __attrs_post_init__(self) -> None:
        change, drop = self.change, self.drop
        if change not in _CHANGES:
            raise RequestError(f"There is no change {change!r}. {suggest(str(change), _CHANGES)}")
        if drop is not None and not (0 < _number("drop", drop) < 1 or (drop >= 1 and drop % 1 == 0)):
            raise RequestError(f"drop is a number of rows, or a share between 0 and 1, not {drop!r}.")
        if drop is not None and change != "drop":
            raise RequestError(f'change="{change}" drops no rows. Leave out drop, or leave out change.')
        if self.has_groups and drop not in (None, 1):
            raise RequestError(
                "With groups, a trial drops one whole group, so drop has no meaning. Leave out drop; or "
                "leave out groups to drop that many rows."
            )
        if self.has_groups and change == "seed":
            raise RequestError(
                'change="seed" keeps every row, so groups have no meaning. Leave out groups; or leave out '
                "change to drop a group."
            )

    def for_rows(self, rows: int) -> Change:
        if self.change == "seed":
            return Reseed()
        if self.change == "resample":
            return ResampleGroups() if self.has_groups else Resample()
        if self.has_groups:
            return DropGroup()
        drop = self.drop or 1
        return DropRows(int(drop) if drop >= 1 else max(1, round(drop * rows)))


def claim_values(change: Change, measure: Measure, extent: Extent, holdout: int) -> dict[str, str]:
    """The header values that state this change and this measure. Raises where they have no meaning."""
    if problem := change.problem(extent) or measure.problem(extent.scope, holdout):
        raise RequestError(problem)
    parts = {"claim.change": (change, DropRows()), "claim.measure": (measure, Absolute())}
    # Defaults are left unsaid, as they are in a journal of Definition 1 from any release.
    return {name: str(part) for name, (part, default) in parts.items() if part != default}


def refuse_claim_in(values: object) -> None:
    """The arguments alone state the claim: its checks, and a comparison's share of α, follow from them."""
    if not isinstance(values, Mapping):
        raise RequestError('Give the values by name, as in values={"budget.train": 50_000}.')
    for name in values:
        if instead := _STATED_BY.get(str(name).removeprefix("claim.")):
            raise RequestError(f"{name} cannot be set among the script's values. {instead}")


def checked_flag(name: str, value: object, hint: str = "") -> bool:
    if not isinstance(value, bool | np.bool_):
        raise RequestError(f"{name} is True or False, not {value!r}. {hint}".rstrip())
    return bool(value)


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        hint = " For 1%, give 0.01." if isinstance(value, str) and "%" in value else ""
        raise RequestError(f"{name} must be a finite number, not {value!r}.{hint}")
    return float(value)


def _whole(name: str, value: object) -> int:
    number = _number(name, value)
    if number % 1 or number < 1:
        raise RequestError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(number)
