"""Checks a request for a plan."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

from attrs import evolve

from bbdsl.errors import RequestError
from bbdsl.planning.plan import NEAREST, make_plan
from bbdsl.planning.plan import Plan as PlanData
from bbdsl.planning.scenario import DELTAS, MOST, Scenario
from bbdsl.stats.design import USUAL_POWER
from bbdsl.views.document import Document
from bbdsl.views.documents.plan import document
from bbdsl.views.shown import Shown

QUANTITIES = ("rows", "budget", "n", "delta", "power")


class Plan(Shown, PlanData):
    """What `bbdsl.plan` answers. Its figures are `plan["ceiling"]`, `plan["std:betting"]` and so on."""

    def document(self) -> Document:
        return document(self)


def plan(
    *,
    n: int | None = None,
    rows: float | None = None,
    budget: float | None = None,
    delta: float | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    at: float | None = None,
    unlabeled: int = 0,
    eval: float = math.inf,
    models: str = "black_box",
    solve: str | None = None,
    labeled: float | None = None,
    train: float | None = None,
) -> Plan:
    """Solves for `solve`, or else for the first that is left out of rows, n, power, delta and budget.

    With all five given, it finds the power. Other quantities that are left out take their defaults:
    δ = 0.1, power 0.8, and no limit on rows or budget. `at` is the algorithm's true instability, δ/2 by
    default. `labeled` and `train` are other names for `rows` and `budget`.

    Where `rows` is given, the plan also has the cost of certifying the model of that whole table.
    """
    rows, budget = _either("rows", rows, "labeled", labeled), _either("budget", budget, "train", train)
    solve = _unknown({"rows": rows, "n": n, "power": power, "delta": delta, "budget": budget}, solve)
    scenario = Scenario(
        n=1 if n is None else _count("n", n, least=1),
        rows=_limit("rows", rows),
        unlabeled=_count("unlabeled", unlabeled),
        budget=_limit("budget", budget),
        eval=_limit("eval", eval),
        delta=0.1 if delta is None else _share("delta", delta),
        alpha=_share("alpha", alpha, least=DELTAS[0]),
        at=None if at is None else _share("at", at),
        power=USUAL_POWER if power is None else _share("power", power),
        models=models,
    )
    _check(scenario, solve)
    return Plan.showing(make_plan(scenario, solve))


def _unknown(given: dict[str, float | None], solve: str | None) -> str:
    missing = [name for name, value in given.items() if value is None]
    if solve is None and missing[:2] == ["rows", "n"] and "budget" not in missing:
        solve = "n"
    solve = solve or (missing[0] if missing else "power")
    if solve not in QUANTITIES:
        raise RequestError(f"A plan solves for one of {', '.join(QUANTITIES)}, not {solve!r}.")
    if solve != "power" and solve not in missing:
        raise RequestError(f"To solve for {solve}, leave it out.")
    if "n" in missing and (solve != "n" or {"rows", "budget"} <= set(missing)):
        raise RequestError(
            "Give n, the training size that the certificate is about. "
            "Or give the rows of your table, to find the largest n that they allow."
        )
    if solve in ("power", "delta") and {"rows", "budget"} <= set(missing):
        raise RequestError(f"To solve for {solve}, give the rows or the budget.")
    return solve


def _check(scenario: Scenario, solve: str) -> None:
    delta, at = scenario.delta, scenario.instability
    if scenario.power <= scenario.alpha:
        raise RequestError(
            f"The target power must be above alpha = {scenario.alpha:g}, which a coin flip has with no data."
        )
    if 0 < delta < DELTAS[0]:
        raise RequestError(f"A plan needs delta to be 0 or at least {DELTAS[0]:g}, not {delta:g}.")
    if solve != "delta" and at > delta:
        raise RequestError(
            f"An algorithm with true instability {at:g} is not stable at delta = {delta:g}, and no valid "
            "test should certify it. Give an `at` below delta."
        )
    if solve not in ("delta", "power") and NEAREST * delta < at < delta:
        raise RequestError(f"A plan needs `at` to be at most {NEAREST:.1%} of delta, not {at!r}.")
    evolve(scenario, at=0.0).ceiling()  # checks `models`


def _either(name: str, value: float | None, alias: str, other: float | None) -> float | None:
    if value is not None and other is not None:
        raise RequestError(f"{name} and {alias} are the same quantity. Give one of them.")
    return other if value is None else value


def _limit(name: str, value: float | None) -> float:
    is_endless = value is None or (isinstance(value, Real) and value == math.inf)
    return math.inf if is_endless else _count(name, value)


def _count(name: str, value: Any, least: int = 0) -> int:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= MOST or value % 1:
        if hasattr(value, "shape") and value.shape:
            raise RequestError(f"{name} is a count. For a table X, give {name}=len(X).")
        raise RequestError(f"{name} must be a whole number from {least} to 10^18, not {value!r:.60}.")
    return int(value)


def _share(name: str, value: object, least: float = 0) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < 1:
        raise RequestError(f"{name} must be at least {least:g} and below 1, not {value!r}.")
    return float(value)
