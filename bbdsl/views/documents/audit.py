"""What an audit found, in words and as a chart."""

from __future__ import annotations

from collections.abc import Iterator

from bbdsl.audit.result import AdversaryScore, Audit
from bbdsl.audit.tournament import ERROR
from bbdsl.phrases import number
from bbdsl.views.chart import Axis, Bars, Chart, Rule
from bbdsl.views.document import Banner, Block, Document, Listing, Section, Tabular, Text


def document(audit: Audit) -> Document:
    summary: list[Block] = [Section("", [_scores(audit), *map(Text, _caveats(audit))])]
    return Document(
        f"Audit of {audit.analysis.origin}",
        _no_witness(audit) if audit.witness is None else _refutation(audit, audit.witness),
        summary,
        lambda: _data(audit),
        body=lambda: [_chart(audit), *summary],
        appendix=lambda: [Section("The script", [Listing(audit.analysis.source, script=True)])],
    )


def _data(audit: Audit) -> dict[str, object]:
    return {
        "script": audit.analysis.origin,
        "refuted": audit.refuted,
        "validity": audit.analysis.validity,
        "claim": audit.claim.to_dict(),
        "false_refutation_chance": ERROR,
        "witness": audit.witness and audit.witness.name,
        "witness_file": audit.witness_file,
        "adversaries": audit.adversaries,
        "untried": audit.untried,
        "rounds": audit.rounds,
        "seed": audit.seed,
    }


def _no_witness(audit: Audit) -> Banner:
    analysis, runs = audit.analysis, sum(score.runs for score in audit.adversaries)
    if analysis.validity == "refuted":
        checked = f"`bbdsl check` refutes the script: its exact size is {analysis.size:.6g}."
    elif analysis.proved:
        checked = "The proof comes from `bbdsl check`, which proves this script."
    else:
        checked = "`bbdsl check` does not prove the script, so it may still give false certificates."
    sentence = (
        f"{analysis.origin}: no witness found. In {runs:,} runs, none of {len(audit.adversaries)} unstable "
        f"algorithms was shown to be certified more often than α = {number(audit.claim.alpha)}."
    )
    return Banner("open", "No witness found", sentence, [f"This is not a proof. {checked}"])


def _refutation(audit: Audit, witness: AdversaryScore) -> Banner:
    sentence = (
        f"{audit.analysis.origin}: refuted. It certified an unstable algorithm in {witness.certified:,} of "
        f"{witness.runs:,} runs. The chance is at least {witness.low:.3g}, and must be at most "
        f"α = {number(audit.claim.alpha)}."
    )
    remarks = [
        f"The witness is {witness.name}, with δ* = {witness.instability:.8g} above "
        f"δ = {number(audit.claim.delta)}. {witness.description}"
    ]
    if audit.witness_file is not None:
        remarks.append(f"To see it again, run the Python file {audit.witness_file}.")
    if audit.analysis.proved:
        remarks.append(
            "`bbdsl check` proves this script. Unless an extern breaks its rules, or another seed shows "
            f"that this was the audit's {ERROR:g} chance of error, that is a fault in bbdsl."
        )
    return Banner("bad", "Refuted", sentence, remarks)


def _scores(audit: Audit) -> Tabular:
    rows = []
    for score in audit.adversaries:
        rates = f"{score.rate:.3f}", f"{score.low:.3f} to {score.high:.3f}"
        rows.append((score.name, f"{score.instability:.6g}", f"{score.runs:,}", *rates))
    note = f"The intervals are exact, and hold together with chance {1 - ERROR:.1%}."
    return Tabular(("adversary", "δ*", "runs", "rate", "interval"), rows, "lrrrl", note)


def _caveats(audit: Audit) -> Iterator[str]:
    if failing := [score for score in audit.adversaries if score.failed]:
        yield (
            f"{sum(score.failed for score in failing):,} runs ended in an error, and count as not certified. "
            f"Against {failing[0].name}: {failing[0].failure}"
        )
    if audit.untried:
        yield f"The work ran out before {', '.join(audit.untried)}. Raise the effort to try them."


def _chart(audit: Audit) -> Chart:
    names = [score.name for score in audit.adversaries]
    alpha = float(audit.claim.alpha)
    marks = (
        Bars("share of runs", names, [score.rate for score in audit.adversaries], "aside"),
        Bars("shown to be at least", names, [score.low for score in audit.adversaries]),
        Rule(f"α = {number(alpha)}", alpha, upright=True),
    )
    caption = "A script is refuted when an adversary's chance is shown to be above α."
    return Chart("False certificates", caption, Axis("chance to certify", 0, percent=True), marks=marks)
