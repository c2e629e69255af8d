"""Power under the ceiling, for a script and for a plan."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bbdsl.checker.sources import read_script
from bbdsl.planning.analysis import Analysis
from bbdsl.planning.plan import Plan
from bbdsl.planning.setting import BETTING, BINOMIAL, KIM_BARBER, MOST
from bbdsl.stats.design import betting_power, steady_wins
from bbdsl.views.drawing import BLUE, GREY, INK, ORANGE, Chart

_TITLE = "Power under the ceiling"
_BAND: dict[str, Any] = {"color": BLUE, "alpha": 0.3, "lw": 1}
_LABELS = {"rows": "labelled rows", "budget": "training budget, in rows", "n": "n", "delta": "δ"}


def script_power(analysis: Analysis) -> Chart:
    program, power, power_at = analysis.program, analysis.power, analysis.power_at
    if program is None or power is None or power_at is None:
        return Chart(_TITLE, "A script with errors has no power figures.")
    delta, alpha, theorem = float(program.claim.delta), float(program.claim.alpha), power.theorem
    if delta == 0:
        return Chart(_TITLE, f"At δ = 0 no valid test has power above α = {alpha:g}.")
    binding = theorem.binding if theorem.terms[theorem.binding] < np.inf else "no term"
    simulated = analysis.proved and analysis.source == read_script(BETTING)

    def draw(axes: Axes) -> None:
        rates = np.linspace(0, delta, 81)
        powers = [power_at(rate) for rate in rates.tolist()]
        ceilings, declared = [p.theorem.ceiling for p in powers], [p.declared.ceiling for p in powers]
        axes.plot(rates, ceilings, color=INK, label=f"ceiling: {binding} binds")
        if not np.allclose(ceilings, declared, atol=0.005):
            axes.plot(rates, declared, "--", color=GREY, label="ceiling for what it can use")
        if power.exact is not None:
            axes.plot(rates, [p.exact or 0 for p in powers], color=BLUE, lw=2, label="this script, exact")
        elif simulated:
            trials, few = program.evidence[0].trials, rates[:-1:8]
            cases = [betting_power(trials, program.claim.alpha, program.claim.delta, r) for r in few.tolist()]
            steady = [steady_wins(trials, alpha, delta, rate) for rate in rates.tolist()]
            band = _band(rates, [*few, delta], [*cases, (0, alpha)], steady)
            axes.fill_between(rates, *np.minimum(band, declared), **_BAND, label="this script, estimated")
        axes.axhline(alpha, color=ORANGE, ls=":", label=f"α = {alpha:g}")
        axes.set(xlabel="true instability δ*", ylabel="chance to certify", xlim=(0, delta), ylim=(0, 1.04))

    caption = (
        f"No valid test with these rows and budgets passes the ceiling of Theorem {theorem.theorem}. "
        f"At δ* = {power.at:g} it is {theorem.ceiling:.3g}."
    )
    if not analysis.proved:
        caption += " This script is not proved, so the ceiling need not bind it."
    if simulated:
        caption += " The band runs from the worst algorithm with that δ* to the best."
    elif power.exact is None:
        caption += " This script's own power has no exact figure."
    return Chart(_TITLE, caption, draw)


def plan_power(plan: Plan) -> Chart:
    setting = plan.setting
    name = plan.solved if plan.solved != "power" else "rows" if setting.rows < np.inf else "budget"

    def draw(axes: Axes) -> None:
        values = _range(plan, name)
        settings = [evolve(setting, **{name: value}) for value in values]
        axes.plot(values, [s.ceiling().ceiling for s in settings], color=INK, label="ceiling")
        few = np.unique(np.linspace(0, len(values) - 1, 12).astype(int))
        cases, steady = (
            [settings[i].betting_range() for i in few],
            [s.steady_betting_wins() for s in settings],
        )
        band = _band(values, [values[i] for i in few], cases, steady)
        axes.fill_between(values, *band, **_BAND, label=f"{BETTING}, worst to best")
        axes.plot(values, [s.exact_power(KIM_BARBER) for s in settings], "--", color=GREY, label=KIM_BARBER)
        axes.plot(values, [s.exact_power(BINOMIAL) for s in settings], color=ORANGE, lw=1, label=BINOMIAL)
        axes.axhline(setting.power, color=INK, ls=":", lw=1, label=f"target {setting.power:g}")
        if plan.solved == "power":
            axes.axvline(getattr(setting, name), color=BLUE, label="at hand")
        axes.set(xlabel=_LABELS[name], ylabel="chance to certify", xlim=(0, values[-1]), ylim=(0, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=name != "delta"))
        axes.xaxis.set_major_formatter("{x:,.7g}")

    truth = "δ/2" if name == "delta" and setting.at is None else f"{setting.instability:g}"
    return Chart(f"Power when δ* = {truth}", "", draw)


def _band(values: Any, few: list[Any], cases: list[tuple[float, float]], steady: list[bool]) -> Any:
    """Between the power on steady blocks, which is 0 or 1, and the other end of the few simulated cases."""
    erratic = np.interp(values, few, [low if high == 1 else high for low, high in cases])
    return np.minimum(erratic, steady), np.maximum(erratic, steady)


def _range(plan: Plan, name: str) -> list[Any]:
    """Values from near 0 to a little past every answer."""
    setting = plan.setting
    if plan.solved == "power":
        # The Binomial test needs about 20/δ blocks where δ* is δ/2.
        blocks = 20 / max(setting.delta, 1e-9) * (setting.n + 1) * (1 + (name == "budget"))
        marks = [getattr(setting, name), blocks]
    else:
        marks = [
            value for answer in plan.answers.values() for value in (answer.value, answer.lasting) if value
        ]
    if name == "delta":
        lowest = setting.at or 0
        values = np.linspace(lowest, min(0.999, 1.25 * max(marks, default=1)), 201)[1:].tolist()
        return [max(lowest, float(f"{value:.4g}")) for value in values]
    top = 1.25 * max(marks, default=8 if name == "n" else 200 * setting.n)
    return sorted({min(MOST, max(1, int(value))) for value in np.linspace(1, top + 1, 200)})
