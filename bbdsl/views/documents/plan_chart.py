"""A plan's chart: each standard test's power under the ceiling, along the quantity that was solved for."""

from __future__ import annotations

import math

import numpy as np

from bbdsl.planning.plan import Plan
from bbdsl.planning.scenario import BETTING, BINOMIAL, KIM_BARBER, MOST, Scenario
from bbdsl.views.chart import Axis, Chart, Line, Mark, Ranges, Rule

_LABELS = {"rows": "labelled rows", "budget": "training budget, in rows", "n": "n", "delta": "δ"}
_POINTS, _SIMULATED_POINTS = 100, 12


def power_chart(plan: Plan) -> Chart:
    scenario, name = plan.scenario, plan.solved
    if name == "power":
        name = "rows" if scenario.rows < math.inf else "budget"
    values = _values(plan, name)
    cases = [scenario.with_value(name, value) for value in values]
    marks: list[Mark] = [
        Line("ceiling", values, [case.ceiling().ceiling for case in cases], "limit"),
        _betting_band(values, cases),
        Line(KIM_BARBER, values, [case.exact_power(KIM_BARBER) for case in cases], "aside", "dashed"),
        Line(BINOMIAL, values, [case.exact_power(BINOMIAL) for case in cases], "aside"),
        Rule(f"target {scenario.power:g}", scenario.power),
    ]
    if plan.solved == "power":
        marks.append(Rule("at hand", getattr(scenario, name), "main", upright=True))
    truth = "δ/2" if name == "delta" and scenario.at is None else f"{scenario.instability:g}"
    along = Axis(_LABELS[name], 0, values[-1], whole=name != "delta")
    return Chart(f"Power when δ* = {truth}", "", along, Axis("chance to certify", 0, 1.04), marks)


def _betting_band(values: list[float], cases: list[Scenario]) -> Ranges:
    """Between the power on steady blocks, which is 0 or 1, and that on erratic ones at a few values."""
    few = np.unique(np.linspace(0, len(values) - 1, _SIMULATED_POINTS).astype(int)).tolist()
    ranges = [cases[place].betting_range() for place in few]
    simulated = [worst if best == 1 else best for worst, best in ranges]
    erratic = np.interp(values, [values[place] for place in few], simulated)
    steady = [case.steady_betting_wins() for case in cases]
    low, high = np.minimum(erratic, steady), np.maximum(erratic, steady)
    return Ranges(f"{BETTING}, worst to best", values, low, high, band=True)


def _values(plan: Plan, name: str) -> list[float]:
    """From near 0 to a little past every answer."""
    scenario = plan.scenario
    if plan.solved == "power":
        # The Binomial test needs about 20/δ blocks where δ* is δ/2, and fits each twice.
        rows = 20 / max(scenario.delta, 1e-9) * (scenario.n + 1)
        answers = [getattr(scenario, name), 2 * rows if name == "budget" else rows]
    else:
        answers = [value for each in plan.answers.values() for value in (each.value, each.lasting) if value]
    if name == "delta":
        lowest, highest = scenario.at or 0, min(0.999, 1.25 * max(answers, default=1))
        return [max(lowest, float(f"{value:.4g}")) for value in np.linspace(lowest, highest, _POINTS + 1)[1:]]
    top = 1.25 * max(answers, default=8 if name == "n" else 200 * scenario.n)
    return sorted({min(MOST, max(1, int(value))) for value in np.linspace(1, top + 1, _POINTS)})
