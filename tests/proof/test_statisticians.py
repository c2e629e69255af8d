"""Stakes, wealths, functions of a distance, coins, lists of distances and exclusive branches."""

import re

import pytest
from scipy.stats import binom

from bbdsl.diagnostics.flaws import Fault
from tests.proof.scripts import expand, faults, proof_of

D = "let signed = full.predictions[0] - reduced.predictions[0]; let d = distances(full, reduced)[0]"


def observing(value, evidence="BETTING", probes=1):
    body = f"{evidence}; repeat 40 {{ TRIAL; {D}; observe {value} into e }}"
    return expand(body).replace("take(labeled, 1)", f"take(labeled, {probes})")


@pytest.mark.parametrize("epsilon", [0.05, 7])
@pytest.mark.parametrize(
    "value",
    [
        "signed^2 >= epsilon^2 * 0.999",
        "signed * signed > epsilon * epsilon / 2",
        "signed > epsilon or signed < -epsilon",
        "not (signed <= epsilon and -epsilon <= signed)",
        "max(signed, -signed) > epsilon",
        "min(1, d / epsilon)",
        "min(1, (signed / epsilon)^2)",
        "min(1, d^2 / epsilon^2)",
        "min(1, (d / epsilon)^1.5)",
        "min(1, sqrt(d / epsilon))",
        "min(1, log(1 + d) / log(1 + epsilon))",
        "min(1, (1 - exp(-d)) / (1 - exp(-epsilon)))",
        "exp(min(0, 10 * (d - epsilon)))",
        "min(1, 2 / (1 + exp(epsilon - d)))",
        "max(0, min(1, 2 * d / epsilon - 1))",
        "if d >= epsilon then 1 else d / epsilon",
        "if d < epsilon / 2 then 0 else if d < epsilon then 0.5 else 1",
        "1 - max(0, 1 - d / epsilon)",
        "min(1, 2 * d / (d + epsilon))",
        "min(1, sqrt(mean(distances(full, reduced)^2)) / epsilon)",
        "(3 * MOVED + 1) / 4",
        "ceil(10 * MOVED) / 10",
        "min(1, d / (epsilon / 2 + d) * 1.5)",
        "if d / epsilon < 1 then d / epsilon else 1",
        "min(1, mean(distances(full, reduced)) / epsilon)",
        "sum(distances(full, reduced)^2) >= epsilon^2",
        "min(1, mean(distances(full, reduced)^2) / epsilon^2)",
        "mean([min(1, each / epsilon) for each in distances(full, reduced)])",
    ],
)
def test_a_function_that_reaches_1_at_epsilon_is_proved(value, epsilon):
    proof = proof_of(observing(value, probes=3), epsilon=epsilon)
    assert proof.proved, proof.diagnostics


@pytest.mark.parametrize(
    "value",
    [
        "signed > epsilon",
        "signed^3 > epsilon^3",
        "d^2 > epsilon",
        "min(1, d)",
        "(3 * MOVED + 0.5) / 4",
        "sqrt(4 * MOVED) / 4",
        "min(1, 1.99 * d / (d + epsilon))",
        "min(1, 2 * d / (2 * d + epsilon))",
        "min(1, 2 * d / (distances(full, reduced)[1] + epsilon))",
        "min(1, 2 * signed / (signed + epsilon))",
        "min(1, signed / epsilon)",
        "1 - exp(-d / epsilon)",
        "min(1, epsilon / (d + 1e-9))",
        "d > epsilon and d < 100",
        "d % (2 * epsilon) > epsilon",
        "if d > 9 then 0 else min(1, d / epsilon)",
        "min(1, min(distances(full, reduced)) / epsilon)",
        "min(1, min(d, distances(full, reduced)[1]) / epsilon)",
        "min(1, max(full.predictions - reduced.predictions) / epsilon)",
        "min(1, abs(max(full.predictions - reduced.predictions)) / epsilon)",
        "min(1, (d + 1e20 - 1e20) / epsilon)",
        "min(1, d * 1e-200 * 1e-200 * 1e200 * 1e200 / epsilon)",
        "sum(distances(full, reduced)[:if coin(0.9) then 0 else 1]) > epsilon",
        "coin(MOVED / 2)",
        "coin(MOVED) and coin(MOVED)",
        "xi < MOVED",
        "uniform() > MOVED",
        "uniform() * 2 < MOVED",
        "coin(1 - MOVED)",
    ],
)
def test_what_may_be_smaller_than_a_move_is_not(value):
    assert not proof_of(observing(value, probes=3)).proved


def test_two_items_for_one_point_need_not_be_equal():
    def twice(value):
        marks = "let marks = floor(0 * distances(full, reduced)) + [0, 5]\nobserve"
        source = observing(value).replace("observe", marks)
        return proof_of(source.replace("eval = probe", "eval = concat(probe, probe)"))

    assert twice("min(1, 2 * d / (d + epsilon))").proved
    assert not twice("marks[0] == marks[1]").proved


def test_a_square_that_underflows_is_not_proved():
    assert proof_of(observing("signed^2 > epsilon^2")).proved
    assert not proof_of(observing("signed^2 > epsilon^2"), epsilon=0).proved
    assert not proof_of(observing("signed^2 > epsilon^2"), epsilon=1e-170).proved


@pytest.mark.parametrize(
    "weighted",
    [
        "MOVED * tiny * tiny * huge * huge * 4",
        "MOVED * 1e-12 / vast * vast * 1e12",
        "MOVED / vast / vast * vast * vast",
        "(MOVED * vast + MOVED * vast) / (vast + vast)",
        "MOVED + vast - vast",
        "MOVED * exp(-800 * one) * exp(800 * one)",
    ],
)
def test_a_share_that_floats_may_lose_is_not_proved(weighted):
    lets = "let one = 1 + uniform(); let tiny = 1e-170 * one; let huge = 1e170 * one; let vast = 8e307 * one"
    assert not proof_of(expand(f"BETTING; repeat 40 {{ {lets}; TRIAL; observe {weighted} into e }}")).proved


def test_a_share_that_vanished_is_not_brought_back_by_doubling():
    doubling = "var x = MOVED * (5e-300 * 1e-24); repeat 1074 { x = if coin(0.5) then x + x else x + x + x }"
    body = f"BETTING; repeat 2 {{ TRIAL; {doubling}; observe min(1, x) into e }}"
    assert not proof_of(expand(body).replace("take(labeled, 1)", "take(labeled, 3)")).proved


@pytest.mark.parametrize(
    "value", ["coin(MOVED)", "uniform() < MOVED", "MOVED >= uniform()", "not coin(1 - MOVED)"]
)
def test_a_fresh_coin_rounds_a_share(value):
    assert proof_of(observing(value, "BINOMIAL", probes=3)).proved


def test_one_random_number_cannot_round_every_trial():
    source = observing("u < MOVED", "BINOMIAL; let u = uniform()", probes=3)
    assert faults(proof_of(source)) == {Fault.REUSED_SEED}


def counting(update):
    source = expand(
        f"var k = 0; var t = 0; repeat 30 {{ TRIAL; {update}; t += 1 }}; certify when t == 30 and k <= 2"
    )
    return proof_of(source.replace("take(labeled, 1)", "take(labeled, 4)"))


def test_a_count_of_rounded_shares_has_its_binomial_size():
    assert counting("if coin(MOVED) { k += 1 }").size == pytest.approx(binom.cdf(2, 30, 0.2))


@pytest.mark.parametrize(
    "update",
    [
        "if coin(MOVED) or coin(MOVED) { k += 1 }",
        "repeat 3 { if coin(MOVED) { k += 1 } }",
        "if MOVED == 0 and coin(MOVED) { k += 1 }",
        "if coin(MOVED / 2) { k += 1 }",
        "if coin(1 - MOVED) { k += 1 }",
        "if coin(MOVED * xi) { k += 1 }",
    ],
)
def test_coins_that_are_not_one_to_a_trial_have_no_exact_size(update):
    assert counting(update).validity == "unproved"


def staking(statements):
    return expand(f"evidence e = staked(40, alpha); var past = 0.0; repeat 40 {{ TRIAL; {statements} }}")


def test_a_stake_may_follow_the_past_and_the_wealth():
    assert proof_of(staking("observe MOVED into e stake e.wealth / (1 + past); past += MOVED")).proved


@pytest.mark.parametrize(
    "statements",
    [
        "past += MOVED; observe MOVED into e stake 1 / (1 + past)",
        "observe MOVED into e stake column(probe, 0)[0]",
        "observe MOVED into e stake xi",
        "if MOVED > 0 { observe 1 into e stake 0 } else { observe 0 into e stake 1 }",
        "if MOVED > 0 { observe MOVED into e stake 0 } else { observe MOVED into e stake 1 }",
    ],
)
def test_a_stake_may_not_follow_its_own_trial(statements):
    assert faults(proof_of(staking(statements))) == {Fault.LATE_STAKE}


BOTH = "observe MOVED into a stake 0.3; observe MOVED into b stake b.wealth / 9"
IN_TURN = "observe MOVED into a stake 0.3; if true { TRIAL; observe MOVED into b stake a.wealth / 9 }"
AVERAGE = "(a.wealth + b.wealth) / 2"


def wealths(decision, trial=BOTH, before=""):
    declared = "evidence a = staked(40, alpha); evidence b = staked(40, alpha)"
    return expand(f"{declared}; {before}; repeat 40 {{ TRIAL; {trial} }}; certify when {decision}")


@pytest.mark.parametrize("alpha", [0.03, 1e-8])
@pytest.mark.parametrize(
    "source",
    [
        wealths("a.wealth >= 1 / alpha"),
        wealths("a.log_wealth >= log(1 / alpha)"),
        wealths("a.rejects or log(a.wealth) >= -log(alpha)"),
        wealths(f"{AVERAGE} >= 1 / alpha", f"{BOTH}; stop when {AVERAGE} >= 1 / alpha"),
        wealths("1 / alpha < a.wealth / 3 + 2 / 3 * exp(b.log_wealth)"),
        wealths("alpha * mean([a.wealth, b.wealth]) >= 1"),
        wealths("sum([0.3, 0.7] * [a.wealth, b.wealth]) >= 1 / alpha"),
        wealths("peak >= 1 / alpha", f"{BOTH}; peak = max(peak, {AVERAGE})", "var peak = 1.0"),
        wealths("0.5 + 0.5 * a.wealth >= 1 / alpha"),
        wealths("mean([1, a.wealth, b.wealth]) >= 1 / alpha"),
        wealths("1 / a.wealth <= alpha"),
        wealths("w >= 1 / alpha", f"{BOTH}; w = 0; w += a.wealth / 2; w += b.wealth / 2", "var w = 1.0"),
        wealths("not (a.wealth < 1 / alpha)"),
        wealths("if not a.rejects then false else true"),
        wealths("a.log_wealth - log(1 / alpha) >= 0"),
        wealths("mean([each.wealth for each in [a, b, a]]) >= 1 / alpha"),
        wealths("alpha > 2 / (a.wealth + b.wealth)"),
        wealths("exp(-a.log_wealth) <= alpha"),
        wealths("a.log_wealth + log(alpha) >= 0"),
        wealths("p <= alpha", f"{BOTH}; p = min(p, 1 / a.wealth)", "var p = 1.0"),
        wealths(
            "top >= -log(alpha)", f"{BOTH}; if a.log_wealth > top {{ top = a.log_wealth }}", "var top = 0.0"
        ),
        wealths("a.wealth * b.wealth >= 1 / alpha", IN_TURN),
        wealths("a.log_wealth + b.log_wealth >= -log(alpha)", IN_TURN),
        wealths("(1 + a.wealth) * b.wealth >= 2 / alpha", IN_TURN),
        wealths("won", f"{BOTH}; won = won or {AVERAGE} >= 1 / alpha", "var won = false"),
        wealths(
            f"{AVERAGE} >= 1 / alpha",
            BOTH.replace(";", "; TRIAL;").replace("TRIAL;", "if true { TRIAL;") + "}",
        ),
    ],
    ids=lambda source: source.splitlines()[-1],
)
def test_a_fixed_average_of_wealths_spends_its_start_over_its_goal(source, alpha):
    proof = proof_of(source, alpha=alpha)
    assert (proof.validity, proof.alpha_spent) == ("proved", pytest.approx(alpha, rel=1e-13, abs=0))


@pytest.mark.parametrize(
    "source",
    [
        wealths("a.wealth + b.wealth >= 1 / alpha"),
        wealths("max(a.wealth, b.wealth) >= 1 / alpha"),
        wealths("a.wealth * b.wealth >= 1 / alpha"),
        wealths("a.log_wealth + b.log_wealth >= log(1 / alpha)"),
        wealths("a.wealth <= 1 / alpha"),
        wealths("1 / a.wealth >= alpha"),
        wealths("not (a.wealth > 1 / alpha)"),
        wealths("not a.rejects"),
        wealths("if a.rejects then false else true"),
        wealths("0 - a.log_wealth >= -log(alpha)"),
        wealths("1 / a.wealth <= 2 * alpha"),
        wealths("1 / a.wealth / 2 <= alpha"),
        wealths("-a.log_wealth >= -log(alpha)"),
        wealths("a.log_wealth + 1 >= -log(alpha)"),
        wealths("abs(a.log_wealth) >= -log(alpha)"),
        wealths("1 / w <= alpha", f"{BOTH}; if coin(0.5) {{ w = a.wealth }}", "var w = -1.0"),
        wealths("p <= alpha", f"{BOTH}; p = min(p, 1 / a.wealth)", "var p = 0.0"),
        wealths("a.wealth * a.wealth >= 1 / alpha", IN_TURN),
        wealths("a.wealth / b.wealth >= 1 / alpha", IN_TURN),
        wealths("a.wealth * (a.wealth + b.wealth) >= 2 / alpha", IN_TURN),
        wealths("w * b.wealth >= 1 / alpha", f"{IN_TURN}; w = max(w, a.wealth)", "var w = 1.0"),
        wealths(
            "a.wealth * b.wealth >= 1 / alpha",
            "let z = MOVED; if true { TRIAL; observe MOVED into a stake z }; observe z into b stake 1",
        ),
        wealths("a.wealth + 9 >= 1 / alpha"),
        wealths("a.wealth * (if a.total < 1 then 2 else 1) >= 1 / alpha"),
        wealths("w >= 1 / alpha", f"{BOTH}; w = a.wealth", "var w = 10.0"),
        wealths("(w + b.wealth) / 2 >= 1 / alpha", f"{BOTH}; w = max(w, a.wealth)", "var w = 1.0"),
        wealths("(w.wealth + b.wealth) / 2 >= 1 / alpha", f"{BOTH}; if coin(0.5) {{ w = a }}", "var w = a"),
        wealths(f"{AVERAGE} >= 1 / alpha", BOTH.replace(";", "; stop when MOVED > 0;")),
        wealths("won", BOTH.replace(";", f"; won = won or {AVERAGE} >= 1 / alpha;"), "var won = false"),
        wealths(f"{AVERAGE} >= 1 / alpha", BOTH.replace("b.wealth", "a.wealth")),
        wealths(f"{AVERAGE} >= 1 / alpha", BOTH.replace("MOVED into b", "0 into b")),
    ],
    ids=lambda source: source.splitlines()[-1],
)
def test_other_uses_of_wealth_are_not_proved(source):
    assert not proof_of(source).proved


def test_levels_that_come_from_a_logarithm_may_miss_alpha_by_rounding_alone():
    def spending(last):
        declared = "fn spent(t) = alpha * log(1 + (exp(1) - 1) * t); evidence a = betting(20, spent(0.3))"
        declared += f"; evidence b = betting(30, spent(0.7) - spent(0.3)); evidence e = betting(40, {last})"
        trial = f"TRIAL; {EACH}; observe MOVED into e"
        return expand(f"{declared}; repeat 40 {{ {trial} }}; certify when {EITHER} or e.rejects")

    for alpha in (0.01, 0.03, 0.05, 0.1):
        assert proof_of(spending("alpha - spent(0.7)"), alpha=alpha).proved
    assert faults(proof_of(spending("alpha - spent(0.7) + 1e-12"))) == {Fault.OVERSPENT}


PILOT = "var pilot = 0.0; repeat 5 { TRIAL; pilot += MOVED }"
EITHER = "a.rejects or b.rejects"
EACH = "observe MOVED into a; observe MOVED into b"


def branching(trial, decision=EITHER, before=PILOT, after=""):
    declared = "evidence a = betting(40, alpha); evidence b = randomized_binomial(30, alpha)"
    return expand(f"{declared}; {before}; repeat 40 {{ TRIAL; {trial} }}; {after}; certify when {decision}")


def split(first, second=None):
    otherwise = "else" if second is None else f"; if {second}"
    return f"if {first} {{ observe MOVED into a }} {otherwise} {{ observe MOVED into b }}"


@pytest.mark.parametrize(
    "source",
    [
        branching(split("pilot / 5 < delta")),
        branching(split("pilot < 1", "pilot >= 1")),
        branching(f"let calm = pilot < 1; {split('calm', 'not calm')}"),
        branching(split("heads"), before="let heads = coin(0.5)"),
        branching(EACH, "if pilot < 1 then a.rejects else b.rejects"),
        branching(EACH, "(pilot < 1 and a.rejects) or (b.rejects and not (pilot < 1))"),
        branching(
            EACH, "won", f"var won = false; {PILOT}", "won = if pilot < 1 then a.rejects else b.rejects"
        ),
    ],
    ids=range(7),
)
def test_branches_that_exclude_each_other_spend_the_larger_level(source):
    assert proof_of(source).alpha_spent == 0.1


@pytest.mark.parametrize(
    "source",
    [
        branching(split("coin(0.5)")),
        branching(f"let heads = coin(0.5); {split('heads')}"),
        branching(f"{split('pilot < 1')}; pilot = 2 - pilot"),
        branching(split("pilot < 2", "pilot >= 1")),
        branching(split("pilot < 1"), after="if true { TRIAL; observe MOVED into a }"),
        branching(EACH, "if a.total < 1 then a.rejects else b.rejects"),
        branching(EACH, "if a.rejects then a.rejects else b.rejects"),
        branching(
            f"{EACH}; stop when a.rejects",
            "if late then b.rejects else a.rejects",
            "var late = false",
            "late = true",
        ),
        branching(
            f"{EACH}; last = z; z = MOVED",
            "won",
            "var won = false; var z = 0.0; var last = 0.0",
            "won = if last > 0 then a.rejects else b.rejects",
        ),
        branching(EACH, "if hopeless then a.rejects else b.rejects", "let hopeless = b.decided"),
    ],
    ids=range(10),
)
def test_branches_that_may_both_certify_spend_the_sum(source):
    assert proof_of(source).alpha_spent == 0.2


def listing(count, decision):
    gather = "ds = append(ds, DISTANCE[0]); all_ds = concat(all_ds, distances(full, reduced))"
    gather += "; squares = concat(squares, (full.predictions - reduced.predictions)^2)"
    body = f"repeat {count} {{ TRIAL; {gather}; worst = max(worst, DISTANCE[0]) }}"
    before = "var squares = []; var ds = []; var all_ds = []; var worst = 0.0"
    return expand(f"{before}; {body}; certify when len(ds) == {count} and {decision}")


@pytest.mark.parametrize(
    ("decision", "allowed"),
    [
        ("max(ds) <= epsilon", 0),
        ("worst <= epsilon", 0),
        ("all(all_ds <= epsilon)", 0),
        ("not any([d > epsilon for d in ds])", 0),
        ("sum(ds > epsilon) <= 2", 2),
        ("mean([if d <= epsilon then 1 else 0 for d in ds]) >= 0.9", 3),
        ("sort(ds)[len(ds) - 3] <= epsilon", 2),
        ("sort(ds)[24] <= epsilon", 5),
        ("min(ds) <= epsilon", 29),
        ("max(squares) <= epsilon^2", 0),
        ("sum(ds^2 / 4 > 0.0625) <= 1", 1),
        ("sort(sqrt(squares))[28] <= epsilon", 1),
    ],
)
def test_a_rule_on_a_list_of_distances_has_its_binomial_size(decision, allowed):
    proof, size = proof_of(listing(30, decision)), binom.cdf(allowed, 30, 0.2)
    assert proof.size == pytest.approx(size)
    assert proof.validity == ("proved" if size <= 0.1 else "refuted")


def test_a_list_of_distances_needs_one_threshold_of_at_most_epsilon():
    assert proof_of(listing(30, "max(ds) < epsilon / 2")).proved
    for decision in (
        "max(squares) <= epsilon",
        "max(concat(ds, squares)) <= 0.25",
        "max(ds) <= 2 * epsilon",
        "mean(ds) <= epsilon",
        "(max(ds) <= epsilon or min(ds) > 0)",
    ):
        assert proof_of(listing(30, decision)).validity == "unproved"


def drawing(update):
    body = f"var k = 0; var t = 0; repeat 30 {{ TRIAL; let z = MOVED; let u = uniform(); {update}; t += 1 }}"
    source = expand(f"fn below(x, y) = x < y; {body}; certify when t == 30 and k <= 2")
    return source.replace("take(labeled, 1)", "take(labeled, 4)")


@pytest.mark.parametrize(
    "update", ["if u < z { k += 1 }", "k += if u >= z then 0 else 1", "if below(uniform(), z) { k += 1 }"]
)
def test_a_share_that_a_uniform_number_rounds_is_counted_exactly(update):
    assert proof_of(drawing(update)).size == pytest.approx(binom.cdf(2, 30, 0.2))


@pytest.mark.parametrize(
    "update",
    [
        "if xi < z { k += 1 }",
        "if u < z / 2 { k += 1 }",
        "if u < z and u < z { k += 1 }",
        "if u < z and u > 0.5 { k += 1 }",
        "let up = below(u, z); if below(if u < 2 then 1.0 else 0.0, 0.5) { k += 1 }",
        "let up = below(u, z); if below(uniform(), 0.001) { k += 1 }",
    ],
)
def test_other_comparisons_with_a_uniform_number_are_not_that_coin(update):
    assert proof_of(drawing(update)).validity == "unproved"


def by_hand(start, update, decision):
    body = (
        f"{start}; var t = 0; repeat 40 {{ let bet = 1 / (2 + t); TRIAL; let z = MOVED; {update}; t += 1 }}"
    )
    return expand(f"{body}; certify when {decision}").replace("take(labeled, 1)", "take(labeled, 4)")


def rewritten(source, diagnostic):
    """The script after doing what the hint says, to the letter."""
    declare, observe, decide = re.findall(r"`((?:evidence|observe|certify) [^`]*)`", diagnostic.hint)
    lines = source.splitlines()
    lines.insert(diagnostic.line - 1, observe)
    return "\n".join([*lines[:3], declare, *lines[3:-1], decide])


@pytest.mark.parametrize(
    ("start", "update", "decision", "kind"),
    [
        ("var w = 1.0", "w = w * (1 + bet * (delta - z))", "w >= 1 / alpha", "staked"),
        ("var w = 1.0", "w = (1 - (z - delta) * bet / 1) * w", "w >= 1 / alpha", "betting"),
        ("var w = 0.0", "w += log(1 - 2 * bet * (z - delta))", "w >= log(1 / alpha)", "staked"),
        ("var w = 1.0", "w = w * exp(bet * (delta - z) - bet^2 / 8)", "w >= 1 / alpha", "betting"),
        (
            "var w = 1.0",
            "if z > 0 { w = w * 0.5 } else { w = w * (1 + xi * 0) }",
            "w >= 1 / alpha",
            "betting",
        ),
        ("var w = 1.0", "let f = 1 + bet * (delta - z); w = w * f", "w >= 1 / alpha", "staked"),
        ("var w = [1.0, 1.0]", "w = w * (1 + [0.2, 0.8] * (delta - z))", "mean(w) >= 10", "betting"),
        (
            "var w = [1.0, 1.0]",
            "w = [w[i] * (1 + i * (delta - z)) for i in range(2)]",
            "mean(w) >= 10",
            "betting",
        ),
        ("var k = 0", "if uniform() < sqrt(z) { k += 1 }", "t == 40 and k <= 4", "binomial"),
        ("var s = 0.0", "s += z / 40", "t == 40 and s + sqrt(log(1 / alpha) / 80) <= delta", "hoeffding"),
        ("var s = 0.0; var q = 0.0", "s += z; q += z * z", "s + sqrt(q) + 5 <= 8", "empirical_bernstein"),
        ("var zs = []", "zs = append(zs, z)", "t == 40 and mean(zs) <= 0.01", "empirical_bernstein"),
    ],
)
def test_the_rewrite_of_a_rule_by_hand_is_proved(start, update, decision, kind):
    source = by_hand(start, update, decision)
    (diagnostic,) = proof_of(source).diagnostics
    assert f"= {kind}(40, alpha)" in diagnostic.hint
    assert proof_of(rewritten(source, diagnostic)).proved


def test_no_rewrite_is_offered_for_trials_that_are_not_clean():
    source = by_hand("var s = 0.0; let once = fresh_seed()", "s += z", "s < 1").replace("= xi,", "= once,")
    assert faults(proof_of(source)) == {Fault.REUSED_SEED}
