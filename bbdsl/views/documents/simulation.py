"""A test's power and cost, measured on generated data."""

from __future__ import annotations

from attrs import asdict, filters

from bbdsl.results.simulation import Simulation
from bbdsl.views.chart import Axis, Bars, Chart
from bbdsl.views.document import Banner, Document, Section, Tabular
from bbdsl.views.documents.analysis import cost_names, script_section


def document(simulation: Simulation) -> Document:
    analysis, cost = simulation.analysis, _cost(simulation)
    return Document(
        f"Simulation: {analysis.origin}",
        _banner(simulation),
        [cost],
        lambda: _data(simulation),
        lambda: [Section("What the runs did", [_decisions(simulation), cost], estimate=True)],
        lambda: [script_section(analysis)],
    )


def _banner(simulation: Simulation) -> Banner:
    sentence = (
        f"{simulation.analysis.origin} decided to certify in {simulation.certified:,} of {simulation.runs:,} "
        f"runs: {simulation.power:.3g} (95% interval {simulation.low:.3g} to {simulation.high:.3g})."
    )
    remarks = []
    if not simulation.analysis.proved:
        remarks.append("The script is not proved, so its decisions are not certificates.")
    if simulation.same_data:
        remarks.append("The first two runs got the same table. Does the generator draw from its `rng`?")
    return Banner("plain", "A simulation, not a certificate", sentence, remarks)


def _cost(simulation: Simulation) -> Tabular:
    names = cost_names(simulation.analysis)
    rows = [
        (names[name], f"{used.mean:,.1f}", f"{used.low:,.1f} to {used.high:,.1f}", f"{used.most:,}")
        for name, used in simulation.cost.items()
        if used.most and name in names
    ]
    return Tabular(["Used by a run", "Mean", "95% interval", "Most"], rows, "lrrr")


def _decisions(simulation: Simulation) -> Chart:
    counts = [simulation.certified, simulation.runs - simulation.certified]
    return Chart(
        "Decisions",
        f"Each run asked the generator for its table. Seed {simulation.seed}.",
        Axis("runs", 0, simulation.runs, whole=True),
        marks=[Bars("", ["to certify", "not to certify"], counts)],
    )


def _data(simulation: Simulation) -> dict[str, object]:
    own = asdict(simulation, recurse=False, filter=filters.exclude("analysis"))
    return {"script": simulation.analysis.origin, "validity": simulation.analysis.validity, **own}
