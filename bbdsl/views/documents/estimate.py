"""Estimates from reused rows. Nothing here may look like a certificate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np
from attrs import evolve

from bbdsl.claims.measures import Absolute
from bbdsl.phrases import counted, number
from bbdsl.results.estimate import Estimate, EstimateAtN
from bbdsl.views.chart import Axis, Chart, Line, Mark, Points, Ranges, Rule
from bbdsl.views.document import Banner, Block, Document, Section, Text, bulleted
from bbdsl.views.documents import claims, fits, moves

_NO_GUARANTEE = (
    "These are estimates, with no guarantee: every trial reuses the same rows, so a rare row that the "
    "table lacks can make the truth far worse."
)


def document(estimate: Estimate) -> Document:
    facts = estimate.facts
    usage = Text(f"{fits.usage(estimate.used, in_rows=True)}. Seed {facts.seed}.")
    findings = [bulleted(f"At n = {at_n.n:,}", _findings(estimate, at_n)) for at_n in estimate.sizes.values()]
    advice = [bulleted("Keep in mind", caveats(estimate)), bulleted("Next", [claims.TO_THE_TABLE])]

    def body() -> Iterator[Block]:
        yield fits.identity(facts, [("Table", fits.shape(facts.rows, facts))])
        yield Section("How the predictions moved", [*_charts(estimate), *findings, usage], estimate=True)
        yield from advice

    return Document(
        f"Stability estimate: {facts.algorithm}",
        Banner("plain", "An estimate, not a certificate", _NO_GUARANTEE),
        [usage, *findings, *advice],
        lambda: _data(estimate),
        body,
        lambda: [fits.all_parameters(facts)],
    )


def caveats(estimate: Estimate) -> list[str]:
    """Each once. One that holds at only some n says which."""
    found = {
        n: list(fits.fit_caveats(estimate.facts, at_n.record, estimate.reproducible))
        for n, at_n in estimate.sizes.items()
    }
    labelled = (
        line if all(line in others for others in found.values()) else f"For n = {n:,}: {line}"
        for n, lines in found.items()
        for line in lines
    )
    return [*dict.fromkeys(labelled), *fits.warning_lines(_warnings(estimate))]


def _warnings(estimate: Estimate) -> Counter[str]:
    return sum((Counter(at_n.record.warnings) for at_n in estimate.sizes.values()), Counter[str]())


def _findings(estimate: Estimate, at_n: EstimateAtN) -> Iterator[str]:
    facts = estimate.facts
    if estimate.epsilon is not None:
        move = claims.compared(facts.output, facts.algorithm), facts.output, estimate.epsilon
        if at_n.instability == 0:
            yield f"In no trial did dropping a row {' '.join(Absolute().phrase(*move))}."
        else:
            yield (
                f"Dropping a row {claims.event(Absolute(), *move)} with chance about {at_n.instability:.2g} "
                f"(± {at_n.standard_error:.1g} from reshuffling alone)."
            )
    if facts.output != "labels":
        exceeded = moves.three_digits(at_n.epsilon_at_delta)
        yield f"A share δ = {estimate.delta:g} of moves exceed about ε = {exceeded}."
        yield moves.quantiles(at_n.moves)
        if at_n.n == max(estimate.sizes):
            yield from moves.largest_lines(at_n.moves)
    yield f"Each pair of fits was compared at {counted(at_n.points, 'point')}."


def _charts(estimate: Estimate) -> Iterator[Chart]:
    has_curve = estimate.facts.output != "labels"
    if has_curve:
        yield _curve(estimate)
    if len(estimate.sizes) > 1 or not has_curve:
        yield _against_n(estimate)


def _curve(estimate: Estimate) -> Chart:
    """For the largest n and, to compare it with, the smallest."""
    by_n, delta = estimate.sizes, estimate.delta
    largest, smallest = by_n[max(by_n)], by_n[min(by_n)]
    right = 1.15 * max(moves.far_move(at_n.moves.distances, delta) for at_n in (largest, smallest)) or 1.0
    grid = np.linspace(0, right, 120)
    shares = moves.shares_above([largest.moves.distances], grid)
    marks: list[Mark] = [Line(f"n = {largest.n:,}", grid, shares)]
    if smallest is not largest:
        shares = moves.shares_above([smallest.moves.distances], grid)
        marks.append(Line(f"n = {smallest.n:,}", grid, shares, "aside", "dashed"))
    if estimate.epsilon is not None and estimate.epsilon <= right:
        marks.append(Rule(f"ε = {number(estimate.epsilon)}", estimate.epsilon, "limit", upright=True))
    caption = "The share of predictions that moved by more than ε when a row was dropped."
    chart = moves.curve_chart(caption, marks, delta, Axis("ε", 0, right), 2 * (largest.instability or 0))
    return evolve(chart, estimate=True)


def _against_n(estimate: Estimate) -> Chart:
    ns, by_n = list(estimate.sizes), estimate.sizes.values()
    along = Axis("training rows, n", log=max(ns) >= 10 * min(ns), whole=True)
    if estimate.epsilon is None:
        found = [at_n.epsilon_at_delta for at_n in by_n]
        caption = f"The move that a share δ = {estimate.delta:g} of predictions exceeded."
        marks: list[Mark] = [Line("", ns, found, style="dots")]
        return Chart("ε against n", caption, along, Axis("ε", low=0), marks, estimate=True)
    means = np.array([at_n.instability for at_n in by_n], float)
    errors = 2 * np.array([at_n.standard_error for at_n in by_n], float)
    marks = [
        Points("estimate", ns, means),
        Ranges("± 2 standard errors", ns, np.maximum(0, means - errors), means + errors),
        Rule(f"δ = {estimate.delta:g}", estimate.delta),
    ]
    caption = (
        "The standard error is the noise from reshuffling this table, not the error of the table itself."
    )
    return Chart("δ* against n", caption, along, Axis("chance of a move", low=0), marks, estimate=True)


def _data(estimate: Estimate) -> dict[str, object]:
    by_n = [
        {
            "n": at_n.n,
            "instability": at_n.instability,
            "standard_error": at_n.standard_error,
            "epsilon_at_delta": at_n.epsilon_at_delta,
            "points": at_n.points,
            "moves": moves.moves_data(at_n.moves),
        }
        for at_n in estimate.sizes.values()
    ]
    return {
        "guarantee": None,
        "note": _NO_GUARANTEE,
        "epsilon": estimate.epsilon,
        "delta": estimate.delta,
        "estimates": by_n,
        "used": estimate.used,
        "caveats": caveats(estimate),
        "next_steps": [claims.TO_THE_TABLE],
        "warnings": _warnings(estimate),
        "reproducible": estimate.reproducible,
        **fits.provenance_data(estimate.facts),
    }
