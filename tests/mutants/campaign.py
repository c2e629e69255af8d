"""Makes the prover and the auditor check each other on mutants of valid scripts."""

import random
import re
from collections import Counter
from pathlib import Path

import numpy as np

import bbdsl
from bbdsl.algorithms.kinds import Model, OutsideKind
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.runtime.run import run_program
from tests.mutants.mutations import mutants_by_kind

ROOT = Path(__file__).parents[2]
# A large α and δ let a dozen trials certify, so that a run costs little.
SMALL = {"n": 3, "epsilon": 0.5, "delta": 0.3, "alpha": 0.2, "given.labeled": 64}
SMALL_TABLE = {"n": 200, "epsilon": 0.5, "delta": 0.3, "alpha": 0.2, "given.holdout": 20}
EFFORT = 0.04


def originals():
    """The text of each valid script, by name."""
    own = {path.stem: bbdsl.load(path) for path in sorted(Path(__file__).with_name("scripts").glob("*.bbt"))}
    shipped = {name: bbdsl.load(name, SMALL) for name in ("std:binomial", "std:kim_barber", "std:betting")}
    for name in ("binomial", "sequential", "adaptive", "transparent"):
        test = bbdsl.load(ROOT / "examples" / f"{name}.bbt", SMALL)
        shipped[f"examples/{name}"] = test.with_values(probes=2) if "probes" in test.values else test
    shipped["std:betting"] = shipped["std:betting"].with_values(pairs=2)
    for change, groups in (("drop(1)", 0), ("drop_group", 10), ("seed", 0)):
        shipped[f"std:table, {change}"] = bbdsl.load(
            "std:table", SMALL_TABLE | {"given.groups": groups}, change=change
        )
    return {name: test.to_script() for name, test in (own | shipped).items()}


def mutants(seed, only=""):
    """Distinct mutants that pass the type checker, without end. Half have a second mutation.

    `only` is a pattern for the names of their originals.
    """
    rng, seen = random.Random(seed), set()
    choices = {name: mutants_by_kind(source) for name, source in originals().items() if re.search(only, name)}

    def pick(by_kind):
        kind = rng.choice(sorted(by_kind))
        return kind, rng.choice(by_kind[kind])

    while True:
        name = rng.choice(sorted(choices))
        kind, source = pick(choices[name])
        if rng.random() < 0.5:
            second, source = pick(mutants_by_kind(source))
            kind += f" and {second}"
        if source not in seen:
            seen.add(source)
            if (test := bbdsl.parse(source)).checked.program is not None:
                yield f"{name}: {kind}", test


def judge(test, effort=EFFORT, audit_unproved=False):
    """What happened to one mutant, and the faults of the analysis that it shows."""
    analysis = test.check(thorough=False)
    events, faults = Counter([analysis.validity or "error"]), []
    if analysis.validity is None or not (analysis.proved or audit_unproved):
        return events, faults
    if analysis.proved:
        faults += overruns(test, analysis)
    try:
        audit = test.audit(effort=effort)
    except bbdsl.RequestError:
        # Every run ends in an error, such as a slice out of range, so none certifies.
        return events + Counter([f"{analysis.validity}, cannot run"]), faults
    events[f"{analysis.validity}, {'witness found' if audit.refuted else 'no witness'}"] += 1
    # Among thousands of audits a false alarm is to be expected, but not twice for one script.
    if audit.refuted and analysis.proved and test.audit(seed=1, effort=10 * effort).refuted:
        faults.append(f"proved, but certifies {audit.witness.name} at the rate {audit.witness.rate:.3f}")
    return events, faults


def overruns(test, analysis):
    """Each amount that a spy receives beyond the analysis's cost, for stable and unstable algorithms."""
    program, claim, faults = analysis.program, analysis.program.claim, set()
    labeled, unlabeled = program.resources.labeled, program.resources.unlabeled
    for seed, chance in enumerate((0, 0, 0.15, 0.15, 0.3, 0.3, 0.6, 1)):
        spy = Spy(chance, labeled)
        ids = np.arange(labeled + unlabeled, dtype=float)[:, None] + 1000
        y = 10.0 * (np.random.default_rng(seed).random(labeled) < chance / 2)
        if claim.scope.draws_rows:
            dataset = Dataset.of(ids[:labeled], y, ids[labeled:] if unlabeled else None)
        else:
            groups = np.arange(labeled) % claim.groups if claim.groups else None
            dataset = Dataset.of_table(ids[:labeled], y, ids[labeled:], groups=groups, seed=seed)
        try:
            used = run_program(
                program, dataset, Learner(spy, dataset, "values"), seed=seed, details=False
            ).used
        except bbdsl.RunError:
            used = None
        for name, amount in spy.amounts(program.resources.models).items():
            most, amount = getattr(analysis.cost, name), max(amount, getattr(used, name, 0))
            if amount > most:
                faults.add(f"uses more of {name} than its cost of {most}")
    return sorted(faults)


class Spy(OutsideKind):
    """Counts what it receives, so it must not be copied. A row's x is 1000 plus its position."""

    name = identity = "spy"

    def __init__(self, chance, labeled):
        self.chance, self.labeled = chance, labeled
        self.fits = self.train = self.eval = 0
        self.rows = set()

    def fit(self, X, y, rows, seed):
        self.fits += 1
        self.train += len(X)
        self.rows.update(X[:, 0].tolist())
        jumps = random.Random(X.tobytes() + str(seed).encode()).random() < self.chance
        return Model(float(jumps), seed, rows)

    def predict(self, model, X, probabilities):
        self.eval += len(X)
        self.rows.update(X[:, 0].tolist())
        return np.full(len(X), model.fitted)

    def amounts(self, models):
        labeled = sum(1000 <= x < 1000 + self.labeled for x in self.rows)
        unlabeled = sum(x >= 1000 + self.labeled for x in self.rows)
        # An open model predicts for free.
        points = self.eval if models == "black_box" else 0
        return {
            "fits": self.fits,
            "train": self.train,
            "eval": points,
            "labeled": labeled,
            "unlabeled": unlabeled,
        }
