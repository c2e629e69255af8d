"""A plan in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bbdsl.planning.setting import BETTING, BINOMIAL, CEILING, DELTAS, EMPTY_DELTA, KIM_BARBER
from bbdsl.views.wording import counted

if TYPE_CHECKING:
    from bbdsl.planning.plan import Plan

_SOUGHT = {
    "rows": "Labelled rows needed",
    "budget": "Training budget, in rows, needed",
    "n": "The largest n",
    "delta": "The smallest δ",
}
_LIMIT = {
    "rows": "no valid test can do with fewer",
    "budget": "no valid test can do with less",
    "n": "no valid test can go higher",
    "delta": "no valid test can go lower, to three digits",
    "power": "no valid test has more",
}
_INSTEAD = {
    "n": "Certify at n = {}",
    "rows": "Keep n = {n:,}, with {} labelled rows",
    "budget": "Keep n = {n:,}, with a training budget of {} rows",
    "delta": "Keep n = {n:,}, and claim only δ = {}",
}
CASES = (
    "`bbdsl certify` runs std:betting. Its best case is an algorithm whose blocks of rows all show the same\n"
    "instability; its worst, one whose blocks are wholly stable or wholly unstable, as with a rare label."
)


def figure(value: float | None) -> str:
    if value is None:
        return "out of reach"
    if isinstance(value, int):
        return f"{value:,}"
    return ">0.999" if 0.9995 <= value < 1 else f"{value:.3g}"


def question(plan: Plan) -> str:
    setting, solved = plan.setting, plan.solved
    given = {
        "n": f"n = {setting.n:,}",
        "rows": setting.rows < math.inf and f"{setting.rows:,} labelled rows",
        "unlabeled": setting.unlabeled and f"{setting.unlabeled:,} unlabelled rows",
        "budget": setting.budget < math.inf and f"a training budget of {setting.budget:,} rows",
        "eval": setting.eval < math.inf and f"{setting.eval:,} evaluation points",
        "delta": f"δ = {setting.delta:g}",
        "alpha": f"α = {setting.alpha:g}",
    }
    sought = "The chance" if solved == "power" else f"{_SOUGHT[solved]} for a chance of {setting.power:g}"
    truth = "δ/2" if solved == "delta" and setting.at is None else f"{setting.instability:g}"
    facts = ", ".join(str(text) for name, text in given.items() if text and name != solved)
    return f"{sought} to certify an algorithm whose true instability δ* is {truth},\nwith {facts}:"


def table(plan: Plan) -> list[tuple[str, str, str]]:
    """For each test: its name, its answer and a remark."""
    ceiling, betting, binomial = plan.ceiling, plan[BETTING], plan[BINOMIAL]
    limit = f"{_LIMIT[plan.solved]} (Theorem {ceiling.theorem}, `{ceiling.binding}`)" if ceiling else ""
    if plan.solved == "power" and plan[CEILING].value == 1:
        limit = "the theorem sets no limit here"
    elif plan.solved == "delta" and plan[CEILING].value == DELTAS[0]:
        limit = "or lower: a plan tries no smaller δ"

    value, remark = figure(betting.value), f"best case {figure(betting.best)}, worst {figure(betting.worst)}"
    if betting.best == betting.worst:
        remark = "the best and the worst case agree" if betting.trials else ""
    elif betting.value == betting.worst:
        value = f"{figure(betting.best)} at best"
        remark = f"{figure(betting.worst)} in the worst case"
    else:
        value = f"usually ≥ {value}" if plan.solved == "power" else f"about {value}"

    teeth = ""
    if binomial.value and plan.solved != "power" and binomial.lasting != binomial.value:
        onward = f"from {figure(binomial.lasting)} {'down' if plan.solved == 'n' else 'up'}"
        teeth = (
            f"; the power dips again, and holds {onward}" if binomial.lasting else "; the power dips again"
        )

    def exact(script: str) -> str:
        trials = plan[script].trials
        return f"exact, {counted(trials, 'trial')}" if trials else ""

    return [
        ("any valid test", figure(plan[CEILING].value), limit),
        (BETTING, value, f"an estimate: {remark}" if remark else ""),
        (
            KIM_BARBER,
            figure(plan[KIM_BARBER].value),
            exact(KIM_BARBER) and f"{exact(KIM_BARBER)} and a coin flip",
        ),
        (BINOMIAL, figure(binomial.value), exact(BINOMIAL) + teeth),
    ]


def obstacle(plan: Plan) -> str:
    """Why the target is out of reach, or nothing where it is not."""
    setting, ceiling = plan.setting, plan[CEILING].value
    if not plan.falls_short:
        return ""
    if plan.solved != "delta" and setting.instability == setting.delta:
        return "Where δ* is δ itself, no valid test certifies with a chance above α, from any number of rows."
    if plan.solved != "n" and setting.rows <= 2 * setting.n:
        return (
            f"A table of {setting.rows:,} rows is too small to certify n = {setting.n:,}. "
            "That is no fault of your data or model:\n"
            "each trial needs n fresh rows, and a certificate takes tens of trials."
        )
    if plan.solved == "delta":
        return f"The standard tests cannot be counted on for any δ below {EMPTY_DELTA:g} here."
    hopeless = ceiling is None or (plan.solved == "power" and ceiling < setting.power)
    who = "No valid test can reach" if hopeless else "The standard tests cannot be counted on for"
    return f"{who} a chance of {setting.power:g} here{', even at n = 1' * (plan.solved == 'n')}."


def advice(plan: Plan) -> list[str]:
    """What is possible instead."""
    if not plan.falls_short:
        return []
    changes = [
        f"{_INSTEAD[name].format(figure(value), n=plan.setting.n)}: a chance of {plan.setting.power:g} with "
        + ("`bbdsl certify`, for usual algorithms." if script == BETTING else f"{script}.")
        for name, (value, script) in plan.alternatives.items()
    ]
    return [
        *changes,
        "`bbdsl estimate` measures the instability at any n that the table allows, with no guarantee.",
    ]


def describe(plan: Plan) -> str:
    rows = table(plan)
    width = max(len(value) for _, value, _ in rows)
    lines = [f"  {name:<15} {value:>{width}}   {remark}".rstrip() for name, value, remark in rows]
    parts = [question(plan), "\n".join(lines)]
    if plan[BETTING].best != plan[BETTING].worst:
        parts.append(CASES)
    if plan.falls_short:
        instead = "\n".join(["What is possible instead:", *(f"  - {line}" for line in advice(plan))])
        parts = [obstacle(plan), instead, *parts]
    return "\n\n".join(parts)
