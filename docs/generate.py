"""Writes the reference pages from the declarations that they describe: python docs/generate.py"""

import inspect
from pathlib import Path
from textwrap import fill

from bbdsl.checker.claims import form
from bbdsl.claims.changes import CHANGES
from bbdsl.claims.measures import MEASURES
from bbdsl.diagnostics import Code
from bbdsl.diagnostics.explanations import base_script, explanation
from bbdsl.prelude import BUILTINS, Builtin, Effect, data
from bbdsl.stats.evidence import KINDS

_NOTICE = "<!-- Written by docs/generate.py. Edit the declarations, not this page. -->"
_LAST_GROUPS = ("Fields", "Operators")


def _wrapped(text: str) -> str:
    return fill(text, 120)


def _row(forms: list[str], doc: str) -> str:
    cells = ["<br>".join(f"`{form}`" for form in forms), " ".join(doc.split())]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _builtin_row(builtin: Builtin) -> str:
    if builtin.effect is Effect.READS_TABLE:
        return _row([f"{builtin.name}: {builtin.signatures[0].result}"], builtin.doc)
    name = builtin.name if builtin.is_function or builtin.is_field else f"{builtin.name} "
    forms = [name.replace("negate", "-") + signature.text for signature in builtin.signatures]
    return _row(forms, f"{builtin.doc} Also element by element." if builtin.elementwise else builtin.doc)


def builtins() -> str:
    introduction = (
        "Every function, field and operator of [the language](language.md). An `int` fits where a `real` is "
        "wanted, and `rows` where `points` are. `T` is any one type. A `value` is an x or a y of the data: a "
        "number, a bool, a string, or a list of these."
    )
    parts = ["# Built-ins", _NOTICE, _wrapped(introduction)]
    head = ["| Form | Meaning |", "|---|---|"]
    # `pool` is how the typed program holds `labeled` and `unlabeled`; no script can name it.
    listed = [builtin for builtin in BUILTINS.values() if builtin is not data.pool]
    for group in sorted(dict.fromkeys(builtin.group for builtin in listed), key=_LAST_GROUPS.__contains__):
        rows = [_builtin_row(builtin) for builtin in listed if builtin.group == group]
        parts += [f"## {group}", "\n".join(head + rows)]
    kinds = [_row([f"{name}(trials, level)"], inspect.getdoc(kind) or "") for name, kind in KINDS.items()]
    for title, choices in (("changes", CHANGES), ("measures", MEASURES)):
        rows = [_row([form(word, choice)], inspect.getdoc(choice) or "") for word, choice in choices.items()]
        parts += [f"## The {title} of a claim", "\n".join(head + rows)]
    return "\n\n".join([*parts, "## Kinds of evidence", "\n".join(head + kinds)]) + "\n"


def diagnostics() -> str:
    introduction = (
        "A code keeps its meaning in every release. E1 and E2 are mistakes in the text, names and types. E3 "
        "means that the script is not proved; it can still run with `--allow-unproved`, and then certifies "
        "nothing. E4 concerns cost and power, and W5 are warnings. `bbdsl explain CODE` prints an entry."
    )
    found = [explanation(code) for code in Code]
    index = [f"| [{each.code}](#{each.code.lower()}) | {each.title} |" for each in found]
    parts = [
        "# Diagnostics",
        _NOTICE,
        _wrapped(introduction),
        "\n".join(["| Code | Meaning |", "|---|---|", *index]),
    ]
    parts += [
        "Most examples show a few changed lines of this script.\n"
        "`bbdsl explain CODE --script wrong` prints one in full.",
        f"```bbt\n{base_script()}```",
    ]
    for each in found:
        parts += [f"## {each.code}", _wrapped(f"**{each.title}.** {each.reason}")]
        parts += [
            "Wrong:",
            f"```text\n{each.wrong.excerpt}\n```",
            "Right:",
            f"```text\n{each.right.excerpt}\n```",
        ]
    return "\n\n".join(parts) + "\n"


PAGES = {"builtins.md": builtins, "diagnostics.md": diagnostics}

if __name__ == "__main__":
    for page, text in PAGES.items():
        Path(__file__).with_name(page).write_text(text(), encoding="utf-8")
