"""Duplicate submissions, stale forms and failed database writes."""

import json
import uuid
from urllib.parse import urlencode

import pytest

from tests.support.participant_client import ParticipantClient
from tests.support.processes import post_concurrently
from tests.support.studies import export_tables, get_event_data, reject_inserts

pytestmark = pytest.mark.driver


def export_without_page_views():
    tables = export_tables()
    tables["events"] = [row for row in tables["events"] if not row["type"].startswith("step_shown")]
    return tables


@pytest.mark.parametrize(
    ("step_id", "answers", "action"),
    [
        ("pre", {"q-need": "First"}, "next"),
        ("query", {"query": "library"}, "next"),
        ("rank_d", {"rank-1": "1"}, "next"),
        ("judge", {"relevant-1": "1"}, "next"),
        ("done", {}, "again"),
    ],
)
def test_submission_is_idempotent(study, step_id, answers, action):
    client = ParticipantClient().advance_to(step_id)
    form_data = client.build_form_data(answers, action)
    expected_text = client.post(form_data).text
    expected_tables = export_without_page_views()

    client.post(form_data)

    assert client.text == expected_text
    assert export_without_page_views() == expected_tables


def test_stale_form_is_only_logged(study):
    client = ParticipantClient().advance_to("pre")
    stale_form_data = client.build_form_data({"q-need": "Second thoughts"})
    client.advance_to("rank_d")
    expected_tables = export_without_page_views()

    client.post(stale_form_data)

    assert "out of date" in client.text
    assert client.step_id == "rank_d"
    tables = export_without_page_views()
    assert tables["events"].pop()["type"] == "form_ignored"
    assert tables == expected_tables
    assert get_event_data("form_ignored")[0]["sent"]["q-need"] == "Second thoughts"


def test_stale_judging_form_is_ignored_on_same_document(study):
    client = ParticipantClient().advance_to("judge")
    stale_form_data = client.build_form_data({"relevant-1": "0"})
    client.submit({"relevant-1": "1"}).submit(action="back")

    client.post(stale_form_data)

    assert [row["relevant"] for row in export_tables()["judgements"]] == ["1"]


def test_failed_write_returns_bound_form(study):
    client = ParticipantClient().advance_to("pre")
    expected_tables = export_without_page_views()

    with reject_inserts("study_event"):
        client.submit({"q-need": "Unsaved"})

    assert client.response.status_code == 503
    assert "could not save" in client.text
    assert client.build_form_data()["q-need"] == "Unsaved"
    assert export_without_page_views() == expected_tables
    assert client.submit().step == "query"


def test_failed_enrolment_returns_bound_form(study):
    client = ParticipantClient()

    with reject_inserts("study_event"):
        client.submit({"consent": "yes"})

    assert client.response.status_code == 503
    assert client.build_form_data()["consent"] == "yes"
    assert export_tables()["sessions"] == []
    assert client.submit().step == "instructions"


@pytest.mark.parametrize(("is_permanent", "expected_status"), [(False, 503), (True, 200)])
def test_json_client_gets_503_only_for_transient_error(study, is_permanent, expected_status):
    client = ParticipantClient().advance_to("pre")
    form_data = client.build_form_data({"q-need": "Unsaved"})

    with reject_inserts("study_answer", is_permanent):
        response = client.client.post(client.url, form_data, headers={"Accept": "application/json"})
        client.post(form_data)

    assert response.status_code == expected_status
    assert client.build_form_data()["q-need"] == "Unsaved"


def test_concurrent_duplicates_are_stored_once(server, study):
    client = ParticipantClient()
    scroll_event = {
        "id": str(uuid.uuid4()),
        "type": "scroll",
        "page": "1.3.query",
        "time": "2027-01-01T00:00Z",
        "elapsed_ms": 1,
    }

    consent_body = urlencode(client.build_form_data({"consent": "yes"}))
    [participant_url] = set(post_concurrently(server + client.url, [consent_body] * 8))
    client.open(participant_url.removeprefix(server)).advance_to("query")
    post_concurrently(participant_url, [urlencode(client.build_form_data({"query": "library"}))] * 8)
    post_concurrently(participant_url + "events/", [json.dumps([scroll_event])] * 8)

    tables = export_tables()
    assert len(tables["sessions"]) == 1
    assert len(tables["searches"]) == 1
    assert len(get_event_data("scroll")) == 1
    assert tables["sessions"][0]["last_step"] == "rank_d"
    assert [int(row["sequence"]) for row in tables["events"]] == list(range(1, len(tables["events"]) + 1))


def test_concurrent_enrolments_alternate_order(server, study):
    bodies = [urlencode(ParticipantClient().build_form_data({"consent": "yes"})) for _ in range(20)]

    post_concurrently(server + "/s/test/", bodies)

    sessions = export_tables()["sessions"]
    assert len(sessions) == 20
    for row in sessions[0::2]:
        assert "rank_d; rank_e" in row["steps"]
    for row in sessions[1::2]:
        assert "rank_e; rank_d" in row["steps"]
