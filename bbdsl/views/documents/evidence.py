"""How a run's evidence grew, trial by trial."""

from __future__ import annotations

import numpy as np

from bbdsl.checker.program import EvidenceDeclaration
from bbdsl.phrases import counted
from bbdsl.results.run import RunResult
from bbdsl.stats import bounds
from bbdsl.views.chart import Axis, Chart, Line, Mark, Rule

_TITLE = "Evidence against trials"
_TRIALS = Axis("trials", low=0, whole=True)


def evidence_charts(result: RunResult) -> list[Chart]:
    if result.epsilon is None:
        return [Chart(_TITLE, "The evidence fell short at every ε, so there is no one path to draw.")]
    if not result.program.evidence:
        return [_comparisons(result)]
    states = result.states
    used = [declared for declared in result.program.evidence if states[declared.variable.name].count]
    titles = [f"{_TITLE}: {declared.variable.name}" for declared in used] if len(used) > 1 else [_TITLE]
    charts = [_chart(result, declared, title) for declared, title in zip(used, titles, strict=False)]
    return charts or [Chart(_TITLE, "The script observed no trial.")]


def _chart(result: RunResult, declared: EvidenceDeclaration, title: str) -> Chart:
    name = declared.variable.name
    state, recorded = result.states[name], result.record.observations[name]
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
    kind = declared.kind
    if state.standing is None:
        return Chart(title, caption)
    if not kind.has_wealth:
        label = "unstable trials" if kind.binary else "total of the shares that moved"
        limit = Rule(f"most allowed: {state.standing.limit:,.6g}", state.standing.limit)
        marks = [*_running_total(label, values, result), limit]
        return Chart(title, caption, _TRIALS, Axis(label, whole=kind.binary), marks)
    states = [kind.start(declared.trials, declared.level, result.claim.delta)]
    for value, trial in zip(values, recorded, strict=False):
        states.append(states[-1].observe_staked(value, trial.stake or 0.0))
    goal, steps = state.standing.limit, range(len(states))
    wealth, level, against = np.exp(
        np.clip([each.standing for each in states], -3 * goal, min(2 * goal, 700))
    ).T
    marks = [Line("wealth for stability", steps, wealth), Rule(f"1/level = {level[0]:.4g}", level[0])]
    if against.max() > 2:
        marks.append(Line("wealth against it", steps, against, "aside", "dashed"))
    return Chart(title, caption, _TRIALS, Axis("wealth", log=True), marks)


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
