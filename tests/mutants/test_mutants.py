"""A seeded few of the mutants. `python -m tests.mutants` runs thousands."""

import itertools
from collections import Counter

import pytest
from attrs import evolve

import bbdsl
from tests.mutants import campaign
from tests.mutants.mutations import mutants_by_kind


@pytest.fixture(scope="module")
def originals():
    return campaign.originals()


def test_the_originals_are_proved_and_can_certify(originals):
    analyses = {name: bbdsl.parse(source).check(thorough=False) for name, source in originals.items()}
    assert [name for name, found in analyses.items() if not (found.proved and found.can_certify)] == []


@pytest.mark.slow
def test_no_proved_mutant_is_refuted_or_exceeds_its_cost():
    totals = Counter()
    for title, test in itertools.islice(campaign.mutants(seed=1), 40):
        events, faults = campaign.judge(test, effort=0.01)
        assert not faults, f"{title}\n{test.source}"
        totals += events
    assert totals["proved, no witness"] >= 6
    assert totals["unproved"] >= 6


def test_a_wrong_proof_or_cost_would_be_noticed(originals, monkeypatch):
    hoisted = (bbdsl.parse(source) for source in mutants_by_kind(originals["slices"])["hoist"])
    test = next(test for test in hoisted if test.check().validity == "unproved")
    true = test.check()
    wrong = evolve(true, validity="proved", cost=true.cost._replace(fits=true.cost.fits - 1))
    monkeypatch.setattr(bbdsl.Test, "check", lambda *args, **options: wrong)
    _, (cost, proof) = campaign.judge(test)
    assert "more of fits" in cost
    assert "proved, but certifies" in proof
