"""Fuzzes the parser, checker, analyzer, formatter, editor features and interpreter.

    python -m tests.fuzz.run scripts --seconds 600     # generated scripts, and mutants of them
    python -m tests.fuzz.run bytes --seconds 600       # coverage-guided; needs `pip install atheris`

It goes on after a fault, writes the shortest script of each kind to --out, and then exits with 1.
"""

import argparse
import contextlib
import hashlib
import itertools
import os
import random
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

_SLOW_SECONDS = 20


class Session:
    def __init__(self, out, seconds):
        self.out, self.seconds, self.deadline = out, seconds, None
        self.outcomes, self.faults = Counter(), {}

    def attempt(self, source):
        from tests.fuzz.harness import exercise

        began = time.process_time()
        self.deadline = self.deadline or time.monotonic() + self.seconds
        try:
            self.outcomes[exercise(source)] += 1
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            self.keep(
                f"{type(error).__name__} at {where.filename}:{where.lineno}", source, traceback.format_exc()
            )
        if time.process_time() - began > _SLOW_SECONDS:
            self.keep("slow", source, "")
        if time.monotonic() > self.deadline:
            print(f"{self.outcomes.total():,} scripts: {dict(self.outcomes)}", flush=True)
            # libFuzzer would report an ordinary exit as a crash.
            os._exit(1 if self.faults else 0)

    def keep(self, kind, source, details):
        self.outcomes["FAULT"] += 1
        path = self.out / f"{hashlib.sha256(kind.encode()).hexdigest()[:8]}.bbt"
        if kind not in self.faults:
            print(f"{path}: {kind}", flush=True)
        if len(source) < self.faults.get(kind, sys.maxsize):
            self.faults[kind] = len(source)
            path.write_text(source, encoding="utf-8")
            path.with_suffix(".txt").write_text(details, encoding="utf-8")


def samples():
    from bbdsl.diagnostics import Code
    from bbdsl.diagnostics.explanations import explanation

    # These examples are slow by design.
    quick = [code for code in Code if code not in (Code.TOO_COMPLEX, Code.ENDLESS_LOOP)]
    return [example.script for each in map(explanation, quick) for example in (each.wrong, each.right)]


def fuzz_scripts(session, first):
    from tests.fuzz.harness import mutate
    from tests.generators.scripts import script

    written = samples()
    for seed in itertools.count(first):
        generator, source = random.Random(seed), script(seed)
        for text in (source, mutate(source, generator), mutate(generator.choice(written), generator)):
            session.attempt(text)


def fuzz_bytes(session, first):
    import atheris

    with atheris.instrument_imports(include=["bbdsl"]):
        import bbdsl.planning.analysis  # noqa: F401
        import tests.fuzz.harness  # noqa: F401
    from bbdsl.prelude import BUILTINS
    from bbdsl.syntax.parser import keywords
    from tests.generators.scripts import script

    corpus, words = session.out / "corpus", session.out / "words.dict"
    corpus.mkdir(exist_ok=True)
    for number, source in enumerate([*samples(), *map(script, range(30))]):
        (corpus / str(number)).write_text(source, encoding="utf-8")
    words.write_text("".join(f'"{word}"\n' for word in [*keywords(), *BUILTINS, "inf", "labeled"]))

    def attempt(data):
        with contextlib.suppress(UnicodeDecodeError):
            session.attempt(data.decode())

    options = [f"-seed={first + 1}", f"-dict={words}", f"-artifact_prefix={session.out}/", "-max_len=4000"]
    atheris.Setup([sys.argv[0], str(corpus), "-verbosity=0", "-timeout=120", *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["scripts", "bytes"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    fuzz = fuzz_scripts if given.mode == "scripts" else fuzz_bytes
    fuzz(Session(given.out, given.seconds), given.seed)
