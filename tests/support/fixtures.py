import json
import time

import pytest
from django.core.management import call_command
from django_tasks_db.models import DBTaskResult

from search.text import TextSettings
from study.collections.importer import import_collection
from tests.support.corpus import generate_corpus
from tests.support.processes import find_free_port, get_test_database_environment, run_server_process
from tests.support.studies import SHORT_LIST_REPLACEMENT, create_kural_study


@pytest.fixture
def collection(db):
    return import_collection("corpus", generate_corpus(), TextSettings())


@pytest.fixture
def study(collection):
    return create_kural_study(SHORT_LIST_REPLACEMENT)


@pytest.fixture(scope="session")
def _shared_server_url(django_db_setup):
    port = find_free_port()
    with run_server_process(
        "serve", "--port", port, "--workers", 2, environment=get_test_database_environment()
    ):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def server(transactional_db, _shared_server_url):
    """The URL of a server subprocess that uses the test database."""
    yield _shared_server_url
    # Wait for background jobs, which could deadlock with the flush of the tables.
    deadline = time.monotonic() + 60
    while (
        DBTaskResult.objects.filter(status__in=["READY", "RUNNING"]).exists() and time.monotonic() < deadline
    ):
        time.sleep(0.1)


@pytest.fixture
def run_command(capsys):
    """Run a management command in-process. Return its output, parsed as JSON Lines if --json is passed."""

    def run(*arguments):
        capsys.readouterr()
        call_command(*map(str, arguments))
        output = capsys.readouterr().out
        return [json.loads(line) for line in output.splitlines()] if "--json" in arguments else output

    return run


@pytest.fixture
def write_file(tmp_path):
    """Write a file under `tmp_path`, and return its path."""

    def write(content, name="file.txt", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
