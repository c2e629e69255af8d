import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import bbdsl

RIDGE = "--algorithm sklearn.linear_model:Ridge --target y --jobs 1 --json"


@pytest.fixture(autouse=True)
def shops(folder):
    frame = pd.read_csv("t.csv").assign(shop=np.arange(700) % 10, weight=1 + np.arange(700) % 3)
    frame["y"] += 100
    frame[:600].to_csv("train.csv", index=False)
    frame[600:].to_csv("test.csv", index=False)
    return pd.read_csv("train.csv"), pd.read_csv("test.csv")


@pytest.mark.parametrize(
    ("words", "options", "change", "measure"),
    [
        ("--epsilon 2% --relative", {"epsilon": 0.02, "relative": True}, "drop(1)", "relative"),
        ("--drop 1% --threshold 100", {"drop": 0.01, "threshold": 100}, "drop(6)", "threshold(100.0)"),
        ("--change resample --top-k 10", {"change": "resample", "top_k": 10}, "resample", "top(10)"),
    ],
)
def test_the_command_gives_what_python_gives(cli, shops, words, options, change, measure):
    train, test = shops
    done = cli(f"certify {RIDGE} --data train.csv --holdout test.csv --columns a,b --seed 4 {words}")
    document = json.loads(done.stdout)
    columns = ["a", "b"]
    result = bbdsl.certify(Ridge(), train[columns], train.y, holdout=test[columns], seed=4, jobs=1, **options)
    assert (document["verdict"], document["used"]["fits"]) == (result.verdict, result.used.fits)
    assert (document["claim"]["change"], document["claim"]["measure"]) == (change, measure)
    assert done.exit_code == (0 if result.certified else 1)


def test_groups_weights_and_segments_are_columns(cli):
    table = "--data train.csv --holdout test.csv --groups shop --sample-weight weight --by weight"
    done = cli(f"certify {RIDGE} {table} --epsilon 1 --report r.html --title Prices --journal r.journal")
    document = json.loads(done.stdout)
    assert (done.exit_code, document["used"]["fits"], list(document["schema"])) == (0, 11, ["a", "b"])
    assert "Prices" in Path("r.html").read_text(encoding="utf-8")
    assert json.loads(cli("verify r.journal --json").stdout)["verdict"] == document["verdict"]


def test_a_percentage_alone_says_what_to_write(cli):
    done = cli(f"certify {RIDGE} --data train.csv --epsilon 5%")
    assert done.exit_code == 2
    assert "--epsilon 5% --relative" in done.stderr
    assert "--epsilon 0.05" in done.stderr


def test_two_algorithms_are_compared(cli):
    done = cli(f"certify {RIDGE} --algorithm models.py:steady --data t.csv --epsilon 1")
    document = json.loads(done.stdout)
    assert list(document["models"]) == ["sklearn.linear_model:Ridge", "models.py:steady"]
    assert [model["claim"]["alpha"] for model in document["models"].values()] == [0.025, 0.025]


def test_a_grid_takes_each_name_once(cli):
    assert "given twice" in cli(f"compare {RIDGE} --data t.csv --grid alpha=1,2 --grid alpha=3").stderr


def test_a_grid_lists_values(cli):
    done = cli(f"compare {RIDGE} --data t.csv --epsilon 1 --grid alpha=1,1e3 --grid solver=svd --scoring r2")
    names = [row["name"] for row in json.loads(done.stdout)["table"]]
    assert (done.exit_code, names) == (0, ["alpha=1, solver='svd'", "alpha=1000.0, solver='svd'"])


def test_diagnose_names_the_row_and_exits_with_1(cli, shops):
    train, _ = shops
    train.loc[321, "y"] = 9_999
    train.to_csv("train.csv", index=False)
    done = cli(f"diagnose {RIDGE} --data train.csv --holdout test.csv --report why.html")
    assert (done.exit_code, json.loads(done.stdout)["rows"][0]["row"]) == (1, 321)
    assert Path("why.html").exists()
