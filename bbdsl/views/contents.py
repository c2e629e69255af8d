"""What the templates are told about a result or an analysis."""

from __future__ import annotations

import hashlib
import math
import platform
from typing import Any, NamedTuple

from bbdsl.diagnostics.render import render
from bbdsl.planning.analysis import Analysis
from bbdsl.results.run import Result
from bbdsl.version import __version__
from bbdsl.views import summary, wording

_TERMS = {
    "compute": "the training budget",
    "y_samples": "the labelled rows",
    "x_samples": "all rows, in training",
    "eval": "all rows, in training or as evaluation points",
}


class Status(NamedTuple):
    """`tone` is a style: "certified" is for a certificate, and for nothing else."""

    tone: str
    title: str
    sentence: str


class Usage(NamedTuple):
    name: str
    used: int | None
    most: float
    available: float

    @property
    def share(self) -> float:
        """Of what was available or, where that has no limit, of the most that the script can use."""
        whole = self.available if self.available < math.inf else self.most
        amount = self.most if self.used is None else self.used
        return min(1.0, amount / whole) if 0 < whole < math.inf and amount < math.inf else 0.0


def of_result(result: Result) -> dict[str, Any]:
    facts, record = result.facts, result.record
    tone, title = {
        "certified": ("certified", "Certified"),
        "unstable": ("bad", "Not certified: shown to be unstable"),
        "undecided": ("open", "Not certified: undecided"),
    }[result.outcome]
    if not result.analysis.proved:
        tone, title = "bad", "Not certified: the script is not proved"
    values = {
        name: value
        for name, value in result.values.items()
        if name != "epsilon" or result.epsilon is not None
    }
    causes = {"label changed": facts.output == "labels", "round failed": record.failed_count}
    return _shared(result.analysis, result) | {
        "status": Status(tone, title, result.verdict),
        "subject": facts.algorithm,
        "claim": _claim(result.analysis, result.epsilon),
        "result": result,
        "ending": wording.ending(result),
        "bounds": wording.bound_lines(result),
        "estimates": wording.estimate_lines(result),
        "header": values,
        "no_distance": " or ".join(cause for cause, possible in causes.items() if possible) or "∞",
        "provenance": {
            "algorithm": facts.algorithm,
            "compared": f"predicted {facts.output}",
            "columns": ", ".join(f"{name} ({kind})" for name, kind in facts.schema.items()),
            "seed": facts.seed,
            "failed rounds": record.failed_count,
            "versions": ", ".join(f"{name} {version}" for name, version in facts.versions.items()),
        },
        "hashes": facts.hashes,
    }


def of_analysis(analysis: Analysis) -> dict[str, Any]:
    sentence = f"{analysis.origin}: {summary.headline(analysis)}"
    if analysis.proved and not analysis.errors:
        title = "Script proved valid" + ", but it can never certify" * (not analysis.can_certify)
        status = Status("proved" if analysis.can_certify else "open", title, sentence)
    else:
        fault = analysis.validity if analysis.validity in ("unproved", "refuted") else "has errors"
        status = Status("bad", f"Script {fault}", sentence)
    program = analysis.program
    return _shared(analysis, None) | {
        "status": status,
        "subject": analysis.origin,
        "claim": _claim(analysis, program.claim.epsilon) if program else [],
        "result": None,
        "header": program.values if program else {},
        "provenance": {"versions": f"bbdsl {__version__}, python {platform.python_version()}"},
        "hashes": {"script": hashlib.sha256(analysis.source.encode(errors="replace")).hexdigest()},
    }


def _shared(analysis: Analysis, result: Result | None) -> dict[str, Any]:
    theorem = analysis.power.theorem if analysis.power else None
    return {
        "analysis": analysis,
        "validity": summary.headline(analysis),
        "facts": list(summary.facts(analysis)),
        "diagnostics": render(analysis.diagnostics, analysis.source, analysis.origin),
        "usage": _usage(analysis, result),
        "theorem": theorem,
        "binds": theorem and theorem.terms[theorem.binding] < math.inf,
        "terms": [(name, _TERMS[name], term) for name, term in theorem.terms.items()] if theorem else [],
    }


def _claim(analysis: Analysis, epsilon: float | None) -> list[tuple[str, str, str]]:
    assert analysis.program is not None
    claim = analysis.program.claim
    return [
        ("n", f"{claim.n:,}", "training rows"),
        ("ε", "none found" if epsilon is None else wording.number(epsilon), "largest stable move"),
        ("δ", wording.number(claim.delta), "chance of a larger one"),
        ("α", wording.number(claim.alpha), "error level"),
    ]


def _usage(analysis: Analysis, result: Result | None) -> list[Usage]:
    if analysis.program is None or analysis.cost is None:
        return []
    names = {
        "labeled": "Labelled rows",
        "unlabeled": "Unlabelled rows",
        "fits": "Fits",
        "train": "Training rows",
        "eval": "Evaluation points",
    }
    return [
        Usage(
            title,
            None if result is None else getattr(result.used, name),
            getattr(analysis.cost, name),
            getattr(analysis.program.resources, name, math.inf),
        )
        for name, title in names.items()
    ]
