"""The language server: it puts the checker's mistakes and the suggestions into the protocol's terms."""

import re
from collections.abc import Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygments.token import Comment, Keyword, Number, Operator, String

from annlang.editor import suggestions
from annlang.editor.lexer import StudyLexer
from annlang.language.check import StudyMistakes, compile_study
from annlang.language.registry import Registry
from annlang.language.vocabulary import annlang_version
from annlang.plugin import Mistake, Span

_ICONS = {
    "statement": types.CompletionItemKind.Keyword,
    "word": types.CompletionItemKind.Class,
    "option": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "set": types.CompletionItemKind.Variable,
}
_COLOURS = {"keyword": Keyword, "string": String, "number": Number, "operator": Operator, "comment": Comment}


class _Document:
    """An open study. Python counts columns in characters, and the editor in units of its own, usually UTF-16's."""

    def __init__(self, server: LanguageServer, uri: str) -> None:
        document = server.workspace.get_text_document(uri)
        self.version = document.version
        self._codec = document.position_codec
        # The document's own `lines` also break at form feeds and the like, where no editor does.
        self.lines = re.split(r"\r\n|\r|\n", document.source)
        self.readable = [re.sub("^\ufeff", " ", self.lines[0]), *self.lines[1:]]  # the parser would drop a column

    def place(self, position: types.Position) -> tuple[int, int]:
        place = self._codec.position_from_client_units(self.lines, position)
        return place.line, min(place.character, len(self.lines[place.line]))

    def range(self, line: int, start: int, end: int) -> types.Range:
        columns = (self._codec.client_num_units(self.lines[line][:column]) for column in (start, end))
        return types.Range(*(types.Position(line, column) for column in columns))

    def range_of(self, span: Span | None) -> types.Range:
        return self.range(span.line - 1, span.start - 1, span.end - 1) if span else self.range(0, 0, 0)


def study_server(registry: Registry) -> LanguageServer:
    server = LanguageServer("annlang", annlang_version(), text_document_sync_kind=types.TextDocumentSyncKind.Full)

    @server.feature(types.INITIALIZED)
    def warn_of_plugin_faults(params: types.InitializedParams) -> None:
        for fault in registry.faults:
            server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, fault))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def check(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        document = _Document(server, uri)
        found = [
            types.Diagnostic(
                document.range_of(mistake.span),
                message=f"{mistake.message} {mistake.hint}".rstrip(),
                severity=types.DiagnosticSeverity.Error,
                source="annlang",
            )
            for mistake in _mistakes("\n".join(document.readable), registry)
        ]
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, document.version))

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def forget(params: types.DidCloseTextDocumentParams) -> None:
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[" "]))
    def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
        document = _Document(server, params.text_document.uri)
        line, column = document.place(params.position)
        start, found = suggestions.completions(document.readable, line, column, registry)
        return [
            types.CompletionItem(
                one.text,
                kind=_ICONS[one.role],
                detail=one.detail,
                documentation=_markdown(one.markdown),
                text_edit=types.TextEdit(document.range(line, start, column), one.text),
            )
            for one in {one.text: one for one in found}.values()  # backends in a list may share an option
        ]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        document = _Document(server, params.text_document.uri)
        found = suggestions.hover(document.readable, *document.place(params.position), registry)
        return types.Hover(_markdown(found[1]), document.range_of(found[0].span)) if found else None

    @server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(list(_COLOURS), []))
    def colour(params: types.SemanticTokensParams) -> types.SemanticTokens:
        return types.SemanticTokens(list(_colours(_Document(server, params.text_document.uri))))

    return server


def _mistakes(text: str, registry: Registry) -> tuple[Mistake, ...]:
    try:
        compile_study(text, registry)
    except StudyMistakes as found:
        return found.mistakes
    return ()


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _colours(document: _Document) -> Iterator[int]:
    """Five numbers for each token: line and column, both from the token before, then length, type and modifiers."""
    lexer, last = StudyLexer(), types.Position(0, 0)
    for line, text in enumerate(document.readable):
        for column, kind, token in lexer.get_tokens_unprocessed(text):
            for number, family in enumerate(_COLOURS.values()):
                if kind in family:
                    found = document.range(line, column, column + len(token))
                    start = found.start.character
                    step = start - last.character if line == last.line else start
                    yield from (line - last.line, step, found.end.character - start, number, 0)
                    last = found.start
