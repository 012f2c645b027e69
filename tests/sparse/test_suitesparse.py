"""SuiteSparse downloads, against a server on the loopback interface."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from matmark.errors import SettingsError
from matmark.sparse import suitesparse
from tests.support.builders import record_files, table

NAME = "HB/well1033"


@pytest.fixture
def archive(shared):
    return (shared / "matrices/real/well1033.tar.gz").read_bytes()


@pytest.fixture
def server(archive, monkeypatch):
    """The first part of an address says how that mirror behaves."""
    asked = []

    class Mirror(BaseHTTPRequestHandler):
        def do_GET(self):
            _, kind, path = self.path.split("/", 2)
            asked.append(kind)
            if kind == "mixed":
                kind, path = "good", f"MM/{NAME}.tar.gz"
            if kind == "flaky":
                kind = "good" if asked.count("flaky") > 1 else "busy"
            bodies = {"page": b"<html>Oops</html>", "cut": archive[:-9000], "short": archive[:-5], "good": archive}
            body = bodies.get(kind, b"")
            if kind == "busy":
                self.send_response(503)
            elif body and path == f"MM/{NAME}.tar.gz":
                self.send_response(200)
            else:
                self.send_response(404)
            self.send_header("Content-Length", len(archive) if kind == "cut" else len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setattr(suitesparse, "_PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.asked = asked
        server.mirrors = lambda *kinds: [f"http://127.0.0.1:{server.server_port}/{kind}" for kind in kinds]
        yield server
        server.shutdown()


def cached(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_falls_back_retries_and_downloads_once(server, archive, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(suitesparse, "_PROGRESS_SECONDS", -1)
    for _ in range(2):
        file = suitesparse.fetch(NAME, tmp_path, server.mirrors("gone", "page", "flaky"))
    assert server.asked == ["gone", "page", "flaky", "page", "flaky"]
    assert (cached(tmp_path), file.read_bytes()) == ([file], archive)
    assert f"{NAME}: 0 of 0 MB" in capsys.readouterr().err


@pytest.mark.parametrize(
    "kind, cause", [("page", "error page"), ("cut", ""), ("short", "cut off"), ("gone", "status 404")]
)
def test_a_bad_answer_never_enters_the_cache(server, tmp_path, kind, cause):
    with pytest.raises(SettingsError, match=f"could not download {NAME} .*{cause}"):
        suitesparse.fetch(NAME, tmp_path, server.mirrors(kind))
    assert cached(tmp_path) == []


def test_another_matrixs_archive_is_refused(server, tmp_path):
    with pytest.raises(SettingsError, match="holds well1033, not other"):
        suitesparse.fetch("HB/other", tmp_path, server.mirrors("mixed"))
    assert cached(tmp_path) == []


def test_a_known_checksum_must_match(server, archive, tmp_path, monkeypatch):
    monkeypatch.setitem(suitesparse.CHECKSUMS, NAME, "0" * 64)
    with pytest.raises(SettingsError, match="wrong checksum"):
        suitesparse.fetch(NAME, tmp_path, server.mirrors("good"))
    assert cached(tmp_path) == []
    monkeypatch.setitem(suitesparse.CHECKSUMS, NAME, hashlib.sha256(archive).hexdigest())
    suitesparse.fetch(NAME, tmp_path, server.mirrors("good")).write_bytes(b"put here by hand")
    with pytest.raises(SettingsError, match="delete it"):
        suitesparse.fetch(NAME, tmp_path, [])


def test_the_shipped_checksums_are_the_collections(shared):
    rows = [line.split("\t") for line in (shared / "matrices/williams.tsv").read_text().splitlines()[1:]]
    assert {row[0]: row[-1] for row in rows} == suitesparse.CHECKSUMS


def test_without_a_network_the_message_says_which_file_goes_where(tmp_path, monkeypatch):
    monkeypatch.setattr(suitesparse, "_PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(SettingsError) as refusal:
            suitesparse.fetch(NAME, tmp_path, [mirror])
    assert f"Fetch {mirror}/MM/{NAME}.tar.gz elsewhere, and save it as {tmp_path / NAME}.tar.gz" in str(refusal.value)


@pytest.mark.slow
def test_fetch_then_measure_then_add_a_kernel(server, tmp_path, snakemake, cpu):
    settings = ["--config", f"matrices=suitesparse:{NAME}", f"mirrors={server.mirrors('good')[0]}", "cache=cache"]
    done = snakemake(tmp_path, "fetch", *settings)
    assert f"suitesparse:{NAME} is in {tmp_path}/cache/suitesparse/{NAME}.tar.gz" in done.stdout, done.stderr
    assert record_files(tmp_path) == {}
    settings = ["--until", "tables", *settings, "device=cpu", "suites=spmv", "precisions=double"]
    assert "1 case, 1 of them new" in snakemake(tmp_path, *settings, "kernels=scipy_csr").stdout
    assert "2 cases, 1 of them new" in snakemake(tmp_path, *settings, "kernels=scipy_csr,auto").stdout
    auto = table(tmp_path, "spmv").iloc[0]
    assert list(auto[["matrix", "kernel", "status", "entries"]]) == [f"suitesparse:{NAME}", "auto", "ok", 4732]
    assert "CSR" in auto["layout"]
    assert server.asked == ["good"]
