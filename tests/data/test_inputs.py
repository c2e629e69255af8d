import click
import pytest
from click.testing import CliRunner

from bbdsl.cli import inputs, output

RIDGE = "sklearn.linear_model:Ridge"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "reserve_stdout", lambda: None)
    (tmp_path / "t.csv").write_text("id,x,w,y\na,1,2,3\nb,4,5,6\n")

    def load(*args, several=False):
        @click.command()
        @inputs.input_options(several=several)
        @inputs.table_options
        @inputs.by_option
        def command(**given):
            return inputs.load_inputs(given)

        args = ["--data", str(tmp_path / "t.csv"), "--target", "y", *args]
        return CliRunner().invoke(command, args, standalone_mode=False, catch_exceptions=False).return_value

    return load


def test_groups_and_weights_leave_x_and_segments_stay(load):
    found = load("--algorithm", RIDGE, "--groups", "id", "--sample-weight", "w", "--by", "x,id")
    given = found.keywords()
    assert (list(given["X"]), list(given["groups"]), list(given["sample_weight"])) == (
        ["x"],
        ["a", "b"],
        [2, 5],
    )
    assert list(found.tables.by) == ["x", "id"]


def test_several_algorithms_are_all_loaded_or_refused(load):
    args = ["--algorithm", RIDGE, "--algorithm", "mean=sklearn.dummy:DummyRegressor"]
    found = load(*args, several=True).algorithms
    assert {label: kind.algorithm.__name__ for label, kind in found.items()} == {
        RIDGE: "Ridge",
        "mean": "DummyRegressor",
    }
    with pytest.raises(click.UsageError, match="bbdsl compare"):
        load(*args)


def test_an_output_may_be_a_function(load):
    assert load("--algorithm", RIDGE, "--output", "math:sqrt").output(9) == 3
    with pytest.raises(click.UsageError, match="Did you mean 'labels'"):
        load("--algorithm", RIDGE, "--output", "label")


def test_a_command_keeps_its_backslashes(load):
    text = r'C:\R\Rscript.exe "D:\my models\fit.R" \\host\share "say \"hi\""'
    command = load("--command", text).algorithm
    assert command.argv == (r"C:\R\Rscript.exe", r"D:\my models\fit.R", r"\\host\share", 'say "hi"')
