import pytest

from tests.proof.scripts import VALID, check, codes, expand


def trial(inside="", before="", observed="MOVED", evidence="BETTING"):
    """A clean trial. `inside` may rebind `rows`, `probe` or `xi` before the fits."""
    draw = "var rows = take(labeled, n); var probe = take(labeled, 1); var xi = fresh_seed()"
    return f"{evidence}; {before}; repeat 40 {{ {draw}; {inside}; FIT; observe {observed} into e }}"


def pair(full, reduced):
    rounds = f"round full {{ {full} }}; round reduced {{ {reduced} }}"
    return f"BETTING; repeat 40 {{ DRAW; {rounds}; observe MOVED into e }}"


USUAL = "data = rows, seed = xi, eval = probe"
SEVERAL = "BETTING; repeat 40 { var zs = []; repeat 4 { TRIAL; zs = append(zs, MOVED) }; observe %s into e }"
INVALID = {
    "too few rows": ("E301", trial("rows = drop(rows)")),
    "a doubled row": ("E301", trial("rows = concat(rows[0], drop(rows))")),
    "rows with replacement": ("E301", trial("rows = bootstrap(rows, n)")),
    "new labels": ("E301", trial("rows = relabel(rows, [0 for i in range(n)])")),
    "two samples of one block": ("E301", trial("rows = concat(sample(rows, 2), sample(rows, n - 2))")),
    "the first row removed": ("E301", pair(USUAL, "data = rows[1:], seed = xi, eval = probe")),
    "the rest reordered": ("E301", pair(USUAL, "data = shuffle(drop(rows)), seed = xi, eval = probe")),
    "nothing removed": ("E301", pair(USUAL, USUAL)),
    "a shrunken seed": ("E302", trial("xi = xi / 2")),
    "two seeds": ("E302", pair(USUAL, "data = drop(rows), seed = fresh_seed(), eval = probe")),
    "sometimes a fixed seed": ("E302", trial("if coin(0.5) { xi = 0.1 }")),
    "a training row as the point": ("E303", trial("probe = rows[0]")),
    "a point that may be a training row": ("E303", trial("probe = sample(concat(rows, probe), 1)")),
    "a made point": ("E303", trial("probe = point(0)")),
    "two sets of points": ("E303", pair(USUAL, "data = drop(rows), seed = xi, eval = take(labeled, 1)")),
    "one seed for all": ("E304", trial("xi = once", "let once = fresh_seed()")),
    "one training set for all": ("E304", trial("rows = shuffle(once)", "let once = take(labeled, n)")),
    "a sliding window": (
        "E304",
        trial("rows = pile[e.count:e.count + n]", "let pile = take(labeled, 100)"),
    ),
    "the last trial's point": (
        "E304",
        trial("let own = probe; probe = concat(own, last); last = own", "var last = take(labeled, 1)"),
    ),
    "observed twice": ("E304", "BETTING; repeat 20 { TRIAL; observe MOVED into e; observe MOVED into e }"),
    "sorted by label": ("E305", trial("rows = sort_by(rows, labels(rows))")),
    "the calmer of two points": (
        "E305",
        trial("let other = take(labeled, 1); if labels(probe)[0] > labels(other)[0] { probe = other }"),
    ),
    "the smaller of two seeds": ("E305", trial("let other = fresh_seed(); if other < xi { xi = other }")),
    "an extern's choice": (
        "E305",
        trial("rows = sort_by(rows, keys(rows))", "extern keys(r: rows) -> list[real]"),
    ),
    "a look at the pool": ("E305", trial(before="let ys = labels(labeled)")),
    "a second chance": (
        "E305",
        """BETTING; repeat 40 { var z = 0.0; if true { TRIAL; z = MOVED }
        if z > 0 { TRIAL; z = MOVED }; observe z into e }""",
    ),
    "more pairs after a move": (
        "E305",
        """BETTING; repeat 40 { TRIAL; var total = MOVED; let more = if total > 0 then 9 else 1
        repeat more { TRIAL; total += MOVED }; observe total / (1 + more) into e }""",
    ),
    "the best of several": ("E306", SEVERAL % "min(zs)"),
    "too large a divisor": ("E306", SEVERAL % "sum(zs) / 5"),
    "a majority": ("E306", SEVERAL % "sum(zs) > 2"),
    "a padded list": ("E306", SEVERAL % "mean(append(zs, 0))"),
    "a square": ("E306", SEVERAL % "mean(zs) ^ 2"),
    "rounded down": ("E306", SEVERAL % "floor(mean(zs))"),
    "lost to rounding": ("E306", trial(observed="MOVED + 1e20 - 1e20")),
    "lost to underflow": ("E306", trial(observed="MOVED * 1e-200 * 1e-200 * 1e200 * 1e200")),
    "a larger threshold": ("E306", trial(observed="max(DISTANCE) > 2 * epsilon")),
    "one direction": ("E306", trial(observed="full.predictions[0] - reduced.predictions[0] > epsilon")),
    "the mean distance": ("E306", trial("probe = take(labeled, 3)", observed="mean(DISTANCE) > epsilon")),
    "all points": ("E306", trial("probe = take(labeled, 3)", observed="all(DISTANCE > epsilon)")),
    "the opposite": ("E306", trial(observed="1 - MOVED")),
    "only with a coin": ("E306", trial(observed="MOVED > 0 and coin(0.5)")),
    "a constant": ("E306", trial(observed="0")),
    "a weight that was never divided": (
        "E306",
        trial("let k = if coin(0.9) then 0 else 1", observed="(if k == 0 then 1 else MOVED / k) * k"),
    ),
    "one minus a blurred share": ("E306", trial(observed="(1 - (1 - MOVED * 1e-11)) * 1e11")),
    "the least of two distances": ("E306", trial(observed="min(DISTANCE[0], 0.1) > epsilon")),
    "each side its own evidence": (
        "E306",
        "BETTING; evidence f = betting(9, 0.5); repeat 90 { TRIAL\n"
        "if MOVED > 0 { observe 1 into f } else { observe 0 into e } }",
    ),
    "a large int taken for a float": (
        "E311",
        "let k = if coin(0.9) then 2^53 + 1 else 2^53; certify when floor(k) > 2^53 or coin(0.01)",
    ),
    "a counter that would overflow": (
        "E310",
        "var k = 0; repeat 1 { k = if coin(0.5) then 2^32 else 2^33 }; certify when k * k > 0",
    ),
    "a prediction passed through a list": (
        "E310",
        "var k = 0; repeat 9 { TRIAL; let a = [p for p in full.predictions]\n"
        "if abs(a[0] - reduced.predictions[0]) > epsilon { k += 1 } }; certify when k > 0",
    ),
    "a round passed through a choice": (
        "E310",
        "var k = 0; repeat 9 { TRIAL; let f = if uniform() <= 1 then full else reduced\n"
        "if unstable(f, reduced) > 0 { k += 1 } }; certify when k > 0",
    ),
    "one distance against two thresholds": (
        "E310",
        "var k = 0; repeat 5 { TRIAL; k += sum(DISTANCE[0] <= [epsilon, epsilon]) }; certify when k == 10",
    ),
    "minus infinity": ("E306", trial(before="var least = -inf", observed="if least < 0.5 then 0 else MOVED")),
    "a stop that infinity defeats": (
        "E310",
        "var ok = false; let k = floor(1 / uniform() * inf); let j = if uniform() < 0.5 then 1 else 2\n"
        "stop when k + j > k; ok = true; certify when ok",
    ),
    "predictions appended to": (
        "E310",
        "var ok = false; TRIAL; ok = append(full.predictions, 0.0)[0] > 0.5; certify when ok",
    ),
    "one component of a vector": (
        "E306",
        trial(observed="abs(max(full.predictions) - max(reduced.predictions)) > epsilon"),
    ),
    "arithmetic on a long list of results": (
        "E310",
        "var zs = []; repeat 60 { TRIAL; zs = append(zs, MOVED) }; certify when sum(1 - zs) >= 1",
    ),
    "only calm trials": ("E307", "BETTING; repeat 90 { TRIAL; if MOVED == 0 { observe MOVED into e } }"),
    "a loop as the filter": (
        "E307",
        "BETTING; repeat 90 { TRIAL; repeat 1 - ceil(MOVED) { observe MOVED into e } }",
    ),
    "fractions for a count": ("E308", trial("probe = take(labeled, 2)", evidence="BINOMIAL")),
    "a level above alpha": ("E309", trial(evidence="evidence e = betting(40, 2 * alpha)")),
    "a coin on top": ("E309", trial() + "; certify when e.rejects or coin(1e-15)"),
    "a coin in each trial": (
        "E309",
        "BETTING; var lucky = false; repeat 5 { lucky = coin(alpha); stop when lucky }; certify when lucky",
    ),
    "decided is not rejected": ("E310", trial() + "; certify when e.decided"),
    "a small total": ("E310", trial() + "; certify when e.total < 5"),
    "true until the end": (
        "E310",
        "BETTING; var ok = true; repeat 40 { TRIAL; observe MOVED into e }; ok = e.rejects; certify when ok",
    ),
}


@pytest.mark.parametrize("style", VALID)
def test_valid_styles_are_proved(style):
    analysis = check(VALID[style])
    assert analysis.validity == "proved", analysis
    assert not analysis.diagnostics, analysis


def test_the_trial_that_the_invalid_scripts_change_is_proved():
    assert check(trial()).proved
    assert check(SEVERAL % "mean(zs)").proved
    assert check(pair(USUAL, "data = drop(rows), seed = xi, eval = probe")).proved


@pytest.mark.parametrize("fault", INVALID)
def test_invalid_scripts_are_not_proved_and_name_the_rule(fault):
    code, body = INVALID[fault]
    analysis = check(body)
    assert analysis.validity in ("unproved", "refuted"), analysis
    assert code in codes(analysis), analysis


def test_a_flaw_names_both_places():
    body = trial("probe = once", "let once = take(labeled, 1)")
    lines = [line.strip() for line in expand(body).split("\n")]
    (flaw,) = check(body).diagnostics
    assert lines[flaw.line - 1].startswith("let once")
    assert [lines[label.span.line - 1][:7] for label in flaw.related] == ["observe"]


def test_levels_add_exactly():
    body = """evidence a = betting(40, alpha / 5); evidence b = betting(40, 4 * alpha / 5)
        repeat 40 { TRIAL; observe MOVED into a; observe MOVED into b }
        certify when a.rejects or b.rejects"""
    assert 0.021 / 5 + 4 * 0.021 / 5 > 0.021
    analysis = check(body, alpha=0.021)
    assert (analysis.validity, analysis.alpha_spent) == ("proved", 0.021)


def test_flawed_evidence_does_not_matter_beside_clean_evidence():
    body = """BETTING; evidence other = betting(40, 0.5)
        repeat 40 { TRIAL; observe MOVED into e; observe 0 into other }
        certify when other.rejects and e.rejects"""
    assert check(body).alpha_spent == 0.1


def test_only_exact_averages_count_as_unbiased():
    assert check(SEVERAL % "mean(zs)").unbiased == {"e"}
    assert check(SEVERAL % "max(zs)").unbiased == set()
    assert (
        check(trial("probe = take(labeled, 9)", observed="mean([max(DISTANCE)] > epsilon)")).unbiased == set()
    )
    assert check(trial("probe = take(labeled, 9)", observed="mean(DISTANCE > epsilon)")).unbiased == {"e"}
    assert (
        check(trial("probe = take(labeled, 9)", observed="(max(DISTANCE) > [epsilon])[0]")).unbiased == set()
    )
    assert check(trial(observed="max(DISTANCE) > epsilon / 2")).unbiased == set()


def test_the_proof_is_redone_after_an_override():
    body = trial("rows = take(labeled, size)", "param size = 5")
    assert check(body).proved
    assert check(body, n=6).validity == "unproved"


@pytest.mark.parametrize(
    "signal",
    [
        "if MOVED > 0 then -zero else zero",
        "if MOVED > 0 then flipped else zero",
        "if MOVED > 0 then drawn else abs(drawn)",
        "if MOVED > 0 then whole else floor(whole)",
    ],
)
def test_the_sign_of_a_zero_cannot_pick_the_trials(signal):
    zeros = """var zero = 0.0; var flipped = zero; repeat 5 { flipped = -flipped }
    let drawn = -zero * uniform(); let whole = -(if coin(0.5) then 0.0 else -1.0)"""
    trials = f"repeat 40 {{ TRIAL; if not negative({signal}) {{ observe MOVED into e }} }}"
    analysis = check(f"extern negative(x: real) -> bool; BINOMIAL; {zeros}; {trials}")
    assert not analysis.proved and "E307" in codes(analysis)


def test_equal_cells_of_two_types_cannot_pick_the_trials():
    mark = "point(if MOVED > 0 then [1, true] else [true, 1])"
    side = f"round side {{ data = rows[0:0], seed = 0.5, eval = {mark} }}"
    analysis = check(
        f"BINOMIAL; repeat 40 {{ TRIAL; {side}; if side.predictions[0] > 0 {{ observe MOVED into e }} }}"
    )
    assert not analysis.proved and "E307" in codes(analysis)
