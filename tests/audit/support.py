"""Small valid scripts, for the population and for a table, whose parts a test replaces."""

import bbdsl
from bbdsl.audit.arena import Arena
from bbdsl.audit.catalogue import adversaries_for

PARTS = {
    "claim": "n = 4, epsilon = 0.5, delta = 0.2, alpha = 0.1",
    "given": "labeled = 400",
    "header": "evidence e = binomial(20, alpha)",
    "before": "",
    "rows": "take(labeled, n)",
    "probe": "take(labeled, 1)",
    "xi": "fresh_seed()",
    "full": "data = rows, seed = xi, eval = probe",
    "reduced": "data = drop(rows), seed = xi, eval = probe",
    "moved": "unstable(full, reduced)",
    "keep": "true",
    "stake": "",
    "decision": "e.rejects",
}
TEMPLATE = """test sample
claim {{ {claim} }}
given {{ {given} }}
{header}
{before}
repeat 40 {{
    let rows = {rows}
    let probe = {probe}
    let xi = {xi}
    round full {{ {full} }}
    round reduced {{ {reduced} }}
    let moved = {moved}
    if {keep} {{
        observe moved into e {stake}
    }}
    stop when e.decided
}}
certify when {decision}
"""

TABLE_PARTS = {
    "header": "evidence e = betting(20, alpha)",
    "full": "data = table, seed = own_seed, eval = holdout",
    "before": "",
    "change": "fresh_change(full)",
    "refit": "data = change.data, seed = change.seed, eval = holdout",
    "moved": "unstable(full, refit)",
    "keep": "true",
}
TABLE_TEMPLATE = """test sample
claim {{ scope = table, {claim}, n = 60, epsilon = 0.5, delta = 0.2, alpha = 0.1 }}
given {{ holdout = 40, groups = {groups} }}
{header}
round full {{ {full} }}
{before}
repeat 40 {{
    let change = {change}
    round refit {{ {refit} }}
    let moved = {moved}
    if {keep} {{
        observe moved into e
    }}
    stop when e.decided
}}
certify when e.rejects
"""
CLAIMS = {
    **{name: f"change = {name}" for name in ("drop(1)", "drop(3)", "drop_group", "seed")},
    **{name: f"change = {name}" for name in ("resample", "resample_groups")},
    "relative": "measure = relative",
    "threshold": "measure = threshold(0.3)",
    "top": "measure = top(10)",
}


def table_script(claim, **parts):
    groups = 4 if "group" in claim else 0
    return bbdsl.parse(TABLE_TEMPLATE.format(claim=CLAIMS[claim], groups=groups, **TABLE_PARTS | parts))


def source(**parts):
    return TEMPLATE.format(**PARTS | parts)


def script(**parts):
    return bbdsl.parse(source(**parts))


def arena(test):
    analysis = test.check(thorough=False)
    return Arena(analysis.program, analysis.cost, None, 0, 1e6)


def adversaries(test):
    return adversaries_for(arena(test), None)
