"""What a run saw: the ε–δ curve, and the evidence trial by trial."""

from __future__ import annotations

import math
from itertools import accumulate

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from bbdsl.checker.program import EvidenceDeclaration
from bbdsl.checker.sources import read_script, standard_scripts
from bbdsl.results.run import Result
from bbdsl.stats import bounds
from bbdsl.stats.betting import Betting
from bbdsl.stats.binomial import Binomial
from bbdsl.views.drawing import BLUE, GREY, INK, ORANGE, Chart
from bbdsl.views.wording import counted, number

_CURVE = "The ε–δ curve"
_EVIDENCE = "Evidence against trials"
# The curve's bound tests every pair of ε and δ, so it reads no more trials than this.
_BOUND_TRIALS = 2_000


def has_bound(result: Result) -> bool:
    """Whether each trial's recorded distances are surely its own clean ones, and so speak of every ε."""
    if not result.analysis.proved or result.evidence is None or not result.distances:
        return False
    if result.any_epsilon or result.test.source in map(read_script, standard_scripts()):
        return True
    trials = result.record.observations[result.evidence.variable.name]
    return all(len(trial.comparisons) == 1 for trial in trials if trial.comparisons is not None)


def curve(result: Result) -> Chart:
    if result.facts.output == "labels":
        return Chart(_CURVE, "Class labels differ or do not, so ε plays no part and there is no curve.")
    trials = result.distances or ([result.moves.distances] if result.moves else [])
    if not trials:
        return Chart(_CURVE, "The run recorded no sizes of moves. They come from calls of `unstable`.")
    claim, delta, epsilon = result.claim, float(result.claim.delta), result.epsilon
    planned = result.evidence.trials if result.evidence and has_bound(result) else 0

    def draw(axes: Axes) -> None:
        pooled = np.concatenate(trials)
        finite = pooled[np.isfinite(pooled)]
        far = float(np.quantile(finite, 1 - delta / 10, method="higher")) if len(finite) else 0.0
        # The claim is in view, unless it is so far out that the curve would vanish.
        shown = epsilon is not None and epsilon < math.inf and (epsilon <= 20 * far or not far)
        right = min(1e300, 1.15 * max(far, claim.epsilon if shown else 0) or 1.0)
        grid = np.linspace(0, right, 120)
        estimates = [float(np.mean(bounds.shares(trials, value))) for value in grid.tolist()]
        axes.plot(grid, estimates, color=BLUE, lw=2, label="estimate")
        top = max(4 * delta, 2 * (result.instability or 0), 1.3 * estimates[-1], 0.02)
        if planned:
            marks, highs = _bound(result, planned, [right / 1.02, *[claim.epsilon] * shown])
            axes.plot(marks, highs, ".--", color=INK, lw=0.8, ms=4, label="upper bound, pointwise")
            top = max(top, 1.5 * highs[-1])
        axes.axhline(delta, color=ORANGE, ls=":", label=f"δ = {delta:g}")
        if shown:
            face = ORANGE if result.certified else "white"
            label = "certified claim" if result.certified else "claim, not certified"
            axes.plot([claim.epsilon], [delta], "o", color=ORANGE, mfc=face, label=label, clip_on=False)
        top = min(1.03, top)
        axes.set(xlabel="ε", ylabel="chance of a larger move", xlim=(0, right), ylim=(-top / 100, top))
        axes.xaxis.set_major_locator(MaxNLocator(6))

    caption = "The estimate is the share of predictions that moved by more than ε. It has no guarantee."
    if not planned:
        return Chart(_CURVE, f"{caption} This script's trials give no bound on it.", draw)
    caption += (
        f" The bound is pointwise: each dot is at level α = {number(claim.alpha)} for its own ε alone, "
        "not for the whole curve at once. The verdict does not rest on it."
    )
    if len(trials) > _BOUND_TRIALS:
        caption += f" It reads the first {_BOUND_TRIALS:,} trials."
    elif len(trials) < planned:
        caption += f" It is loose, since it has only {len(trials):,} of {planned:,} planned trials."
    return Chart(_CURVE, caption, draw)


def _bound(result: Result, planned: int, more: list[float]) -> tuple[list[float], list[float]]:
    """Values of ε, these among them, and the upper bound on δ* at each."""
    trials, planned, level = result.distances[:_BOUND_TRIALS], min(planned, _BOUND_TRIALS), result.claim.alpha
    found = {point.epsilon: point.high for point in bounds.curve(trials, planned, level)}
    found |= {epsilon: bounds.smallest_delta(trials, planned, epsilon, level) or 1.0 for epsilon in more}
    return sorted(found), [found[epsilon] for epsilon in sorted(found)]


def evidence(result: Result) -> list[Chart]:
    if result.epsilon is None:
        return [Chart(_EVIDENCE, "The evidence fell short at every ε, so there is no one path to draw.")]
    return [_evidence(result, declared) for declared in result.program.evidence] or [_comparisons(result)]


def _evidence(result: Result, declared: EvidenceDeclaration) -> Chart:
    name, level = declared.variable.name, float(declared.level)
    title = _EVIDENCE + f": {name}" * (len(result.program.evidence) > 1)
    state, values = result.record.evidence[name], result.record.observations[name].values.tolist()
    if not state.count:
        return Chart(title, f"`{name}` observed no trial.")
    made = f"It took {state.count:,} of {counted(declared.trials, 'planned trial')}, and "
    made += "rejected." if state.rejects else "did not reject."
    if 0 < len(values) < state.count:
        made += f" The first {len(values):,} are drawn."
    if not result.analysis.proved:
        made += " The script is not proved, so this shows nothing about stability."

    def wealth(axes: Axes) -> None:
        start = Betting.start(declared.trials, declared.level, result.claim.delta)
        states = list(accumulate(values, Betting.observe, initial=start))
        span = -math.log(level)
        paths = np.exp(np.clip([(s.log_wealth, s.log_wealth_against) for s in states], -3 * span, 2 * span))
        axes.plot(paths[:, 0], color=BLUE, lw=2, label="wealth for stability")
        if result.outcome == "unstable" or paths[:, 1].max() > 2:
            axes.plot(paths[:, 1], "--", color=GREY, label="wealth against it")
        axes.axhline(1 / level, color=ORANGE, ls=":", label=f"1/level = {1 / level:.4g}")
        axes.set(yscale="log", ylabel="wealth")
        low, high = axes.get_ylim()
        if high < 300 * low:
            ticks = [m * 10.0**e for e in range(-3, math.ceil(math.log10(high))) for m in (1, 2, 5)]
            axes.set_yticks([tick for tick in ticks if low <= tick <= high])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
        _count_along(axes, "trials")

    def count(axes: Axes) -> None:
        assert isinstance(state, Binomial)
        totals = np.cumsum([0, *values])
        axes.step(range(len(totals)), totals, where="post", color=BLUE, lw=2, label="unstable trials")
        axes.axhline(state.allowed, color=ORANGE, ls=":", label=f"most allowed: {state.allowed:,}")
        axes.plot(
            [0, len(values)], [0, len(values) * float(result.claim.delta)], "--", color=GREY, label="rate δ"
        )
        axes.set(ylabel="unstable trials")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        _count_along(axes, "trials")

    if isinstance(state, Betting):
        rule = "bets on stability, and rejects “not stable” once its wealth reaches 1/level."
    elif isinstance(state, Binomial):
        rule = "rejects “not stable” once the unstable trials and those not yet made are within the limit."
    else:
        return Chart(title, f"`{name}` is {declared.kind_name} evidence at level {level:g}. {made}")
    return Chart(title, f"`{name}` {rule} {made}", wealth if isinstance(state, Betting) else count)


def _comparisons(result: Result) -> Chart:
    found = [comparison.distances for comparison in result.record.comparisons if len(comparison.distances)]
    if not found:
        return Chart(_EVIDENCE, "The script has no evidence object, and recorded no comparison.")

    def draw(axes: Axes) -> None:
        totals, count = np.cumsum([0, *bounds.shares(found, result.claim.epsilon)]), len(found)
        axes.step(range(count + 1), totals, where="post", color=BLUE, lw=2, label="moves above ε")
        axes.plot([0, count], [0, count * float(result.claim.delta)], "--", color=GREY, label="rate δ")
        axes.set(ylabel="running total")
        _count_along(axes, "comparisons")

    return Chart(
        _EVIDENCE, "The script has a rule of its own. This is the total of its `unstable` calls.", draw
    )


def _count_along(axes: Axes, label: str) -> None:
    axes.set(xlabel=label, xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
