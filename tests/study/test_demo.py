"""The demo study and its collection."""

from study.demo import SUGGESTED_QUERIES, set_up_demo
from study.demo.scipy_reference import iter_scipy_documents
from tests.support.participant_client import ParticipantClient
from tests.support.studies import create_kural_study

ONE_DOCUMENT = '{"title": "One"}'
TWO_DOCUMENTS = '{"title": "One"}\n{"title": "Two"}'


def test_suggested_queries_produce_clusters(db):
    set_up_demo(None)

    for query in SUGGESTED_QUERIES:
        participant = ParticipantClient("demo").advance_to("query")
        assert query in participant.text

        participant.submit({"query": query})
        assert "50 results" in participant.text, query
        assert len(participant.select_texts(".cluster")) >= 3, query


def test_docstring_boilerplate_is_removed():
    for document in iter_scipy_documents():
        assert "instance of the rv_continuous class" not in document.abstract


def test_demo_keeps_edits_until_its_file_changes(db, write_file):
    original_version = set_up_demo(write_file(ONE_DOCUMENT))
    collection_name = original_version.collections.get().collection.name
    edited_version = create_kural_study(
        ("sessions: 3", "sessions: 1"), slug="demo", collection=collection_name
    )

    assert set_up_demo(write_file(ONE_DOCUMENT)) == edited_version
    assert set_up_demo(write_file(TWO_DOCUMENTS)).collections.get().size == 2
