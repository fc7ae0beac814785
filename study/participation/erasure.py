"""Erasure of participants' data, which is the only deletion. An empty `Participant` row is the tombstone."""

import logging
from collections.abc import Iterable

from django.apps import apps
from django.db import OperationalError, connection, transaction
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from clusterstudy.common.constants import ParticipantKind
from study.db.purge import purge_deleted_rows, schedule_purge
from study.models import (
    Participant,
    PendingPurge,
    RecruiterId,
    Result,
    StoredDocument,
    StoredReport,
    Study,
    WithdrawnId,
)
from study.participation.quotas import update_completed_count
from study.participation.withdrawn_ids import store_withdrawn_ids
from study.versions.snapshots import load_study_document
from study.work_directories import delete_orphaned_directories, has_directory_older_than

logger = logging.getLogger(__name__)


def erase_participant_data(participant: Participant, actor: str) -> None:
    """Erase a participant, and their records in follow-up studies, which contain their query.

    If this raises, nothing was erased.
    """
    _erase_rows(participant, actor)
    _purge_files()


def _erase_rows(participant: Participant, actor: str, *, include_follow_ups: bool = True) -> None:
    now = timezone.now()
    with transaction.atomic():
        if include_follow_ups:
            for follow_up in participant.follow_ups.all():
                _erase_rows(follow_up, actor)
        model_labels = _delete_sessions(participant)
        store_withdrawn_ids(participant)
        participant.study.reports.all().delete()
        _, recruiter_id_counts = RecruiterId.objects.filter(participant=participant).delete()
        model_labels.update(recruiter_id_counts)
        # A failed job's exception may quote an answer.
        if DBTaskResult.objects.exclude(traceback="").update(traceback=""):
            model_labels.add(DBTaskResult._meta.label)
        cleared_fields = {"condition": "", "order": 0, "rotation": 0, "earlier": None}
        if Participant.objects.filter(pk=participant.pk, erased_at=None).update(
            erased_at=now, **cleared_fields
        ):
            participant.study.audit.create(actor=actor, action=f"erased participant {participant.number}")
        # Reports that were deleted earlier may also have quoted this participant.
        schedule_purge(
            _get_table_names({*model_labels, Participant._meta.label, StoredReport._meta.label}), now
        )


def _delete_sessions(participant: Participant) -> set[str]:
    """Delete the participant's sessions. Return the labels of the models whose rows were deleted."""
    sessions = list(participant.sessions.select_for_update())
    for session in sessions:
        update_completed_count(session, -1)
    # A remote engine's results were copied for this participant alone, and reveal their query.
    results = Result.objects.filter(search__session__in=sessions, document__number=None)
    remote_document_pks = list(results.values_list("document", flat=True))
    _, session_counts = participant.sessions.all().delete()
    _, document_counts = StoredDocument.objects.filter(pk__in=remote_document_pks).delete()
    return {*session_counts, *document_counts}


def _get_table_names(model_labels: Iterable[str]) -> list[str]:
    return sorted(apps.get_model(label)._meta.db_table for label in model_labels)


def _purge_files() -> None:
    """Remove residual data. The job worker retries failures, and rewrites PostgreSQL's tables."""
    delete_orphaned_directories()
    try:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            purge_deleted_rows()
    except OperationalError:
        logger.exception("An erased participant's rows could not be purged yet")


def is_purge_pending(participant: Participant) -> bool:
    """Whether the database files, or a work directory on this host, may still contain the erased data."""
    assert participant.erased_at
    is_scheduled = PendingPurge.objects.filter(erased_at=participant.erased_at).exists()
    return is_scheduled or has_directory_older_than(participant.erased_at)


def erase_simulated_participants(study: Study) -> None:
    """Delete the simulated participants of `study`. They leave no tombstone."""
    for participant in list(study.participants.filter(kind=ParticipantKind.SIMULATED)):
        with transaction.atomic():
            _delete_sessions(participant)
            participant.delete()


def erase_expired_studies() -> list[str]:
    """Close and erase each study that has reached its `delete_on` date. Return the slugs of those erased."""
    erased_slugs = []
    for study in Study.objects.exclude(current=None).select_related("current"):
        assert study.current
        delete_on = load_study_document(study.current).base.delete_on
        if delete_on is None or delete_on > timezone.now().date():
            continue
        Study.objects.filter(pk=study.pk).update(status=Study.Status.CLOSED)
        participants = list(study.participants.filter(erased_at=None))
        for participant in participants:
            _erase_rows(participant, "the server", include_follow_ups=False)
        if participants:
            erased_slugs.append(study.slug)
        _delete_withdrawn_ids(study)
    _purge_files()
    return erased_slugs


def _delete_withdrawn_ids(study: Study) -> None:
    with transaction.atomic():
        deleted_count, _ = study.withdrawn_ids.all().delete()
        if deleted_count:
            schedule_purge([WithdrawnId._meta.db_table], timezone.now())
