"""A complete study on each kind of collection, and its behaviour when the engine is unavailable."""

import json
from dataclasses import asdict, replace

import pytest

from clusterstudy.common.errors import InputError
from search.engines.base import EngineError
from search.text import TextSettings
from study.collections.importer import import_collection
from study.collections.searcher import get_current_version
from study.models import CollectionVersion
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.processes import find_free_port
from tests.support.researchers import create_console_client
from tests.support.studies import (
    LIST_LAYOUT_REPLACEMENT,
    SHORT_LIST_REPLACEMENT,
    create_kural_study,
    export_tables,
)


def format_json_lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.fixture
def corpus_file(write_file):
    return write_file(format_json_lines(map(asdict, generate_corpus())))


@pytest.fixture
def result_lists(collection, run_command):
    """A list of 24 results in reverse rank order, and a list with another title for the first of them."""
    [long_list] = run_command("search", "corpus", "library", "--top", 24, "--json")
    long_list["documents"].reverse()
    document = {"id": long_list["documents"][0]["id"], "title": "Another snippet"}
    return [long_list, {"id": "2", "query": "Other", "documents": [document]}]


def complete_study():
    """Publish a study, complete one session, and return the exported tables."""
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT)
    ParticipantClient().advance_to("done")
    tables = export_tables()
    assert len(tables["judgements"]) == 24
    assert tables["searches"][0]["problems"] == ""
    return tables


def test_opensearch_study_matches_embedded_study(db, opensearch, run_command, corpus_file):
    run_command("import_collection", "embedded", corpus_file)
    run_command("import_collection", "corpus", corpus_file, "--engine", "opensearch", "--shards", 3)
    create_kural_study(SHORT_LIST_REPLACEMENT, slug="other", collection="embedded")
    ParticipantClient("other").advance_to("judge")
    expected = export_tables("other")

    actual = complete_study()

    for table, column in (("results", "document"), ("members", "document"), ("representations", "terms")):
        assert [row[column] for row in actual[table]] == [row[column] for row in expected[table]]


def test_reindex_restores_deleted_opensearch_index(db, opensearch, run_command, corpus_file):
    run_command("import_collection", "corpus", corpus_file, "--engine", "opensearch")
    expected = run_command("search", "corpus", "library", "--json")
    run_command("reindex", "corpus")
    [index] = opensearch.indices.get(index=f"clusterstudy-{get_current_version('corpus').key.hex}*")
    opensearch.indices.delete(index=index)
    with pytest.raises(EngineError, match="has no index"):
        run_command("search", "corpus", "library")

    run_command("reindex", "corpus")

    assert run_command("search", "corpus", "library", "--json") == expected


def test_failed_opensearch_import_is_rolled_back(db, opensearch, run_command, corpus_file, write_file):
    expected_indices = opensearch.indices.get(index="clusterstudy-*").keys()
    malformed_file = write_file(corpus_file.read_text() + "\n{")

    with pytest.raises(InputError, match="line 136"):
        run_command("import_collection", "corpus", malformed_file, "--engine", "opensearch")

    assert opensearch.indices.get(index="clusterstudy-*").keys() == expected_indices
    assert not CollectionVersion.objects.exists()


def test_unknown_external_index_field_is_rejected(db, opensearch, external_index, run_command):
    index_name, _ = external_index
    with pytest.raises(InputError, match=r'"titel".*meta\.body'):
        run_command("connect_collection", "corpus", "--opensearch-index", index_name, "--map", "title=titel")


def test_study_runs_on_external_index(db, opensearch, external_index, run_command):
    index_name, field_mapping = external_index
    options = [f"--map={attribute}={field}" for attribute, field in field_mapping.items()]

    output = run_command("connect_collection", "corpus", "--opensearch-index", index_name, *options)

    assert "139 documents" in output
    assert complete_study()["results"][0]["authors"].endswith("Group; Test Press")


def test_web_source_url_is_rejected_as_name(db, searx, settings, run_command):
    settings.WEB_SOURCES = {"local": searx}
    with pytest.raises(EngineError, match='source "http'):
        run_command("connect_collection", "corpus", "--web", searx)


def test_study_runs_on_web_source(db, searx, settings, run_command):
    settings.WEB_SOURCES = {"local": searx}

    run_command("connect_collection", "corpus", "--web")

    assert complete_study()["results"][0]["source"] == "example.org"
    assert "127.0.0.1" not in json.dumps(get_current_version("corpus").engine)


def test_session_survives_engine_failure(db, settings, run_command, start_web_source, caplog):
    reply = 503
    settings.WEB_SOURCES = {
        "flaky": start_web_source(lambda *_: reply),
        "gone": f"http://127.0.0.1:{find_free_port()}",
    }
    run_command("connect_collection", "corpus", "--web")
    create_kural_study()

    participant = ParticipantClient().advance_to("query").submit({"query": "cats"})
    assert "The search engine did not answer" in participant.text
    assert "flaky" not in participant.text

    reply = [
        f"http://{animal}.example/{animal}{index}/{animal}x/{index}"
        for index in range(8)
        for animal in ("lion", "tiger", "puma")
    ]
    assert participant.reload().submit().step == "rank_clusters"

    reply = []  # Later pages must use the stored results.
    assert "This document has no abstract" in participant.advance_to("judge").text

    searches = export_tables()["searches"]
    assert [row["query"] for row in searches] == ["cats", "cats"]
    assert [row["outcome"] for row in searches] == ["engine_failed", "accepted"]
    assert searches[1]["problems"] == 'The source "gone" could not be reached, and was left out.'
    assert "status 503" in create_console_client().get("/console/studies/test/").text
    assert "status 503" in caplog.text


def test_fixed_list_below_min_results_is_rejected(result_lists, run_command, write_file):
    output = run_command("import_collection", "corpus", write_file(format_json_lines(result_lists)))

    assert "result lists" in output
    with pytest.raises(InputError, match=r'"Other".*min_results'):
        create_kural_study(SHORT_LIST_REPLACEMENT)


def test_study_runs_on_fixed_lists(result_lists, run_command, write_file):
    first_list, second_list = result_lists
    second_list["documents"] += first_list["documents"][1:]
    run_command("import_collection", "corpus", write_file(format_json_lines(result_lists)))

    results = complete_study()["results"]
    assert [row["document"] for row in results] == [document["id"] for document in first_list["documents"]]

    [stored_list] = run_command("search", "corpus", " other", "--json")
    assert stored_list["documents"][0]["title"] == "Another snippet"

    participant = ParticipantClient().advance_to("query")
    assert participant.select_texts(".option") == ["library", "Other"]
    assert "Please choose one of the queries" in participant.submit().text
    assert "Please choose one of the queries" in participant.submit({"query": "cats"}).text


def test_long_document_is_represented_by_best_passage(db, run_command, write_file):
    documents = generate_corpus()[:24]
    padding = "\n\n".join(["Nothing but turnips here. " * 20] * 12)
    padded_documents = [
        replace(document, abstract=f"{padding}\n\n{document.abstract}\n\n{padding}") for document in documents
    ]
    import_collection("corpus", padded_documents, TextSettings())
    create_kural_study(SHORT_LIST_REPLACEMENT)

    [result_list] = run_command("search", "corpus", "library", "--json")
    passages = {document["passage"] for document in result_list["documents"]}
    assert passages == {document.abstract for document in documents}

    list_path = write_file(json.dumps(result_list))
    [clustering] = run_command("cluster", list_path, "--collection", "corpus", "--json")
    expected_terms = [term for cluster in clustering["clusters"] for term in cluster["terms"]]
    participant = ParticipantClient().advance_to("rank_d")
    assert participant.select_texts(".terms li") == expected_terms

    participant.advance_to("judge")
    assert participant.select_texts(".abstract > p")[1].startswith("A library")
    assert "turnips" in participant.select_texts("details")[0]


def test_judge_step_highlights_query_in_snippet(collection):
    create_kural_study(SHORT_LIST_REPLACEMENT, ("layout: one_at_a_time", "show: snippet"))
    assert set(ParticipantClient().advance_to("judge").select_texts("mark")) == {"library"}


def test_search_command_prints_snippets(collection, run_command):
    [result_list] = run_command("search", "corpus", "walrus", "--json", "--snippets")
    assert result_list["documents"][0]["snippet"] == [
        {"text": "Walrus", "matches": True},
        {"text": " tusk.", "matches": False},
    ]


def test_imported_topics_are_searchable(collection, run_command, write_file):
    topics_path = write_file("1\twalrus\n2\tzeppelin", "topics")
    qrels_path = write_file("1 0 same-1 1\n1 0 absent 0", "qrels")

    [report] = run_command("import_topics", "corpus", topics_path, qrels_path, "--json")
    result_lists = run_command("search", "corpus", "--topics", "--json")

    assert report["topics"] == 2
    assert report["judgements"] == 2
    assert report["relevant"] == 1
    assert '"absent"' in report["notes"][0]
    assert [len(result_list["documents"]) for result_list in result_lists] == [12, 3]


@pytest.mark.parametrize(("query", "expected_count"), [("universites", 1), ("chat", 1), ("les", 0)])
def test_search_uses_collection_language(db, run_command, write_file, query, expected_count):
    path = write_file('{"title": "Les universités"}\n{"title": "Les chats"}')
    run_command("import_collection", "fr", path, "--language", "French")

    [result_list] = run_command("search", "fr", query, "--json")

    assert len(result_list["documents"]) == expected_count
