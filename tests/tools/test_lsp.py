"""Drives `bbdsl lsp` in its own process, with pygls's client."""

import asyncio
import sys

import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

from tests.tools.support import MISTYPED, OPEN_ENDED, PROVED, UNPROVED, UNTIDY

URI = "file:///folder/gr%C3%B6%C3%9Fe.bbt"
FILE = lsp.TextDocumentIdentifier(URI)


class Editor:
    def __init__(self):
        self.loop, self.client, self.version = asyncio.new_event_loop(), LanguageClient("test", "1"), 0
        self.published = asyncio.Queue()
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )

    def wait(self, awaitable):
        return self.loop.run_until_complete(asyncio.wait_for(awaitable, 30))

    def start(self):
        self.wait(self.client.start_io(sys.executable, "-c", "from bbdsl.cli import main; main()", "lsp"))
        options = {"values": {"probes": 3}}
        self.wait(
            self.client.initialize_async(
                lsp.InitializeParams(lsp.ClientCapabilities(), initialization_options=options)
            )
        )
        self.client.initialized(lsp.InitializedParams())
        self.client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "bbt", 0, ""))
        )

    def stop(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self.loop.close()

    def type(self, text):
        """Replaces the text, and returns the place that » marks, in UTF-16 units."""
        self.version += 1
        change = lsp.TextDocumentContentChangeWholeDocument(text.replace("»", ""))
        self.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(self.version, URI), [change])
        )
        return place_in(text)

    def diagnostics(self, text):
        self.type(text)
        while (params := self.wait(self.published.get())).version != self.version:
            pass
        return params.diagnostics

    def hover(self, text):
        found = self.wait(self.client.text_document_hover_async(lsp.HoverParams(FILE, self.type(text))))
        return found and found.contents.value

    def options(self, text):
        params = lsp.CompletionParams(FILE, self.type(text))
        return {item.label for item in self.wait(self.client.text_document_completion_async(params)).items}

    def definition(self, text):
        return self.wait(
            self.client.text_document_definition_async(lsp.DefinitionParams(FILE, self.type(text)))
        )

    def edits(self, text):
        self.type(text)
        params = lsp.DocumentFormattingParams(FILE, lsp.FormattingOptions(4, True))
        return self.wait(self.client.text_document_formatting_async(params))


def place_in(text):
    lines = text.partition("»")[0].split("\n")
    return lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def with_line(line):
    return PROVED.replace("    observe", f"    {line}\n    observe")


@pytest.fixture(scope="module")
def editor():
    started = Editor()
    started.start()
    yield started
    started.stop()


def test_diagnostics_follow_the_text(editor):
    assert [(found.code, found.severity) for found in editor.diagnostics(MISTYPED)] == [("E203", 1)]
    assert "E302" in [found.code for found in editor.diagnostics(UNPROVED)]
    assert not editor.diagnostics(PROVED)


def test_places_count_utf16_units_and_the_editors_lines(editor):
    text = "# ε\u2028δ\x0c\r\n" + with_line('let 𝜀 = "😀" == »größe').replace("\n", "\r\n")
    (found,) = editor.diagnostics(text)
    assert found.range.start == place_in(text)
    assert found.range.end.character == found.range.start.character + 5


def test_a_value_left_to_the_caller_is_no_error(editor):
    assert [found.severity for found in editor.diagnostics(OPEN_ENDED)] == [lsp.DiagnosticSeverity.Hint]
    assert not editor.diagnostics(PROVED.replace("evidence e", "param probes\nevidence e"))


def test_a_script_past_a_limit_is_refused(editor):
    for text in (with_line("let a = 9^9^9"), "(" * 10_000, "#\n" * 1_000_000):
        assert [found.code for found in editor.diagnostics(text)] == ["E102"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('let 𝜀 = ["😀😀😀" == "", len(»rows) > 0]', "let rows: rows"),
        ("let a = given.»labeled", "given.labeled: int = 4_000"),
        ("let a = delta»", "delta: real = 0.1"),
        ("let a = dr»op(rows)", "without the last"),
        ("let a = e.»decided", "no further observation"),
        ("let a = »e.count", "binomial(100, alpha)"),
        ("let »a = full.predictions", "list[real]"),
    ],
)
def test_hover(editor, line, words):
    assert words in editor.hover(with_line(line))


def test_hover_on_the_claim_gives_cost_and_power(editor):
    shown = editor.hover(PROVED.replace("claim", "cl»aim"))
    # P(Bin(100, 0.05) ≤ 4) = 0.436
    assert all(words in shown for words in ("proved", "200 fits", "3,900 training rows", "0.436"))
    assert "`n`" in editor.hover(OPEN_ENDED.replace("claim", "cl»aim"))
    assert editor.hover(PROVED + "\n\n»") is None


def test_completion_while_the_line_is_unfinished(editor):
    inside = editor.options(with_line("let a = 1 + »"))
    assert {"rows", "full", "n", "e", "labeled", "unstable", "observe"} <= inside
    assert "rows" not in editor.options(PROVED.replace("e.rejects", "»"))
    assert editor.options(with_line("let a = full.»")) == {"predictions", "data", "seed", "eval", "model"}
    assert {"rejects", "count"} <= editor.options(with_line("stop when e.re»"))
    assert editor.options(with_line("let a = budget.»")) == {"train", "eval"}
    assert {"binomial", "betting"} <= editor.options(PROVED + "evidence f = »")
    assert editor.options(with_line('let a = "x" # the »')) == set()


def test_completion_of_a_claims_parts(editor):
    assert editor.options("test t\nclaim { scope = », n = 5 }") == {"population", "table"}
    assert {"drop", "seed"} <= editor.options("test t\nclaim { n = 5, change = »")
    assert "holdout" not in editor.options(with_line("let a = »"))
    assert {"table", "holdout", "own_seed"} <= editor.options("test t\nclaim { scope = table }\nlet a = »")


def test_definition_respects_scopes(editor):
    text = with_line('let a = ["😀" == "" and {} > 0 for {} in [1]]')
    found = editor.definition(text.replace("{}", "»xi", 1).replace("{}", "xi"))
    assert (found.uri, found.range.start) == (URI, place_in(text.replace("{}", "xi", 1).replace("{}", "»")))
    assert editor.definition(with_line("let a = »xi")).range.start == lsp.Position(7, 8)
    assert editor.definition(with_line("let a = »unknown")) is None


def test_formatting(editor):
    (edit,) = editor.edits(f"# 😀\n{UNTIDY}")
    assert edit.new_text == f"# 😀\n{PROVED}"
    assert (edit.range.start, edit.range.end.line > UNTIDY.count("\n")) == (lsp.Position(0, 0), True)
    assert not editor.edits(PROVED)
    assert not editor.edits(MISTYPED)


def test_a_claim_without_a_ceiling_shows_its_cost(editor):
    shown = editor.hover(PROVED.replace("claim { n", "claim { measure = relative, »n"))
    assert "**Cost:**" in shown
    assert "ceiling" not in shown
