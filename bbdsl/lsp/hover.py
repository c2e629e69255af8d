"""What to show for the word under the cursor, as Markdown."""

from __future__ import annotations

import inspect
import re
import reprlib

from bbdsl.checker.context import POOLS, Reference
from bbdsl.checker.program import Listed
from bbdsl.diagnostics import Span
from bbdsl.lsp.document import OpenScript, Place
from bbdsl.prelude import BUILTINS, Builtin, types
from bbdsl.prelude.changes import TABLE_NAMES
from bbdsl.prelude.lists import show
from bbdsl.stats.evidence import KINDS
from bbdsl.syntax import nodes


def hover(document: OpenScript, place: Place) -> tuple[str, Span] | None:
    path = list(document.path_to(place))
    if not path:
        return None
    top, node = path[0], path[-1]
    reference = document.reference_at(place)
    named = _declared(document, reference) if reference else _built_in(path)
    if isinstance(top, nodes.HeaderSection) and top.keyword == "claim":
        return "\n\n".join(filter(None, [named, _outlook(document)])), node.span
    return (named, reference.span if reference else node.span) if named else None


def describe(builtin: Builtin) -> str:
    forms = "\n".join(builtin.name + signature.text for signature in builtin.signatures)
    return f"{_code(forms)}\n\n{builtin.doc}"


def summary(documented: object) -> str:
    """The first paragraph on a kind of evidence, a change or a measure."""
    return (inspect.getdoc(documented) or "").partition("\n\n")[0] if isinstance(documented, type) else ""


def _code(text: str) -> str:
    """Fenced so that nothing in a user's string is read as Markdown."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}bbt\n{text}\n{fence}"


def _declared(document: OpenScript, reference: Reference) -> str:
    if reference.what in ("fn", "extern", "evidence"):
        return _code(document.lines[reference.declared_at.line - 1].strip()[:200])
    text = f"{reference.what} {reference.name}" if "." not in reference.name else reference.name
    if reference.type != types.UNKNOWN:
        text += f": {reference.type}"
    values = document.test.checked.values
    if reference.what in ("claim", "given", "budget", "param") and reference.name in values:
        text += f" = {_spelling(values[reference.name])}"
    return _code(text)


def _spelling(value: Listed | list[Listed]) -> str:
    if isinstance(value, list):
        items = ["[...]" if isinstance(item, list) else _spelling(item) for item in value[:8]]
        return f"[{', '.join(items)}{', ...' if len(value) > 8 else ''}]"
    if isinstance(value, str):
        return f'"{reprlib.repr(value)[1:-1]}"'
    return str(value).lower() if isinstance(value, bool) else show(value).replace(",", "_")


def _built_in(path: list[nodes.Node]) -> str | None:
    name, parent = path[-1], path[max(0, len(path) - 2)]
    if not isinstance(name, nodes.Name):
        return None
    if isinstance(parent, nodes.Evidence) and name is parent.kind and name.text in KINDS:
        return f"{_code(f'{name.text}(trials, level)')}\n\n{summary(KINDS[name.text])}"
    if name.text in POOLS:
        return (
            f"{_code(f'{name.text}: {POOLS[name.text]}')}\n\nThe pool. Only `take` gives unused rows of it."
        )
    is_field = isinstance(parent, nodes.Attribute) and name is parent.name
    builtin = BUILTINS.get(f".{name.text}" if is_field else name.text)
    is_named = builtin is not None and (is_field or builtin.is_function or name.text in TABLE_NAMES)
    return describe(builtin) if builtin and is_named else None


def _outlook(document: OpenScript) -> str:
    checked = document.test.checked
    if checked.mistakes:
        return "The cost and the power appear here once the script has no errors."
    if checked.missing:
        return f"The cost and the power depend on what the caller gives for `{'`, `'.join(checked.missing)}`."
    analysis = document.analysis
    lines = [f"**Validity:** {analysis.validity or 'unknown, since the script has errors'}"]
    if cost := analysis.cost:
        lines.append(
            f"**Cost:** at most {show(cost.fits)} fits, {show(cost.train)} training rows and "
            f"{show(cost.eval)} evaluation points, from {show(cost.labeled)} labelled and "
            f"{show(cost.unlabeled)} unlabelled rows"
        )
    if power := analysis.power:
        figures = []
        if power.exact is not None:
            figures.append(f"{power.exact:.3g}")
        elif power.declared is not None:
            figures.append(f"at most {power.declared.ceiling:.3g}")
        if power.theorem is not None:
            figures.append(f"the ceiling is {power.theorem.ceiling:.3g}")
        if figures:
            lines.append(f"**Power** at δ\\* = {power.at:g}: {'; '.join(figures)}")
    return "\n\n".join(lines)
