"""Monitoring a running study: progress, quality flags, replay and exclusion."""

import json
from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F

from study.models import Session, Study
from study.participation.quotas import count_occupied_slots, filter_quota_sessions
from study.services.exports import analyse_study
from study.services.sessions import erase_participant, set_exclusion
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, get_main_text, get_table_cells, parse_html
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
)

STUDY_URL = "/console/studies/test/"
SESSION_URL = STUDY_URL + "sessions/1/"
TWO_CONDITIONS = [{"id": "a"}, {"id": "b"}]


@pytest.fixture
def console(collection):
    return create_console_client()


def assert_completed_count(expected_count):
    """Assert that the denormalised counts by cell equal a recount, whose total is `expected_count`."""
    study = Study.objects.get()
    completed_sessions = filter_quota_sessions(study).filter(status="completed")
    recount = Counter(session.participant.cell for session in completed_sessions)
    assert count_occupied_slots(study, time_limit_minutes=0) == recount
    assert recount.total() == expected_count


def test_monitor_shows_counts_and_median_time_by_step(console):
    create_study(INSTRUCTIONS_STEP, QUERY_STEP, conditions=TWO_CONDITIONS)
    for minutes in (1, 2, 9):
        participant = ParticipantClient().submit_step()
        Session.objects.filter(position=1).update(arrived_at=F("arrived_at") - timedelta(minutes=minutes))
        participant.submit_step()
    # Session 1 is inactive at the query step, 2 is active there, 3 completes and 4 declines consent.
    participant.submit_step()
    ParticipantClient().submit({"consent": "no"})
    Session.objects.filter(number=1).update(seen_at=F("seen_at") - timedelta(days=1))

    response = console.get(STUDY_URL)

    step_rows = get_table_cells(response)
    assert [row[1:5] for row in step_rows] == [
        ["4", "0", "0", "1"],
        ["3", "0", "0", "0"],
        ["3", "1", "1", "0"],
        ["1", "0", "0", "0"],
    ]
    assert step_rows[1][5] in ("2:00", "2:01")
    assert sum(int(row[1]) for row in get_table_cells(response, ".columns table")) == 2


def test_speeding_is_under_a_third_of_median_duration(console):
    create_study(INSTRUCTIONS_STEP)
    # The median is 30 minutes, so the threshold is 10.
    for number, minutes in enumerate((30, 9, 31, 11, 32), 1):
        ParticipantClient().advance_to("done")
        Session.objects.filter(number=number).update(started_at=F("started_at") - timedelta(minutes=minutes))

    flagged_rows = get_table_cells(console.get(STUDY_URL + "sessions/?only=flagged"))

    assert [row[0] for row in flagged_rows] == ["Session 2"]
    assert [row["flags"] for row in export_tables()["sessions"]] == ["", "speeding", "", "", ""]


def test_replay_shows_original_snapshots_after_new_version(console):
    create_study(QUERY_STEP, RANK_STEP)
    participant = ParticipantClient().advance_to("rank").submit({"comment-1": "Hm"}).submit({"rank-2": "1"})
    expected_texts = [get_main_text(response) for response in participant.responses[1:]]
    create_study(QUERY_STEP, RANK_STEP | {"title": "Changed", "representation": "E"})

    links = parse_html(console.get(SESSION_URL)).select(".timeline a")
    pages = [parse_html(console.get(SESSION_URL + link["href"])) for link in links]
    snapshots = [console.get(page.iframe["src"]) for page in pages]

    assert [get_main_text(snapshot) for snapshot in snapshots[1:]] == expected_texts
    for snapshot in snapshots:
        assert participant.url.encode() not in snapshot.content
    assert "script-src 'none'" in snapshots[0]["Content-Security-Policy"]
    entered_values = json.loads(pages[3].select_one("#entered").text)
    assert entered_values["rank-2"] == "1"
    assert entered_values["comment-1"] == "Hm"


def test_exclusion_requires_reason(console):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().advance_to("done")

    # The analysis would read "NA" in an export as a missing value.
    for reason in (" ", "NA"):
        assert "Give a reason" in get_main_text(console.post(SESSION_URL, {"reason": reason})), reason


def test_exclusion_releases_quota_slot_until_undone(console):
    study = create_study(QUERY_STEP, RANK_STEP, JUDGE_STEP, conditions=TWO_CONDITIONS).study
    ParticipantClient().advance_to("done")
    ParticipantClient().advance_to("done")

    console.post(SESSION_URL, {"reason": "=Told us they guessed"})
    assert analyse_study(study).left_out == {"excluded by the researcher": 1}

    ParticipantClient().submit_step()
    excluded_session, _, replacement_session = export_tables()["sessions"]
    assert excluded_session["excluded"] == "'=Told us they guessed"
    assert replacement_session["condition"] == excluded_session["condition"]

    console.post(SESSION_URL, {"action": "include"})
    report = analyse_study(study)
    assert report.analysed == 2
    assert "pool several conditions" in " ".join(report.notes)
    assert analyse_study(study, conditions=["a"]).analysed == 1

    audit_rows = get_table_cells(console.get(STUDY_URL + "people/"), ".section + .card")
    assert [row[2] for row in audit_rows[:2]] == ["included session 1", "excluded session 1"]


def test_completed_count_matches_recount(collection):
    create_study(INSTRUCTIONS_STEP, conditions=TWO_CONDITIONS, sessions=2)
    participants = [ParticipantClient().advance_to("done") for _ in range(4)]
    first_session, second_session, third_session = Session.objects.order_by("number")[:3]

    # Neither a repeat session nor an active one counts.
    participants[3].submit({}, "again").advance_to("done")
    assert_completed_count(4)
    ParticipantClient().submit_step()
    assert_completed_count(4)

    # An excluded session is subtracted only once.
    set_exclusion(first_session, None, "Guessed")
    assert_completed_count(3)
    set_exclusion(first_session, None, "Guessed, as they told us")
    assert_completed_count(3)
    erase_participant(first_session, None)
    assert_completed_count(3)

    erase_participant(second_session, None)
    assert_completed_count(2)

    # Including a session that was never excluded has no effect.
    set_exclusion(third_session, None, None)
    assert_completed_count(2)
