"""A claim in plain words: what it says, what it does not say, and what it assumes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bbdsl.claims.claim import Claim
from bbdsl.claims.measures import Measure
from bbdsl.phrases import number
from bbdsl.views.document import KeyFigures, Section, bulleted

TO_THE_TABLE = (
    "To certify the model that is fitted to all your rows, leave out n: `bbdsl.certify(model, X, y)`, or "
    "`bbdsl certify` with no `-n`. That claim is about one table, and assumes nothing of the data."
)
STABILIZE = "`StabilizedClassifier`, `StabilizedRegressor` or `bbdsl stabilize`"


def compared(output: str, algorithm: str) -> str:
    if output == "vector":
        return f"some entry of the chosen vector of {algorithm}"
    return f"the predicted {output} of {algorithm}"


def event(measure: Measure, compared: str, output: str, epsilon: float | str) -> str:
    """A measure's phrase after its subject: "moves the predictions by more than ε = 0.5"."""
    verb, rest = measure.phrase(compared, output, epsilon)
    return f"{verb}es {rest}" if verb.endswith(("s", "sh", "ch")) else f"{verb}s {rest}"


def key_figures(claim: Claim, epsilon: float | None, exact: bool = False, output: str = "") -> KeyFigures:
    rows = "training rows" if claim.scope.draws_rows else "training rows of this table"
    move = [] if output == "labels" else [claim.measure.key_figure(epsilon)]
    chance = "allowed chance of more" if claim.measure.uses_epsilon(output) else "allowed chance of a move"
    level = ("exact", "no α was spent") if exact else (f"α = {number(claim.alpha)}", "error level")
    return KeyFigures([(f"n = {claim.n:,}", rows), *move, (f"δ = {number(claim.delta)}", chance), level])


def meaning(
    title: str, claim: Claim, assumptions: Sequence[str], exact: bool = False, output: str = ""
) -> Section:
    said, assumed = [_experiment(claim, output), _guarantee(exact)], list(assumptions)
    if claim.scope.draws_rows:
        assumed.append("The points to be predicted follow the same distribution as the rows.")
    else:
        said.append("Nothing is assumed of the data: it may be grouped, ordered in time or picked by hand.")
    return Section(
        title,
        [
            bulleted("What it says", said),
            bulleted("What it does not say", _does_not_say(claim)),
            bulleted("What it assumes, and bbdsl cannot check", assumed),
        ],
    )


def _experiment(claim: Claim, output: str) -> str:
    if claim.scope.draws_rows:
        model = f"a model fitted to n = {claim.n:,} fresh rows from the population, with a random seed"
        where = " at a fresh point"
    else:
        model = "the model fitted to these training rows, in their order and with its own seeds"
        where = " at a random holdout point"
    if output == "vector":
        where = ""
    elif not claim.measure.pointwise:
        where = " of a random one of the holdout points that the measure looks at"
    return f"Take {model}. δ* is the chance that {claim.change_phrase} leads to a move{where}."


def _guarantee(exact: bool) -> str:
    if exact:
        return "The claim is that δ* is at most δ. Every change was tried, so nothing was left to chance."
    return (
        "The claim is that δ* is at most δ. If it is false, a proved script certifies it with chance at "
        "most α. That is the test's error rate, not the chance that one verdict is wrong."
    )


def _does_not_say(claim: Claim) -> Iterator[str]:
    if claim.scope.draws_rows:
        yield "Nothing about another n. A model can be stable on few rows and unstable on the whole table."
        yield "Nothing about one particular fitted model, or about the worst row or point."
    else:
        yield "Nothing about the population, another table, or points outside the holdout."
        yield (
            "Nothing about the worst case. A rare change may move every prediction, and a few points "
            "may move under every change."
        )
    if not claim.change.reseeds:
        yield "Nothing about retraining with other seeds. Both fits got the same ones, even if you set none."
    yield "Nothing about other kinds of change, or about how accurate or fair the predictions are."
