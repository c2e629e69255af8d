import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from bbdsl.cli import main
from tests.api.support import table

MODELS = """
import atexit, ctypes, os, subprocess
import numpy as np

def steady(X, y, seed, shift=0):
    jump = shift * len(X)
    return lambda X: X["a"] + jump

def broken(X, y, seed):
    raise ValueError("no fit today")

def interrupted(X, y, seed):
    raise KeyboardInterrupt

def noisy(X, y, seed):
    print("from Python")
    os.write(1, b"from the descriptor")
    ctypes.CDLL(None).printf(b"from C")
    subprocess.run(["echo", "from a child"])
    atexit.register(print, "at exit")
    return steady(X, y, seed)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    X, y = table(700)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "models.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.fixture
def cli():
    return lambda line, *more: CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


@pytest.fixture
def process():
    def run(line, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.run([sys.executable, "-m", "bbdsl", *line.split()], **options)

    return run
