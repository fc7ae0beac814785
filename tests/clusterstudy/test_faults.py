"""Crashes, backups and upgrades, tested on real server processes."""

import json
import shutil
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import urllib3
from django.core.files.base import ContentFile

from clusterstudy.common.errors import InputError
from study.collections.importer import ImportOptions
from study.services import uploads
from study.services.accounts import create_account
from tests.support.faults import (
    RetryingParticipant,
    assert_stored_exactly_once,
    install_corpus_and_study,
    run_with_fault_injection,
)
from tests.support.installations import (
    POSTGRESQL_URL,
    ApiClient,
    Installation,
    ServerProcess,
    create_temporary_installation,
)
from tests.support.processes import has_exited, is_listening, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def installation():
    with create_temporary_installation() as empty_installation:
        yield install_corpus_and_study(empty_installation)


@pytest.mark.database
def test_acknowledged_writes_are_stored_exactly_once(installation):
    database_faults = {}
    if POSTGRESQL_URL:
        database_faults["connections are terminated"] = installation.terminate_database_connections

    participants, fault_counts = run_with_fault_injection(installation, 16, 0.2, database_faults)

    assert {
        "server is killed",
        "worker is killed",
        "answer is lost",
        "old request arrives late",
        "request is sent twice at once",
        *database_faults,
    } <= fault_counts.keys()
    assert_stored_exactly_once(participants, installation.export_tables())


def test_truncated_form_stores_nothing(installation):
    with ServerProcess(installation, worker_count=1) as server:
        participant = RetryingParticipant("half", server.port, [], 0).run_session(
            stop_at_step="questionnaire"
        )
        for content_length in (1_000, 1_000_000):
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(
                    f"POST {participant.url} HTTP/1.1\r\nHost: localhost\r\n"
                    f"Content-Length: {content_length}\r\n"
                    "Content-Type: application/x-www-form-urlencoded\r\n\r\nstep=1.1.ask&q-name=ha".encode()
                )
                connection.shutdown(socket.SHUT_WR)
                assert b" 303 " not in connection.recv(100)
        participant.run_session()
    assert_stored_exactly_once([participant], installation.export_tables())


@pytest.mark.database
def test_import_is_retried_after_worker_crash(installation):
    lines = (json.dumps({"id": n, "title": f"Volume {n}", "abstract": "word " * 80}) for n in range(20_000))
    with ServerProcess(installation, worker_count=1) as server:
        api = ApiClient(server.url, installation.create_api_token())
        status_path = api.upload_collection("corpus", "\n".join(lines))
        draft_pattern = "indexes/*.draft/*.store"
        wait_until(lambda: list(installation.home.glob(draft_pattern)))
        [worker] = server.find_child_processes("worker")
        worker.kill()
        assert api.get("collections/").json()["results"][0]["documents"] == 135
        # Delete the killed worker's row instead of waiting for its heartbeat to time out.
        installation.run_python(
            "from study.models import *; JobWorker.objects.order_by('seen_at')[0].delete()"
        )
        if POSTGRESQL_URL:
            wait_until(lambda: len({path.parent for path in installation.home.glob(draft_pattern)}) == 2)
            installation.terminate_database_connections()
        wait_until(lambda: api.is_import_done(status_path))
        assert api.get("collections/").json()["results"][0]["documents"] == 20_000
    output = installation.run_python(
        "from study.models import *; from study.collections.importer import delete_stalled_imports;"
        "CollectionVersion.objects.update(filled_at='2020-01-01T00:00Z'); delete_stalled_imports();"
        "print(CollectionVersion.objects.count(), StoredDocument.objects.count())"
    )
    version_count, document_count = map(int, output.split())
    assert version_count == 2
    assert document_count == 135 + 20_000
    assert not list(installation.home.glob("indexes/*.draft"))


@pytest.mark.database
def test_online_backup_is_a_consistent_snapshot(installation, tmp_path):
    backup_path = tmp_path / "copy"
    with ServerProcess(installation) as server, ThreadPoolExecutor(1) as pool:
        first_participant = RetryingParticipant("early", server.port, [], 0).run_session()
        backup_future = pool.submit(installation.run, "backup", backup_path)
        participant_count = 0
        while not backup_future.done():
            participant_count += 1
            RetryingParticipant(f"p{participant_count}", server.port, [], 0).run_session()
    backup_future.result()
    assert stat.S_IMODE(backup_path.stat().st_mode) == 0o600
    assert "exists" in installation.run_unchecked("backup", backup_path).stderr

    with create_temporary_installation() as restored:
        assert "no tables" in restored.run_unchecked("backup", tmp_path / "none").stderr
        restored.restore_backup(backup_path)
        tables = restored.export_tables()
        judgement_event_count = sum(row["type"] == "judgement" for row in tables["events"])
        assert judgement_event_count == len(tables["judgements"])
        assert judgement_event_count >= len(first_participant.judgements)
        assert tables["events"] == installation.export_tables()["events"][: len(tables["events"])]
        with ServerProcess(restored, worker_count=1) as server:
            assert len(RetryingParticipant("late", server.port, [], 0).run_session().judgements) == 12


def test_sqlite_upgrade_keeps_backup_until_success(tmp_path):
    installation = install_corpus_and_study(Installation(tmp_path))
    installation.run("migrate", "sessions", "zero")
    installation.run("migrate", "--plan")
    assert not list(tmp_path.glob("before-upgrade-*"))
    with closing(sqlite3.connect(tmp_path / "clusterstudy.sqlite3", isolation_level=None)) as database:
        database.execute("CREATE TABLE django_session (conflicting_column)")
        assert installation.run_unchecked("migrate").returncode == 1
        database.execute("DROP TABLE django_session")
    [backup] = tmp_path.glob("before-upgrade-*")
    with closing(sqlite3.connect(backup)) as database:
        assert database.execute("SELECT slug FROM study_study").fetchall() == [("test",)]

    installation.run("migrate")

    assert not list(tmp_path.glob("before-upgrade-*"))


def test_server_supervises_job_worker(tmp_path):
    with ServerProcess(Installation(tmp_path), worker_count=1) as server:
        wait_until(lambda: urllib3.request("GET", f"{server.url}/health/").status == 200)
        [first_worker] = server.find_child_processes("worker")
        first_worker.terminate()
        [second_worker] = wait_until(lambda: set(server.find_child_processes("worker")) - {first_worker})
        wait_until(lambda: urllib3.request("GET", f"{server.url}/health/").status == 200)
        server.process.kill()
        wait_until(lambda: not is_listening(server.port))
        wait_until(lambda: has_exited(second_worker))


@pytest.mark.postgresql
def test_incomplete_upload_is_rejected_on_another_host(db):
    lines = "".join(f'{{"title": "{n:0485}"}}\n' for n in range(1_000))
    upload = uploads.create_upload(
        create_account("researcher"), "sea", [ContentFile(lines.encode(), "a.jsonl")]
    )
    shutil.rmtree(upload.directory)  # Another host has only the parts in the database.
    documents, _ = uploads.preview_import(upload, ImportOptions())
    assert documents[1].title == f"{1:0485}"
    shutil.rmtree(upload.directory)
    upload.parts.latest("pk").delete()
    with pytest.raises(InputError, match=f"expected {len(lines):,} bytes"):
        uploads.preview_import(upload, ImportOptions())
