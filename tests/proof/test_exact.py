import itertools
import math

import numpy as np
import pytest
from scipy.stats import binom

from bbdsl import limits
from tests.proof.scripts import check, codes

COUNT = (
    "var seen = 0; var moved = 0; repeat %d { TRIAL; seen += 1; if MOVED > 0 { moved += 1 }; stop when %s }"
)


def by_enumeration(trials, stops, certifies, p):
    """The chance to certify and the expected trials, from every sequence of results."""
    chance = length = 0.0
    for bits in itertools.product((0, 1), repeat=trials):
        weight = p ** sum(bits) * (1 - p) ** (trials - sum(bits))
        seen = next((t for t in range(1, trials) if stops(t, sum(bits[:t]))), trials)
        chance += weight * certifies(seen, sum(bits[:seen]))
        length += weight * seen
    return chance, length


def test_a_sequential_rule_matches_enumeration():
    body = COUNT % (12, "moved >= 3 or seen - 4 * moved >= 7") + "; certify when seen - 4 * moved >= 7"
    rules = (lambda t, k: k >= 3 or t - 4 * k >= 7), (lambda t, k: t - 4 * k >= 7)
    analysis = check(body, at=0.07)
    power, trials = by_enumeration(12, *rules, 0.07)
    assert analysis.power.exact == pytest.approx(power, rel=1e-12)
    assert analysis.power.expected_fits == pytest.approx(2 * trials, rel=1e-12)
    assert analysis.size == pytest.approx(by_enumeration(12, *rules, 0.2)[0], rel=1e-12)
    assert analysis.validity == "refuted"


def test_the_worst_instability_need_not_be_delta():
    analysis = check(COUNT % (20, "false") + "; certify when moved == 9")
    assert analysis.size == pytest.approx(binom.pmf(9, 20, 0.45), rel=1e-9)
    assert analysis.size_at == pytest.approx(0.45, abs=1e-4)
    assert binom.pmf(9, 20, 0.2) < 0.1 < analysis.size
    assert analysis.validity == "refuted"


def test_a_budget_that_ends_the_run_early_is_followed():
    body = COUNT % (30, "false") + "; certify when moved == 0"
    assert check(body).size == pytest.approx(0.8**30)
    for values in ({"budget.train": 9 * 4 + 5}, {"given.labeled": 6 * 4 + 5}):
        analysis = check(body, **values)
        assert (analysis.validity, analysis.size) == ("refuted", pytest.approx(0.8**4))


def test_a_tie_with_alpha_is_settled_without_rounding():
    body = COUNT % (10, "false") + "; certify when seen == 10 and moved == 0"
    assert check(body, alpha="0.8 ^ 10").proved
    assert check(body, alpha="0.8 ^ 10 - 1e-20").validity == "unproved"


def test_the_randomized_test_has_size_alpha_and_the_published_power():
    analysis = check(
        "evidence e = randomized_binomial(8, alpha); repeat 8 { TRIAL; observe MOVED into e }", at=0.05
    )
    assert analysis.size == pytest.approx(0.1)
    assert analysis.power.exact == pytest.approx(0.1 * (0.95 / 0.8) ** 8)
    assert "W502" in codes(analysis)


def test_two_looks_that_overspend_the_budget_can_still_be_proved():
    analysis = check(
        """evidence a = binomial(12, alpha); evidence b = binomial(18, alpha)
        repeat 18 { TRIAL; observe MOVED into a; observe MOVED into b }
        certify when a.rejects and not b.rejects or b.rejects and coin(0.3)"""
    )
    first = binom.pmf(0, 12, 0.2) * binom.sf(1, 6, 0.2)
    assert (analysis.validity, analysis.alpha_spent) == ("proved", 0.2)
    assert analysis.size == pytest.approx(first + 0.3 * binom.cdf(1, 18, 0.2), rel=1e-9)


def test_two_thousand_trials():
    body = COUNT % (2000, "false") + "; certify when moved <= 376"
    analysis = check(body, at=0.18, **{"given.labeled": 12_000})
    assert analysis.size == pytest.approx(binom.cdf(376, 2000, 0.2), rel=1e-9)
    assert analysis.power.exact == pytest.approx(binom.cdf(376, 2000, 0.18), rel=1e-9)


def test_past_the_limit_of_states_the_answer_is_unproved(monkeypatch):
    monkeypatch.setattr(limits, "EXACT_STATES", 500)
    analysis = check(
        "var code = 0; repeat 25 { TRIAL; code = 2 * code + floor(MOVED) }; certify when code == 1"
    )
    assert (analysis.validity, codes(analysis)) == ("unproved", {"E312"})


def test_counters_of_shared_or_peeked_trials_are_not_followed():
    shared = "var passed = 0; let probe = take(labeled, 1); repeat 20 { let rows = take(labeled, n)"
    shared += "; let xi = fresh_seed(); FIT; stop when MOVED > 0; passed += 1 }; certify when passed == 20"
    peeked = (
        "var passed = 0; repeat 90 { TRIAL; if labels(probe)[0] < 0 { stop when MOVED > 0; passed += 1 } }"
    )
    for body, code in ((shared, "E304"), (peeked + "; certify when passed >= 20", "E310")):
        analysis = check(body)
        assert (analysis.validity, analysis.size, codes(analysis)) == ("unproved", None, {code})


@pytest.mark.parametrize("at", np.linspace(0, 0.2, 5))
def test_exact_power_is_below_both_ceilings(at):
    body = "evidence e = randomized_binomial(12, alpha); repeat 12 { TRIAL; observe MOVED into e }"
    power = check(body, at=at, **{"given.labeled": 80, "given.unlabeled": 0}).power
    assert power.exact <= power.declared.ceiling * (1 + 1e-12) <= power.theorem.ceiling * (1 + 1e-12)


def test_one_seed_lowers_the_declared_ceiling():
    body = (
        "BETTING; let xi = fresh_seed(); repeat 40 "
        "{ let rows = take(labeled, n); let probe = take(labeled, 1)"
    )
    analysis = check(body + "; FIT; observe MOVED into e }", at=0.1)
    assert analysis.power.declared.ceiling == pytest.approx(0.1 * 0.9 / 0.8)
    assert any("fresh_seed" in advice for advice in analysis.advice)


def test_a_hope_is_set_against_the_exact_power():
    body = "BINOMIAL; expect power >= hope at 0.1; repeat 40 { TRIAL; observe MOVED into e }"
    power = binom.cdf(4, 40, 0.1)
    assert check(f"param hope = {math.floor(power * 100) / 100}; {body}").proved
    assert codes(check(f"param hope = {math.ceil(power * 100) / 100}; {body}")) == {"E402"}


def test_a_running_sum_of_reals_gives_what_its_counters_give():
    up, down = "log(0.85 / 0.8)", "log(0.15 / 0.2)"
    running = (
        f"var s = 0; repeat 400 {{ TRIAL; s += if MOVED > 0 then {down} else {up}; stop when s >= 2.3026 }}"
    )
    score = f"moved * {down} + (seen - moved) * {up} >= 2.3026"
    by_sum, by_counters = (
        check(running + "; certify when s >= 2.3026"),
        check(COUNT % (400, score) + f"; certify when {score}"),
    )
    assert by_sum.proved
    assert by_sum.size == pytest.approx(by_counters.size, rel=1e-12)


@pytest.mark.parametrize("index", ["1 % k", "k ^ 0", "1 ^ k"])
def test_an_infinite_int_gives_ints(index):
    assert check(f"var k = inf; let item = [1, 2][{index}]; certify when item != 2").size == 0


def test_long_work_on_lists_is_given_up():
    assert codes(check("var k = 10^6; let a = range(k) ^ 4000; certify when a[0] > 0")) == {"E312"}


def test_power_above_delta_is_the_chance_of_a_false_certificate():
    power = check("BINOMIAL; repeat 40 { TRIAL; observe MOVED into e }", at=0.3).to_dict()["power"]
    assert (power["at"], power["ceiling"]) == (0.3, 0.1)
    assert power["exact"] == pytest.approx(binom.cdf(4, 40, 0.3))
