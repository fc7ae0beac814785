"""A published version and its data are unaffected by later changes."""

from unittest.mock import patch

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from clustering import ALGORITHMS, REPRESENTATIONS
from clusterstudy.common.errors import InputError
from search.files.input_file import InputFile
from study.db.schema import prepare_database
from study.definition.messages import DEFAULT_MESSAGES
from study.models import Search
from study.services import reports
from study.services.topics import import_topics
from study.versions.snapshots import load_study_document_by_digest
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, parse_html
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
)


@pytest.mark.parametrize(("registry", "plugin_name"), [(ALGORITHMS, "c3m"), (REPRESENTATIONS, "D")])
def test_missing_plugin_blocks_only_searching(collection, registry, plugin_name):
    create_study(QUERY_STEP, RANK_STEP, JUDGE_STEP)
    completed_participant = ParticipantClient().advance_to("done")
    active_participant = ParticipantClient().advance_to("query")

    # Unlike monkeypatch.delitem, patch.dict also restores the order of the keys.
    with patch.dict(registry):
        del registry[plugin_name]
        load_study_document_by_digest.cache_clear()

        assert len(export_tables()["judgements"]) == 24
        assert active_participant.submit_step().step == "query"
        assert f'"{plugin_name}" is not installed' in Search.objects.latest("pk").problems

        completed_participant.client.post(f"{completed_participant.url}withdraw/")
        assert export_tables()["judgements"] == []


def test_default_wording_is_frozen(collection, monkeypatch):
    create_study(INSTRUCTIONS_STEP)

    monkeypatch.setitem(DEFAULT_MESSAGES, "continue", "Onwards")
    load_study_document_by_digest.cache_clear()

    assert ParticipantClient().submit_step().select_texts("button.primary") == ["Continue"]


def test_speeding_threshold_comes_from_session_version(collection):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().advance_to("done")
    create_study(INSTRUCTIONS_STEP, fastest_minutes=10)
    ParticipantClient().advance_to("done")

    page = parse_html(create_console_client().get("/console/studies/test/sessions/?only=flagged"))

    assert [link.text for link in page.select("tbody a")] == ["Session 2"]
    assert page.select_one("tbody a")["href"].endswith("2/")
    assert [row["flags"] for row in export_tables()["sessions"]] == ["", "speeding"]


def test_searched_topic_accepts_only_new_qrels(collection, write_file):
    def import_topic(topic_id, query, relevant_document_id):
        topics_file = InputFile(write_file(f"{topic_id}\t{query}", "topics"))
        qrels_file = InputFile(write_file(f"{topic_id} 0 {relevant_document_id} 1", "qrels"))
        _, notes = import_topics("corpus", None, topics_file, qrels_file)
        return notes

    import_topic("1", "library", "absent")
    study = create_study(QUERY_STEP | {"need": "assigned"}, JUDGE_STEP, topics=[{"id": "1"}]).study
    ParticipantClient().advance_to("done")
    study.refresh_from_db()
    report = study.reports.create(
        options={"kind": "real"}, data_state=reports._compute_data_fingerprint(study, "real")
    )

    # The topic's query cannot change, and the topic cannot be removed.
    for topic_id, query in [("1", "tigers"), ("2", "library")]:
        with pytest.raises(InputError, match=r'topic "1".*must keep it, with the query "library"'):
            import_topic(topic_id, query, "absent")
    assert not reports.is_out_of_date(report)

    # Its qrels can change, and so can the case of its query.
    notes = import_topic("1", "Library", export_tables()["results"][0]["document"])
    assert 'the study "test"' in notes[-1]
    assert reports.is_out_of_date(report)
    assert export_tables()["results"][0]["known_grade"] == "1"
    assert study.audit.filter(action__contains="known judgements").count() == 1


def test_database_from_later_release_is_rejected(db):
    MigrationRecorder(connection).record_applied("study", "9999_later")

    with pytest.raises(InputError, match="from a later release"):
        prepare_database()


def test_invalid_fixed_query_blocks_publishing(collection):
    query_step = QUERY_STEP | {"need": "assigned", "fixed_query": True}
    topics = [{"id": "fine", "query": "library"}, {"id": "long", "query": "word " * 520}]

    with pytest.raises(InputError, match='topic "long" cannot be fixed'):
        create_study(query_step, topics=topics)
