"""Downloads, against a server on loopback that misbehaves as it is told to."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from subtype_shift.data import download
from subtype_shift.errors import SubtypeShiftError

CONTENT = np.random.default_rng(0).bytes(1_000_000)
SHA256, CUT = hashlib.sha256(CONTENT).hexdigest(), 1 << 17


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else ""
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        if fault == "hang up":
            return
        if fault.isdigit() or start >= len(CONTENT):
            return self.send_error(int(fault or 416))
        body = CONTENT if "no ranges" in fault else CONTENT[start:]
        self.send_response(200 if "no ranges" in fault else 206)
        self.send_header("Content-Encoding", "gzip")  # as some servers say of a .tar.gz
        if "no length" not in fault:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:CUT] if "cut" in fault else body)

    def do_CONNECT(self):
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.starts = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/data.tar.gz"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "faults, starts",
    [
        (["503", "hang up", "429"], [0, 0, 0, 0]),
        (["cut"] * 6, [n * CUT for n in range(7)]),
        (["cut, no length"], [0, CUT]),
        (["cut", "no ranges"], [0, CUT]),
    ],
)
def test_a_failure_is_retried_from_where_it_stopped(server, faults, starts):
    server.faults += faults
    assert download.download(server.url, SHA256).read_bytes() == CONTENT
    assert server.starts == starts


def test_a_cut_connection_is_named_and_the_next_call_resumes(server):
    server.faults += ["cut, no ranges"] * 4
    with pytest.raises(SubtypeShiftError, match=f"connection was cut after {CUT:,}") as error:
        download.download(server.url, SHA256)
    assert "failed its checksum" not in str(error.value)
    assert download.download(server.url, SHA256).read_bytes() == CONTENT
    assert server.starts[4:] == [CUT]


@pytest.mark.parametrize(
    "earlier, starts", [(b"wrong", [5, 0]), (CONTENT, [len(CONTENT)])], ids=["damaged", "whole"]
)
def test_what_an_earlier_process_left(server, tmp_path, earlier, starts):
    (tmp_path / "data.tar.gz.part").write_bytes(earlier)
    assert download.download(server.url, SHA256).read_bytes() == CONTENT
    assert server.starts == starts


@pytest.mark.parametrize("faults, cause", [([], "failed its checksum"), (["404"], r"404.*--data")])
def test_a_lasting_failure_is_not_retried(server, tmp_path, faults, cause):
    server.faults += faults
    with pytest.raises(SubtypeShiftError, match=cause):
        download.download(server.url, "0" * 64)
    assert server.starts == [0] and not (tmp_path / "data.tar.gz").exists()


def test_jobs_that_start_together_download_once(server):
    with ThreadPoolExecutor(4) as jobs:
        paths = list(jobs.map(download.download, [server.url] * 4, [SHA256] * 4))
    assert server.starts == [0] and paths[3].read_bytes() == CONTENT


def test_a_refusing_proxy_is_named_without_its_password(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", f"http://me:hunter2@127.0.0.1:{server.server_port}")
    with pytest.raises(SubtypeShiftError, match=r"proxy refused.*https_proxy") as error:
        download.download(server.url.replace("http:", "https:"), SHA256)
    assert "hunter2" not in str(error.value)
