"""A small valid script, whose parts a test replaces."""

import bbdsl
from bbdsl.audit.arena import Arena
from bbdsl.audit.audit import tuned_catalogue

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
        observe moved into e
    }}
    stop when e.decided
}}
certify when {decision}
"""


def source(**parts):
    return TEMPLATE.format(**PARTS | parts)


def script(**parts):
    return bbdsl.parse(source(**parts))


def adversaries(test):
    analysis = test.check(thorough=False)
    return tuned_catalogue(Arena(analysis.program, analysis.cost, None, 0, 1e6)).all(analysis.size_at)
