"""Fixtures for search engines on loopback, and a mock web source for failure cases."""

import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
import uuid
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml
from opensearchpy import OpenSearch, helpers

from tests.support.corpus import PHRASE_QUERY_DOCUMENTS, generate_corpus
from tests.support.processes import find_free_port, is_listening


@pytest.fixture(scope="session")
def opensearch_url():
    url = os.environ.get("CLUSTERSTUDY_TEST_OPENSEARCH_URL")
    if not url:
        pytest.skip("CLUSTERSTUDY_TEST_OPENSEARCH_URL is not set")
    return url


@pytest.fixture
def opensearch(opensearch_url, settings):
    settings.OPENSEARCH_URL = opensearch_url
    return OpenSearch(opensearch_url)


@pytest.fixture(scope="session")
def external_index(opensearch_url):
    """The corpus in an externally managed index: three shards, nested fields, and a deleted document."""
    client = OpenSearch(opensearch_url)
    name = f"clusterstudy-foreign-{uuid.uuid4().hex}"
    client.indices.create(index=name, body={"settings": {"number_of_shards": 3, "number_of_replicas": 0}})
    documents = [
        {
            "_id": document.id,
            "name": document.title,
            "meta": {"body": document.abstract, "by": [{"name": author} for author in document.authors]},
        }
        for document in generate_corpus() + PHRASE_QUERY_DOCUMENTS
    ]
    helpers.bulk(client, [*documents, {"_id": "gone", "name": "library shelf"}], index=name, refresh=True)
    client.delete(index=name, id="gone", refresh=True)
    return name, {"title": "name", "abstract": "meta.body", "authors": "meta.by.name"}


@pytest.fixture(scope="session")
def searx(tmp_path_factory):
    """A searx process whose only engine is a SQLite table of the corpus."""
    if not shutil.which("searx-run"):
        pytest.skip("searx-run is not on the PATH")
    directory = tmp_path_factory.mktemp("searx")
    port = find_free_port()
    with closing(sqlite3.connect(directory / "pages.db")) as database, database:
        database.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, title, content)")
        rows = [
            (f"https://example.org/{document.id}", document.title, document.abstract)
            for document in generate_corpus() + PHRASE_QUERY_DOCUMENTS
        ]
        database.executemany("INSERT INTO pages VALUES (?, ?, ?)", rows)
    engine = {
        "name": "local",
        "shortcut": "lo",
        "engine": "sqlite",
        "database": str(directory / "pages.db"),
        "query_str": "SELECT * FROM pages WHERE pages MATCH replace(:query, '.', ' ') ORDER BY rank",
        "timeout": 10,
    }
    settings = yaml.safe_load(Path("/usr/share/doc/searx/examples/settings.yml").read_bytes())
    settings["server"].update(port=port, bind_address="127.0.0.1", secret_key=uuid.uuid4().hex)
    (directory / "settings.yml").write_text(yaml.safe_dump(settings | {"engines": [engine]}))
    environment = {
        "PATH": os.defpath,
        "HOME": str(directory),
        "SEARX_SETTINGS_PATH": str(directory / "settings.yml"),
    }
    with subprocess.Popen([shutil.which("searx-run")], env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture
def start_web_source():
    """Start a mock web source, and return its URL.

    `reply(parameters, handler)` returns result URLs, an HTTP error status, or None if it wrote the response.
    """
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    outcome = reply(dict(parse_qsl(urlsplit(self.path).query)), self)
                    if isinstance(outcome, int):
                        self.send_error(outcome)
                    elif outcome is not None:
                        self.send_response(200)
                        self.end_headers()
                        self.wfile.write(
                            json.dumps({"results": [{"url": url, "title": url} for url in outcome]}).encode()
                        )

            def log_message(self, *arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        servers.append(server)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
