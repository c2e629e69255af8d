import json
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient
from scipy.stats import binom
from traitlets.config import Config

import bbdsl
from tests.api.support import least_squares, table
from tests.views.support import EXAMPLES, Page

SCRIPT = (EXAMPLES / "binomial.bbt").read_text()


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    made = InteractiveShell(config=Config(HistoryManager={"enabled": False}), ipython_dir=str(tmp_path))
    made.run_line_magic("load_ext", "bbdsl")
    return made


def test_the_power_plot_is_the_binomial_tail():
    test = bbdsl.load("std:binomial", {"given.labeled": 100 * 11}, n=10, epsilon=1)
    drawn = lines(test.check().plot().axes[0])
    rates, powers = drawn["this script, exact"].T
    assert np.allclose(powers, binom.cdf(4, 100, rates))
    assert np.allclose(drawn["ceiling: eval binds"][:, 1], np.minimum(1, 0.05 * ((1 - rates) / 0.9) ** 100))


@pytest.mark.parametrize("name", ["certified", "found"])
@pytest.mark.slow
def test_the_plots_of_a_run_show_its_record(name, run):
    result = run(name)
    curve, evidence, _ = map(lines, result.plot().axes)
    wealth = evidence["wealth for stability"][:, 1]
    assert len(wealth) == len(result.observations) + 1
    assert wealth[0] == 1 and wealth[-1] >= 20
    for epsilon, share in curve["estimate"]:
        assert share == pytest.approx(np.mean([np.mean(trial > epsilon) for trial in result.distances]))


@pytest.mark.slow
def test_a_plans_plot_crosses_the_target_at_its_answer():
    plan = bbdsl.plan(rows=900, delta=0.4)
    values, powers = lines(plan.plot().axes[0])["std:kim_barber"].T
    assert values[powers >= 0.8].max() == pytest.approx(plan["std:kim_barber"].value, rel=0.02)
    assert f"{plan['ceiling'].value:,}" in Page(plan._repr_html_()).text


def test_an_estimate_a_simulation_and_a_replay_have_all_four_forms(tmp_path):
    X, y = table(300)
    test = bbdsl.load("std:binomial", {"given.labeled": 60}, n=5, epsilon=9, delta=0.5)
    test.run(least_squares, X[:60], y[:60], journal=tmp_path / "run.journal", jobs=1)
    shown = {
        "leave out n": bbdsl.estimate(least_squares, X, y, n=[10, 200], epsilon=0.1, trials=5),
        "of 3 runs": test.simulate(least_squares, lambda rng, size: table(size), runs=3),
        "match the journal": bbdsl.replay(tmp_path / "run.journal", 1, least_squares, X[:60], y[:60]),
    }
    for words, result in shown.items():
        result.report(tmp_path / "r.html")
        pages = Page(tmp_path / "r.html"), Page(result._repr_html_())
        assert all(words in text for text in (repr(result), *(page.text for page in pages)))
        assert [page.tones for page in pages] == [["plain"], ["plain"]]
        assert len(result.plot().axes) == pages[0].tags.count("svg") > 0
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_a_script_with_errors_has_a_view_and_no_plot():
    analysis = bbdsl.parse("test t\n").check()
    assert Page(analysis._repr_html_()).tones == ["bad"]
    with pytest.raises(bbdsl.RequestError, match="nothing to plot"):
        analysis.plot()


def test_matplotlib_is_left_as_it_was(tmp_path):
    code = """
import sys, bbdsl
analysis = bbdsl.load("std:binomial", n=5, epsilon=1).check()
analysis._repr_html_()
assert "matplotlib" not in sys.modules
import matplotlib
matplotlib.rcParams["figure.facecolor"] = "#123456"
before = dict(dict.items(matplotlib.rcParams))
analysis.report("r.html")
analysis.plot()._repr_png_()
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
assert "#123456" not in open("r.html", encoding="utf-8").read()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_magic_defines_and_checks_a_test(shell):
    analysis = shell.run_cell_magic("bbt", "mine n=50 budget.train=10_000 --at 0.01", SCRIPT)
    assert (analysis.proved, analysis.power.at) == (True, 0.01)
    assert shell.user_ns["mine"].values["n"] == 50
    assert shell.run_cell_magic("bbt", "mine", SCRIPT + "oops(").errors
    assert shell.user_ns["mine"].check().errors


def test_the_magic_takes_the_tests_name_unless_it_is_in_use(shell):
    shell.run_cell_magic("bbt", "", SCRIPT)
    assert isinstance(shell.user_ns["binomial"], bbdsl.Test)
    shell.user_ns["binomial"] = 7
    with pytest.raises(UsageError, match="already holds"):
        shell.run_cell_magic("bbt", "", SCRIPT)
    assert shell.user_ns["binomial"] == 7


@pytest.mark.parametrize("line", ["a b", "not-a-name", "t nn=3", "--at 7", "--what"])
def test_a_bad_magic_line(line, shell):
    with pytest.raises(UsageError):
        shell.run_cell_magic("bbt", line, SCRIPT)


@pytest.mark.slow
def test_the_example_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    # With no kernels registered, "python3" is the interpreter that runs these tests.
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.data for cell in notebook.cells for out in cell.get("outputs", []) if "data" in out]
    pages = [Page(data["text/html"]) for data in shown if "text/html" in data]
    verdicts = [page.tones for page in pages if page.tones]
    assert (verdicts[0], verdicts[-3:]) == (["bad"], [["certified"], ["certified"], ["proved"]])
    assert "No row stands out" in pages[1].text
    assert "2 of 2 models certified" in pages[2].text
    assert sum("image/png" in data for data in shown) == 2
    assert Page(tmp_path / "income.html").tones == ["certified"]
