"""How a run's evidence grew, trial by trial."""

from __future__ import annotations

import math

import numpy as np

from bbdsl.checker.program import EvidenceDeclaration
from bbdsl.phrases import counted
from bbdsl.results.run import RunResult
from bbdsl.stats import bounds
from bbdsl.stats.evidence import Binomial, Census, Martingale, Staked
from bbdsl.views.chart import Axis, Chart, Line, Mark, Rule

_TITLE = "Evidence against trials"
_TRIALS = Axis("trials", low=0, whole=True)


def evidence_charts(result: RunResult) -> list[Chart]:
    if result.epsilon is None:
        return [Chart(_TITLE, "The evidence fell short at every ε, so there is no one path to draw.")]
    if not result.program.evidence:
        return [_comparisons(result)]
    states = result.judgement.states
    used = [declared for declared in result.program.evidence if states[declared.variable.name].count]
    titles = [f"{_TITLE}: {declared.variable.name}" for declared in used] if len(used) > 1 else [_TITLE]
    charts = [_chart(result, declared, title) for declared, title in zip(used, titles, strict=False)]
    return charts or [Chart(_TITLE, "The script observed no trial.")]


def _chart(result: RunResult, declared: EvidenceDeclaration, title: str) -> Chart:
    name = declared.variable.name
    state, recorded = result.judgement.states[name], result.record.observations[name]
    # Where ε was found, the trials were judged again at that ε.
    is_judged = result.evidence is not None and result.evidence.variable.name == name
    values = result.observations if is_judged else [trial.value for trial in recorded]
    ending = "rejected" if state.rejects else "did not reject"
    caption = (
        f"The evidence `{name}` {declared.kind.rule} It took {state.count:,} of "
        f"{counted(declared.trials, 'planned trial')}, and {ending}."
    )
    if 0 < len(values) < state.count:
        caption += f" The first {len(values):,} are drawn."
    if not result.analysis.proved:
        caption += " The script is not proved, so this shows nothing about stability."
    if isinstance(state, Martingale):
        marks = _wealth(result, declared, values, [trial.stake for trial in recorded])
        return Chart(title, caption, _TRIALS, Axis("wealth", log=True), marks)
    if isinstance(state, Binomial | Census):
        label = "unstable trials" if declared.kind.binary else "total of the shares that moved"
        limit = Rule(f"most allowed: {float(state.allowed):,.6g}", float(state.allowed))
        marks = [*_running_total(label, values, result), limit]
        return Chart(title, caption, _TRIALS, Axis(label, whole=declared.kind.binary), marks)
    return Chart(title, caption)


def _wealth(
    result: RunResult, declared: EvidenceDeclaration, values: list[float], stakes: list[float | None]
) -> list[Mark]:
    assert issubclass(declared.kind, Martingale)
    states = [declared.kind.start(declared.trials, declared.level, result.claim.delta)]
    for value, stake in zip(values, stakes, strict=False):
        last = states[-1]
        states.append(last.observe(value, stake or 0.0) if isinstance(last, Staked) else last.observe(value))
    goal, steps = -math.log(declared.level), range(len(states))

    def path(log_wealth: list[float]) -> np.ndarray:
        return np.exp(np.clip(log_wealth, -3 * goal, min(2 * goal, 700)))

    marks: list[Mark] = [Line("wealth for stability", steps, path([state.log_wealth for state in states]))]
    against = path([getattr(state, "log_wealth_against", 0.0) for state in states])
    if against.max() > 2:
        marks.append(Line("wealth against it", steps, against, "aside", "dashed"))
    return [*marks, Rule(f"1/level = {float(1 / declared.level):.4g}", float(1 / declared.level))]


def _running_total(label: str, values: list[float], result: RunResult) -> list[Mark]:
    count = len(values)
    return [
        Line(label, range(count + 1), np.cumsum([0, *values]), style="steps"),
        Line("rate δ", [0, count], [0, count * float(result.claim.delta)], "aside", "dashed"),
    ]


def _comparisons(result: RunResult) -> Chart:
    found = [comparison.distances for comparison in result.record.comparisons if len(comparison.distances)]
    if not found:
        return Chart(_TITLE, "The script has no evidence object, and recorded no comparison.")
    return Chart(
        _TITLE,
        "The script has a rule of its own. This is the total of its `unstable` calls.",
        Axis("comparisons", low=0, whole=True),
        Axis("running total"),
        _running_total("moves above ε", bounds.shares(found, result.claim.epsilon), result),
    )
