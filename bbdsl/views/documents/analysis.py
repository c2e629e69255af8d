"""What `check` found. A run's report takes its sections on cost, power and the script from here too."""

from __future__ import annotations

import hashlib
import math
import platform
import reprlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bbdsl.claims.claim import Claim
from bbdsl.diagnostics.render import printable, render
from bbdsl.phrases import counted, number
from bbdsl.planning.analysis import Analysis
from bbdsl.planning.power import Power
from bbdsl.version import __version__
from bbdsl.views.document import Banner, Block, Document, Facts, Listing, Section, Tabular, Text, Verbatim
from bbdsl.views.documents import claims
from bbdsl.views.documents.power import power_facts, power_section

if TYPE_CHECKING:
    from bbdsl.runtime.record import Used


def document(analysis: Analysis) -> Document:
    return Document(
        f"Script check: {analysis.origin}",
        _banner(analysis),
        [Facts([*_facts(analysis), *power_facts(analysis)]), _diagnostics(analysis)],
        lambda: _data(analysis),
        lambda: _body(analysis),
        lambda: [_versions(analysis), Section("The script", _script(analysis))],
    )


def _body(analysis: Analysis) -> Iterator[Block]:
    yield Text("This is a check of the script, not a certificate. No algorithm was run.", aside=True)
    claim = analysis.program and analysis.program.claim
    if claim:
        yield claims.key_figures(claim, claim.epsilon)
    yield Section("What the analysis found", [Facts(list(_facts(analysis))), _diagnostics(analysis)])
    if claim:
        yield claims.meaning("What a certificate would claim", claim, claim.scope.assumptions)
    yield cost_section(analysis)
    yield power_section(analysis)


def _versions(analysis: Analysis) -> Section:
    digest = hashlib.sha256(analysis.source.encode(errors="replace")).hexdigest()
    versions = f"bbdsl {__version__}, python {platform.python_version()}"
    return Section("Versions and hashes", [Facts([("versions", versions), ("script hash", f"`{digest}`")])])


def _validity(analysis: Analysis) -> str:
    """The script's name, and whether it can be trusted."""
    name = printable(analysis.origin)
    if analysis.validity is None or analysis.program is None:
        return f"{name}: {counted(len(analysis.errors), 'error')}."
    alpha = float(analysis.program.claim.alpha)
    finding = {
        "proved": f"proved. A false certificate has chance at most {alpha:g}.",
        "refuted": f"refuted. A false certificate can have chance {analysis.size or 0:.4g}, above {alpha:g}.",
        "unproved": "unproved. It may give false certificates; `bbdsl audit` searches for one.",
    }[analysis.validity]
    return f"{name}: {finding}"


def _banner(analysis: Analysis) -> Banner:
    if not analysis.proved or analysis.errors:
        fault = analysis.validity if analysis.validity in ("unproved", "refuted") else "has errors"
        return Banner("bad", f"Script {fault}", _validity(analysis))
    provisos = _provisos(analysis)
    if not analysis.can_certify:
        return Banner("open", "Script proved valid, but it can never certify", _validity(analysis), provisos)
    return Banner("proved", "Script proved valid", _validity(analysis), provisos)


def _provisos(analysis: Analysis) -> list[str]:
    if analysis.proof is None or not analysis.proof.unless:
        return []
    return ["Its trials read labels or predictions. Where those are classes, list them in `given.y_space`."]


def _diagnostics(analysis: Analysis) -> Listing:
    return Listing(render(analysis.diagnostics, analysis.source, analysis.origin))


def _facts(analysis: Analysis) -> Iterator[tuple[str, str]]:
    program, cost = analysis.program, analysis.cost
    if program is None or cost is None:
        return
    yield from _claim_facts(program.claim)
    if analysis.alpha_spent is not None:
        yield "spends", f"{analysis.alpha_spent:.6g} of the validity budget"
    if analysis.size is not None:
        yield "size", f"{analysis.size:.6g} exactly, approached at δ* = {analysis.size_at:.4g}"
    fits, train, points, labeled, unlabeled = map(_amount, cost)
    yield "cost", f"at most {fits} fits, {train} training rows and {points} evaluation points"
    given = program.resources
    if program.claim.scope.draws_rows:
        taken = f"{labeled} of {given.labeled:,} labelled, {unlabeled} of {given.unlabeled:,} unlabelled"
        yield "rows", f"at most {taken}"
    else:
        yield "rows", f"{counted(given.labeled, 'training row')}, and a holdout of {given.unlabeled:,}"


def _claim_facts(claim: Claim) -> Iterator[tuple[str, str]]:
    epsilon = f", ε = {number(claim.epsilon)}" if claim.measure.has_epsilon else ""
    yield "claim", f"n = {claim.n:,}{epsilon}, δ = {number(claim.delta)}, α = {number(claim.alpha)}"
    if not claim.is_definition_1:
        event = claims.event(claim.measure, "the predictions", "values", claim.epsilon)
        yield "", f"of {claim.scope.phrase}: the chance that {claim.change_phrase} {event.rstrip(',')}"


def cost_names(analysis: Analysis) -> dict[str, str]:
    """Titles for the fields of a cost. A table's rows and its holdout are not spent."""
    names = {"fits": "Fits", "train": "Training rows, over all fits", "eval": "Evaluation points"}
    if analysis.program and not analysis.program.claim.scope.draws_rows:
        return names
    return {"labeled": "Labelled rows", "unlabeled": "Unlabelled rows"} | names


def cost_section(analysis: Analysis, used: Used | None = None) -> Section:
    program, cost = analysis.program, analysis.cost
    if program is None or cost is None:
        return Section("", [])
    columns = {"Used": used, "At most": cost, "Available": program.resources}
    shown = {heading: amounts for heading, amounts in columns.items() if amounts is not None}
    rows = [
        [title, *(_amount(getattr(amounts, name, math.inf)) for amounts in shown.values())]
        for name, title in cost_names(analysis).items()
    ]
    note = "“At most” is what the script can use in its longest run."
    return Section("Cost", [Tabular(["", *shown], rows, "l" + "r" * len(shown), note)])


def script_section(analysis: Analysis, values: Mapping[str, object] | None = None) -> Section:
    """The script of a run, whose `values` may differ from those that were analysed."""
    blocks = [Text(_validity(analysis)), _diagnostics(analysis), *_script(analysis, values)]
    return Section("The script", blocks)


def _script(analysis: Analysis, values: Mapping[str, object] | None = None) -> list[Block]:
    values = values or (analysis.program.values if analysis.program else {})
    header = "; ".join(f"{name} = {_brief(value)}" for name, value in values.items())
    lead = "The script is shown as it was hashed. These values replace any in its text"
    return [
        Text(Verbatim(header and f"{lead}: {header}."), aside=True),
        Listing(analysis.source, script=True),
    ]


def _amount(value: float) -> str:
    if value == math.inf:
        return "unlimited"
    return f"{value:,}" if value < 10**18 else "above 10^18"


def _brief(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return f"about 2^{value.bit_length() - 1}"
    return reprlib.repr(value) if isinstance(value, list) else str(value)


def _data(analysis: Analysis) -> dict[str, object]:
    return {
        "script": analysis.origin,
        "validity": analysis.validity,
        "provisos": _provisos(analysis) if analysis.proved else [],
        "alpha_spent": analysis.alpha_spent,
        "size": analysis.size,
        "size_at": analysis.size_at,
        "claim": analysis.program and analysis.program.claim.to_dict(),
        "cost": analysis.cost,
        "power": analysis.power and _power_data(analysis.power),
        "advice": analysis.advice,
        "diagnostics": [found.to_dict() for found in analysis.diagnostics],
    }


def _power_data(power: Power) -> dict[str, object]:
    no_ceiling = dict.fromkeys(("theorem", "terms", "binding", "ceiling"))
    cases = ("best", "worst", "steady", "all_or_nothing", "margin")
    return (power.theorem.to_dict() if power.theorem else no_ceiling) | {
        "at": power.at,
        "declared": power.declared and power.declared.ceiling,
        "exact": power.exact,
        "expected_fits": power.expected_fits,
        "estimate": power.estimate and {name: getattr(power.estimate, name) for name in cases},
        "refits": power.refits,
        "fewest_refits": power.fewest_refits,
    }
