"""Data-quality flags of a session.

Failed checks and straight-lining are stored in `Session.flags`. Speeding is computed on demand, because its
default threshold depends on the other sessions.
"""

from collections.abc import Mapping
from datetime import timedelta
from statistics import median

from django.db.models import F, Q

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.db.lookups import ExactLookups, matches_lookups
from study.models import Session, Study
from study.participation.quotas import filter_quota_sessions
from study.versions.snapshots import filter_published_versions, load_study_document

_MIN_SESSIONS_FOR_MEDIAN = 5  # With fewer completed sessions, the default threshold flags none.
_MEDIAN_DIVISOR = 3  # The default threshold is a third of the median duration.
_CHECKED_FOR_SPEEDING: ExactLookups = {
    "status": SessionStatus.COMPLETED,
    "participant__kind": ParticipantKind.REAL,
}

type SpeedingThresholds = Mapping[int, timedelta]
"""The duration below which a completed session is flagged, by the primary key of its study version."""


def compute_speeding_thresholds(study: Study) -> SpeedingThresholds:
    versions = filter_published_versions(study).only("digest", "study")
    minutes_by_version = {
        version.pk: load_study_document(version).base.fastest_minutes for version in versions
    }
    default_threshold = timedelta() if all(minutes_by_version.values()) else _compute_default_threshold(study)
    return {
        version_pk: timedelta(minutes=minutes) if minutes else default_threshold
        for version_pk, minutes in minutes_by_version.items()
    }


def _compute_default_threshold(study: Study) -> timedelta:
    completed_sessions = filter_quota_sessions(study).filter(status=SessionStatus.COMPLETED)
    intervals = completed_sessions.values_list("started_at", "ended_at")
    durations_seconds = [(end - start).total_seconds() for start, end in intervals if end]
    if len(durations_seconds) < _MIN_SESSIONS_FOR_MEDIAN:
        return timedelta()
    return timedelta(seconds=median(durations_seconds) / _MEDIAN_DIVISOR)


def build_speeding_filter(thresholds: SpeedingThresholds) -> Q:
    """Return the ORM filter for the sessions of which `is_speeding` is true."""
    below_threshold = Q(pk__in=[])
    for version_pk, threshold in thresholds.items():
        below_threshold |= Q(participant__version=version_pk, ended_at__lt=F("started_at") + threshold)
    return Q(**_CHECKED_FOR_SPEEDING) & below_threshold


def is_speeding(session: Session, thresholds: SpeedingThresholds) -> bool:
    """Evaluate `build_speeding_filter` for one session, without a query."""
    if session.ended_at is None or not matches_lookups(session, _CHECKED_FOR_SPEEDING):
        return False
    return session.ended_at < session.started_at + thresholds[session.participant.version_id]


def list_quality_flags(session: Session, thresholds: SpeedingThresholds) -> list[str]:
    flags = list(session.flags)
    if is_speeding(session, thresholds):
        flags.append("speeding")
    return flags
