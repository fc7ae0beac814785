"""Erasure of database files, running exports and work directories, and erasure on a full disk."""

import errno
from contextlib import closing
from datetime import timedelta
from textwrap import dedent
from threading import Thread
from unittest.mock import patch

import pytest
from django.db import OperationalError, connection, connections
from django.utils import timezone

from clusterstudy.common.errors import InputError
from study.db import purge
from study.export import package
from study.export.scope import ExportScope
from study.models import Answer, Participant, PendingPurge, Study
from study.participation.erasure import erase_participant_data
from study.services import exports
from study.work_directories import delete_orphaned_directories, open_work_directory
from tests.support.participant_client import ParticipantClient
from tests.support.processes import run_cli, wait_until
from tests.support.researchers import create_api_client, create_console_client, get_main_text
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    create_study,
    make_questionnaire_step,
    reject_inserts,
)

pytestmark = pytest.mark.driver

MARKER = "quokkamarker"
QUESTIONNAIRE_STEP = make_questionnaire_step({"type": "short_text", "id": "x"})
_FILES_WITH_MARKER_SQL = """
    SELECT DISTINCT name FROM (
        SELECT 'base/' || oid AS path FROM pg_database WHERE datname = current_database()
    ) AS directory, pg_ls_dir(path) AS name
    WHERE position(%s::bytea IN pg_read_binary_file(path || '/' || name, 0, 1000000000, true)) > 0
"""


def find_postgresql_files_with_marker():
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('is_superuser')")
        if cursor.fetchone() != ("on",):
            pytest.skip("pg_read_binary_file requires a superuser in DATABASE_URL")
        cursor.execute("CHECKPOINT")
        cursor.execute(_FILES_WITH_MARKER_SQL, [MARKER])
        return cursor.fetchall()


def wait_until_purged():
    wait_until(lambda: purge.purge_deleted_rows() or not PendingPurge.objects.exists())


@pytest.mark.postgresql
def test_purge_removes_text_from_postgresql_files(transactional_db, collection):
    create_study(QUESTIONNAIRE_STEP, QUERY_STEP, recruitment={"id_parameter": "id"})
    ParticipantClient(query_string="?id=other").submit_step().submit({"q-x": "retained"})
    client = ParticipantClient(query_string=f"?id={MARKER}").submit_step().submit({"q-x": MARKER})
    client.submit({"query": f"library {MARKER}"})
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    assert find_postgresql_files_with_marker()

    client.open(client.url + "withdraw/").submit(action="erase")
    wait_until_purged()

    assert find_postgresql_files_with_marker() == []
    assert Answer.objects.filter(value="retained").exists()
    assert "Nothing that you entered is kept" in client.open(client.response.request["PATH_INFO"]).text


@pytest.mark.postgresql
def test_purge_is_pending_during_older_snapshot(transactional_db, collection):
    create_study(QUESTIONNAIRE_STEP, INSTRUCTIONS_STEP)
    client = ParticipantClient().submit_step().submit({"q-x": MARKER})

    with closing(connections.create_connection("default")) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        cursor.execute("SELECT 1")
        erase_participant_data(Participant.objects.get(), "test")
        purge.purge_deleted_rows()
        assert "will soon also clear it" in client.reload().text

    wait_until_purged()
    assert find_postgresql_files_with_marker() == []


@pytest.mark.postgresql
def test_purge_skips_locked_table(transactional_db):
    with closing(connections.create_connection("default")) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("LOCK TABLE study_answer IN ACCESS SHARE MODE")
        assert not purge._rewrite_table("study_answer")
    assert purge._rewrite_table("study_answer")


@pytest.mark.postgresql
@pytest.mark.parametrize(
    ("idle_minutes", "erased_hours_ago", "is_due"), [(1, 1, False), (16, 1, True), (1, 25, True)]
)
def test_large_table_is_rewritten_when_idle_or_overdue(
    collection, monkeypatch, idle_minutes, erased_hours_ago, is_due
):
    monkeypatch.setattr(purge, "MAX_IMMEDIATE_REWRITE_BYTES", 0)
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().submit_step()
    Participant.objects.get().sessions.update(seen_at=timezone.now() - timedelta(minutes=idle_minutes))
    erased_at = timezone.now() - timedelta(hours=erased_hours_ago)

    assert purge._is_rewrite_due("study_answer", erased_at) is is_due


def erase_during_exports(monkeypatch, participants):
    """Erase one of `participants` on another connection during every attempt to read the tables."""
    build_wide_table = package.build_wide_table

    def erase_next_participant():
        with closing(connection):
            erase_participant_data(participants.pop(), "test")

    def build_table_then_erase(selection):
        table = build_wide_table(selection)  # Its first query has fixed the snapshot.
        if participants:
            thread = Thread(target=erase_next_participant)
            thread.start()
            thread.join()
        return table

    monkeypatch.setattr(package, "build_wide_table", build_table_then_erase)


def read_download(study, tmp_path):
    with exports.open_export(ExportScope(study), None, "answers.csv") as file:
        return file.read().decode()


def read_directory_export(study, tmp_path):
    exports.export_to_directory(ExportScope(study), tmp_path)
    return "".join(path.read_text() for path in tmp_path.iterdir())


@pytest.fixture
def study_with_concurrent_erasure(transactional_db, collection, monkeypatch):
    """A study of two participants. The second, who answered `MARKER`, is erased during the next export."""
    create_study(QUESTIONNAIRE_STEP, QUERY_STEP)
    for answer in ("retained", MARKER):
        ParticipantClient().submit_step().submit({"q-x": answer}).advance_to("done")
    erase_during_exports(monkeypatch, [Participant.objects.get(number=2)])
    return Study.objects.get()


@pytest.mark.parametrize("read_export", [read_download, read_directory_export])
def test_running_export_omits_erased_participant(study_with_concurrent_erasure, tmp_path, read_export):
    content = read_export(study_with_concurrent_erasure, tmp_path)

    assert "retained" in content
    assert MARKER not in content


def test_running_analysis_omits_erased_participant(study_with_concurrent_erasure):
    analysis = exports.analyse_study_in_subprocess(study_with_concurrent_erasure)

    assert analysis["searches"] == 1


def test_export_aborts_after_repeated_erasures(transactional_db, collection, monkeypatch, tmp_path):
    create_study(INSTRUCTIONS_STEP)
    for _ in range(package.MAX_ATTEMPTS):
        ParticipantClient().submit_step()
    erase_during_exports(monkeypatch, list(Participant.objects.all()))

    with pytest.raises(InputError, match="5 attempts"):
        read_directory_export(Study.objects.get(), tmp_path)

    assert list(tmp_path.iterdir()) == []


def test_work_directory_in_use_is_not_deleted():
    with open_work_directory() as directory:
        delete_orphaned_directories()
        assert directory.is_dir()
    assert not directory.exists()


def create_orphaned_directory(parent):
    """Open a work directory under `parent` in a subprocess that exits without cleanup."""
    script = dedent(f"""
        import os
        from pathlib import Path
        from study.work_directories import open_work_directory

        with open_work_directory(Path({str(parent)!r})) as directory:
            (directory / "a").touch()
            os._exit(0)
    """)
    process = run_cli("shell", "--no-imports", "--command", script, environment={})
    assert process.returncode == 0


@pytest.mark.slow
def test_erasure_continues_past_undeletable_orphan(collection, tmp_path, caplog):
    first_parent = tmp_path / "a"
    undeletable_parent = tmp_path / "b"
    last_parent = tmp_path / "c"
    for parent in (first_parent, undeletable_parent, last_parent):
        parent.mkdir()
        create_orphaned_directory(parent)
    undeletable_parent.rename(tmp_path / "moved")
    undeletable_parent.touch()  # Deleting below a file fails even for root.
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().submit_step()

    erase_participant_data(Participant.objects.get(), "test")

    assert list(first_parent.iterdir()) == []
    assert list(last_parent.iterdir()) == []
    assert "cannot be deleted" in caplog.text

    # Remove the remaining record, which would affect later tests.
    undeletable_parent.unlink()
    delete_orphaned_directories()


def test_page_reports_pending_purge_while_job_runs(transactional_db, collection):
    create_study(INSTRUCTIONS_STEP)
    client = ParticipantClient().submit_step()

    with open_work_directory():
        erase_participant_data(Participant.objects.get(), "test")
        wait_until_purged()
        assert "will soon also clear it" in client.reload().text
    assert "Nothing that you entered is kept" in client.reload().text


def test_external_work_directory_opens_with_full_home(tmp_path):
    disk_full_patch = patch("pathlib.Path.write_bytes", side_effect=OSError(errno.ENOSPC, "No space left"))
    with disk_full_patch, open_work_directory(tmp_path) as directory:
        assert directory.is_dir()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.postgresql
def test_rewrite_requires_table_ownership(transactional_db):
    with connection.cursor() as cursor:
        cursor.execute("SET ROLE pg_read_all_data")
        try:
            with pytest.raises(OperationalError, match=r"study_answer.*DATABASE_URL must own"):
                purge._rewrite_table("study_answer")
        finally:
            cursor.execute("RESET ROLE")


def test_failed_erasure_is_reported(collection):
    create_study(QUESTIONNAIRE_STEP, INSTRUCTIONS_STEP)
    client = ParticipantClient().submit_step().submit({"q-x": MARKER})
    console = create_console_client()
    api = create_api_client()

    with reject_inserts("study_auditentry"):
        client.open(client.url + "withdraw/").submit(action="erase")
        console_response = console.post("/console/studies/test/sessions/1/erase/")
        api_response = api.delete("/api/v1/studies/test/sessions/1/")

    assert "Nothing was erased" in get_main_text(console_response)
    assert "Nothing was erased" in api_response.json()["detail"]
    assert client.response.status_code == 503
    assert "Nothing has been erased" in client.text
    assert Answer.objects.filter(value=MARKER).exists()
    assert "has been erased" in client.submit(action="erase").select_texts("h1")[0]


def test_closing_page_works_on_full_disk(collection):
    create_study(QUERY_STEP, JUDGE_STEP, recruitment={"completed": {"code": "EARNED"}})
    client = ParticipantClient().advance_to("done")

    with reject_inserts("study_event"):
        client.reload()
        download_response = client.client.get(client.page.select_one("a[download]")["href"])

    assert client.select_texts(".ending code") == ["EARNED"]
    assert download_response.status_code == 200
