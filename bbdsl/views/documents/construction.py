"""The certificate of a model that is stable by construction."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bbdsl.certificates.by_construction import ConstructionCertificate
from bbdsl.certificates.certificate import Theorem
from bbdsl.phrases import counted, number
from bbdsl.version import __version__
from bbdsl.views.chart import Axis, Chart, Line, Points
from bbdsl.views.document import Banner, Block, Document, Facts, Section, Text, Verbatim, bulleted
from bbdsl.views.documents.claims import key_figures


def document(certificate: ConstructionCertificate) -> Document:
    assumptions = bulleted("What you owe", certificate.assumptions)
    facts = Facts(list(_facts(certificate)))
    settings = Facts([("Estimator", Verbatim(certificate.fitting.settings)), ("bbdsl", __version__)])
    return Document(
        f"Stability of {certificate.fitting.base}, by construction",
        _banner(certificate),
        summary=[facts, assumptions],
        data=lambda: _data(certificate),
        body=lambda: [*_guarantee(certificate), Section("The model", [facts, settings]), assumptions],
        appendix=lambda: [_theorem(certificate.basis)],
    )


def verdict(certificate: ConstructionCertificate) -> str:
    if not certificate.certified:
        return " ".join(["Not certified.", *certificate.obstacles])
    opening = "Certified by construction"
    if certificate.constant:
        opening += ", but the predictions look constant, so this says nothing of use"
    epsilon, rows, base = number(certificate.epsilon), certificate.claim.n, certificate.fitting.base
    output = "probability" if certificate.fitting.output == "probabilities" else "value"
    moved = f"a predicted {output} of the stabilized {base} by more than ε = {epsilon}"
    if certificate.delta == 0:
        return f"{opening}: dropping any one of the {rows:,} training rows never moves {moved}, at any point."
    return (
        f"{opening}: at any point, dropping one of the {rows:,} training rows at random moves {moved} with a "
        f"chance of at most δ = {number(certificate.delta)}, over the row and the seed."
    )


def _banner(certificate: ConstructionCertificate) -> Banner:
    words = verdict(certificate), list(_remarks(certificate))
    if not certificate.certified:
        return Banner("open", "Not certified", *words)
    if certificate.constant:
        return Banner("open", "Certified, but constant", *words)
    return Banner("certified", "Certified by construction", *words)


def _remarks(certificate: ConstructionCertificate) -> Iterator[str]:
    fitting, layout = certificate.fitting, certificate.construction.layout
    if certificate.certified:
        yield (
            f"This holds for every table of {counted(certificate.claim.n, 'row')}, and so for "
            "every population. It rests on a theorem, and spends no α."
        )
    if fitting.constant_parts:
        empty = f", and {fitting.empty_parts:,} of those had no rows" if fitting.empty_parts else ""
        yield (
            f"{fitting.constant_parts:,} of the {layout.models:,} models gave one answer for all of their "
            f"own rows{empty}. A larger ε gives larger parts to learn from."
        )
    if fitting.targets_outside_bounds:
        yield (
            f"The bounds leave out {counted(fitting.targets_outside_bounds, 'training target')}, and no "
            "prediction goes beyond them."
        )


def _facts(certificate: ConstructionCertificate) -> Iterator[tuple[str, str]]:
    fitting, layout = certificate.fitting, certificate.construction.layout
    part = counted(round(certificate.claim.n / layout.parts), "row")
    repeats = f"{counted(layout.repeats, 'repeat')} of {layout.parts:,} parts, each of about {part}"
    yield "Models", f"{layout.models:,}: {repeats}"
    yield "Range", f"{number(fitting.bounds[0])} to {number(fitting.bounds[1])}"
    yield "Seed", str(fitting.seed)
    if certificate.certified:
        yield "Always", _always(certificate)


def _always(certificate: ConstructionCertificate) -> str:
    construction, fitting = certificate.construction, certificate.fitting
    conditions = []
    if construction.fewest_rows:
        conditions.append(f"at least {construction.fewest_rows:,} rows remain")
    if construction.outputs.exempt_rows and (construction.request.follows_table or fitting.empty_parts):
        conditions.append("every class keeps a row")
    while_ = f", while {' and '.join(conditions)}" if conditions else ""
    return f"dropping k rows moves a prediction by at most k × {number(construction.largest_move)}{while_}"


def _guarantee(certificate: ConstructionCertificate) -> list[Block]:
    if not certificate.certified:
        return [Chart("What the theorem gives", "The theorem does not apply to this model.")]
    figures = key_figures(certificate.claim, certificate.epsilon, exact=True)
    return [figures, _curve(certificate), bulleted("What is not claimed", _limits(certificate))]


def _curve(certificate: ConstructionCertificate) -> Chart:
    construction = certificate.construction
    epsilons = construction.largest_move * np.arange(1, 61) / 50
    deltas = [construction.delta_at(epsilon) for epsilon in epsilons]
    return Chart(
        "What the theorem gives",
        "With these parts and repeats, a move beyond each ε has at most this chance, whatever the estimator "
        "and the table. Real moves are usually far smaller, and `certify` can show that for this table.",
        Axis("ε", low=0),
        Axis("δ", low=0, high=1.02),
        [
            Line("the theorem's bound", epsilons, deltas, "limit", "steps"),
            Points("certified", [certificate.epsilon], [certificate.delta]),
        ],
    )


def _limits(certificate: ConstructionCertificate) -> Iterator[str]:
    yield (
        "That the model is accurate. Each part sees few rows, so compare its score with the estimator's own."
    )
    yield "That a refit with another seed, or other settings, stays as close."
    if certificate.fitting.output == "probabilities":
        yield (
            "That a predicted label stays. While no probability moves by more than ε, a label can change "
            f"only where the two likeliest classes are within 2ε = {number(2 * certificate.epsilon)}."
        )
    if certificate.delta > 0:
        yield "That δ holds for the worst row, for all points at once, or for each seed by itself."


def _theorem(basis: Theorem) -> Section:
    manual = Text("The manual's page on stabilized models has the proof.", aside=True)
    return Section(f"The theorem: {basis.name}", [Text(basis.statement), manual])


def _data(certificate: ConstructionCertificate) -> dict[str, object]:
    construction, fitting, basis = certificate.construction, certificate.fitting, certificate.basis
    return {
        "certified": certificate.certified,
        "outcome": certificate.outcome,
        "verdict": verdict(certificate),
        "claim": certificate.claim.to_dict(),
        "basis": {"kind": basis.kind, "name": basis.name, "statement": basis.statement},
        "assumptions": certificate.assumptions,
        "remarks": list(_remarks(certificate)),
        "constant": certificate.constant,
        "estimator": fitting.settings,
        "output": fitting.output,
        "bounds": fitting.bounds,
        "seed": fitting.seed,
        "parts": construction.layout.parts,
        "repeats": construction.layout.repeats,
        "models": construction.layout.models,
        "largest_move": construction.largest_move if certificate.certified else None,
        "fewest_rows": construction.fewest_rows,
        "version": __version__,
    }
