"""Limits on sign-ups, events and request size."""

import pytest
from django.test import RequestFactory
from django.utils import timezone

from study.log import MAX_EVENTS
from study.models import Participant, RateLimitHit, Session
from study.server.middleware import get_client_network
from tests.support.browser_events import build_event, post_events
from tests.support.participant_client import ParticipantClient
from tests.support.studies import export_tables, get_event_data


def enrol_participant(ip_address):
    participant = ParticipantClient()
    participant.client.defaults["REMOTE_ADDR"] = ip_address
    return participant.submit({"consent": "yes"})


@pytest.fixture
def participants_at_limit(study, settings):
    """Participants who have exhausted the hourly sign-up limit of 192.0.2.1."""
    settings.SIGN_UPS_PER_HOUR = 2
    return [enrol_participant("192.0.2.1") for _ in range(2)]


def test_sign_up_over_rate_limit_is_rejected(participants_at_limit):
    participant = enrol_participant("192.0.2.1")

    assert participant.response.status_code == 429
    assert "from your network" in participant.text
    assert Participant.objects.count() == 2


def test_rate_limit_does_not_affect_other_participants(participants_at_limit):
    enrol_participant("192.0.2.1")

    assert participants_at_limit[0].submit_step().step == "questionnaire"
    assert enrol_participant("192.0.2.2").step == "instructions"


def test_rate_limit_stores_no_ip_address(participants_at_limit):
    enrol_participant("192.0.2.1")
    assert "192.0.2" not in str(list(RateLimitHit.objects.values()))


def test_rate_limit_expires(participants_at_limit):
    enrol_participant("192.0.2.1")

    RateLimitHit.objects.update(expires_at=timezone.now())

    assert enrol_participant("192.0.2.1").step == "instructions"


@pytest.mark.parametrize(
    ("is_https", "remote_address", "forwarded_for", "expected"),
    [
        (False, "192.0.2.1", "192.0.2.9", "192.0.2.1"),
        (False, "127.0.0.1", "192.0.2.9", "192.0.2.9"),
        (True, "10.0.0.1", "192.0.2.8, 192.0.2.9", "192.0.2.9"),
        (True, "10.0.0.1", "nonsense", "10.0.0.1"),
        (True, "10.0.0.1", "2001:db8::1", "2001:db8::/64"),
        (False, "::ffff:192.0.2.1", "", "192.0.2.1"),
    ],
)
def test_forwarded_for_is_trusted_only_from_proxy(
    settings, is_https, remote_address, forwarded_for, expected
):
    settings.IS_HTTPS = is_https
    request = RequestFactory().get("/", REMOTE_ADDR=remote_address, HTTP_X_FORWARDED_FOR=forwarded_for)
    assert get_client_network(request) == expected


def test_browser_event_limit_does_not_block_answers(study):
    participant = ParticipantClient().advance_to("pre")
    Session.objects.update(last_event=MAX_EVENTS // 2 - 1)

    responses = [post_events(participant, [build_event(), build_event()]) for _ in range(2)]

    assert [response.json()["rejected"] for response in responses] == [0, 2]
    assert len(get_event_data("scroll")) == 2
    assert len(get_event_data("browser_events_cut_off")) == 1
    assert participant.submit_step().step == "query"
    assert "too many events" in export_tables()["sessions"][0]["flags"]


def test_session_stops_at_event_limit(study):
    participant = ParticipantClient().advance_to("pre")
    Session.objects.update(last_event=MAX_EVENTS)

    participant.reload()

    assert participant.response.status_code == 429
    assert "answers so far are kept" in participant.text
    assert Session.objects.get().last_event == MAX_EVENTS


def test_oversized_form_is_rejected(study):
    participant = ParticipantClient().advance_to("pre").submit({"q-need": "x" * 5_000_001})

    assert participant.response.status_code == 413
    assert "too much to send" in participant.text


def test_completed_session_at_event_limit_is_read_only(study):
    participant = ParticipantClient().advance_to("done")
    Session.objects.update(last_event=MAX_EVENTS)

    download_url = participant.reload().page.select_one("a[download]")["href"]
    session_url = download_url.rpartition("/")[0] + "/"

    assert participant.client.get(download_url).status_code == 200
    assert participant.client.post(session_url, {"step": "any"}).status_code == 429
    assert Session.objects.get().last_event == MAX_EVENTS
