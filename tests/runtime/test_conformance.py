"""One suite for every back end: each gives the record of a run in the calling process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import bbdsl
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import EvaluationError
from bbdsl.runtime.fits import Backend, RoundError
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.journal.replay import replay_journal
from bbdsl.runtime.session import interpret
from tests.runtime.support import (
    PAIR,
    SEQUENTIAL,
    TRANSPARENT,
    Spy,
    generated,
    program,
    run,
    shifted_mean,
    table,
    whole_table,
)


@pytest.fixture(
    scope="module",
    params=["3 jobs", "2 jobs, large table", "auto", "threads", "process pool", "dask"],
)
def backend(request):
    if request.param == "threads":
        with ThreadPoolExecutor(3) as executor:
            yield {"executor": executor}
    elif request.param == "process pool":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
            yield {"executor": executor}
    elif request.param == "2 jobs, large table":
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("bbdsl.runtime.backends.large_tables.LARGE_CELLS", 0)
            yield {"jobs": 2}
    elif request.param == "dask":
        yield {"scheduler": request.getfixturevalue("dask_address")}
    else:
        yield {"jobs": "auto" if request.param == "auto" else int(request.param[0])}


def outcome(action):
    try:
        return action()
    except (EvaluationError, RoundError) as error:
        return str(error)


class Procrastinator(Backend):
    """Finishes no round until it must, so that the interpreter runs as far ahead as it ever can."""

    runs_ahead = True

    def submit(self, fit):
        pass

    def wait(self, fit):
        super().submit(fit)

    def window(self):
        return 50


def test_running_ahead_changes_nothing_on_generated_scripts():
    dataset, errors = table(), 0
    learner = Learner.of(shifted_mean, dataset)
    for seed in range(150):
        checked = program(*generated(seed))

        def on(kind, checked=checked, seed=seed):
            return outcome(lambda: interpret(RunHost(checked, kind(learner, False), seed), {}))

        expected = on(Backend)
        assert on(Procrastinator) == expected, seed
        errors += isinstance(expected, str)
    assert 0 < errors < 100


@pytest.mark.slow
def test_generated_scripts_give_the_same_record(backend):
    for seed in range(8):
        body, budgets = generated(seed)
        action = partial(run, body, None, budgets)
        assert outcome(partial(action, **backend)) == outcome(action)


def test_fits_ahead_of_a_stop_count_against_the_budget(backend, tmp_path):
    body = SEQUENTIAL.replace("e.decided", "e.count == 5")
    spy, budget = Spy(tmp_path, seconds=0.003), {"budget.train": 5 * 11 + 6}
    record = run(body, spy, budget, **backend)
    assert (record.used.fits, record.ended_by) == (10, "stop_rule")
    assert 55 <= spy.total("fit") <= record.used.train + record.discarded.train <= 61


def test_identical_rounds_are_all_run(backend, tmp_path):
    spy = Spy(tmp_path)
    run(
        "repeat 12 { round { data = labeled[0:3], seed = 0, eval = labeled[4] } }\ncertify when true",
        spy,
        **backend,
    )
    assert len(spy.calls()) == 12


def unlucky(X, y, seed):
    if seed % 5 == 0:
        raise ValueError("no luck")
    return shifted_mean(X, y, seed)


@pytest.mark.parametrize("failures", ["stop", "moved"])
def test_failures_are_the_same(backend, failures):
    expected = outcome(lambda: run(SEQUENTIAL, unlucky, failures=failures))
    assert "no luck" in (expected if failures == "stop" else expected.failed[0].message)
    assert outcome(lambda: run(SEQUENTIAL, unlucky, failures=failures, **backend)) == expected


def test_failures_and_errors_past_the_stop_are_discarded(backend):
    body = f"""{PAIR}
stop when unstable(full, reduced) >= 0
round {{ data = rows[0:1], seed = 0, eval = probe }}
let z = rows[len(rows)]
certify when true"""
    record = run(body, lambda X, y, seed: shifted_mean(X, y + y[1], seed), **backend)
    assert (record.ended_by, record.used.fits) == ("stop_rule", 2)


def test_transparent_models_and_journals(backend, tmp_path):
    body = f"""extern slope(m: model) -> real
evidence e = betting(8, alpha)
repeat 8 {{{PAIR}
    let gaps = abs(predict(full.model, rows) - predict(reduced.model, rows))
    observe min(1, max(gaps) + abs(attribute(full.model, "coef_")[0]) * slope(full.model)) into e
}}
certify when e.rejects"""
    externs, path = {"slope": lambda model: model.coef_[1]}, tmp_path / "journal"
    expected = run(body, None, TRANSPARENT, externs=externs)
    assert run(body, None, TRANSPARENT, externs=externs, journal=path, **backend) == expected
    assert replay_journal(path) == expected
    assert len({observation.value for observation in expected.observations["e"]}) == 8


def test_inputs_are_writable_copies_and_global_generators_are_seeded(backend):
    def careless(X, y, seed):
        y += np.random.normal(size=len(y))
        return shifted_mean(X, y, seed)

    assert run(SEQUENTIAL, careless, **backend) == run(SEQUENTIAL, careless)


@pytest.mark.parametrize("change", [{}, {"change": "seed"}, {"groups": np.arange(300) // 3}])
def test_a_claim_about_the_table_gives_the_same_record(backend, change, tmp_path):
    certify = partial(bbdsl.certify, shifted_mean, *whole_table(), epsilon=0.2, **change)
    expected, found = certify(jobs=1), certify(journal=tmp_path / "journal", **backend)
    assert found.record == expected.record == bbdsl.verify(tmp_path / "journal").record
    assert found.model.coef_.tolist() == expected.model.coef_.tolist()
