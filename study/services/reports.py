"""Analysis reports for the console. A background job generates them, and the database caches the latest."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from typing import IO, Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Sum
from django.tasks import TaskContext, task

from analysis import Behaviour
from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.models import StoredReport, StoredTopic, Study
from study.services.exports import analyse_study, write_zip_archive
from study.services.job_recovery import handle_job_errors
from study.services.permissions import Actor, record_audit_entry
from study.services.sessions import get_study_sessions
from study.simulation.effects import validate_effects
from study.simulation.runner import require_published_version, simulate_participants
from study.versions.snapshots import load_study_document
from study.work_directories import open_work_directory

HTML_FILENAME = "report.html"
ARCHIVE_FILENAME = "report.zip"
DEMO_SLUG = "demo"

_MAX_STORED_REPORTS = 10  # For each study.
_PENDING_FINGERPRINT = ""  # `StoredReport.data_state` until the job has finished.


class StoredReportOptions(NamedTuple):
    """The options of a report. The field names are the keys of `StoredReport.options`."""

    kind: str
    """A `ParticipantKind`."""
    condition: str = ""
    version: str = ""
    k: int = 2
    """The report covers the levels from 1 to k."""

    def to_analysis_arguments(self) -> dict[str, Any]:
        return {
            "levels": range(1, self.k + 1),
            "versions": [self.version] if self.version else (),
            "conditions": [self.condition] if self.condition else (),
        }


def get_default_options(study: Study) -> StoredReportOptions:
    """Select real participants, except in the demo study until a real participant has completed it."""
    completed_sessions = get_study_sessions(study).filter(status=SessionStatus.COMPLETED)
    if study.slug == DEMO_SLUG and not completed_sessions.exists():
        return StoredReportOptions(ParticipantKind.SIMULATED)
    return StoredReportOptions(ParticipantKind.REAL)


def get_or_start_report(study: Study, options: StoredReportOptions, codes: bytes | None) -> StoredReport:
    """Return an up-to-date or pending report with these `options`, or else enqueue one.

    `codes` is a CSV file of codes for free-text answers. A report with codes is never reused.
    """
    if not codes:
        fingerprints = [_PENDING_FINGERPRINT, _compute_data_fingerprint(study, options.kind)]
        reusable_reports = study.reports.filter(
            options=options._asdict(), codes=None, error="", data_state__in=fingerprints
        )
        if report := reusable_reports.only("pk", "study").first():
            return report
    return _enqueue_report(study, options, codes)


def start_simulation(
    study: Study,
    actor: Actor,
    participant_count: int,
    behaviour: Behaviour,
    effects: Mapping[str, float] | None = None,
) -> StoredReport:
    """Enqueue a job that replaces the simulated participants and then generates their report."""
    effects = dict(effects or {})
    validate_effects(effects, load_study_document(require_published_version(study)).conditions)
    record_audit_entry(study, actor, f"simulated {participant_count:,} participants")
    simulation = {"participants": participant_count, "behaviour": behaviour.model_dump(), "effects": effects}
    return _enqueue_report(study, StoredReportOptions(ParticipantKind.SIMULATED), None, simulation)


def is_out_of_date(report: StoredReport) -> bool:
    current_fingerprint = _compute_data_fingerprint(report.study, report.options["kind"])
    return report.data_state not in (_PENDING_FINGERPRINT, current_fingerprint)


def open_report_file(report: StoredReport, actor: Actor, filename: str) -> IO[bytes]:
    """Return the report's archive or one file of it, and record the export in the audit trail."""
    record_audit_entry(report.study, actor, f"exported {filename}")
    archive = io.BytesIO(report.archive or b"")
    if filename == ARCHIVE_FILENAME:
        return archive
    return io.BytesIO(zipfile.ZipFile(archive).read(filename))


def _compute_data_fingerprint(study: Study, participant_kind: str) -> str:
    """Compute a cache key for the inputs of a report.

    Aggregates suffice: every change to a session adds an event, and reimported topics get new primary keys.
    """
    last_adjudicated_at = study.adjudications.aggregate(latest=Max("settled_at"))["latest"]
    sessions = get_study_sessions(study, participant_kind)
    session_aggregates = sessions.aggregate(Count("pk"), Max("number"), Sum("last_event"))
    topics = StoredTopic.objects.filter(collection__in=study.versions.values("collections__collection"))
    topic_aggregates = topics.aggregate(Count("pk"), Max("pk"))
    inputs = [
        version("clusterstudy"),
        study.current_id,
        last_adjudicated_at,
        session_aggregates,
        topic_aggregates,
    ]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _enqueue_report(
    study: Study, options: StoredReportOptions, codes: bytes | None, simulation: dict[str, Any] | None = None
) -> StoredReport:
    with transaction.atomic():
        ids_newest_first = study.reports.order_by("-created_at").values_list("pk", flat=True)
        evicted_ids = list(ids_newest_first[_MAX_STORED_REPORTS - 1 :])
        study.reports.filter(pk__in=evicted_ids).delete()
        report = study.reports.create(options=options._asdict(), codes=codes)
        make_report.enqueue(str(report.pk), simulation)
    return report


# Queued jobs store this function's dotted path, so renaming or moving it needs a migration.
@task(takes_context=True)
def make_report(context: TaskContext[..., None], report_id: str, simulation: dict[str, Any] | None) -> None:
    # Unlike `save`, `update` stores nothing if an erasure deletes the row while the job runs.
    report_queryset = StoredReport.objects.filter(pk=report_id)
    report = report_queryset.select_related("study").first()
    if report is None:
        return
    with handle_job_errors(context, lambda message: report_queryset.update(error=message)):
        if simulation:
            behaviour = Behaviour(**simulation["behaviour"])
            effects = simulation.get("effects")  # Absent from a job that release 1.0.0 queued.
            simulate_participants(
                report.study, simulation["participants"], behaviour, replace=True, effects=effects
            )
        fingerprint = _compute_data_fingerprint(report.study, report.options["kind"])
        body, archive = _render_report(report)
        report_queryset.update(data_state=fingerprint, body=body, archive=archive)


def _render_report(stored_report: StoredReport) -> tuple[str, bytes]:
    """Run the analysis, and return the report's HTML body and a ZIP archive of all its files."""
    options = StoredReportOptions(**stored_report.options)
    archive = io.BytesIO()
    with open_work_directory() as work_directory:
        codes_path = work_directory / "codes.csv"
        codes_path.write_bytes(stored_report.codes or b"")
        report = analyse_study(
            stored_report.study,
            simulated=options.kind == ParticipantKind.SIMULATED,
            codes=codes_path if stored_report.codes else None,
            **options.to_analysis_arguments(),
        )
        report_directory = work_directory / "report"
        report.write_files(report_directory)
        (report_directory / HTML_FILENAME).write_text(report.to_html(), encoding="utf-8")
        write_zip_archive(report_directory, archive)
    return report.html_body, archive.getvalue()
