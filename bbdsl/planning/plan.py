"""Given all but one of rows, budget, n, δ and power: the last."""

from __future__ import annotations

import math
from collections.abc import Mapping

from attrs import frozen

from bbdsl.planning import answers
from bbdsl.planning.answers import Answer
from bbdsl.planning.scenario import BETTING, BINOMIAL, CEILING, EMPTY_DELTA, Scenario
from bbdsl.planning.table_plan import TablePlan, plan_table
from bbdsl.stats.ceiling import Ceiling

# With δ* nearer to δ than this, the power has too many teeth to follow quickly.
NEAREST = 0.995


@frozen
class Plan:
    """`plan["ceiling"]` and `plan["std:binomial"]` are answers for the quantity `solved`.

    `scenario` holds the other quantities. Where they fall short of the target power, `alternatives` has,
    for each one that could mend that alone, its new value and the script to run. All of that is about the
    population. Where the rows are given, `table` has the cost of certifying their own model instead.
    """

    solved: str
    scenario: Scenario
    answers: Mapping[str, Answer]
    falls_short: bool
    alternatives: Mapping[str, tuple[float, str]]
    table: TablePlan | None

    def __getitem__(self, test: str) -> Answer:
        return self.answers[test]

    @property
    def ceiling(self) -> Ceiling | None:
        """The theorem's terms at the ceiling's answer, where it has one."""
        value = self[CEILING].value
        return None if value is None else self.scenario.with_value(self.solved, value).ceiling()


def make_plan(scenario: Scenario, unknown: str) -> Plan:
    found = answers.powers(scenario) if unknown == "power" else answers.solve(scenario, unknown)
    falls_short = not any(_serves(scenario, unknown, found[script].value) for script in (BETTING, BINOMIAL))
    alternatives = _alternatives(scenario, unknown) if falls_short else {}
    return Plan(unknown, scenario, found, falls_short, alternatives, plan_table(scenario))


def _serves(scenario: Scenario, name: str, value: float | None) -> bool:
    if value is None:
        return False
    if name == "power":
        return value >= scenario.power
    return name != "delta" or value < EMPTY_DELTA


def _alternatives(scenario: Scenario, unknown: str) -> dict[str, tuple[float, str]]:
    """With the unknown at its easiest, or for δ at its default."""
    names = [name for name in ("n", "rows", "budget", "delta") if getattr(scenario, name) < math.inf]
    if scenario.instability > NEAREST * scenario.delta:
        names = ["delta"] if min(scenario.rows, scenario.budget) < math.inf else []
    found = {name: answers.recommend(scenario, name) for name in names if name != unknown}
    return {name: way for name, way in found.items() if way and _serves(scenario, name, way[0])}
