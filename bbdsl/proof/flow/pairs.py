"""Whether two rounds are a pair: the two fits of Definition 1."""

from __future__ import annotations

from bbdsl.diagnostics import Code, Diagnostic, Label, Span
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import ONE, ZERO, Linear
from bbdsl.proof.flow.values import Fit, Selection, Share


def full_first(a: Fit, b: Fit) -> tuple[Fit, Fit]:
    return (b, a) if (b.data.length - a.data.length).low > 0 else (a, b)


def pair_share(a: Fit, b: Fit, points: Selection, n: int) -> Share | Diagnostic:
    """The share of the two fits' `unstable` at these points, or why its mean need not be δ*."""
    full, reduced = full_first(a, b)
    flaw = _training_flaw(full, reduced, n) or seed_flaw(full, reduced) or _points_flaw(full, points)
    if flaw is not None:
        return flaw
    seeds, design = seeds_and_design(full, reduced, points)
    return Share(ONE, Footprint.union(full.data.members, points.members, seeds), design, tight=True)


def seeds_and_design(full: Fit, reduced: Fit, points: Selection) -> tuple[Footprint, Footprint]:
    """The pair's seed, and all that the choice of its rows, points and seed depends on."""
    seeds = [fit.seed.seed for fit in (full, reduced) if fit.seed.seed]
    design = Footprint.union(
        full.taint,
        reduced.taint,
        full.data.taint,
        reduced.data.taint,
        points.taint,
        *(seed.choice for seed in seeds),
    )
    return seeds[0].support, design


def different_points(first: Span, second: Span) -> Diagnostic:
    message = (
        "The two fits are not known to be evaluated at the same points (lines "
        f"{first.line} and {second.line}). "
        "A difference between them then says nothing about removing a row."
    )
    hint = "Bind the points once, with `let`, and give both rounds that name."
    return Diagnostic(Code.POINTS, second, message, hint, (Label(first, "the other fit's points"),))


def _training_flaw(full: Fit, reduced: Fit, n: int) -> Diagnostic | None:
    data, used = full.data, full.spans["data"]
    here = Label(used, "the full round trains on them here")
    if data.length != Linear(n):
        found = (
            f"{int(data.length.offset):,} rows"
            if data.length.is_constant
            else "a number of rows that may vary"
        )
        message = (
            f"The full round (line {used.line}) trains on {found}, but the claim is about exactly n = {n:,}. "
            "An algorithm can be stable at one size and unstable at another."
        )
        related = tuple(Label(piece.base.span, "the rows come from here") for piece in data.pieces[:1])
        return Diagnostic(
            Code.TRAINING_ROWS, used, message, "Train the full round on exactly `n` rows.", related
        )
    if remark := selections.not_from_pool(data.pieces):
        message = (
            f"The full round (line {used.line}) must train on rows as they were taken, but {remark[1]}. "
            "Stability on other rows says nothing about the data's distribution."
        )
        return Diagnostic(
            Code.TRAINING_ROWS,
            remark[0],
            message,
            "Train on `take(labeled, n)`, or a slice of a block.",
            (here,),
        )
    if remark := selections.repeated(data.pieces):
        message = (
            f"The full round (line {used.line}) must train on n distinct rows, but {remark[1]}. "
            "Removing a row whose copy stays moves a fit less, and resampled rows miss "
            "the rare ones that move it most."
        )
        hint = (
            "Give each trial its own `take(labeled, n)`. Within a trial, `shuffle` "
            "and `sample` keep rows distinct."
        )
        return Diagnostic(Code.TRAINING_ROWS, remark[0], message, hint, (here,))
    return reduction_flaw(full, reduced)


def reduction_flaw(full: Fit, reduced: Fit) -> Diagnostic | None:
    data, used = full.data, full.spans["data"]
    if selections.sliced(data, ZERO, data.length - ONE).pieces != reduced.data.pieces:
        message = (
            f"The reduced round must train on the full round's rows (line {used.line}) "
            "without the last, in the same "
            "order. Any other two fits measure another number than δ*, which may be smaller."
        )
        hint = "Use `drop` of the full round's rows. To remove another row, shuffle first and fit both again."
        return Diagnostic(
            Code.TRAINING_ROWS, reduced.spans["data"], message, hint, (Label(used, "the full round's rows"),)
        )
    return None


def seed_flaw(full: Fit, reduced: Fit) -> Diagnostic | None:
    hint = "Write `let xi = fresh_seed()` inside the trial, and give both rounds `seed = xi`."
    for fit in (full, reduced):
        if fit.seed.seed is None:
            used = fit.spans["seed"]
            what = (
                "a constant"
                if fit.seed.known is not None
                else "not known to come straight from `fresh_seed()`"
            )
            message = (
                f"The seed of the round on line {used.line} is {what}. δ* averages over all seeds, and an "
                "algorithm can be stable on the seeds tried yet unstable on others (Lemma 1)."
            )
            origin = fit.spans.get("seed origin", used)
            return Diagnostic(
                Code.SEED, origin, message, hint, (Label(used, "used as the seed here"),) * (origin != used)
            )
    if full.seed.form != reduced.seed.form:
        other = full.spans["seed"]
        message = (
            f"This round does not get the same seed as the full round (line {other.line}). "
            "Fits can agree across seeds and still differ under one seed, which is what δ* measures."
        )
        return Diagnostic(
            Code.SEED, reduced.spans["seed"], message, hint, (Label(other, "the full round's seed"),)
        )
    return None


def _points_flaw(full: Fit, points: Selection) -> Diagnostic | None:
    used, trained = full.spans.get("eval", full.spans["data"]), full.spans["data"]
    hint = "Evaluate at rows of their own, such as `take(labeled, 1)` or `take(unlabeled, 1)`."
    if points.length.high < 1:
        return Diagnostic(
            Code.POINTS, used, "The pair is evaluated at no point, so it measures nothing.", hint
        )
    if remark := selections.not_from_pool(points.pieces):
        message = (
            f"The evaluation points (line {used.line}) must be draws from the data, but {remark[1]}. "
            "An algorithm can be stable at chosen points and unstable at typical ones."
        )
        return Diagnostic(Code.POINTS, remark[0], message, hint, (Label(used, "evaluated here"),))
    if not selections.separate(full.data, points):
        message = (
            f"An evaluation point may be one of the training rows (line {trained.line}). "
            "δ* is about a fresh point, and a model can hold still at its own rows while it moves elsewhere."
        )
        return Diagnostic(Code.POINTS, used, message, hint, (Label(trained, "the training rows"),))
    return None
