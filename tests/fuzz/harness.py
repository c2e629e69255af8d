"""What must hold for any text at all. Any exception that comes out of `exercise` is a fault."""

import numpy as np

import bbdsl
from bbdsl.diagnostics.formats import github, sarif
from bbdsl.lsp.completion import complete
from bbdsl.lsp.document import OpenScript
from bbdsl.lsp.hover import hover
from bbdsl.syntax.formatter import format_script
from bbdsl.syntax.parser import keywords, parse_script
from tests.generators.scripts import EXTERNS

_TABLE = np.random.default_rng(0).normal(size=(5_000, 3))
_PIECES = [*sorted(keywords()), *'{}()[],.:=+-*/^%<>#"\n', "0", "1", "0.5", "inf", "n", "e", "[]", "labeled"]
# A mutant may be valid and very long; running it would only cost time.
_MOST_FITS = 500


def _fit(X, y, seed):
    return lambda X: np.full(len(X), y.sum() / max(1, len(y)))


def exercise(source):
    """Returns how far the text got."""
    document = OpenScript(source, "fuzz.bbt", {})
    test, analysis = document.test, document.analysis
    findings = [("fuzz.bbt", found) for found in analysis.diagnostics]
    repr(analysis), analysis.to_dict(), github(findings), sarif(findings)
    line = len(source) % len(document.lines)
    place = (line + 1, len(document.lines[line]) // 2 + 1)
    hover(document, place), complete(document, place)
    if test.script.diagnostics:
        return "syntax error"
    once = format_script(test.script)
    assert format_script(parse_script(once)) == once, "The formatter is not stable."
    if (
        analysis.program is None
        or not analysis.can_certify
        or (analysis.cost and analysis.cost.fits > _MOST_FITS)
    ):
        return "not run"
    externs = {name: EXTERNS[name] for name in analysis.program.externs if name in EXTERNS}
    table = _TABLE[: max(1, analysis.program.resources.labeled)]
    X, y, unlabeled = table[:, :2], table[:, 2], _TABLE[-20:, :2]
    try:
        result = test.run(_fit, X, y, unlabeled, allow_unproved=True, externs=externs)
    except bbdsl.Error as error:
        return type(error).__name__
    repr(result), result.to_dict()
    return "ran, proved" if analysis.proved else "ran, unproved"


def mutate(source, generator):
    """Swaps, drops, repeats and inserts a few words or lines."""
    separator = generator.choice(" \n")
    parts = source.split(separator)
    for _ in range(generator.randint(1, 3)):
        here, there = (generator.randrange(len(parts)) for _ in range(2))
        changed = [[], [parts[there]], [parts[here], parts[there]], [generator.choice(_PIECES), parts[here]]]
        parts[here : here + 1] = generator.choice(changed)
    return separator.join(parts)
