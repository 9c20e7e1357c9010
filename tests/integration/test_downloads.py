import gzip
import hashlib
import os
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sacrebleu.dataset import DATASETS, PlainTextDataset
from support.project import read_lines

from synthmt.corpora import downloads
from synthmt.errors import SynthmtError


@pytest.fixture
def server(monkeypatch):
    """Serves `files`; the first `truncated_count` responses end halfway."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.request_count += 1
            body = server.files.get(self.path[1:])
            if body is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(
                body[: len(body) // 2] if server.request_count <= server.truncated_count else body
            )

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(downloads._transfer_file.retry, "sleep", lambda _: None)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.request_count, server.truncated_count = {}, 0, 0
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


def serve_mono(project, server, **settings):
    server.files["mono.zh.gz"] = body = gzip.compress((project.directory / "mono.zh").read_bytes())
    source = {"url": f"{server.url}/mono.zh.gz", "sha256": hashlib.sha256(body).hexdigest()}
    project.configure(corpora={"mono": {"zh": source | settings}, "mono_order": "file"})
    return project.directory / "downloads/127.0.0.1/mono.zh.gz"


def test_fetch_retries_and_caches_a_download(project, server):
    serve_mono(project, server)
    server.truncated_count = 1
    project.run_snakemake("corpora")
    assert project.read_corpus("mono.zh") == read_lines(project.directory / "mono.zh")
    project.run_jobs("clean")
    assert server.request_count == 2


def test_workflow_detects_a_replaced_download(project, server):
    cache_path = serve_mono(project, server, sha256=None)
    project.run_snakemake("corpora")
    assert "Nothing to be done" in project.run_snakemake("corpora")
    cache_path.write_bytes(gzip.compress("只有一句话。\n".encode()))
    os.utime(cache_path, (0, 0))
    project.run_snakemake("corpora")
    assert project.read_corpus("mono.zh") == ["只有一句话。"]


def test_fetch_accepts_a_file_at_the_path_that_its_error_names(project, server):
    cache_path = serve_mono(project, server)
    server.truncated_count = 99
    with pytest.raises(SynthmtError, match=f"mono.zh.gz .* put it at {cache_path}"):
        project.run_jobs("clean")
    assert not list(cache_path.parent.glob("*.gz"))
    cache_path.write_bytes(server.files["mono.zh.gz"])
    project.run_jobs("clean")
    assert server.request_count == downloads.MAX_ATTEMPTS


def test_fetch_refuses_a_wrong_checksum(project, server):
    cache_path = serve_mono(project, server, sha256="0" * 64)
    with pytest.raises(SynthmtError, match="SHA-256"):
        project.run_jobs("fetch")
    assert not cache_path.exists()
    cache_path.write_bytes(b"a login page")
    with pytest.raises(SynthmtError, match="replace or delete it"):
        project.run_jobs("fetch")


def test_download_file_reports_404_without_retries_or_credentials(server, tmp_path):
    with pytest.raises(SynthmtError, match="HTTP 404") as error:
        downloads.download_file(
            server.url.replace("//", "//me:secret@") + "/gone", tmp_path / "gone"
        )
    assert server.request_count == 1
    assert "secret" not in str(error.value)


def serve_test_set(project, server):
    with tarfile.open(project.directory / "set.tgz", "w:gz") as archive:
        for code in ("pt", "zh"):
            archive.add(project.directory / f"test.{code}", f"test.{code}")
    server.files["set.tgz"] = (project.directory / "set.tgz").read_bytes()
    return f"{server.url}/set.tgz"


def assert_source_gives_test_set(project, source):
    project.configure(corpora={"test": {"news": {"pt": source, "zh": source}}}).run_jobs("clean")
    for code in ("pt", "zh"):
        assert project.read_corpus(f"test/news.{code}") == read_lines(
            project.directory / f"test.{code}"
        )


def test_fetch_extracts_a_sacrebleu_test_set(project, server, monkeypatch):
    url = serve_test_set(project, server)
    dataset = PlainTextDataset("local", [url], langpairs={"zh-pt": ["test.zh", "test.pt"]})
    monkeypatch.setitem(DATASETS, "local", dataset)
    assert_source_gives_test_set(project, {"sacrebleu": "local:zh-pt"})


def test_fetch_extracts_mtdata_data_sets(project, server, monkeypatch):
    # Building mtdata's real index takes a minute, so the cache gets an empty one.
    cache_directory = project.directory / "downloads/mtdata"
    cache_directory.mkdir(parents=True)
    monkeypatch.setenv("MTDATA", str(cache_directory))
    import mtdata

    assert "mtdata.index" not in sys.modules
    mtdata.cached_index_file.write_bytes(b"cmtdata.index\nIndex\n)R.")
    from mtdata.index import INDEX, Entry

    url = serve_test_set(project, server)
    files = {"in_paths": ["test.zh", "test.pt"], "in_ext": "txt", "filename": "set.tgz"}
    INDEX.add_entry(Entry(did="Local-news-1-zho-por", url=url, **files))
    assert_source_gives_test_set(project, {"mtdata": "Local-news-1-zho-por"})

    # A lone CR must not end a line, in any of the layouts that are read as text.
    zh_lines = read_lines(project.directory / "test.zh")
    pt_lines = [line.replace(" ", "\r", 1) for line in read_lines(project.directory / "test.pt")]
    table_lines = [f"x\t{zh}\t{pt}" for zh, pt in zip(zh_lines, pt_lines, strict=True)]
    texts = {"zh": zh_lines, "pt": pt_lines, "tsv": table_lines}
    for suffix, lines in texts.items():
        server.files[f"set.{suffix}.gz"] = gzip.compress("\n".join(lines).encode())
    with zipfile.ZipFile(project.directory / "set.zip", "w") as archive:
        for suffix, lines in texts.items():
            archive.writestr(f"set.{suffix}", "\n".join(lines))
    server.files["set.zip"] = (project.directory / "set.zip").read_bytes()
    layouts = {
        "files": {
            "ext": "txt.gz",
            "url": (f"{server.url}/set.zh.gz", f"{server.url}/set.pt.gz"),
            "in_ext": "txt",
        },
        "table": {"url": f"{server.url}/set.tsv.gz", "cols": (1, 2)},
        "zip": {"url": f"{server.url}/set.zip", "in_paths": ["set.zh", "set.pt"], "in_ext": "txt"},
    }
    for name, settings in layouts.items():
        INDEX.add_entry(Entry(did=f"Local-{name}-1-zho-por", **settings))
        assert_source_gives_test_set(project, {"mtdata": f"Local-{name}-1-zho-por"})
