"""The ε–δ curve of a run."""

from __future__ import annotations

import math

import numpy as np

from bbdsl.checker.program import EvidenceDeclaration
from bbdsl.checker.sources import read_script, standard_scripts
from bbdsl.phrases import number
from bbdsl.results.run import RunResult
from bbdsl.stats import bounds
from bbdsl.stats.evidence import two_sided
from bbdsl.views.chart import Axis, Chart, Line, Mark, Points
from bbdsl.views.documents.moves import CURVE, curve_chart, far_move, shares_above

# The bound tests every pair of ε and δ, so it reads no more trials than this.
_BOUND_TRIALS = 2_000


def has_bound(result: RunResult) -> bool:
    """Whether each trial's recorded distances are surely its own clean ones, and so speak of every ε."""
    is_clean = result.analysis.proved and not result.breach and not result.record.bounds_are_doubted
    if not is_clean or result.reproducible is False or result.evidence is None or not result.distances:
        return False
    if result.any_epsilon or result.test.source in map(read_script, standard_scripts()):
        return True
    trials = result.record.observations[result.evidence.variable.name]
    return all(len(trial.comparisons) == 1 for trial in trials if trial.comparisons is not None)


def curve(result: RunResult) -> Chart:
    if result.output == "labels":
        return Chart(CURVE, "Class labels differ or do not, so ε plays no part and there is no curve.")
    if result.moves is None:
        return Chart(CURVE, "The run recorded no distances. They come from calls of `unstable`.")
    trials = result.distances or [result.moves.sample]
    delta, epsilon = float(result.claim.delta), result.epsilon
    far = far_move(result.moves.sample, delta)
    # The claim is in view, unless it is so far out that the curve would vanish.
    in_view = epsilon is not None and epsilon < math.inf and (epsilon <= 20 * far or not far)
    claimed = [result.claim.epsilon] if in_view else []
    right = min(1e300, 1.15 * max([far, *claimed]) or 1.0)
    grid = np.linspace(0, right, 120)
    shares = shares_above(trials, grid)
    marks: list[Mark] = [Line("estimate", grid, shares)]
    top = max(2 * (result.instability or 0), 1.3 * shares[-1])
    caption = "The estimate is the share of predictions that moved by more than ε. It has no guarantee."
    if result.evidence is None or not has_bound(result):
        caption += " This script's trials give no bound on it."
    elif result.exact_instability is not None and len(trials) == result.evidence.trials:
        marks = [Line("exact", grid, shares)]
        caption = "Every change was tried, so this is the true share of moves above each ε."
    else:
        epsilons, highs = _upper_bound(result, result.evidence, [right / 1.02, *claimed])
        marks.append(Line("upper bound, pointwise", epsilons, highs, "limit", "dots"))
        top = max(top, 1.5 * highs[-1])
        caption += f" {_about_the_bound(result, result.evidence.trials)}"
    if claimed:
        label = "certified claim" if result.certified else "claim, not certified"
        marks.append(Points(label, claimed, [delta], "target", filled=result.certified))
    return curve_chart(
        caption, marks, delta, Axis("ε", 0, right, percent=result.claim.measure.in_percent), top
    )


def _upper_bound(
    result: RunResult, evidence: EvidenceDeclaration, more: list[float]
) -> tuple[list[float], list[float]]:
    """Values of ε, these among them, and the upper bound on δ* at each."""
    kind, level, trials = two_sided(evidence.kind), result.claim.alpha, result.distances[:_BOUND_TRIALS]
    # A census counts each change that it has not seen as a move, so it must know of them all.
    planned = evidence.trials if kind.lists_changes else min(evidence.trials, _BOUND_TRIALS)
    found = bounds.curve(trials, planned, level, kind)
    for epsilon in more:
        high = bounds.smallest_delta(trials, planned, epsilon, level, kind)
        found[epsilon] = 1.0 if high is None else high
    return sorted(found), [found[epsilon] for epsilon in sorted(found)]


def _about_the_bound(result: RunResult, planned: int) -> str:
    caption = (
        f"The bound is pointwise: each dot is at level α = {number(result.claim.alpha)} for its own ε "
        "alone, not for the whole curve at once. The verdict does not rest on it."
    )
    made = len(result.distances)
    if made > _BOUND_TRIALS:
        return f"{caption} It reads the first {_BOUND_TRIALS:,} trials."
    if made < planned:
        return f"{caption} It is loose, since the run stopped after {made:,} of {planned:,} trials."
    return caption
