"""Between lexer and parser: which line breaks end something, and where statements begin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from attrs import Factory, define
from lark import Token

from bbdsl import limits
from bbdsl.diagnostics import Span
from bbdsl.syntax.nodes import Comment

_CLOSERS = {")": "(", "]": "[", "}": "{"}
_RECORD_OWNERS = {"CLAIM", "GIVEN", "BUDGET", "ROUND"}
_DECLARATIONS = {"PARAM", "EVIDENCE", "EXPECT", "FN", "EXTERN"}
_ONLY_STATEMENTS = {"LET", "VAR", "REPEAT", "OBSERVE", "CERTIFY", *_DECLARATIONS}
_CONTINUATIONS = {"ELSE", "THEN", "LBRACE"}


class TooDeep(Exception):
    def __init__(self, span: Span) -> None:
        self.span = span


def span_of(token: Token) -> Span:
    line, column = token.line or 1, token.column or 1
    return Span(line, column, line, column + len(token))


@define
class TokenLayout:
    tokens: list[Token] = Factory(list)
    comments: list[Comment] = Factory(list)
    # By id: the line breaks and block braces that lie between statements.
    boundaries: set[int] = Factory(set)
    # By the id of the token at which it was given up: a bracket that was never closed.
    unclosed: dict[int, Token] = Factory(dict)
    open_brackets: list[Token] = Factory(list)
    # The positions in `tokens` at which a top-level statement may begin.
    starts: list[int] = Factory(lambda: [0])
    _made: list[Token] = Factory(list)
    _in_expect: bool = False

    @classmethod
    def of(cls, lexed: Iterable[Token]) -> TokenLayout:
        layout = cls()
        line_break: Token | None = None
        for token, following in pairwise(chain(layout._without_comments(lexed), [None])):
            assert token is not None
            if token.type == "NEWLINE":
                line_break = line_break or token
                continue
            if line_break is not None and token.type not in _CONTINUATIONS:
                layout._break_line(line_break, token, following)
            line_break = None
            layout._add(token, following)
        if layout.tokens:
            last = layout.tokens[-1]
            end = Token("NEWLINE", "\n", line=last.line, column=span_of(last).end_column)
            layout._break_line(end, None, None)
        return layout

    def _without_comments(self, lexed: Iterable[Token]) -> Iterator[Token]:
        signs = 0
        for token in lexed:
            # Refused here, before a file of nothing else has been read to its end.
            signs = signs + 1 if token.type in ("MINUS", "NOT") else 0
            if signs > 2 * limits.NESTING:
                raise TooDeep(span_of(token))
            if token.type == "COMMENT":
                self.comments.append(Comment(span_of(token), token.rstrip()))
            else:
                yield token

    def mark_boundary(self, made: Token) -> None:
        """For a token that the text does not hold. It is kept, so that no other token gets its id."""
        self._made.append(made)
        self.boundaries.add(id(made))

    def _in_block(self) -> bool:
        return not self.open_brackets or id(self.open_brackets[-1]) in self.boundaries

    def _break_line(self, line_break: Token, first: Token | None, second: Token | None) -> None:
        new_statement = (
            first is None
            or first.type in _ONLY_STATEMENTS
            or (first.type == "ROUND" and second is not None and second.type == "NAME")
        )
        while new_statement and not self._in_block():
            self.unclosed.setdefault(id(line_break), self.open_brackets.pop())
        if self._in_block():
            self.boundaries.add(id(line_break))
            self._in_expect = False
        if self._in_block() or self.open_brackets[-1] == "{":
            self.tokens.append(line_break)
        if not self.open_brackets and first is not None:
            self.starts.append(len(self.tokens))

    def _add(self, token: Token, following: Token | None) -> None:
        recent = [earlier.type for earlier in self.tokens[-2:]]
        if self._is_name(token, recent, following):
            token.type = "NAME"
        self._in_expect |= token.type == "EXPECT"
        if token.type in ("LPAR", "LSQB", "LBRACE"):
            is_record = bool(_RECORD_OWNERS.intersection(recent[-1:])) or recent == ["ROUND", "NAME"]
            if token == "{" and not is_record:
                self._abandon_round_brackets(token)
                if self._in_block():
                    self.boundaries.add(id(token))
            self.open_brackets.append(token)
            if len(self.open_brackets) > limits.NESTING:
                raise TooDeep(span_of(token))
        elif token.type in ("RPAR", "RSQB", "RBRACE"):
            if token == "}":
                self._abandon_round_brackets(token)
            if self.open_brackets and self.open_brackets[-1] == _CLOSERS[token]:
                if self._in_block():
                    self.boundaries.add(id(token))
                self.open_brackets.pop()
        self.tokens.append(token)

    def _abandon_round_brackets(self, token: Token) -> None:
        while self.open_brackets and self.open_brackets[-1] != "{":
            self.unclosed.setdefault(id(token), self.open_brackets.pop())

    def _is_name(self, token: Token, recent: list[str], following: Token | None) -> bool:
        previous = recent[-1] if recent else "NEWLINE"
        if previous in ("DOT", "TEST"):
            return token.isidentifier()
        if token.type == "TEST":
            return previous != "NEWLINE" or following is None or following in ("=", "+=")
        if token.type == "POWER":
            return previous != "EXPECT"
        if token.type == "STAKE":
            return recent != ["INTO", "NAME"]
        return token.type == "AT" and not self._in_expect
