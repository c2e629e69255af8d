"""A Pygments lexer. It names the keywords itself, so that highlighting never builds the parser."""

from typing import ClassVar

from pygments.lexer import RegexLexer, bygroups, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace


def _any_of(listed: str) -> words:
    return words(listed.split(), suffix=r"\b")


class BbtLexer(RegexLexer):
    name = "bbdsl"
    aliases: ClassVar[list[str]] = ["bbt", "bbdsl"]
    filenames: ClassVar[list[str]] = ["*.bbt"]
    mimetypes: ClassVar[list[str]] = ["text/x-bbt"]

    tokens: ClassVar[dict[str, list[object]]] = {
        "root": [
            (r"^([^\S\n]*)(test)([^\S\n]+)(\w+)", bygroups(Whitespace, Keyword, Whitespace, Name.Class)),
            (r"\n|[^\S\n]+", Whitespace),
            (r"#.*", Comment.Single),
            (r'"(\\.|[^"\\\n])*"?', String.Double),
            (r"(\d[\d_]*(\.\d[\d_]*|\.(?!\w))?|\.\d+)([eE][+-]?\d+)?", Number),
            (r"(\.)(\w+)", bygroups(Punctuation, Name.Attribute)),
            # `test`, `power`, `at` and `stake` are ordinary names everywhere else.
            (
                r"(into)([^\S\n]+)(\w+)([^\S\n]+)(stake)\b",
                bygroups(Keyword, Whitespace, Name, Whitespace, Keyword),
            ),
            (r"(expect)(\s+)(power)\b", bygroups(Keyword, Whitespace, Keyword), "expectation"),
            (_any_of("claim given budget param evidence fn extern let var"), Keyword.Declaration),
            (_any_of("expect round repeat for in if then else observe into stop when certify"), Keyword),
            (_any_of("and or not"), Operator.Word),
            (_any_of("true false inf"), Keyword.Constant),
            (r"\w+(?=\()", Name.Function),
            (r"\w+", Name),
            (r"->|[-+*/%^<>=]=?|!=", Operator),
            (r"[()\[\]{},:.]", Punctuation),
        ],
        "expectation": [(r"at\b", Keyword, "#pop"), (r"\n", Whitespace, "#pop"), include("root")],
    }
