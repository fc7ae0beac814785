"""The speeding rule, as an ORM filter and as a per-session check."""

from datetime import timedelta

import pytest

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.models import Participant, Session
from study.participation.quality_flags import build_speeding_filter, is_speeding
from tests.support.participant_client import ParticipantClient
from tests.support.studies import INSTRUCTIONS_STEP, create_study


@pytest.mark.parametrize(
    ("duration_seconds", "status", "kind", "expected"),
    [
        (59, SessionStatus.COMPLETED, ParticipantKind.REAL, True),
        (60, SessionStatus.COMPLETED, ParticipantKind.REAL, False),
        (59, SessionStatus.SCREENED_OUT, ParticipantKind.REAL, False),
        (59, SessionStatus.COMPLETED, ParticipantKind.SIMULATED, False),
    ],
)
def test_speeding_filter_agrees_with_check(collection, duration_seconds, status, kind, expected):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().advance_to("done")
    Participant.objects.update(kind=kind)
    session = Session.objects.get()
    session.status = status
    session.ended_at = session.started_at + timedelta(seconds=duration_seconds)
    session.save()
    thresholds = {session.participant.version_id: timedelta(seconds=60)}

    assert is_speeding(session, thresholds) is expected
    assert Session.objects.filter(build_speeding_filter(thresholds)).exists() is expected


def test_speeding_filter_is_empty_without_thresholds(collection):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().advance_to("done")

    assert not Session.objects.filter(build_speeding_filter({})).exists()
