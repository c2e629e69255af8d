"""An analysis as the text that `bbdsl check` prints."""

from __future__ import annotations

import math
from collections.abc import Iterator

from bbdsl.analysis.result import Analysis
from bbdsl.diagnostics.render import printable, render


def headline(analysis: Analysis) -> str:
    errors = len(analysis.errors)
    if analysis.validity is None or analysis.program is None:
        return f"{errors} error{'s' * (errors != 1)}."
    alpha = float(analysis.program.claim.alpha)
    return {
        "proved": f"proved. A false certificate has chance at most {alpha:g}.",
        "refuted": f"refuted. A false certificate can have chance {analysis.size or 0:.4g}, above {alpha:g}.",
        "unproved": "unproved. It may give false certificates; `bbdsl audit` searches for one.",
    }[analysis.validity]


def facts(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """The figures of an analysis, each with its heading."""
    program, cost, power = analysis.program, analysis.cost, analysis.power
    if program is None or cost is None or power is None:
        return
    claim = program.claim
    yield (
        "claim",
        f"n = {claim.n:,}, ε = {claim.epsilon:g}, δ = {float(claim.delta):g}, α = {float(claim.alpha):g}",
    )
    if analysis.alpha_spent is not None:
        yield "spends", f"{analysis.alpha_spent:.6g} of the validity budget"
    if analysis.size is not None:
        yield "size", f"{analysis.size:.6g} exactly, approached at δ* = {analysis.size_at:.4g}"
    fits, train, points, labeled, unlabeled = (
        "unlimited" if amount == math.inf else f"{amount:,}" for amount in cost
    )
    yield "cost", f"at most {fits} fits, {train} training rows and {points} evaluation points"
    yield (
        "rows",
        (
            f"at most {labeled} of {program.resources.labeled:,} labelled, {unlabeled} of "
            f"{program.resources.unlabeled:,} unlabelled"
        ),
    )
    theorem = power.theorem
    terms = ", ".join(f"{name} {term:.4g}" for name, term in theorem.terms.items())
    yield "power", f"when δ* = {power.at:g}"
    yield "  any test", f"≤ {theorem.ceiling:.4g} (Theorem {theorem.theorem}: α × the least of {terms})"
    if theorem.ceiling < 1:
        yield "", f"`{theorem.binding}` binds: relax it with {theorem.relaxed_by}"
    yield (
        "  this test",
        f"≤ {power.declared.ceiling:.4g} with what it can use"
        + " (if it were valid)" * (not analysis.proved),
    )
    if power.exact is not None:
        yield "  exact", f"{power.exact:.4g}, from {power.expected_fits:,.1f} fits on average"
    for advice in analysis.advice:
        yield "advice", advice


def summarize(analysis: Analysis) -> str:
    lines = [
        f"{printable(analysis.origin)}: {headline(analysis)}",
        *(f"  {name:<12} {text}" for name, text in facts(analysis)),
    ]
    diagnostics = render(analysis.diagnostics, analysis.source, analysis.origin)
    return "\n\n".join(filter(None, [diagnostics, "\n".join(lines)]))
