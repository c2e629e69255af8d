"""Audits of claims beyond Definition 1, and of scripts with stakes, wealths, distances and coins."""

import runpy

import pytest

import bbdsl
from tests.audit.support import CLAIMS, script, table_script

EFFORT = 0.02
SMALL = "n = 4, epsilon = 0.5, delta = 0.2, alpha = 0.1"
ONCE = {"before": "let once = fresh_change(full)", "change": "once"}
SKIPS = {"keep": "moved == 0"}


def refit(data="change.data", seed="change.seed"):
    return {"refit": f"data = {data}, seed = {seed}, eval = holdout"}


TABLE_FLAWS = {
    "picks the row": ("drop(1)", refit("concat(table[0:e.count], table[e.count + 1:n])")),
    "picks rows from both ends": (
        "drop(1)",
        {"before": "fn row(k) = if k % 2 == 0 then k else n - k"}
        | refit("concat(table[0:row(e.count)], table[row(e.count) + 1:n])"),
    ),
    "drops the last row": ("drop(1)", refit("drop(table)")),
    "shuffles the rest": ("drop(1)", refit("shuffle(change.data)")),
    "draws a seed": ("drop(1)", refit(seed="fresh_seed()")),
    "has a seed of its own": (
        "drop(1)",
        {"full": "data = table, seed = 0.5, eval = holdout"} | refit(seed="0.5"),
    ),
    "looks at part of the holdout": (
        "drop(1)",
        {"moved": "mean(distances(full, refit)[0:20] > epsilon)"},
    ),
    "looks at training rows": (
        "drop(1)",
        {
            "full": "data = table, seed = own_seed, eval = table",
            "refit": "data = change.data, seed = change.seed, eval = table",
        },
    ),
    "skips by label": ("drop(1)", {"keep": "sum(labels(table)) - sum(labels(change.data)) < 40"}),
    "drops one row of a batch": ("drop(3)", refit("sample(table, n - 1)")),
    "drops a row for a group": ("drop_group", refit("table[1:n]")),
    "keeps the seed": ("seed", refit(seed="own_seed")),
    "half of the seeds": ("seed", refit(seed="fresh_seed() / 2")),
    "resamples out of order": ("resample", refit("bootstrap(table, n)")),
    "swaps a relative pair": ("relative", {"moved": "unstable(refit, full)"}),
    "ignores reaching the cut-off": (
        "threshold",
        {"moved": "mean((full.predictions > 0.3) != (refit.predictions > 0.3))"},
    ),
    "measures a ranking by differences": (
        "top",
        {"moved": "mean(abs(full.predictions - refit.predictions) > 0.001)"},
    ),
    "an unfinished census": (
        "drop_group",
        {"header": "evidence e = census(3, alpha)", "change": "next_change(full)"},
    ),
    "a census with replacement": ("drop_group", {"header": "evidence e = census(4, alpha)"}),
    **{f"reuses one draw, {claim}": (claim, ONCE) for claim in CLAIMS},
    **{f"skips a trial, {claim}": (claim, SKIPS) for claim in CLAIMS},
}


def claim(more):
    return {"claim": f"{more}, {SMALL}"}


def staked(stake):
    return {"header": "evidence e = staked(40, alpha)", "stake": f"stake {stake}"}


POPULATION_FLAWS = {
    "drops one row of two": claim("change = drop(2)"),
    "keeps the seed": claim("change = seed") | {"reduced": "data = rows, seed = xi, eval = probe"},
    "reseeds on one block": claim("change = seed")
    | {"before": "let once = take(labeled, n)", "rows": "once"}
    | {"reduced": "data = rows, seed = fresh_seed(), eval = probe"},
    "swaps a relative pair": claim("measure = relative") | {"moved": "unstable(reduced, full)"},
    "an absolute difference for a relative move": claim("measure = relative")
    | {"moved": "abs(full.predictions[0] - reduced.predictions[0]) > epsilon"},
    "a difference for a threshold": claim("measure = threshold(0.3)")
    | {"moved": "abs(full.predictions[0] - reduced.predictions[0]) > 0.001"},
    "a stake that peeks": staked("(if moved > 0 then 0 else 1)"),
    "a squared distance against epsilon": {"moved": "distances(full, reduced)[0]^2 > epsilon"},
    "a coin that is too kind": {"moved": "coin(unstable(full, reduced) / 2)"},
    "a wealth below its goal": staked("0.5") | {"decision": "e.wealth >= 0.1 / alpha"},
}


@pytest.mark.parametrize(("claim", "parts"), TABLE_FLAWS.values(), ids=TABLE_FLAWS)
@pytest.mark.slow
def test_each_flaw_of_a_table_script_is_refuted(claim, parts):
    audit = table_script(claim, **parts).audit(effort=EFFORT)
    assert audit.refuted, audit
    assert not audit.analysis.proved
    assert not any(score.failed for score in audit.adversaries)


@pytest.mark.parametrize("parts", POPULATION_FLAWS.values(), ids=POPULATION_FLAWS)
def test_each_flaw_of_a_population_script_is_refuted(parts):
    audit = script(**parts).audit(effort=EFFORT)
    assert audit.refuted, audit
    assert not audit.analysis.proved


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_valid_table_script_is_left_alone(claim):
    audit = table_script(claim).audit(effort=EFFORT)
    assert audit.analysis.proved and not audit.refuted
    assert sum(score.certified for score in audit.adversaries) > 0


def test_a_census_never_certifies_an_adversary():
    values = {"given.groups": 12, "given.holdout": 40}
    audit = bbdsl.load("std:table", values, n=60, epsilon=1, change="drop_group").audit(effort=0.005)
    assert sum(score.certified for score in audit.adversaries) == 0 < audit.rounds


@pytest.mark.parametrize("flaw", ["has a seed of its own", "keeps the seed", "reuses one draw, drop_group"])
@pytest.mark.slow
def test_a_table_witness_stands_alone(flaw, tmp_path):
    claim, parts = TABLE_FLAWS[flaw]
    audit = table_script(claim, **parts).audit(effort=0.005, witness=tmp_path / "witness.py")
    names = runpy.run_path(audit.witness_file)
    fit, generate, options = names["fit"], names["generate"], names["OPTIONS"]
    flawed = bbdsl.parse(names["SCRIPT"]).simulate(fit, generate, runs=15, output="values", **options)
    valid = table_script(claim).simulate(fit, generate, runs=15, output="values", **options)
    assert flawed.low > 0.2 and valid.low < 0.1
