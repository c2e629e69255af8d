"""An analysis as the text that `bbdsl check` prints."""

from __future__ import annotations

import math
from collections.abc import Iterator

from bbdsl.diagnostics.render import printable, render
from bbdsl.planning.analysis import Analysis, Power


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
    yield from _power(power, is_valid=analysis.validity in ("proved", None))
    for advice in analysis.advice:
        yield "advice", advice


def _power(power: Power, is_valid: bool) -> Iterator[tuple[str, str]]:
    theorem, declared = power.theorem, power.declared.ceiling
    terms = ", ".join(f"{name} {term:.4g}" for name, term in theorem.terms.items())
    yield "power", f"the chance to certify when δ* = {power.at:g}"
    if power.at > theorem.at:
        yield "  any test", f"≤ {theorem.ceiling:.4g} if it is valid, since δ* is above δ"
    elif theorem.ceiling < 1:
        yield "  any test", f"≤ {theorem.ceiling:.4g} (Theorem {theorem.theorem}: α × the least of {terms})"
        yield "", f"`{theorem.binding}` binds: relax it with {theorem.relaxed_by}"
    else:
        yield "  any test", f"≤ 1: with these rows and budgets, Theorem {theorem.theorem} sets no limit"
    if declared < 1:
        yield "  this test", f"≤ {declared:.4g} with what it can use" + " (if it were valid)" * (not is_valid)
    if power.exact is not None:
        yield "  exact", f"{power.exact:.4g}, from {power.expected_fits:,.1f} fits on average"
    elif is_valid:
        yield "  exact", "not known for this script; `Test.simulate` measures it for your algorithm"


def summarize(analysis: Analysis) -> str:
    lines = [
        f"{printable(analysis.origin)}: {headline(analysis)}",
        *(f"  {name:<12} {text}" for name, text in facts(analysis)),
    ]
    diagnostics = render(analysis.diagnostics, analysis.source, analysis.origin)
    return "\n\n".join(filter(None, [diagnostics, "\n".join(lines)]))
