import pytest

from study.log import write_optimistically
from study.models import Event, Session
from tests.support.browser_events import build_event, post_events
from tests.support.participant_client import ParticipantClient
from tests.support.studies import export_tables, get_event_data

pytestmark = pytest.mark.driver


def test_events_are_logged_in_order(study):
    ParticipantClient().advance_to("pre").submit().reload().submit_step()

    assert [f"{row['step']} {row['type']}" for row in export_tables()["events"]] == [
        "consent session_started",
        "consent step_shown",
        *["consent answer"] * 2,
        "consent step_submitted",
        "introduction step_shown",
        "introduction step_submitted",
        "pre step_shown",
        "pre validation_failed",
        *["pre step_shown_again"] * 2,
        *["pre answer"] * 3,
        "pre step_submitted",
        "query step_shown",
    ]


def test_browser_events_are_deduplicated(study):
    participant = ParticipantClient().advance_to("pre")
    first_event = build_event(data={"top": 1})
    second_event = build_event(data={"top": 2, "note": "\0"})

    post_events(participant, [first_event, first_event])
    response = post_events(participant, [first_event, second_event])

    assert response.json() == {"rejected": 0}
    assert [data["top"] for data in get_event_data("scroll")] == [1, 2]


def test_late_browser_events_keep_original_step(study):
    participant = ParticipantClient().advance_to("pre")

    post_events(participant, [build_event(page="1.1.introduction") for _ in range(2)])

    rows = export_tables()["events"][-2:]
    assert {row["step"] for row in rows} == {"introduction"}
    assert {row["origin"] for row in rows} == {"browser"}


@pytest.mark.parametrize(
    "invalid_event",
    [
        build_event(type="judgement"),
        build_event(page="9.1.pre"),
        build_event(page="1.1.nowhere"),
        build_event(data={"a": [1]}),
        7,
    ],
    ids=["server type", "unknown session", "unknown step", "nested data", "not an object"],
)
def test_invalid_event_does_not_reject_batch(study, invalid_event):
    response = post_events(ParticipantClient().submit_step(), [invalid_event, build_event()])

    assert response.json() == {"rejected": 1}
    assert Event.objects.exclude(browser_id=None).count() == 1


@pytest.mark.parametrize(
    "body",
    ["", "{}", "[" * 5000, '["\\ud800"]', [build_event()] * 201],
    ids=["empty", "object", "deep nesting", "lone surrogate", "too many events"],
)
def test_malformed_batch_is_rejected(study, body):
    assert post_events(ParticipantClient().submit_step(), body).status_code == 400


def test_stale_session_write_loses_no_update(transactional_db, study):
    participant = ParticipantClient().submit_step()
    stale_session = Session.objects.get()
    participant.submit_step()

    write_optimistically(stale_session, lambda log: log.add_event("download"))
    write_optimistically(Session.objects.get(), lambda log: log.add_event("download"))

    sequences = list(Event.objects.order_by("pk").values_list("sequence", flat=True))
    assert sequences == list(range(1, Session.objects.get().last_event + 1))
    assert len(get_event_data("download")) == 2
    assert participant.reload().step_id == "pre"
