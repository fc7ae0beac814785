"""Enrolment through the study link."""

from django.test import Client

from study.models import Participant, Session
from study.services.studies import load_study
from tests.support.participant_client import ParticipantClient
from tests.support.studies import (
    SHORT_LIST_REPLACEMENT,
    build_kural_source,
    create_kural_study,
    export_tables,
)


def test_opening_link_stores_nothing(study):
    assert Client().head("/s/test/").status_code == 200
    assert ParticipantClient().step == "consent"
    assert not any(export_tables().values())


def test_enrolment_is_idempotent(study):
    client = ParticipantClient()
    form_data = client.build_form_data({"consent": "yes"})
    participant_url = client.post(form_data).submit_step().url

    client.post(form_data, "/s/test/")

    assert client.url == participant_url
    assert client.step_id == "pre"
    assert Participant.objects.count() == 1


def test_missing_consent_is_rejected(study):
    client = ParticipantClient().submit()

    assert "Please choose one of the two options" in client.text
    assert not Participant.objects.exists()


def test_forged_enrolment_token_is_rejected(study):
    client = ParticipantClient().submit({"consent": "yes", "entry": "1.abc:forged"})

    assert "could not be verified" in client.text
    assert not Participant.objects.exists()


def test_enrolment_token_of_other_study_is_rejected(study):
    create_kural_study(slug="other")
    form_data = ParticipantClient("other").build_form_data({"consent": "yes"})

    client = ParticipantClient().post(form_data)

    assert "could not be verified" in client.text


def test_declining_consent_is_final(study):
    client = ParticipantClient().submit({"consent": "no"})
    assert "You have chosen not to take part" in client.text
    expected_tables = export_tables()
    assert expected_tables["sessions"][0]["status"] == "declined"
    url = client.response.request["PATH_INFO"]

    client.open(url).post({"step": "1.1.consent", "consent": "yes", "action": "next"}, url)

    assert export_tables() == expected_tables


def test_closed_study_serves_only_enrolled_participants(study):
    enrolled_client = ParticipantClient().submit_step()
    unenrolled_client = ParticipantClient()

    load_study(build_kural_source(SHORT_LIST_REPLACEMENT), "closed")

    assert "not open" in ParticipantClient().text
    assert "not open" in unenrolled_client.submit({"consent": "yes"}).text
    assert enrolled_client.submit_step().step_id == "pre"


def test_participant_keeps_version_of_consent_page(study):
    early_client = ParticipantClient()

    create_kural_study(("How the session works", "A new heading"))

    assert "How the session works" in early_client.submit_step().text
    assert "A new heading" in ParticipantClient().submit_step().text
    assert [row["version"] for row in export_tables()["sessions"]] == ["1", "2"]


def test_rep_d_is_first_in_odd_sessions(study):
    clients = [ParticipantClient().submit_step() for _ in range(4)]

    # Advance in reverse, to show that the order is fixed at enrolment.
    for client in reversed(clients):
        client.advance_to("rank_clusters")

    assert [client.step_id for client in clients] == ["rank_d", "rank_e", "rank_d", "rank_e"]
    assert Session.objects.count() == 4


def test_responses_have_privacy_headers(study):
    client = ParticipantClient().advance_to("judge")

    for response in client.responses:
        assert not response.cookies
        assert response["Cache-Control"] == "no-store"
    assert client.response["Referrer-Policy"] == "no-referrer"


def test_unknown_url_shows_not_found_page(study):
    client = ParticipantClient()

    for url in ("/p/nobody/", "/p/%00/", "/s/nothing/", "/p/nobody/relevant-1.ris"):
        client.open(url)

        assert client.response.status_code == 404, url
        assert client.select_texts("h1") == ["This link does not lead anywhere"], url
