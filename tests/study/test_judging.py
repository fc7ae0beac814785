"""The judge step, in both layouts."""

import pytest

from tests.support.participant_client import ParticipantClient
from tests.support.studies import (
    LIST_LAYOUT_REPLACEMENT,
    SHORT_LIST_REPLACEMENT,
    create_kural_study,
    export_tables,
    get_event_data,
)

pytestmark = pytest.mark.driver

POSITIONS = list(range(1, 25))


def export_judgements():
    """Return the `relevant` column by position in the judging order."""
    tables = export_tables()
    positions_by_document = {row["document"]: int(row["position"]) for row in tables["results"]}
    return {positions_by_document[row["document"]]: row["relevant"] for row in tables["judgements"]}


def export_positions():
    """Return the judging positions of all results, ordered by search and then by rank."""
    return [int(row["position"]) for row in export_tables()["results"]]


@pytest.fixture
def participant_client(study):
    return ParticipantClient().advance_to("judge")


@pytest.fixture
def list_layout_client(collection):
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT)
    return ParticipantClient().advance_to("judge")


def test_document_is_shown_with_full_citation(participant_client):
    [first_result] = [row for row in export_tables()["results"] if row["position"] == "1"]

    for column in ("title", "authors", "year", "source"):
        assert first_result[column] in participant_client.text
    assert "A library" in participant_client.text
    assert "Document 1 of 24" in participant_client.text


def test_changed_judgement_replaces_previous(participant_client):
    participant_client.submit({"relevant-1": "1"}).submit(action="back")
    assert participant_client.build_form_data()["relevant-1"] == "1"

    participant_client.submit({"relevant-1": "0"}).submit(action="back").submit()

    assert export_judgements() == {1: "0"}
    events = get_event_data("judgement")
    assert [event["previous"] for event in events] == [None, True]
    assert [event["relevant"] for event in events] == [True, False]


def test_back_saves_selected_judgement(participant_client):
    participant_client.submit({"relevant-1": "1"}).submit({"relevant-2": "0"}, "back")

    assert export_judgements() == {1: "1", 2: "0"}


def test_document_cannot_be_skipped(participant_client):
    participant_client.submit({"relevant-2": "1"})

    assert "Please choose how relevant" in participant_client.text
    assert "Document 1 of" in participant_client.text
    assert export_judgements() == {}


def test_judgement_can_be_changed_from_review(participant_client):
    for _ in POSITIONS:
        participant_client.submit_step()

    assert "Document 7 of" in participant_client.submit(action="change-7").text
    assert "Check your judgements" in participant_client.submit({"relevant-7": "0"}).text

    judgements = export_judgements()
    labels = {"1": "Relevant", "0": "Not relevant"}
    expected_labels = [labels[judgements[position]] for position in POSITIONS]
    assert judgements[7] == "0"
    assert participant_client.select_texts(".review .tag") == expected_labels
    assert participant_client.submit().step_id == "post"


def test_judging_resumes_at_same_document(participant_client):
    participant_client.submit_step().submit_step()

    resumed_client = ParticipantClient().open(participant_client.url)

    assert resumed_client.text == participant_client.text


def test_judging_order_is_shuffled_per_search(study):
    for _ in range(2):
        ParticipantClient().advance_to("judge")

    positions = export_positions()
    first_order = positions[:24]
    second_order = positions[24:]
    assert sorted(first_order) == POSITIONS
    assert first_order != POSITIONS
    assert first_order != second_order


def test_list_layout_saves_partial_judgements(list_layout_client):
    list_layout_client.submit({"relevant-2": "1"}, "save")
    assert "have been saved" in list_layout_client.text

    list_layout_client.submit({"relevant-5": "0"})
    assert "Still to judge: 22 Go to the first of them, document 1" in list_layout_client.text
    assert export_judgements() == {2: "1", 5: "0"}
    assert list_layout_client.reload().build_form_data()["relevant-5"] == "0"

    list_layout_client.submit_step()
    assert list_layout_client.step_id == "post"
    assert len(export_judgements()) == 24


def test_stale_list_form_keeps_later_judgement(list_layout_client):
    list_layout_client.submit({"relevant-1": "1", "relevant-2": "1"}, "save")
    stale_form_data = list_layout_client.build_form_data({"relevant-2": "0"}, "save")
    list_layout_client.submit({"relevant-1": "0"}, "save")

    list_layout_client.post(stale_form_data)

    assert export_judgements() == {1: "0", 2: "0"}
