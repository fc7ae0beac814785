"""The quota, and the number of quota slots that are occupied in each design cell."""

import json
from collections import Counter
from datetime import timedelta

from django.db.models import Count, QuerySet
from django.utils import timezone

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.counterbalancing import DesignCell
from study.db.lookups import ExactLookups, matches_lookups
from study.models import Session, Study
from study.versions.snapshots import load_study_document

# Only the first session of a real participant can hold a quota slot, and only if it is not excluded.
_COUNTS_TOWARD_QUOTA: ExactLookups = {"participant__kind": ParticipantKind.REAL, "round": 1, "excluded": ""}


def lock_study(study_id: int) -> Study:
    """Lock the study's row, which serialises the allocation of quota slots and of sequence numbers."""
    return Study.objects.select_for_update(no_key=True).defer("draft").get(pk=study_id)


def filter_quota_sessions(study: Study) -> QuerySet[Session]:
    """Return the sessions of `study` that count toward the quota, whatever their status."""
    return Session.objects.filter(participant__study=study, **_COUNTS_TOWARD_QUOTA)


def count_occupied_slots(study: Study, time_limit_minutes: int) -> Counter[DesignCell]:
    """Count, by design cell, the sessions that are completed or were active within `time_limit_minutes`."""
    slot_counts = Counter(
        {DesignCell(*json.loads(cell_key)): count for cell_key, count in study.completed_by_cell.items()}
    )
    activity_cutoff = timezone.now() - timedelta(minutes=time_limit_minutes)
    active_sessions = Session.objects.filter(
        status=SessionStatus.ACTIVE, seen_at__gt=activity_cutoff, **_COUNTS_TOWARD_QUOTA
    )
    # The study is filtered in Python. In SQL, the query planner might scan all of its finished sessions.
    group_fields = (f"participant__{field}" for field in ("study", *DesignCell._fields))
    for study_id, *cell, count in active_sessions.values_list(*group_fields).annotate(Count("pk")):
        if study_id == study.pk:
            slot_counts[DesignCell(*cell)] += count
    return +slot_counts  # Unary plus drops the cells whose count is 0.


def update_completed_count(session: Session, delta: int) -> Study | None:
    """Add `delta` to `Study.completed_by_cell` for the design cell of `session`.

    Call this inside a transaction. Return the row-locked study, or None if `session` is not completed or
    does not count toward the quota. Unsaved changes to `session` are taken into account.
    """
    if session.status != SessionStatus.COMPLETED or not matches_lookups(session, _COUNTS_TOWARD_QUOTA):
        return None
    study = lock_study(session.participant.study_id)
    cell_key = json.dumps(session.participant.cell)
    study.completed_by_cell[cell_key] = study.completed_by_cell.get(cell_key, 0) + delta
    study.save(update_fields=["completed_by_cell"])
    return study


def record_completion(session: Session) -> None:
    """Count a completed session, and close the study if that fills its quota."""
    study = update_completed_count(session, 1)
    if study is None or study.current is None or study.status != Study.Status.OPEN:
        return
    quota = load_study_document(study.current).base.quota
    if quota and sum(study.completed_by_cell.values()) >= quota:
        study.status = Study.Status.CLOSED
        study.save(update_fields=["status"])
        study.audit.create(actor="the server", action=f"closed the study at its quota of {quota}")
