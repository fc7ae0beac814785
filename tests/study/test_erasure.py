"""Erasure of participant data: by withdrawal, by an owner, and on `delete_on`."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from clusterstudy.common.errors import InputError
from study.counterbalancing import DesignCell
from study.db.purge import purge_deleted_rows
from study.models import JobWorker, Participant, PendingPurge, RateLimitHit, Study
from study.participation.erasure import erase_expired_studies, erase_participant_data
from study.rate_limits import delete_expired_hits
from tests.support.participant_client import ParticipantClient
from tests.support.processes import wait_until
from tests.support.researchers import create_console_client, get_main_text
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
    make_questionnaire_step,
)

pytestmark = pytest.mark.driver

SONA = {"through": "sona", "completed": {"address": "https://example.org/?survey_code="}}


def count_rows_by_model():
    # The shared test server's heartbeat may add a JobWorker at any time.
    models = set(apps.get_app_config("study").get_models()) - {JobWorker}
    return {model.__name__: model.objects.count() for model in models}


def get_busy_timeout_ms():
    [timeout_ms] = connection.connection.execute("PRAGMA busy_timeout").fetchone()
    return timeout_ms


def test_withdrawal_leaves_only_tombstone(transactional_db, settings, start_web_source, run_command):
    result_urls = [
        f"http://{animal}.example/{animal}s/{index}/quokka"
        for index in range(8)
        for animal in ("lion", "puma", "wolf")
    ]
    settings.WEB_SOURCES = {"a": start_web_source(lambda *_: result_urls)}
    run_command("connect_collection", "corpus", "--web")
    questionnaire_step = make_questionnaire_step({"type": "short_text", "id": "x"})
    create_study(questionnaire_step, QUERY_STEP, RANK_STEP, JUDGE_STEP, recruitment=SONA)
    console = create_console_client()
    ParticipantClient(query_string="?id=other").advance_to("ask")
    initial_row_counts = count_rows_by_model()
    initial_tables = export_tables()
    client = ParticipantClient(query_string="?id=quokka").submit_step()
    client.submit({"q-x": "quokka"}).submit({"query": "quokka"}).advance_to("done")
    console.post("/console/studies/test/sessions/2/", {"reason": "Said quokka"})
    participant_url = client.url

    client.open(participant_url + "withdraw/").submit(action="erase")
    # The rate limit hit of this enrolment would expire after an hour.
    RateLimitHit.objects.filter(pk=RateLimitHit.objects.last().pk).update(expires_at=timezone.now())
    delete_expired_hits()
    wait_until(lambda: purge_deleted_rows() or not PendingPurge.objects.exists())

    assert "has been erased" in client.text
    assert count_rows_by_model() == initial_row_counts | {
        "Participant": 2,
        "WithdrawnId": 1,
        "AuditEntry": initial_row_counts["AuditEntry"] + 2,
    }
    assert export_tables() == initial_tables
    assert Participant.objects.get(number=2).cell == DesignCell(condition="", order=0, rotation=0)
    for path in settings.HOME.glob("clusterstudy.sqlite3*"):
        assert path.read_bytes().count(b"quokka") == 0, path
    for url in (participant_url, participant_url + "events/"):
        assert client.client.post(url, "[]", "application/json").status_code == 410


def test_erasure_by_owner_cascades_to_follow_up(collection):
    create_study(QUERY_STEP)
    create_study(QUERY_STEP | {"need": "earlier"}, slug="later", follows="test")
    client = ParticipantClient().advance_to("done")
    client.open(client.page.select_one(".notice a")["href"]).advance_to("done")
    console = create_console_client()

    console.post("/console/studies/test/sessions/1/erase/")

    assert not any(export_tables().values())
    assert not any(export_tables("later").values())
    assert "researcher erased participant 1" in get_main_text(console.get("/console/studies/later/people/"))


def test_delete_on_must_be_in_future(collection):
    today = timezone.now().date()

    with pytest.raises(InputError, match=f"delete_on .*got {today}"):
        create_study(INSTRUCTIONS_STEP, delete_on=str(today))


def test_study_expires_on_delete_on_date(collection):
    now = timezone.now()
    create_study(INSTRUCTIONS_STEP, delete_on=str(now.date() + timedelta(days=2)))
    create_study(INSTRUCTIONS_STEP, slug="other")
    ParticipantClient().advance_to("done")
    ParticipantClient("other").advance_to("done")

    with patch("django.utils.timezone.now", return_value=now + timedelta(days=1)):
        assert erase_expired_studies() == []
    with patch("django.utils.timezone.now", return_value=now + timedelta(days=2)):
        assert "not open" in ParticipantClient().text
        assert erase_expired_studies() == ["test"]

    assert export_tables()["sessions"] == []
    assert len(export_tables("other")["sessions"]) == 1
    assert Study.objects.get(slug="test").status == "closed"


@pytest.mark.sqlite
def test_open_reader_defers_purge_without_blocking(transactional_db, collection):
    create_study(make_questionnaire_step({"type": "short_text", "id": "need"}), INSTRUCTIONS_STEP)
    client = ParticipantClient().submit_step().submit({"q-need": "Quagga"})
    database_path = Path(connection.settings_dict["NAME"])
    wal_path = Path(f"{database_path}-wal")
    checkpoint_timeouts_ms = []

    def record_checkpoint_timeout(execute, sql, *arguments):
        if "wal_checkpoint" in sql:
            checkpoint_timeouts_ms.append(get_busy_timeout_ms())
        return execute(sql, *arguments)

    with closing(sqlite3.connect(database_path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM study_answer").fetchall()
        with connection.execute_wrapper(record_checkpoint_timeout):
            erase_participant_data(Participant.objects.get(), "the participant")

    assert checkpoint_timeouts_ms == [100]
    assert client.reload().response.status_code == 410
    assert b"Quagga" in wal_path.read_bytes()

    purge_deleted_rows()

    assert database_path.read_bytes().count(b"Quagga") == 0
    assert wal_path.read_bytes().count(b"Quagga") == 0
    assert get_busy_timeout_ms() == 30_000
