"""A plan, in words and as a chart."""

from __future__ import annotations

import math

from attrs import asdict

from bbdsl.phrases import counted
from bbdsl.planning.plan import Plan
from bbdsl.planning.scenario import BETTING, BINOMIAL, CEILING, DELTAS, EMPTY_DELTA, KIM_BARBER
from bbdsl.planning.table_plan import TablePlan
from bbdsl.views.document import Banner, Block, Document, Section, Tabular, Text, bulleted
from bbdsl.views.documents.claims import STABILIZE
from bbdsl.views.documents.plan_chart import power_chart

# By what was solved for: the start of the question, and what the ceiling's answer means.
_SOLVED = {
    "rows": ("Labelled rows needed", "no valid test can do with fewer"),
    "budget": ("Training budget, in rows, needed", "no valid test can do with less"),
    "n": ("The largest n", "no valid test can go higher"),
    "delta": ("The smallest δ", "no valid test can go lower, to three digits"),
    "power": ("The chance", "no valid test has more"),
}
_INSTEAD = {
    "n": "Certify at n = {}",
    "rows": "Keep n = {n:,}, with {} labelled rows",
    "budget": "Keep n = {n:,}, with a training budget of {} rows",
    "delta": "Keep n = {n:,}, and claim only δ = {}",
}
_CASES = (
    "With -n, `bbdsl certify` runs std:betting. Its best case is an algorithm whose blocks of rows all show "
    "the same instability. In its worst, each block is wholly stable or wholly unstable, as with rare labels."
)


def document(plan: Plan) -> Document:
    betting = plan[BETTING]
    answers = Tabular((), _answers(plan), "lrl")
    summary: list[Block] = [
        bulleted("What is possible instead", _advice(plan)),
        Section(_question(plan), [answers]),
        Text(_CASES if betting.best != betting.worst else "", aside=True),
    ]
    if plan.table is not None:
        summary.append(_table_section(plan.table, plan.scenario.power))
    banner = Banner("open", "Out of reach", _obstacle(plan)) if plan.falls_short else None
    return Document("Plan", banner, summary, lambda: _data(plan), lambda: [*summary, power_chart(plan)])


def _data(plan: Plan) -> dict[str, object]:
    scenario, ceiling = plan.scenario, plan.ceiling
    given = asdict(scenario) | {plan.solved: None}
    if plan.solved != "delta":
        given["at"] = scenario.instability
    return {
        "solved": plan.solved,
        "given": given,
        "target_power": scenario.power,
        "ceiling": {"value": plan[CEILING].value, "binding": ceiling and ceiling.binding},
        "tests": {name: answer for name, answer in plan.answers.items() if name != CEILING},
        "falls_short": plan.falls_short,
        "alternatives": {
            name: {"value": value, "script": script} for name, (value, script) in plan.alternatives.items()
        },
        "advice": _advice(plan),
        "table": plan.table,
    }


def _figure(value: float | None) -> str:
    if value is None:
        return "out of reach"
    if isinstance(value, int):
        return f"{value:,}"
    return ">0.999" if 0.9995 <= value < 1 else f"{value:.3g}"


def _question(plan: Plan) -> str:
    scenario, solved = plan.scenario, plan.solved
    given = {"n": f"n = {scenario.n:,}"}
    if scenario.rows < math.inf:
        given["rows"] = counted(int(scenario.rows), "labelled row")
    if scenario.unlabeled:
        given["unlabeled"] = counted(scenario.unlabeled, "unlabelled row")
    if scenario.budget < math.inf:
        given["budget"] = f"a training budget of {scenario.budget:,} rows"
    if scenario.eval < math.inf:
        given["eval"] = f"{scenario.eval:,} evaluation points"
    given |= {"delta": f"δ = {scenario.delta:g}", "alpha": f"α = {scenario.alpha:g}"}
    sought, _ = _SOLVED[solved]
    if solved != "power":
        sought += f" for a chance of {scenario.power:g}"
    truth = "δ/2" if solved == "delta" and scenario.at is None else f"{scenario.instability:g}"
    facts = ", ".join(text for name, text in given.items() if name != solved)
    return f"{sought} to certify an algorithm whose true instability δ* is {truth}, with {facts}"


def _answers(plan: Plan) -> list[tuple[str, str, str]]:
    """For each test: its name, its answer and a remark."""
    coin, binomial = plan[KIM_BARBER], plan[BINOMIAL]
    coin_remark = f"exact, {counted(coin.trials, 'trial')} and a coin flip" if coin.trials else ""
    remark = f"exact, {counted(binomial.trials, 'trial')}" if binomial.trials else ""
    if binomial.value and plan.solved != "power" and binomial.lasting != binomial.value:
        remark += "; the power dips again"
        if binomial.lasting:
            remark += f", and holds from {_figure(binomial.lasting)} {'down' if plan.solved == 'n' else 'up'}"
    return [
        ("any valid test", _figure(plan[CEILING].value), _limit(plan)),
        (BETTING, *_betting_answer(plan)),
        (KIM_BARBER, _figure(coin.value), coin_remark),
        (BINOMIAL, _figure(binomial.value), remark),
    ]


def _limit(plan: Plan) -> str:
    ceiling, value = plan.ceiling, plan[CEILING].value
    if plan.solved == "power" and value == 1:
        return "the theorem sets no limit here"
    if plan.solved == "delta" and value == DELTAS[0]:
        return "or lower: a plan tries no smaller δ"
    _, limit = _SOLVED[plan.solved]
    return f"{limit} (Theorem {ceiling.theorem}, `{ceiling.binding}`)" if ceiling else ""


def _betting_answer(plan: Plan) -> tuple[str, str]:
    betting = plan[BETTING]
    value, best, worst = map(_figure, (betting.value, betting.best, betting.worst))
    if betting.best == betting.worst:
        return value, "an estimate: the best and the worst case agree" if betting.trials else ""
    if betting.value == betting.worst:
        return f"{best} at best", f"an estimate: {worst} in the worst case"
    usual = f"usually ≥ {value}" if plan.solved == "power" else f"about {value}"
    return usual, f"an estimate: best case {best}, worst {worst}"


def _table_section(table: TablePlan, target: float) -> Section:
    introduction = (
        f"With no -n, `bbdsl certify` tests the model of {counted(table.training_rows, 'training row')}, on "
        f"a holdout of {table.holdout:,}. That says nothing of another table."
    )
    costs = {"nothing moves": table.still}
    if table.at:
        costs[f"each refit moves {table.at:g} of the holdout"] = table.steady
        costs[f"{table.at:g} of the refits move all of it"] = table.all_or_nothing
    rows = [(where, f"{cost.fits:,.0f}", f"{cost.power:.2f}") for where, cost in costs.items() if cost]
    still, moving = table.fewest_fits
    limits = f"A run makes at most {counted(table.most_fits, 'fit')}."
    if still is not None:
        limits += f" Any valid test must allow for {still:,} where nothing moves"
        both = moving is not None and table.at > 0
        limits += f", and {moving:,} for a chance of {target:g} at δ* = {table.at:g}." if both else "."
    estimates = Tabular(("where", "mean fits", "chance to certify"), rows, "lrr")
    return Section("For this table's own model", [Text(introduction), estimates, Text(limits)])


def _obstacle(plan: Plan) -> str:
    """Why the target is out of reach."""
    scenario, ceiling = plan.scenario, plan[CEILING].value
    if plan.solved != "delta" and scenario.instability == scenario.delta:
        return "Where δ* is δ itself, no valid test certifies with a chance above α, from any number of rows."
    if plan.solved != "n" and scenario.rows <= 2 * scenario.n:
        return (
            f"A table of {scenario.rows:,} rows is too small to certify n = {scenario.n:,} for the "
            "population. That is no fault of your data or model: each trial needs n fresh rows, and a "
            "certificate takes tens of trials."
        )
    if plan.solved == "delta":
        return f"The standard tests cannot be counted on for any δ below {EMPTY_DELTA:g} here."
    if ceiling is None or (plan.solved == "power" and ceiling < scenario.power):
        who = "No valid test can reach"
    else:
        who = "The standard tests cannot be counted on for"
    even = ", even at n = 1" if plan.solved == "n" else ""
    return f"{who} a chance of {scenario.power:g} here{even}."


def _advice(plan: Plan) -> list[str]:
    """What is possible instead."""
    if not plan.falls_short:
        return []
    scenario, advice = plan.scenario, []
    if plan.table and (cost := plan.table.steady) and cost.power >= scenario.power:
        advice.append(f"Leave out n, and certify this table's own model: about {cost.fits:,.0f} fits.")
    for name, (value, script) in plan.alternatives.items():
        test = "`bbdsl certify`, for usual algorithms" if script == BETTING else script
        change = _INSTEAD[name].format(_figure(value), n=scenario.n)
        advice.append(f"{change}: a chance of {scenario.power:g} with {test}.")
    return [
        *advice,
        f"{STABILIZE} can make a model stable by construction, at every n.",
        "`bbdsl estimate` measures the instability at any n that the table allows, with no guarantee.",
    ]
