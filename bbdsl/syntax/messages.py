"""Syntax errors in the language's own words."""

from __future__ import annotations

from collections.abc import Sequence

from lark import Token

from bbdsl.diagnostics import Code, Diagnostic, Label
from bbdsl.phrases import closest
from bbdsl.syntax.layout import span_of

_FORMS = {
    "test": "test NAME",
    "claim": "claim { n = 200, epsilon = 0.5, delta = 0.1, alpha = 0.05 }",
    "given": "given { labeled = 40_000 }",
    "budget": "budget { train = 100_000, eval = 1_000 }",
    "param": "param NAME = VALUE",
    "evidence": "evidence NAME = binomial(TRIALS, LEVEL)",
    "expect": "expect power >= 0.8 at 0.05",
    "fn": "fn NAME(a, b) = VALUE",
    "extern": "extern NAME(a: rows) -> real",
    "let": "let NAME = VALUE",
    "var": "var NAME = VALUE",
    "round": "round NAME { data = ROWS, seed = SEED, eval = POINTS }",
    "repeat": "repeat COUNT { ... }",
    "for": "for NAME in LIST { ... }",
    "if": "if CONDITION { ... } else { ... }",
    "observe": "observe VALUE into EVIDENCE",
    "stop": "stop when CONDITION",
    "certify": "certify when CONDITION",
}
_HINTS_BY_TEXT = {
    "&": "Write `and`.",
    "|": "Write `or`.",
    "!": "Write `not`, or `!=` to compare.",
    ";": "A statement ends at the end of its line. Remove the `;`.",
    "'": 'A string takes double quotes: "age".',
    '"': 'Close the string on the same line. Its only escapes are \\" and \\\\.',
    "“": 'A string takes straight quotes: "age".',
    "**": "A power is written `a ^ b`.",
    "//": "A comment starts with `#`. For whole-number division write `floor(a / b)`.",
    "-=": "Write `x = x - 1`. The only short form is `+=`.",
    "*=": "Write `x = x * 2`. The only short form is `+=`.",
    "while": "Write `repeat { ... }` with `stop when CONDITION` inside.",
    "break": "Write `stop when CONDITION`. It leaves all loops.",
    "elif": "Write `else if`.",
    "def": "Write `fn NAME(a, b) = VALUE`.",
}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}


def unexpected(token: Token, statement: Sequence[Token], expected: dict[str, str]) -> Diagnostic:
    """`statement` is what came before `token`; `expected` maps each terminal that fits to its spelling."""
    found = "the end of the line" if token.type == "NEWLINE" else f"`{token[:40]}`"
    if token.type == "STRAY" and not token.isprintable():
        found = f"the character U+{ord(token):04X}"
    message = f"Expected {_describe(expected)}, but found {found}."
    return Diagnostic(Code.SYNTAX, span_of(token), message, _hint(token, statement, expected))


def never_closed(bracket: Token, noticed: Token) -> Diagnostic:
    closer = {"(": ")", "[": "]", "{": "}"}[bracket]
    related = (Label(span_of(noticed), "still open here"),)
    message = f"This `{bracket}` is never closed."
    return Diagnostic(Code.SYNTAX, span_of(bracket), message, f"Add the `{closer}`.", related)


def _describe(expected: dict[str, str]) -> str:
    if "LET" in expected:
        return "a statement"
    if "NUMBER" in expected:
        return "a value"
    words = {name: f"`{spelling}`" for name, spelling in expected.items()}
    words |= {"NAME": "a name", "NEWLINE": "the end of the line"}
    if "PLUS" in expected:
        enders = ("NEWLINE", "RPAR", "RSQB", "COMMA", "LBRACE", "INTO", "THEN", "ELSE", "AT")
        names = ["an operator", *(words[name] for name in enders if name in expected)]
    else:
        names = sorted(words[name] for name in expected)
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _hint(token: Token, statement: Sequence[Token], expected: dict[str, str]) -> str:
    first = str(statement[0] if statement else token)
    previous = str(statement[-1]) if statement else ""
    for text in (previous + token, str(token), first):
        if text in _HINTS_BY_TEXT:
            return _HINTS_BY_TEXT[text]
    if token == "=" and "PLUS" in expected:
        return "To compare, write `==`. Arguments are given by position, without names."
    if token in _COMPARISONS and _COMPARISONS.intersection(statement):
        return "Comparisons do not chain. Write `a < b and b < c`."
    if token.isidentifier() and token.type != "NAME" and "NAME" in expected and statement:
        if token.type == "IF":
            return "Put `if ... then ... else ...` in brackets here."
        return f"`{token}` is a keyword, so it cannot be a name."
    if token == "}" and not statement:
        return "This `}` closes nothing. Remove it."
    if keyword := closest(first[:40].lower(), _FORMS):
        return f"The form is `{_FORMS[keyword]}`."
    return "A statement starts with a keyword such as `let`, `round` or `observe`, or assigns to a `var`."
