import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ROOT

import spbench


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """Serves HB/poisson. Each name in `faults` spoils one answer."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(ROOT / "matrices/poisson.mtx", "poisson/poisson.mtx")
    whole = archive.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            fault = server.faults.pop() if server.faults else ""
            if self.path != "/MM/HB/poisson.tar.gz" or fault == "busy":
                return self.send_error(503 if fault else 404)
            body = b"<html>Sign in</html>" if fault == "page" else whole
            self.send_response(200)
            if fault != "cut unannounced":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:-5] if fault.startswith("cut") else body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.faults = [], []
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    monkeypatch.setenv("SPBENCH_MIRROR", f"http://user:secret@127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("SPBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("spbench.files.io.collection.sleep", lambda _: None)
    yield server
    server.shutdown()
    server.server_close()


def test_a_matrix_is_fetched_once_and_goes_by_its_name(spb, results, mirror, tmp_path):
    done = spb("fetch", "HB/poisson")
    assert done.stdout == f"{tmp_path}/collection/HB/poisson.tar.gz\n"
    assert "secret" not in done.stderr
    for op in ("reduce", "read"):
        (result,) = results(op, "--mtx", "ss:HB/poisson", "--iters=1")
        assert (result["matrix"]["name"], result["matrix"]["nnz"]) == ("ss:HB/poisson", 672)
    assert spbench.read("ss:HB/poisson").nnz == 672
    assert len(mirror.requests) == 1


@pytest.mark.parametrize("fault", ["cut", "cut unannounced", "page", "busy"])
def test_a_failed_download_leaves_nothing_and_is_tried_again(spb, mirror, tmp_path, fault):
    mirror.faults = [fault] * 4
    errors = spb("fetch", "HB/poisson", code=2).stderr
    assert "cannot fetch" in errors
    assert "secret" not in errors
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert "672" in spb("info", "ss:HB/poisson").stdout


def test_a_missing_matrix_and_a_bad_name(spb, mirror):
    assert "no such matrix" in spb("csr2coo", "--mtx", "ss:HB/none", code=2).stderr
    for name in ("poisson", "../poisson", "HB/../../x"):
        assert "GROUP/NAME" in spb("fetch", name, code=2).stderr
    assert mirror.requests == ["/MM/HB/none.tar.gz"]
