"""Speaks the Language Server Protocol. Scripts are checked on one worker thread, so typing never waits."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import unquote

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from bbdsl import limits
from bbdsl.api.editing import formatted
from bbdsl.diagnostics import Code, Diagnostic, Span
from bbdsl.errors import ScriptError
from bbdsl.lsp.completion import complete
from bbdsl.lsp.document import OpenScript, Place
from bbdsl.lsp.hover import hover
from bbdsl.version import __version__

Answer = TypeVar("Answer")

_PAUSE_SECONDS = 0.15
_MOST_DIAGNOSTICS = 200
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls applies partial edits with Python's idea of a line, not the editor's.
        super().__init__("bbdsl", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.documents: dict[str, OpenScript] = {}
        self.samples: dict[str, object] = {}
        self._worker = ThreadPoolExecutor(1)

    async def compute(self, job: Callable[[], Answer]) -> Answer:
        return await asyncio.wrap_future(self._worker.submit(job))

    def document(self, uri: str) -> OpenScript:
        source = self.workspace.get_text_document(uri).source[: limits.SCRIPT_CHARACTERS + 1]
        if uri not in self.documents or self.documents[uri].source != source:
            self.documents[uri] = OpenScript(source, uri, self.samples)
        return self.documents[uri]

    def place(self, document: OpenScript, position: lsp.Position) -> Place:
        line = min(position.line, len(document.lines) - 1)
        text, codec = document.lines[line], self.workspace.position_codec
        within = lsp.Position(0, min(position.character, codec.client_num_units(text)))
        return line + 1, codec.position_from_client_units([text], within).character + 1

    def range(self, document: OpenScript, span: Span) -> lsp.Range:
        def position(line: int, column: int) -> lsp.Position:
            before = document.lines[min(line, len(document.lines)) - 1][: column - 1]
            return lsp.Position(line - 1, self.workspace.position_codec.client_num_units(before))

        return lsp.Range(position(*span[:2]), position(*span[2:]))

    def diagnostic(self, uri: str, document: OpenScript, found: Diagnostic) -> lsp.Diagnostic:
        related = [
            lsp.DiagnosticRelatedInformation(lsp.Location(uri, self.range(document, label.span)), label.text)
            for label in found.related
        ]
        is_left_to_caller = found.code == Code.MISSING_VALUE
        return lsp.Diagnostic(
            self.range(document, found.span),
            f"{found.message}\n{found.hint}",
            severity=lsp.DiagnosticSeverity.Hint if is_left_to_caller else _SEVERITIES[found.severity],
            code=found.code.value,
            source="bbdsl",
            related_information=related,
        )


server = Server()


@server.feature(lsp.INITIALIZE)
def _initialize(params: lsp.InitializeParams) -> None:
    match params.initialization_options:
        case {"values": dict(values)}:
            server.samples = values


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
async def _publish(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if unquote(uri) not in server.workspace.text_documents:
        return
    document, version = server.document(uri), server.workspace.get_text_document(uri).version
    if isinstance(params, lsp.DidChangeTextDocumentParams):
        await asyncio.sleep(_PAUSE_SECONDS)

    def is_current() -> bool:
        return server.documents.get(uri) is document

    found = await server.compute(lambda: document.analysis.diagnostics if is_current() else ())
    if is_current():
        shown = [server.diagnostic(uri, document, each) for each in found[:_MOST_DIAGNOSTICS]]
        server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, shown, version))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: lsp.DidCloseTextDocumentParams) -> None:
    server.documents.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    document = server.document(params.text_document.uri)
    found = await server.compute(lambda: hover(document, server.place(document, params.position)))
    return lsp.Hover(_markdown(found[0]), server.range(document, found[1])) if found else None


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["."]))
async def _complete(params: lsp.CompletionParams) -> lsp.CompletionList:
    document = server.document(params.text_document.uri)
    options = await server.compute(lambda: complete(document, server.place(document, params.position)))
    items = [
        lsp.CompletionItem(
            option.label,
            kind=lsp.CompletionItemKind[option.kind],
            detail=option.detail or None,
            documentation=_markdown(option.documentation) if option.documentation else None,
        )
        for option in options
    ]
    return lsp.CompletionList(is_incomplete=False, items=items)


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
async def _definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    uri = params.text_document.uri
    document = server.document(uri)
    found = await server.compute(lambda: document.reference_at(server.place(document, params.position)))
    return lsp.Location(uri, server.range(document, found.declared_at)) if found else None


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
async def _format(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit] | None:
    document = server.document(params.text_document.uri)
    try:
        text = await server.compute(lambda: formatted(document.test))
    except ScriptError:
        return None
    if text.split("\n") == document.lines:
        return []
    return [lsp.TextEdit(lsp.Range(lsp.Position(0, 0), lsp.Position(len(document.lines), 0)), text)]


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
