import hashlib
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import bbdsl
from bbdsl.cli import main
from bbdsl.views.documents.curve import has_bound
from tests.api.support import least_squares, table
from tests.views.support import EXAMPLES, MARKUP, Page

MODEL = """
from pathlib import Path

def fit(X, y, seed):
    Path("fitted.html").touch()
    return lambda X: X["a"]
"""
BROWSER_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1000,1200"""
CERTIFY = "certify --algorithm model.py:fit --data t.csv --target y -n 5 --epsilon 1 --delta 0.3 --jobs 1"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    X, y = table(100)
    pd.DataFrame({"a": X[:, 0], MARKUP: X[:, 1], "y": y}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "model.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda line, *more: CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


def test_a_report_holds_what_a_validator_files(run, report):
    result, page = run("certified"), Page(report("certified"))
    largest = result.moves.largest[0]
    expected = [
        result.verdict,
        "independent draws",
        "The bound is pointwise",
        f"Labelled rows {result.used.labeled:,}",
        f"{result.analysis.power.theorem.binding} binds",
        f"{largest.dropped_row} {largest.round} {largest.distance:.3g}",
        "certify when e.rejects",
        f"bbdsl {bbdsl.__version__}",
        f"Seed of the test {result.seed}",
        hashlib.sha256(result.test.source.encode()).hexdigest(),
        result.facts.hashes["data"],
    ]
    assert [text for text in expected if text not in page.text] == []
    assert page.tags.count("svg") == 3
    assert page.tones == ["certified"]


def test_a_report_refers_to_nothing_outside(report):
    page, html = Page(report("certified")), report("certified").read_text(encoding="utf-8")
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))
    assert "://" not in html
    assert html.count("url(") == html.count("url(#")
    names = [value for name, value in page.attributes if name == "id"]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", ["none found", "unstable", "undecided", "unproved"])
def test_only_a_certificate_looks_like_one(name, run, report):
    assert not run(name).certified
    for page in (Page(report(name)), Page(run(name)._repr_html_())):
        assert page.tones in (["bad"], ["open"])
        assert "Not certified" in page.text
        assert not any(text in page.text for text in ("Certified", "certified claim", "this certificate"))


def test_an_unproved_yes_gets_no_bound(run, report):
    assert run("unproved").decision
    assert "upper bound" not in Page(report("unproved")).text


def test_an_algorithm_that_does_not_repeat_gets_no_bound():
    def noisy(X, y, seed):
        shift = np.random.default_rng().normal()
        return lambda points: points[:, 0] + shift

    result = bbdsl.certify(noisy, *table(100), epsilon=1e-6, delta=0.4, stop_early=False, jobs=1)
    assert (result.reproducible, result.bounds, has_bound(result)) == (False, None, False)


def test_a_comparison_that_was_not_observed_gets_no_bound():
    source = (EXAMPLES / "binomial.bbt").read_text()
    extra = source.replace("    observe ", "    let ignored = unstable(full, full)\n    observe ")
    plain, padded = (
        bbdsl.parse(text, n=5, epsilon=99).run(least_squares, *table(300)) for text in (source, extra)
    )
    assert padded.certified
    assert has_bound(plain)
    assert not has_bound(padded)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("found", "smallest that the run can certify"),
        ("none found", "round failed"),
        ("still", "No prediction moved"),
        ("labels", "there is no curve"),
        ("sequential", "The band is simulated"),
        ("exhaustive", "planned trials, and rejected"),
        ("own rule", "a rule of its own"),
    ],
)
def test_each_kind_of_run(name, words, report):
    assert words in Page(report(name)).text


def test_users_text_stays_text(cli, tmp_path, run, report):
    assert cli(CERTIFY, "--report", "run.html").exit_code == 0
    script = tmp_path / "<img src=x>.bbt"
    script.write_text(f"test t\n# {MARKUP}\nparam p = {MARKUP}\n")
    assert cli("check --report check.html", str(script)).exit_code == 1
    sources = [tmp_path / "run.html", tmp_path / "check.html", report("none found")]
    for source in [*sources, run("none found")._repr_html_(), bbdsl.load(script).check()._repr_html_()]:
        page = Page(source)
        assert MARKUP in page.text
        assert not {"script", "img"} & set(page.tags)


def test_a_report_has_its_title_and_stays_at_its_path_when_the_algorithm_changes_directory(cli, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "model.py").write_text(f"import os\nos.chdir({str(tmp_path / 'elsewhere')!r})\n{MODEL}")
    line = CERTIFY.replace("t.csv", str(tmp_path / "t.csv"))
    assert cli(line, "--title", "Prices", "--report", "r.html", "--notes", "Checked twice").exit_code == 0
    text = Page(tmp_path / "r.html").text
    assert text.startswith("Prices") and "Checked twice" in text


def test_a_title_needs_a_report(cli):
    done = cli("check std:binomial --title Mine")
    assert (done.exit_code, "Add --report" in done.stderr) == (2, True)


def test_a_check_is_never_a_certificate(cli, tmp_path):
    scripts = [str(EXAMPLES / name) for name in ("binomial.bbt", "invalid_bootstrap.bbt")]
    done = cli("check --json --report r.html", *scripts)
    assert (done.exit_code, len(json.loads(done.stdout))) == (1, 2)
    page = Page(tmp_path / "r.html")
    assert page.tones == ["proved", "bad"]
    assert page.text.count("not a certificate") == 2


@pytest.mark.parametrize("path", ["t.csv", "link", "empty", "other.html", "absent/r.html", ".", ""])
def test_a_bad_path_is_refused_before_any_fit(path, cli, tmp_path):
    (tmp_path / "link").symlink_to("t.csv")
    (tmp_path / "empty").touch()
    (tmp_path / "other.html").write_text("<!DOCTYPE html>\n<p>mine")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    done = cli(CERTIFY, "--report", path)
    assert done.exit_code == 2
    assert "report" in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_journal_is_not_the_report(cli, tmp_path):
    assert cli(CERTIFY, "--report", "same.html", "--journal", "./same.html").exit_code == 2
    assert not (tmp_path / "fitted.html").exists()


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_verdict(cli, tmp_path):
    done = cli(CERTIFY, "--json", "--report", "fitted.html")
    assert done.exit_code == 3
    assert json.loads(done.stdout)["certified"]
    assert (tmp_path / "fitted.html").read_bytes() == b""


def test_an_earlier_report_is_replaced(run, report, tmp_path):
    path = shutil.copy(report("certified"), tmp_path / "r.html")
    path.chmod(0o600)
    run("undecided").report(path)
    assert Page(path).tones == ["open"]
    assert (list(tmp_path.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o600)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_and_prints_it(report, tmp_path):
    flags = BROWSER_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
    shot, pdf = tmp_path / "shot.png", tmp_path / "print.pdf"
    jobs = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={shot}", f"--print-to-pdf={pdf}"]
    command = ["chromium", *flags, *jobs, report("certified").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    pixels = {colour: count for count, colour in Image.open(shot).convert("RGB").getcolors(10**6)}
    assert pixels[0x1A, 0x7F, 0x37] > 300, "the verdict's bar"
    assert pixels[0x1F, 0x6F, 0xB2] > 300, "the curves"
    assert 2 <= pdf.read_bytes().count(b"/Type /Page\n") <= 6
