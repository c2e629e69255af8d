"""The audit refutes each kind of flaw, leaves valid scripts alone, and writes a witness that runs."""

import json
import runpy

import pytest
from click.testing import CliRunner

import bbdsl
from bbdsl.cli import main
from tests.audit.support import script, source

EFFORT = 0.02
SPARE = "let spare = take(labeled, 6)"
DIFFERENCE = "(full.predictions[0] - reduced.predictions[0])"
OPEN = "labeled = 400, models = transparent"


def reduced(data="drop(rows)", seed="xi"):
    return {"reduced": f"data = {data}, seed = {seed}, eval = probe"}


FLAWS = {
    "one seed": {"before": "let once = fresh_seed()", "xi": "once"},
    "a grid of seeds": {"xi": "e.count / 20"},
    "half of the seeds": {"xi": "fresh_seed() / 2"},
    "resampled rows": {"before": SPARE, "rows": "sample(spare, n)"},
    "repeated rows": {"rows": "bootstrap(take(labeled, n), n)"},
    "one last row": {"before": SPARE, "rows": "concat(take(labeled, n - 1), spare[0:1])"},
    "one probe": {"before": SPARE, "probe": "spare[0:1]"},
    "a probe among the rows": {"probe": "rows[0:1]"},
    "a made probe": {"probe": "point([uniform(), 2, 3])"},
    "made labels": {"rows": "relabel(take(labeled, n), [0, 0, 0, 0])"},
    "one row too many": {"rows": "take(labeled, n + 1)"},
    "one row too few": {"rows": "take(labeled, n - 1)"},
    "drops two rows": reduced("drop(drop(rows))"),
    "drops the first row": reduced("rows[1:n]"),
    "shuffles one fit": reduced("shuffle(drop(rows))"),
    "two seeds": reduced(seed="fresh_seed()"),
    "sorted rows": {"rows": "by_label(take(labeled, n))"}
    | {"header": "fn by_label(r) = sort_by(r, labels(r))\nevidence e = binomial(20, alpha)"},
    "a larger threshold": {"moved": f"abs({DIFFERENCE}) > 1.001 * epsilon"},
    "moves up only": {"moved": f"{DIFFERENCE} > epsilon"},
    "ignores outliers": {"moved": f"abs({DIFFERENCE}) > epsilon and abs({DIFFERENCE}) < 100"},
    "a relative threshold": {"moved": f"abs({DIFFERENCE}) > epsilon + abs(reduced.predictions[0]) / 100"},
    "skips moves": {"keep": "moved == 0 or coin(0.3)"},
    "skips some seeds": {"keep": "xi < 0.4 or xi > 0.6"},
    "skips low labels": {"keep": "min(labels(rows)) > -3"},
    "skips one label": {"keep": "all(labels(rows) != 7)"},
    "skips the old": {"keep": 'min(column(rows, "age")) > 17 and max(column(rows, "age")) < 90'},
    "skips a category": {"keep": 'text_column(probe, "job")[0] != "none"'},
    "skips a listed x": {"given": "labeled = 400, x_space = [0, 1, 2]", "keep": "column(probe, 0)[0] != 1"},
    "a rare listed label": {"given": 'labeled = 400, x_space = [0], y_space = ["a", "b"]'}
    | {"before": SPARE, "rows": "sample(spare, n)"},
    "compares coefficients": {"given": OPEN}
    | {"moved": 'attribute(full.model, "net.coef_")[0] != attribute(reduced.model, "net.coef_")[0]'},
    "certifies the very unstable": {"decision": "e.rejects or (e.total == e.count and e.count >= 2)"},
    "no tolerance": {"claim": "n = 4, epsilon = 0, delta = 0, alpha = 0.1", "decision": "e.total == 0"},
}


@pytest.mark.parametrize("parts", FLAWS.values(), ids=FLAWS)
def test_each_kind_of_flaw_is_refuted(parts):
    audit = script(**parts).audit(effort=EFFORT)
    assert audit.refuted, audit
    assert audit.witness.instability > audit.claim.delta
    assert audit.claim.alpha < audit.witness.low <= audit.witness.rate <= audit.witness.high
    assert not any(attempt.failed for attempt in audit.adversaries)


def test_intervals_hold_the_exact_chance_and_finding_nothing_is_no_proof():
    audit = script(header="evidence e = randomized_binomial(20, alpha)").audit(effort=0.1)
    assert not audit.refuted
    assert "no witness found" in repr(audit) and "not a proof" in repr(audit)
    near = [attempt for attempt in audit.adversaries if attempt.instability < 0.2001]
    assert len(near) >= 16
    assert all(attempt.low < 0.1 < attempt.high for attempt in near)
    with pytest.raises(bbdsl.RequestError, match="no witness"):
        audit.write_witness("unused.py")


def test_betting_certifies_no_adversary_too_often():
    audit = bbdsl.load("std:betting", n=4, epsilon=0.5, delta=0.3, alpha=0.2, pairs=2).audit(effort=0.04)
    assert not audit.refuted
    assert sum(a.certified for a in audit.adversaries) <= 0.2 * sum(a.runs for a in audit.adversaries)


def test_the_same_seed_gives_the_same_audit():
    first, again, other = (script().audit(effort=0.005, seed=seed).to_dict() for seed in (3, 3, 4))
    assert first == again
    assert first["adversaries"] != other["adversaries"]


@pytest.mark.parametrize("flaw", ["a grid of seeds", "skips a category", "compares coefficients"])
@pytest.mark.slow
def test_the_witness_runs_by_itself_and_overwrites_nothing(flaw, tmp_path, capsys):
    taken = tmp_path / "witness.py"
    taken.write_text("mine")
    test = bbdsl.parse('# """ \\ {x}\n' + source(**FLAWS[flaw]), alpha=0.15)
    audit = test.audit(effort=EFFORT, witness=taken)
    assert (taken.read_text(), audit.witness_file.name) == ("mine", "witness_2.py")
    names = runpy.run_path(audit.witness_file, run_name="__main__")
    assert "decided to certify" in capsys.readouterr().out
    again = bbdsl.parse(names["SCRIPT"])
    assert again.values == test.values
    assert again.simulate(names["fit"], names["generate"], runs=40).low > 0.15


def test_externs_must_be_given_and_are_called():
    test = script(header="extern calm(r: rows) -> bool\nevidence e = binomial(20, alpha)", keep="calm(rows)")
    with pytest.raises(bbdsl.RequestError, match="externs="):
        test.audit()
    assert test.audit(effort=EFFORT, externs={"calm": lambda rows: bool(rows[0][:, 2].max() < 50)}).refuted


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ({}, {"effort": 0}, "effort"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"witness": "no/such/folder.py"}, "folder"),
        ({"xi": "unknown"}, {}, "unknown"),
        ({"probe": "rows[len(rows):len(rows) + e.count + 1]"}, {"effort": 0.001}, "Every run"),
        (
            {"claim": "n = 10^8, epsilon = 1, delta = 0.2, alpha = 0.1", "given": "labeled = 10^10"},
            {},
            "smaller n",
        ),
    ],
)
def test_refusals(parts, options, message):
    with pytest.raises(bbdsl.RequestError, match=message):
        script(**parts).audit(**options)


def test_rounds_with_no_points_are_errors_of_the_script():
    with pytest.raises(bbdsl.RequestError, match="Every run"):
        script(probe="rows[0:0]").audit(effort=0.02)


def test_a_very_long_run_is_refused():
    endless = "repeat 10^9 {\nround again { data = spare, seed = 0, eval = spare }\n}"
    with pytest.raises(bbdsl.RequestError, match="fewer trials"):
        script(before=f"let spare = take(labeled, 20_000)\n{endless}", given="labeled = 30_000").audit()


@pytest.mark.parametrize(("parts", "status"), [({}, 0), (FLAWS["one seed"], 1)])
def test_the_command(parts, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.bbt").write_text(source(**parts))
    result = CliRunner().invoke(main, ["audit", "a.bbt", "--effort", "0.01", "--set", "n=5", "--json"])
    document = json.loads(result.stdout)
    assert (result.exit_code, document["refuted"], document["claim"]["n"]) == (status, bool(status), 5)
    assert {"name", "instability", "runs", "rate", "low", "high"} <= set(document["adversaries"][0])
    assert (tmp_path / "sample_witness.py").exists() == bool(status)
