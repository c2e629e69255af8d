"""Scopes, changes and measures other than Definition 1's."""

import pytest

import bbdsl
from bbdsl.diagnostics.flaws import Fault
from bbdsl.proof.prove import prove
from bbdsl.rows import TableFact
from tests.proof.scripts import expand, faults, on_table, proof_of

REFIT = "round refit { data = c.data, seed = c.seed, eval = holdout }"
TABLE_CHANGES = ["drop(1)", "drop(7)", "drop_group", "seed", "resample", "resample_groups"]
MEASURES = ["absolute", "relative", "threshold(0.5)", "top(5)"]


def trial(
    observed="MOVED", draw="let c = fresh_change(full)", refit=REFIT, before="FULL", evidence="BETTING"
):
    return f"{evidence}; {before}; repeat 40 {{ {draw}; {refit}; observe {observed} into e }}"


def census(observed="MOVED", draw="next_change", trials="change_count"):
    evidence = f"evidence e = census({trials}, alpha)"
    return trial(observed, f"let c = {draw}(full)", evidence=evidence).replace("40", "change_count")


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("change", TABLE_CHANGES)
def test_every_claim_about_a_table_is_proved(change, measure):
    values = {"claim.change": change, "claim.measure": measure}
    assert proof_of(on_table(trial()), **values).unbiased == {"e"}
    standard = bbdsl.load("std:table").with_values(values | {"given.groups": 90}, n=900, epsilon=0.1)
    assert prove(standard.program()).proved


VALID = {
    "the table read freely": trial(before="FULL; let y = mean(labels(table)) + full.predictions[0]").replace(
        "repeat 40", "repeat if y > 0 then 40 else 30"
    ),
    "the full round fitted again": trial(before="", draw="FULL; let c = fresh_change(full)"),
    "the rounds swapped": trial("unstable(refit, full)"),
    "distances": trial("mean(distances(full, refit) > epsilon)"),
    "a count over the holdout": trial("sum(distances(full, refit) > epsilon) / len(holdout)"),
    "those that held still": trial("1 - mean(distances(full, refit) <= epsilon)"),
    "predictions": trial("mean(abs(full.predictions - refit.predictions) > epsilon)"),
    "squares": trial("mean((full.predictions - refit.predictions)^2 > epsilon^2)"),
    "a ramp": trial("mean([min(1, d / epsilon) for d in distances(full, refit)])"),
    "the largest move": trial("max(distances(full, refit)) > epsilon", evidence="BINOMIAL"),
    "a coin": trial("coin(MOVED)", evidence="BINOMIAL"),
    "several changes a trial": (
        f"BETTING; FULL; repeat 40 {{ var z = 0.0; repeat 5 {{ let c = fresh_change(full); {REFIT}; "
        "z += MOVED }; observe z / 5 into e }"
    ),
    "no move at all": (
        f"var passed = 0; FULL; repeat 11 {{ let c = fresh_change(full); {REFIT}; stop when MOVED > 0; "
        "passed += 1 }; certify when passed == 11"
    ),
    "a tolerance bound": (
        f"var worst = []; FULL; repeat 11 {{ let c = fresh_change(full); {REFIT}; "
        "worst = append(worst, max(distances(full, refit))) }; "
        "certify when len(worst) == 11 and max(worst) <= epsilon"
    ),
    "a census": census(),
}
INVALID = {
    "a chosen row": (Fault.NOT_A_CHANGE, trial(refit=REFIT.replace("c.data", "drop(table)"))),
    "a shuffled table": (Fault.NOT_A_CHANGE, trial(refit=REFIT.replace("c.data", "drop(shuffle(table))"))),
    "the change reordered": (Fault.NOT_A_CHANGE, trial(refit=REFIT.replace("c.data", "shuffle(c.data)"))),
    "a part of the change": (Fault.NOT_A_CHANGE, trial(refit=REFIT.replace("c.data", "c.data[1:]"))),
    "the better of two changes": (
        Fault.NOT_A_CHANGE,
        trial(draw="var c = fresh_change(full); if labels(c.data)[0] > 0 { c = fresh_change(full) }"),
    ),
    "a change to a refit": (
        Fault.NOT_A_CHANGE,
        trial(
            draw=f"let c = fresh_change({REFIT.replace('refit', '').replace('c.', 'fresh_change(full).')})"
        ),
    ),
    "one change for all": (Fault.REUSED_CHANGE, trial(draw="", before="FULL; let c = fresh_change(full)")),
    "another seed": (Fault.NOT_THE_CHANGES_SEED, trial(refit=REFIT.replace("c.seed", "fresh_seed()"))),
    "a part of the table": (Fault.NOT_THE_TABLE, trial(before="FULL").replace("FULL", "PART")),
    "a seed for the full fit": (
        Fault.NOT_OWN_SEED,
        trial(before="round full { data = table, seed = 0.5, eval = holdout }"),
    ),
    "one holdout point": (Fault.NOT_THE_HOLDOUT, trial("distances(full, refit)[0] > epsilon")),
    "one mark": (Fault.NOT_A_SHARE, trial("(distances(full, refit) > epsilon)[0]")),
    "half of the marks": (Fault.NOT_THE_HOLDOUT, trial("mean((distances(full, refit) > epsilon)[:10])")),
    "half of the distances": (Fault.NOT_THE_HOLDOUT, trial("mean(distances(full, refit)[:10] > epsilon)")),
    "one point over and over": (
        Fault.NOT_THE_HOLDOUT,
        trial("mean([distances(full, refit)[0] for d in distances(full, refit)][0:20] > epsilon)"),
    ),
    "two points at once": (
        Fault.NOT_A_SHARE,
        trial("mean([mean([min(1, min(a, b) / epsilon) for b in ds]) for a in ds])", refit=f"{REFIT}; DS"),
    ),
    "the least move": (Fault.NOT_A_SHARE, trial("min(distances(full, refit)) > epsilon")),
    "a trial skipped by its size": (
        Fault.SELECTIVE,
        trial().replace("observe MOVED into e", "if len(c.data) > 90 { observe MOVED into e }"),
    ),
    "changes in their order": (Fault.LISTED_CHANGE, trial(draw="let c = next_change(full)")),
    "a census at random": (Fault.RANDOM_IN_CENSUS, census(draw="fresh_change")),
    "a census by coin": (Fault.RANDOM_IN_CENSUS, census("coin(MOVED)")),
    "a short census": (Fault.CENSUS_SIZE, census(trials="change_count - 1")),
    "a census of one change": (
        Fault.REUSED_CHANGE,
        trial(draw="", before="FULL; let c = next_change(full)", evidence="evidence e = census(10, alpha)"),
    ),
    "a count of changes in their order": (
        Fault.LISTED_CHANGE,
        VALID["no move at all"].replace("fresh_change", "next_change"),
    ),
}


@pytest.mark.parametrize("style", VALID)
def test_valid_tests_of_a_table_are_proved(style):
    proof = proof_of(on_table(VALID[style]), **{"claim.change": "drop(1)"})
    assert proof.proved, proof.diagnostics


@pytest.mark.parametrize("mistake", INVALID)
def test_invalid_tests_of_a_table_name_their_fault(mistake):
    fault, body = INVALID[mistake]
    proof = proof_of(on_table(body))
    assert not proof.proved
    assert faults(proof) & {fault, Fault.NOT_A_SHARE if fault is Fault.NOT_THE_HOLDOUT else fault}, (
        proof.flaws
    )


def test_a_census_spends_nothing():
    assert proof_of(on_table(census())).alpha_spent == 0


def test_a_new_seed_must_be_the_changes_own():
    for seed in ("own_seed", "fresh_change(full).seed"):
        body = trial(refit=REFIT.replace("c.seed", seed))
        assert faults(proof_of(on_table(body), **{"claim.change": "seed"})) == {Fault.NOT_THE_CHANGES_SEED}


def test_the_cost_of_a_table_counts_the_largest_refit():
    assert proof_of(on_table(trial()), **{"claim.change": "drop(7)"}).cost == (
        41,
        100 + 40 * 93,
        820,
        100,
        20,
    )
    assert proof_of(on_table(trial())).cost.train == 100 + 40 * 99


def population(data, seed, observed="MOVED"):
    rounds = (
        "round full { data = rows, seed = xi, eval = probe }; let c = fresh_change(full); "
        f"round reduced {{ data = {data}, seed = {seed}, eval = probe }}"
    )
    return expand(f"BINOMIAL; repeat 40 {{ DRAW; {rounds}; observe {observed} into e }}")


@pytest.mark.parametrize("change", ["drop(1)", "drop(2)", "seed"])
@pytest.mark.parametrize(
    ("data", "seed", "proved_for"),
    [
        ("c.data", "c.seed", {"drop(1)", "drop(2)", "seed"}),
        ("drop(rows)", "xi", {"drop(1)"}),
        ("rows[0:n - 2]", "xi", {"drop(2)"}),
        ("rows[2:]", "xi", set()),
        ("rows", "fresh_seed()", {"seed"}),
        ("rows", "xi", set()),
        ("shuffle(rows)", "fresh_seed()", set()),
        ("c.data", "fresh_seed()", {"seed"}),
    ],
)
def test_a_refit_is_proved_for_the_change_that_it_makes(data, seed, proved_for, change):
    proof = proof_of(population(data, seed), **{"claim.change": change})
    assert proof.proved == (change in proved_for)
    if proof.proved:
        # At most 4 moves of 40: the Binomial tail at 0.2.
        assert proof.size == pytest.approx(0.0759145)


@pytest.mark.parametrize(
    ("observed", "proved_for"),
    [
        ("unstable(reduced, full)", {"absolute", "threshold(0.5)"}),
        ("distances(reduced, full)[0] > epsilon", {"absolute", "threshold(0.5)"}),
        ("distances(full, reduced)[0] > epsilon", {"absolute", "relative", "threshold(0.5)"}),
        ("distances(full, reduced)[0] > 1000", {"threshold(0.5)"}),
        ("DISTANCE[0] > epsilon", {"absolute"}),
        ("full.predictions[0] != reduced.predictions[0]", {"absolute"}),
        ("(full.predictions[0] - reduced.predictions[0])^2 > epsilon^2", {"absolute"}),
    ],
)
def test_a_distance_is_proved_for_the_measures_that_it_follows(observed, proved_for):
    source = population("c.data", "c.seed", observed)
    assert {each for each in MEASURES[:3] if proof_of(source, **{"claim.measure": each}).proved} == proved_for


STEERED = (
    "BETTING; let pilot = take(labeled, n); round first { data = pilot, seed = 0.5, eval = pilot }; "
    "repeat 40 { DRAW; let at = if %s then probe else take(unlabeled, 1); "
    "round full { data = rows, seed = xi, eval = at }; "
    "round reduced { data = drop(rows), seed = xi, eval = at }; "
    "observe DISTANCE[0] > epsilon into e }"
)


@pytest.mark.parametrize(
    ("condition", "facts"),
    [
        ("labels(pilot)[0] == 0", {TableFact.CLASS_CODES}),
        ("first.predictions[0] > 0", {TableFact.PREDICTED_CLASSES}),
        ("column(relabel(pilot, range(n)), 0)[0] > 0", {TableFact.CLASS_CODES}),
        ('len(attribute(first.model, "coef_")) > 2', set(TableFact)),
        ("column(pilot, 0)[0] > 0", set()),
        ("len(labels(pilot)) > 2 and e.total > 1", set()),
    ],
)
def test_a_script_steered_by_a_fact_of_the_table_is_proved_only_without_it(condition, facts):
    program = bbdsl.parse(expand(STEERED % condition)).program()
    assert prove(program).proved
    assert prove(program).unless == facts
    for fact in TableFact:
        assert faults(prove(program, frozenset([fact]))) == ({Fault.TABLE_FACT} if fact in facts else set())
