"""Given all but one of rows, budget, n, δ and power: the last."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from attrs import asdict, evolve, frozen

from bbdsl.errors import RequestError
from bbdsl.planning import solver
from bbdsl.planning.setting import BETTING, BINOMIAL, CEILING, DELTAS, EMPTY_DELTA, MOST, Setting
from bbdsl.planning.solver import Answer
from bbdsl.stats.ceiling import Ceiling
from bbdsl.stats.design import USUAL_POWER
from bbdsl.views import plan_wording
from bbdsl.views.shown import Viewable

QUANTITIES = ("rows", "budget", "n", "delta", "power")
# Nearer to δ than this, the power has too many teeth to follow quickly.
_NEAREST = 0.995


@frozen(repr=False)
class Plan(Viewable):
    """`plan["ceiling"]` and `plan["std:binomial"]` are answers for the quantity `solved`.

    `setting` holds the other quantities. Where they fall short of the target power, `alternatives` has,
    for each one that could mend that alone, its new value and the script to run.
    """

    solved: str
    setting: Setting
    answers: Mapping[str, Answer]
    falls_short: bool
    alternatives: Mapping[str, tuple[float, str]]

    def __getitem__(self, test: str) -> Answer:
        return self.answers[test]

    @property
    def ceiling(self) -> Ceiling | None:
        """The theorem's terms at the ceiling's answer, where it has one."""
        value: Any = self[CEILING].value
        return None if value is None else evolve(self.setting, **{self.solved: value}).ceiling()

    def to_dict(self) -> dict[str, Any]:
        given = asdict(self.setting) | {self.solved: None}
        if self.solved != "delta":
            given["at"] = self.setting.instability
        ceiling = self.ceiling
        return {
            "solved": self.solved,
            "given": {name: None if value == math.inf else value for name, value in given.items()},
            "target_power": self.setting.power,
            "ceiling": {"value": self[CEILING].value, "binding": ceiling and ceiling.binding},
            "tests": {name: asdict(answer) for name, answer in self.answers.items() if name != CEILING},
            "falls_short": self.falls_short,
            "alternatives": {
                name: {"value": value, "script": script}
                for name, (value, script) in self.alternatives.items()
            },
            "advice": plan_wording.advice(self),
        }

    def __repr__(self) -> str:
        return plan_wording.describe(self)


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
    """
    rows, budget = _either("rows", rows, "labeled", labeled), _either("budget", budget, "train", train)
    solve = _unknown({"rows": rows, "n": n, "power": power, "delta": delta, "budget": budget}, solve)
    setting = Setting(
        n=1 if n is None else _count("n", n, least=1),
        rows=math.inf if rows is None else _count("rows", rows, endless=True),
        unlabeled=_count("unlabeled", unlabeled),
        budget=math.inf if budget is None else _count("budget", budget, endless=True),
        eval=_count("eval", eval, endless=True),
        delta=0.1 if delta is None else _share("delta", delta),
        alpha=_share("alpha", alpha, least=DELTAS[0]),
        at=None if at is None else _share("at", at),
        power=USUAL_POWER if power is None else _share("power", power),
        models=models,
    )
    _check(setting, solve)
    answers = solver.powers(setting) if solve == "power" else solver.solve(setting, solve)
    falls_short = not any(_serves(setting, solve, answers[script].value) for script in (BETTING, BINOMIAL))
    return Plan(solve, setting, answers, falls_short, _alternatives(setting, solve) if falls_short else {})


def _unknown(given: dict[str, Any], solve: str | None) -> str:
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


def _check(setting: Setting, solve: str) -> None:
    delta, at = setting.delta, setting.instability
    if setting.power <= setting.alpha:
        raise RequestError(
            f"The target power must be above alpha = {setting.alpha:g}, which a coin flip has with no data."
        )
    if 0 < delta < DELTAS[0]:
        raise RequestError(f"A plan needs delta to be 0 or at least {DELTAS[0]:g}, not {delta:g}.")
    if solve != "delta" and at > delta:
        raise RequestError(
            f"An algorithm with true instability {at:g} is not stable at delta = {delta:g}, and no valid "
            "test should certify it. Give an `at` below delta."
        )
    if solve not in ("delta", "power") and _NEAREST * delta < at < delta:
        raise RequestError(f"A plan needs `at` to be at most {_NEAREST:.1%} of delta, not {at!r}.")
    evolve(setting, at=0.0).ceiling()  # checks `models`


def _serves(setting: Setting, name: str, value: float | None) -> bool:
    if value is None:
        return False
    return {"power": value >= setting.power, "delta": value < EMPTY_DELTA}.get(name, True)


def _alternatives(setting: Setting, solve: str) -> dict[str, tuple[float, str]]:
    """With the quantity that was solved for at its easiest, or for δ at its default."""
    names = [name for name in ("n", "rows", "budget", "delta") if getattr(setting, name) < math.inf]
    if setting.instability > _NEAREST * setting.delta:
        names = ["delta"] if min(setting.rows, setting.budget) < math.inf else []
    found = {name: solver.recommend(setting, name) for name in names if name != solve}
    return {name: way for name, way in found.items() if way and _serves(setting, name, way[0])}


def _either(name: str, value: float | None, alias: str, other: float | None) -> float | None:
    if value is not None and other is not None:
        raise RequestError(f"{name} and {alias} are the same quantity. Give one of them.")
    return other if value is None else value


def _count(name: str, value: Any, least: int = 0, endless: bool = False) -> Any:
    number = isinstance(value, Real) and not isinstance(value, bool)
    if number and endless and value == math.inf:
        return math.inf
    if not number or not least <= value <= MOST or value % 1:
        raise RequestError(f"{name} must be a whole number from {least} to 10^18, not {value!r}.")
    return int(value)


def _share(name: str, value: Any, least: float = 0) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < 1:
        raise RequestError(f"{name} must be at least {least:g} and below 1, not {value!r}.")
    return float(value)
