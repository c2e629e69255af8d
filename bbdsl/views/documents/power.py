"""A script's power, under the ceiling where its claim has one."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bbdsl.planning.analysis import Analysis
from bbdsl.stats.ceiling import Ceiling
from bbdsl.views.chart import Axis, Band, Chart, Line, Mark, Rule
from bbdsl.views.document import Block, Section, Table

_TITLE = "Power under the ceiling"
_TERMS = {
    "compute": "the training budget",
    "y_samples": "the labelled rows",
    "x_samples": "all rows, in training",
    "eval": "all rows, in training or as evaluation points",
}
# Each of these is a simulation.
_ESTIMATED_POINTS = 7


def power_section(analysis: Analysis) -> Section:
    blocks: list[Block] = [power_chart(analysis)]
    ceiling = analysis.power and analysis.power.theorem
    if ceiling and ceiling.theorem is not None:
        blocks.append(_terms(ceiling))
    return Section("Power", blocks)


def power_chart(analysis: Analysis) -> Chart:
    program, power = analysis.program, analysis.power
    if program is None or power is None:
        return Chart(_TITLE, "A script with errors has no power figures.")
    delta, alpha = float(program.claim.delta), float(program.claim.alpha)
    if delta == 0:
        return Chart(_TITLE, f"At δ = 0 no valid test that samples has power above α = {alpha:g}.")
    marks = [*_ceilings_and_exact(analysis, delta), *_estimated(analysis, delta)]
    return Chart(
        _TITLE if power.theorem else "Power",
        " ".join(_caption(analysis)),
        Axis("true instability δ*", 0, delta),
        Axis("chance to certify", 0, 1.04),
        [*marks, Rule(f"α = {alpha:g}", alpha)] if marks else [],
    )


def _ceilings_and_exact(analysis: Analysis, delta: float) -> Iterator[Mark]:
    assert analysis.power is not None
    rates, limit = np.linspace(0, delta, 81), analysis.power.theorem
    powers = [power for rate in rates.tolist() if (power := analysis.power_at(rate))]
    if limit:
        ceilings = [power.theorem.ceiling if power.theorem else 1 for power in powers]
        declared = [power.declared.ceiling if power.declared else 1 for power in powers]
        binding = limit.binding if limit.terms[limit.binding] < math.inf else "no term"
        yield Line(f"ceiling: {binding} binds" if limit.theorem else "ceiling", rates, ceilings, "limit")
        if not np.allclose(ceilings, declared, atol=0.005):
            yield Line("ceiling for what it can use", rates, declared, "aside", "dashed")
    if analysis.power.exact is not None:
        yield Line("this script, exact", rates, [power.exact or 0 for power in powers])


def _estimated(analysis: Analysis, delta: float) -> Iterator[Mark]:
    assert analysis.power is not None
    if analysis.power.estimate is None:
        return
    # Power falls steeply just before δ, so the points crowd there.
    rates = delta * np.sin(np.linspace(0, np.pi / 2, _ESTIMATED_POINTS))
    found = {rate: cases for rate in rates.tolist() if (cases := analysis.estimate_at(rate))}
    worst, best = [cases.worst for cases in found.values()], [cases.best for cases in found.values()]
    yield Band("this script, estimated", list(found), worst, best)


def _caption(analysis: Analysis) -> Iterator[str]:
    assert analysis.power is not None
    power, limit = analysis.power, analysis.power.theorem
    if limit is None:
        yield "No ceiling is known for this claim."
    else:
        if limit.theorem is None:
            yield "No valid test with as many refits passes the ceiling."
        else:
            yield f"No valid test with these rows and budgets passes the ceiling of Theorem {limit.theorem}."
        yield f"At δ* = {power.at:g} it is {limit.ceiling:.3g}."
        if not analysis.proved:
            yield "This script is not proved, so the ceiling need not bind it."
    if power.estimate is not None:
        yield "The band is simulated. It runs from the worst algorithm tried with that δ* to the best."
    elif power.exact is None:
        yield "This script's own power has no exact figure."


def _terms(ceiling: Ceiling) -> Table:
    rows = [
        (
            f"`{name}`",
            f"{_TERMS[name]} (binds)" if name == ceiling.binding and term < math.inf else _TERMS[name],
            f"{term:.4g}" if term < math.inf else "∞",
        )
        for name, term in ceiling.terms.items()
    ]
    note = "The ceiling is α times the least term, and at most 1."
    if ceiling.ceiling < 1:
        note += f" To raise it takes {ceiling.relaxed_by}."
    note += " Luo and Barber, “Is Algorithmic Stability Testable?”, arXiv 2405.15107."
    return Table(["Term", "Set by", f"At δ* = {ceiling.at:g}"], rows, "llr", note)
