"""The query step: rejected queries and reformulation."""

import pytest

from study.models import Search
from tests.support.participant_client import ParticipantClient
from tests.support.studies import create_kural_study, export_tables, get_event_data


@pytest.fixture
def participant(study):
    return ParticipantClient().advance_to("query")


def summarise_searches(tables):
    return [(row["query"], row["outcome"], row["final"]) for row in tables["searches"]]


@pytest.mark.parametrize(
    ("query", "message", "outcome"),
    [
        ("zeppelin", "too few documents: 3,", "too_few_results"),
        ("the of ???", "too few documents: 0,", "too_few_results"),
        ("walrus", "did not form two or more clusters", "too_few_clusters"),
    ],
)
def test_rejected_query_is_stored_before_retry(participant, query, message, outcome):
    participant.submit({"query": query})

    assert message in participant.text
    assert participant.reload().build_form_data()["query"] == query
    assert participant.submit_step().step == "rank_clusters"
    assert summarise_searches(export_tables()) == [(query, outcome, "0"), ("library", "accepted", "1")]


@pytest.mark.parametrize(
    ("query", "message"),
    [("", "The query is empty"), ("word " * 10_000, "the limit is 5,000"), ("a\0b", "cannot be stored")],
    ids=["empty", "10,000 words", "NUL"],
)
def test_invalid_query_is_redisplayed_with_error(participant, query, message):
    participant.submit({"query": query})

    assert message in participant.text
    assert participant.build_form_data()["query"] == query
    assert get_event_data("validation_failed")[0]["sent"]["query"] == query


def test_oversized_query_shows_error_page(participant):
    participant.submit({"query": "x" * 6_000_000})

    assert "too much to send" in participant.text
    assert participant.reload().step == "query"


def test_punctuation_is_not_syntax_error(participant):
    other_participant = ParticipantClient().advance_to("query").submit({"query": "library genome shelf"})
    expected_titles = other_participant.select_texts(".titles li")

    participant.submit({"query": 'library: (genome AND* -"shelf ^~ \\'})

    assert expected_titles
    assert participant.select_texts(".titles li") == expected_titles


def test_reformulation_is_allowed_until_first_ranking(participant):
    participant.submit_step().submit({"comment-1": "Not what I meant"}, "reformulate")
    assert participant.build_form_data()["query"] == "library"

    participant.submit({"query": "library genome shelf"}).submit_step()
    assert participant.step_id == "rank_e"
    assert "Change my query" not in participant.text

    participant.post(participant.build_form_data(action="reformulate"))
    assert participant.step_id == "rank_e"

    tables = export_tables()
    assert summarise_searches(tables) == [
        ("library", "accepted", "0"),
        ("library genome shelf", "accepted", "1"),
    ]
    assert {row["search"] for row in tables["rankings"]} == {str(Search.objects.get(final=True).pk)}
    assert get_event_data("reformulation")[0]["typed"] == {"comment-1": "Not what I meant"}


def test_keep_action_restores_previous_search(participant):
    expected_titles = participant.submit_step().select_texts(".titles li")

    participant.submit(action="reformulate").submit({"query": "zeppelin"}).submit(action="keep")

    assert participant.select_texts(".titles li") == expected_titles
    assert [row["final"] for row in export_tables()["searches"]] == ["1", "0"]


def test_ranking_of_replaced_search_is_rejected(participant):
    stale_form_data = participant.submit_step().build_form_data({"rank-1": "1"})
    participant.submit(action="reformulate").submit({"query": "library genome shelf"})

    participant.post(stale_form_data)

    assert "out of date" in participant.text
    assert export_tables()["rankings"] == []


def test_cancelled_reformulation_keeps_responses(collection):
    questionnaire = (
        "  - {type: questionnaire, id: mid, title: Mid, questions: [{type: long_text, id: a, text: A}]}\n"
    )
    create_kural_study(("  # Rep-D comes", questionnaire + "  # Rep-D comes"))
    participant = ParticipantClient().advance_to("mid").submit({"q-a": "Important"})

    participant.submit({"rank-2": "1", "comment-1": "Hm"}, "reformulate")
    participant.submit(action="keep").submit().submit()

    tables = export_tables()
    assert tables["answers"][-1]["value"] == "Important"
    assert [row["rank"] for row in tables["rankings"][:2]] == ["", "1"]
    assert [row["comment"] for row in tables["rankings"][:2]] == ["Hm", ""]
