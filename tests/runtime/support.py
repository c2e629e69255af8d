import json
import os
import random
import time

import numpy as np
import psutil
import pytest

from bbdsl.algorithms.learner import Learner
from bbdsl.checker.script import check_script
from bbdsl.data.dataset import Dataset
from bbdsl.runtime.run import run_program
from bbdsl.syntax.parser import parse_script

HEADER = """test t
claim { n = 6, epsilon = 0.3, delta = 0.3, alpha = 0.05 }
given { labeled = 600, unlabeled = 50, models = black_box }
budget { train = inf, eval = inf }
"""
TRANSPARENT = {"given.models": "transparent"}
PAIR = """
    let rows = take(labeled, n)
    let probe = take(labeled, 2)
    let xi = fresh_seed()
    round full { data = rows, seed = xi, eval = probe }
    round reduced { data = drop(rows), seed = xi, eval = probe }
"""
SEQUENTIAL = f"""evidence e = betting(70, alpha)
repeat 70 {{{PAIR}
    observe unstable(full, reduced) into e
    stop when e.decided
}}
certify when e.rejects
"""


def program(body, overrides=None):
    checked = check_script(parse_script(HEADER + body), overrides or {})
    assert checked.program is not None, (checked.diagnostics, body)
    return checked.program


def table():
    """Column 0 holds each row's position, so that an algorithm can tell which rows it got."""
    noise = np.random.default_rng(0).normal(size=(650, 2))
    X = np.column_stack([np.arange(650.0), noise[:, 0]])
    return Dataset.of(X[:600], noise[:600, 1], X[600:])


def run(body, algorithm=None, overrides=None, dataset=None, output="auto", **options):
    dataset = dataset or table()
    learner = Learner.of(algorithm or shifted_mean, dataset, output)
    checked = program(body, overrides)
    return run_program(checked, dataset, learner, source=HEADER + body, overrides=overrides, **options)


def interrupt_at(fits):
    def progress(used, most_fits=None):
        if used.fits == fits:
            raise KeyboardInterrupt

    return progress


def interrupted(body, algorithm, path, fits, **options):
    with pytest.raises(KeyboardInterrupt):
        run(body, algorithm, journal=path, progress=interrupt_at(fits), **options)


def whole_table(rows=300):
    """X and y for a claim about this table. Column 0 holds each row's position."""
    noise = np.random.default_rng(0).normal(size=(rows, 2))
    return np.column_stack([np.arange(float(rows)), noise[:, 0]]), noise[:, 1]


def has_ended(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


class Line:
    def __init__(self, level, slope):
        self.coef_ = np.array([level, slope])

    def predict(self, X):
        return self.coef_[0] + self.coef_[1] * X[:, 1]


def shifted_mean(X, y, seed):
    return Line(y.mean() if len(y) else 0.0, 0.1 + seed % 7 / 100)


class Spy:
    """Logs what each fit receives to a file, from whichever process. `trouble(rows, seed)` runs first."""

    def __init__(self, folder, seconds=0.0, trouble=None):
        self.path, self.seconds, self.trouble = str(folder / "spy.log"), seconds, trouble

    def __call__(self, X, y, seed):
        rows = X[:, 0].astype(int).tolist()
        self._log(kind="fit", rows=rows, seed=seed, pid=os.getpid())
        if self.trouble:
            self.trouble(rows, seed)
        time.sleep(self.seconds)
        line = shifted_mean(X, y, seed)

        def predict(points):
            self._log(kind="predict", rows=points[:, 0].astype(int).tolist())
            return line.predict(points)

        return predict

    def _log(self, **entry):
        with open(self.path, "a") as file:
            file.write(json.dumps(entry) + "\n")

    def calls(self, kind="fit"):
        if not os.path.exists(self.path):
            return []
        with open(self.path) as file:
            return [entry for entry in map(json.loads, file) if entry["kind"] == kind]

    def total(self, kind):
        return sum(len(call["rows"]) for call in self.calls(kind))

    def forget(self):
        with open(self.path, "w"):
            pass


def generated(seed):
    """A script whose rounds all come in pairs, with budgets, stops, branches and adaptive choices."""
    rng = random.Random(seed)
    pick = rng.choice

    def rule():
        return pick(
            [
                "e.decided",
                f"e.count >= {rng.randint(2, 25)}",
                f"total > {rng.randint(1, 6)}",
                f"len(seen) > {rng.randint(3, 30)}",
                f"e.total > 1 and coin({pick([0.05, 0.2])})",
                f"turns > {rng.randint(5, 40)}",
            ]
        )

    def pair():
        rows = pick(
            [
                "take(labeled, n)",
                "shuffle(take(labeled, n + 1))[0:n]",
                "take(labeled, n + floor(total) % 3)",
                "bootstrap(labeled, n)",
                "sorted(take(labeled, n))",
                "sample(take(labeled, n + 2), n)",
                "if total > 2 then take(labeled, 3) else take(labeled, n)",
            ]
        )
        probe = pick(
            ["take(labeled, 1)", "take(unlabeled, 2)", "concat(take(labeled, 2), take(unlabeled, 1))"]
        )
        first = ["data = rows", "seed = xi", "eval = probe"] + [f"stop when {rule()}"] * (rng.random() < 0.3)
        rng.shuffle(first)
        second = "{ data = drop(rows), seed = xi, eval = probe }"
        share = pick(
            [
                f"round b {second}\nlet z = unstable(a, b)",
                f"let z = unstable(a, round {second})",
                f"round b {second}\nlet z = mean(abs(a.predictions - b.predictions) > epsilon)",
            ]
        )
        uses = [
            "observe z into e",
            "observe z > 0 into f",
            "total += z",
            "seen = append(seen, z)",
            "if z > 0 { turns += 2 }",
            "turns += 1",
            f"stop when {rule()}",
            f"for s in seen {{\ntotal += s / 50\nstop when total > {rng.randint(3, 9)}\n}}",
            "if z == 1 { let spent = take(labeled, 3) }",
            "observe min(1, z + uniform() / 9) into e",
            f"let risky = 1 / (turns - {rng.randint(5, 200)}) + seen[{pick([0, 0, 0, 1])}]",
        ]
        seed_ = pick(["fresh_seed()", "fresh_seed()", "1 / (1 + total)"])
        lines = [f"let rows = {rows}", f"let probe = {probe}", f"let xi = {seed_}"]
        lines += [f"round a {{ {', '.join(first)} }}", share, *rng.sample(uses, rng.randint(2, 6))]
        return "\n".join(lines)

    def block(depth):
        if not depth:
            return pair()
        opening = pick([f"repeat {rng.randint(1, 4)}", "for i in range(1 + e.count % 2)", "if coin(0.8)"])
        opening = opening.replace(" i ", f" i{depth} ")
        return "\n".join(f"{opening} {{\n{block(rng.randrange(depth))}\n}}" for _ in range(rng.randint(1, 2)))

    body = f"""fn sorted(r) = sort_by(r, column(r, 1))
evidence e = betting(30, alpha)
evidence f = randomized_binomial(20, alpha)
var total = 0.0
var turns = 0
var seen = [0.0]
repeat {rng.randint(3, 15)} {{
{block(rng.randint(0, 2))}
}}
certify when e.rejects or f.rejects or (total + turns + len(seen)) % 2 < 1 or coin(0.3)
"""
    budgets = {"budget.train": rng.randint(0, 400), "budget.eval": rng.randint(0, 100)}
    return body, {name: value for name, value in budgets.items() if rng.random() < 0.4}
