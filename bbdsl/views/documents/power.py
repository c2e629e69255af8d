"""A script's power, under the ceiling where its claim has one."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bbdsl.planning.analysis import Analysis
from bbdsl.planning.power import Power, PowerCurve
from bbdsl.views.chart import Axis, Chart, Line, Mark, Ranges, Rule
from bbdsl.views.document import Facts, Section

_TITLE = "Power under the ceiling"
# Each of these is a simulation.
_ESTIMATED_POINTS = 7


def power_section(analysis: Analysis) -> Section:
    return Section("Power", [_chart(analysis), Facts(list(power_facts(analysis)))])


def power_facts(analysis: Analysis) -> Iterator[tuple[str, str]]:
    power, is_valid = analysis.power, analysis.validity in ("proved", None)
    if power is None:
        return
    yield "power", f"the chance to certify when δ* = {power.at:g}"
    yield from _ceiling_facts(power)
    if power.declared and power.declared.ceiling < 1 and power.refits is None:
        proviso = "" if is_valid else " (if it were valid)"
        yield "  this test", f"≤ {power.declared.ceiling:.4g} with what it can use{proviso}"
    if power.exact is not None:
        yield "  exact", f"{power.exact:.4g}, from {power.expected_fits:,.1f} fits on average"
    elif found := power.estimate:
        cases = f"{found.steady:.2f} if every trial shows δ*, {found.all_or_nothing:.2f} if each is 0 or 1"
        yield "  estimate", f"{found.worst:.2f} to {found.best:.2f} (± {found.margin:.2f}): {cases}"
        if analysis.proof and analysis.proof.clean - analysis.unbiased:
            yield "", "it observes more than the share that moved, so its real power may be lower"
    elif is_valid:
        yield "  exact", "not known for this script; `Test.simulate` measures it for your algorithm"
    for advice in analysis.advice:
        yield "advice", advice


def _ceiling_facts(power: Power) -> Iterator[tuple[str, str]]:
    limit = power.theorem
    if limit is None:
        yield "  any test", "no ceiling is known for this claim"
    elif power.at > limit.at:
        yield "  any test", f"≤ {limit.ceiling:.4g} if it is valid, since δ* is above δ"
    elif limit.theorem is None:
        yield "  any test", f"≤ {limit.ceiling:.4g} with as many refits as this script can make"
        if power.fewest_refits:
            still, usual = power.fewest_refits
            yield "", f"none can do with under {still:,} refits, or under {usual:,} for power 0.8 at this δ*"
    elif limit.ceiling < 1:
        terms = ", ".join(f"{name} {term:.4g}" for name, term in limit.terms.items())
        yield "  any test", f"≤ {limit.ceiling:.4g} (Theorem {limit.theorem}: α × the least of {terms})"
        yield "", f"`{limit.binding}` binds: relax it with {limit.relaxed_by}"
    else:
        yield "  any test", f"≤ 1: with these rows and budgets, Theorem {limit.theorem} sets no limit"


def _chart(analysis: Analysis) -> Chart:
    program, power = analysis.program, analysis.power
    if program is None or power is None:
        return Chart(_TITLE, "A script with errors has no power figures.")
    delta, alpha = float(program.claim.delta), float(program.claim.alpha)
    if delta == 0:
        return Chart(_TITLE, f"At δ = 0 no valid test that samples has power above α = {alpha:g}.")
    marks = list(_ceilings_and_exact(power, delta))
    if power.estimate:
        marks.append(_estimated(power.curve, delta))
    return Chart(
        _TITLE if power.theorem else "Power",
        " ".join(_caption(power, analysis.proved)),
        Axis("true instability δ*", 0, delta),
        Axis("chance to certify", 0, 1.04),
        [*marks, Rule(f"α = {alpha:g}", alpha)] if marks else [],
    )


def _ceilings_and_exact(usual: Power, delta: float) -> Iterator[Mark]:
    rates, limit = np.linspace(0, delta, 81), usual.theorem
    powers = [usual.curve.power(rate) for rate in rates.tolist()]
    if limit:
        ceilings = [power.theorem.ceiling if power.theorem else 1 for power in powers]
        declared = [power.declared.ceiling if power.declared else 1 for power in powers]
        binding = limit.binding if limit.terms[limit.binding] < math.inf else "no term"
        yield Line(f"ceiling: {binding} binds" if limit.theorem else "ceiling", rates, ceilings, "limit")
        if not np.allclose(ceilings, declared, atol=0.005):
            yield Line("ceiling for what it can use", rates, declared, "aside", "dashed")
    if usual.exact is not None:
        yield Line("this script, exact", rates, [power.exact or 0 for power in powers])


def _estimated(curve: PowerCurve, delta: float) -> Ranges:
    # Power falls steeply just before δ, so the points crowd there.
    rates = delta * np.sin(np.linspace(0, np.pi / 2, _ESTIMATED_POINTS))
    found = {rate: cases for rate in rates.tolist() if (cases := curve.estimate(rate))}
    worst, best = [cases.worst for cases in found.values()], [cases.best for cases in found.values()]
    return Ranges("this script, estimated", list(found), worst, best, band=True)


def _caption(power: Power, is_proved: bool) -> Iterator[str]:
    if power.theorem:
        yield "No valid test with as many rows and fits passes the ceiling."
        if power.theorem.theorem:
            yield "It is from Luo and Barber, “Is Algorithmic Stability Testable?”, arXiv 2405.15107."
        if not is_proved:
            yield "This script is not proved, so the ceiling need not bind it."
    if power.estimate:
        yield "The band is simulated. It runs from the worst algorithm tried with that δ* to the best."
