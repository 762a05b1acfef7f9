import hashlib
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from annlang.plugin import Mistake
from annlang_datasets import Alizadeh
from annlang_datasets.alizadeh import DOWNLOADS
from annlang_datasets.downloads import Download, fetch

CONTENTS = b"1,2,3\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNLANG_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "data"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.served += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.contents)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.served, server.contents, server.status = 0, CONTENTS, 200
        server.files = [Download(f"http://127.0.0.1:{server.server_port}/a.csv", hashlib.sha256(CONTENTS).hexdigest())]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(folder, server):
    assert fetch("toy", server.files) == fetch("toy", server.files) == (folder / "a.csv",)
    assert server.served == 1
    (folder / "a.csv").write_bytes(b"1,2")
    assert fetch("toy", server.files)[0].read_bytes() == CONTENTS


def test_other_contents_are_refused_and_not_kept(folder, server):
    server.contents = b"Please log in"
    with pytest.raises(Mistake, match="other contents"):
        fetch("toy", server.files)
    assert list(folder.iterdir()) == []


def test_a_folder_that_cannot_be_made_is_named(folder, server):
    folder.write_text("a file is in the way")
    with pytest.raises(Mistake, match="cannot be saved"):
        fetch("toy", server.files)


def test_with_no_network_one_attempt_tells_which_files_go_where(folder, monkeypatch):
    attempts = []

    def offline(self, request, **options):
        attempts.append(request.url)
        raise requests.ConnectionError

    monkeypatch.setattr(requests.Session, "send", offline)
    with pytest.raises(Mistake, match="the download failed") as caught:
        Alizadeh().load()
    assert len(attempts) == 1
    assert str(folder) in caught.value.hint
    assert all(download.url in caught.value.hint for download in DOWNLOADS)


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
def test_colleagues_can_read_a_download(folder, server):
    earlier = os.umask(0o027)
    try:
        assert fetch("toy", server.files)[0].stat().st_mode & 0o777 == 0o640
    finally:
        os.umask(earlier)


def test_a_failure_gives_its_cause(folder, server):
    server.status = 404
    with pytest.raises(Mistake, match="404 Not Found"):
        fetch("toy", server.files)
    server.shutdown()
    server.server_close()
    with pytest.raises(Mistake, match="refused"):
        fetch("toy", server.files)


def test_without_rdata_nothing_is_downloaded(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    monkeypatch.setattr(requests.Session, "send", lambda *_, **__: pytest.fail("a download began"))
    with pytest.raises(Mistake, match="pip install rdata"):
        Alizadeh().load()
