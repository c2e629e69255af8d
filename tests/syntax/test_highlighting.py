import json
import re
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Operator

from bbdsl.syntax.highlight import BbtLexer
from bbdsl.syntax.parser import keywords
from tests.generators import scripts

TEXTMATE = json.loads((Path(__file__).parents[2] / "grammars/bbt.tmLanguage.json").read_text())
# `inf` is a built-in name, which reads best as a constant.
WORDS = keywords() | {"inf"}


def words_in(patterns):
    return {word for pattern in patterns for word in re.findall(r"[a-z]{2,}", re.sub(r"\\.", " ", pattern))}


def highlighted(text):
    return [word for kind, word in BbtLexer().get_tokens(text) if kind in Keyword or kind is Operator.Word]


def test_the_textmate_grammar_has_exactly_the_keywords():
    patterns = [rule.get(key, "") for rule in TEXTMATE["patterns"] for key in ("match", "begin", "end")]
    assert words_in(re.compile(pattern).pattern for pattern in patterns) == WORDS


def test_the_pygments_lexer_has_exactly_the_keywords():
    rules = [rule[0] for state in BbtLexer.tokens.values() for rule in state if isinstance(rule, tuple)]
    assert words_in(rule if isinstance(rule, str) else " ".join(rule.words) for rule in rules) == WORDS
    others = " ".join(WORDS - {"test", "expect", "power", "at", "stake"})
    assert set(highlighted(f"test t\nexpect power >= 1 at 0\nobserve z into e stake 1\n{others}")) == WORDS


def test_names_strings_and_comments_are_not_keywords():
    assert highlighted('let letter = test + power + at + stake + x.round + f("if") # for') == ["let"]


def test_generated_scripts_are_highlighted_whole():
    for seed in range(10):
        source = scripts.script(seed)
        tokens = list(BbtLexer().get_tokens(source))
        assert all(kind is not Error for kind, _ in tokens)
        assert sum(kind in Comment for kind, _ in tokens) == source.count("# note")


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_for_filename("test.bbt"), BbtLexer)
