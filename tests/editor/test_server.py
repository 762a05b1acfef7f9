"""`annlang lsp`, as a process, through pygls's own client."""

import asyncio
import os
import sys

import pytest
from typer.testing import CliRunner

from annlang.cli.app import app
from annlang.plugin import Mistake

types = pytest.importorskip("lsprotocol.types")
clients = pytest.importorskip("pygls.lsp.client")

URI = "file:///study.study"
STUDY = types.TextDocumentIdentifier(URI)
# Editors end lines at neither the form feed nor the line separator.
TEXT = '\ufeff# \f \u2028 notes\r\ntitle "\U0001f9ec\U0001f9ec é"; encode 3bt; roundrobin 5 hidden 4\r\n'
LINE = TEXT.split("\r\n")[1]


def stretch(found):
    return found.start.line, found.start.character, found.end.character


async def edit_a_study(encoding, width, plugins):
    def column(word):
        return width(LINE[: LINE.index(word)])

    client = clients.LanguageClient("test", "1")
    published, shown = asyncio.Queue(), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: shown.put_nowait(params))
    await client.start_io(sys.executable, "-m", "annlang", "lsp", env=os.environ | {"PYTHONPATH": str(plugins)})
    try:
        general = types.GeneralClientCapabilities(position_encodings=[encoding]) if encoding else None
        answer = await client.initialize_async(types.InitializeParams(types.ClientCapabilities(general=general)))
        client.initialized(types.InitializedParams())
        assert "The plugin `noisy` (noisy 1) was not loaded" in (await shown.get()).message

        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(URI, "annlang", 1, TEXT)))
        [mistake] = (await published.get()).diagnostics
        assert mistake.message.startswith("Unknown encoder `3bt`. Did you mean `3bit`?")
        assert stretch(mistake.range) == (1, column("3bt"), column("3bt") + 3)

        place = types.Position(1, column("3bt") + 2)
        items = await client.text_document_completion_async(types.CompletionParams(STUDY, place))
        [item] = [item for item in items if item.label == "3bit"]
        assert stretch(item.text_edit.range) == (1, column("3bt"), column("3bt") + 2)
        assert "three bits" in item.documentation.value

        hover = await client.text_document_hover_async(types.HoverParams(STUDY, types.Position(1, column("hidden"))))
        assert "`hidden N` of `backend network`" in hover.contents.value
        assert stretch(hover.range) == (1, column("hidden"), column("hidden") + 6)
        assert await client.text_document_hover_async(types.HoverParams(STUDY, types.Position(9, 9))) is None

        colours = await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(STUDY))
        names = answer.capabilities.semantic_tokens_provider.legend.token_types
        assert [names[number] for number in colours.data[3::5]][:4] == ["comment", "keyword", "string", "keyword"]
        string = width(LINE[6 : LINE.index(";")])
        assert (list(colours.data[10:13]), colours.data[16]) == ([0, 6, string], string + 2)

        for version, (text, places) in enumerate([(TEXT.replace("3bt", "3bit"), []), ("", [(0, 0, 0)])], start=2):
            change = types.TextDocumentContentChangeWholeDocument(text)
            document = types.VersionedTextDocumentIdentifier(version, URI)
            client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
            latest = await published.get()
            assert (latest.version, [stretch(found.range) for found in latest.diagnostics]) == (version, places)

        client.text_document_did_close(types.DidCloseTextDocumentParams(STUDY))
        assert not (await published.get()).diagnostics
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()


@pytest.mark.parametrize(
    ("encoding", "width"),
    [(None, lambda text: len(text.encode("utf-16-le")) // 2), ("utf-8", lambda text: len(text.encode()))],
    ids=["utf-16", "utf-8"],
)
def test_an_editing_session(encoding, width, tmp_path):
    (tmp_path / "noisy.py").write_text("print('This must not reach the editor.')")
    (tmp_path / "noisy-1.dist-info").mkdir()
    (tmp_path / "noisy-1.dist-info/METADATA").write_text("Name: noisy\nVersion: 1\n")
    (tmp_path / "noisy-1.dist-info/entry_points.txt").write_text("[annlang]\nnoisy = noisy\n")
    asyncio.run(asyncio.wait_for(edit_a_study(encoding, width, tmp_path), 60))


def test_without_pygls_the_install_line_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    with pytest.raises(Mistake, match="pip install"):
        CliRunner().invoke(app, ["lsp"], catch_exceptions=False)
