"""Parses a script, going on after each syntax error so that one pass reports them all."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib.util import cache_from_source
from itertools import pairwise
from pathlib import Path

from attrs import evolve
from lark import Lark, Token, UnexpectedToken
from lark.lark import PostLex

from bbdsl import limits
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.diagnostics.model import START, plain_lines
from bbdsl.syntax import messages, nodes
from bbdsl.syntax.builder import Builder
from bbdsl.syntax.layout import TokenLayout, TooDeep

_BINDERS = {"LET", "VAR", "ROUND", "PARAM", "EVIDENCE", "FN", "EXTERN", "FOR", "NAME"}


class _KeepEverything(PostLex):
    """Makes the lexer emit the two terminals that no rule uses."""

    always_accept = ("COMMENT", "STRAY")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


def grammar_text() -> str:
    package = Path(__file__).parent.parent
    # A wheel carries the grammar inside the package; a checkout has it beside the package.
    folder = package / "grammars" if (package / "grammars").is_dir() else package.parent / "grammars"
    return (folder / "bbt.lark").read_text(encoding="utf-8")


@cache
def _lark() -> Lark:
    return Lark(
        grammar_text(),
        start="script",
        parser="lalr",
        lexer="basic",
        postlex=_KeepEverything(),
        transformer=Builder(),
        keep_all_tokens=True,
        maybe_placeholders=False,
        # Beside the bytecode, and not in lark's usual place, a folder that other users can write to.
        cache=f"{cache_from_source(__file__)}.lark",
    )


def keywords() -> frozenset[str]:
    return frozenset(spelling for spelling in _spellings().values() if spelling.isalpha())


def _spellings() -> dict[str, str]:
    return {terminal.name: terminal.pattern.value for terminal in _lark().terminals}


def parse_script(source: str) -> nodes.Script:
    if len(source) > limits.SCRIPT_CHARACTERS:
        message = f"The script is longer than the limit of {limits.SCRIPT_CHARACTERS:,} characters."
        return _unreadable(Diagnostic(Code.LIMIT, START, message, "Check that this file is a .bbt script."))
    try:
        lines = tuple(plain_lines(source))
        lexing = _lark().parse_interactive("\n".join(lines))
        script = _parse(TokenLayout.of(lexing.lexer_thread.lex(lexing.parser_state)))
        _check_depth(script)
    except TooDeep as deep:
        message = f"This is nested deeper than the limit of {limits.NESTING} levels."
        return _unreadable(Diagnostic(Code.LIMIT, deep.span, message, "Name the inner parts with `let`."))
    return evolve(script, lines=lines)


def parse_expression(text: str) -> nodes.Expression | None:
    """The expression that is all of `text`, if there is one."""
    script = parse_script(f"let _ = {text}")
    match script.statements:
        case (nodes.Binding(value=value),) if not script.diagnostics:
            return value
    return None


def _unreadable(*diagnostics: Diagnostic) -> nodes.Script:
    return nodes.Script((), (), diagnostics, readable=False)


def _parse(layout: TokenLayout) -> nodes.Script:
    tokens = layout.tokens
    diagnostics = []
    for bracket in reversed(layout.open_brackets):
        diagnostics.append(messages.never_closed(bracket, tokens[-1]))
        tokens.append(Token.new_borrow_pos("RBRACE", "}", tokens[-1]))
        layout.mark_boundary(tokens[-1])
    statements: list[nodes.Statement] = []
    # One top-level statement at a time, so that an error costs no second reading of the whole file.
    for start, end in pairwise([*layout.starts, len(tokens)]):
        parsed = _parse_mending(layout, tokens[start:end], diagnostics)
        if parsed is None:
            return _unreadable(*diagnostics)
        statements += parsed
    return nodes.Script(tuple(statements), tuple(layout.comments), tuple(diagnostics))


def _parse_mending(
    layout: TokenLayout, tokens: list[Token], diagnostics: list[Diagnostic]
) -> tuple[nodes.Statement, ...] | None:
    """Replaces each statement that has an error by a stand-in, and tries again. None if it gives up."""
    while len(diagnostics) < limits.SYNTAX_ERRORS:
        parser = _lark().parse_interactive("")
        position = 0
        try:
            for position, token in enumerate(tokens):  # noqa: B007
                parser.feed_token(token)
            return parser.feed_eof()
        except UnexpectedToken:
            start, end = _statement_around(layout, tokens, position)
            if start < end and tokens[start].type == "BROKEN":
                break
            diagnostics.append(_explain(layout, tokens, start, position, end))
            tokens[start:end] = _stand_in(layout, tokens, start, end)
    return None


def _statement_around(layout: TokenLayout, tokens: list[Token], position: int) -> tuple[int, int]:
    start = end = position
    while start > 0 and id(tokens[start - 1]) not in layout.boundaries:
        start -= 1
    while end < len(tokens) and id(tokens[end]) not in layout.boundaries:
        end += 1
    return start, end


def _explain(layout: TokenLayout, tokens: list[Token], start: int, position: int, end: int) -> Diagnostic:
    for token in tokens[position : end + 1]:
        if id(token) in layout.unclosed and tokens[position].type != "STRAY":
            return messages.never_closed(layout.unclosed[id(token)], token)
    # Afresh, since the parser that failed may have reduced too far on the token that it then refused.
    parser = _lark().parse_interactive("")
    for token in tokens[:position]:
        parser.feed_token(token)
    spellings = _spellings()
    expected = {name: spellings[name] for name in parser.accepts() if name in spellings}
    return messages.unexpected(tokens[position], tokens[start:position], expected)


def _stand_in(layout: TokenLayout, tokens: list[Token], start: int, end: int) -> list[Token]:
    first, *rest = tokens[start : max(end, start + 1)]
    words = [str(first) if first.isidentifier() else "?"]
    if first.type in _BINDERS and rest and rest[0].type == "NAME":
        words.append(rest[0])
    line_break = Token.new_borrow_pos("NEWLINE", "\n", first)
    layout.mark_boundary(line_break)
    return [line_break, Token.new_borrow_pos("BROKEN", " ".join(words), first)]


def _check_depth(script: nodes.Script) -> None:
    """Operators nest without brackets, as in `- - - x`, and a bracket often holds a level of them too."""
    pending: list[tuple[nodes.Node, int]] = [(node, 0) for node in script.statements]
    while pending:
        node, depth = pending.pop()
        if depth > 2 * limits.NESTING:
            raise TooDeep(node.span)
        if isinstance(node, (nodes.Expression, nodes.Block)):
            depth += 1
        pending += [(child, depth) for child in node.children()]
