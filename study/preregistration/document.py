"""Assembles a preregistration, and states its version and whether data collection has begun."""

from datetime import datetime

from django.db.models import Count, Min
from django.utils import timezone

from analysis.reports.rendering.base_report import SOFTWARE_VERSION
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.formatting import format_count
from study.models import Participant
from study.preregistration.analysis_sections import iter_analysis_sections
from study.preregistration.blocks import Definition, Preregistration, Section
from study.preregistration.design_sections import iter_design_sections
from study.preregistration.measure_sections import iter_measure_sections
from study.preregistration.planned_tests import list_planned_tests
from study.preregistration.sample_sections import build_exclusion_section, build_sample_size_section
from study.preregistration.subject import PreregisteredVersion
from study.versions.snapshots import load_study_document


def build_preregistration(version: PreregisteredVersion) -> Preregistration:
    tests = list_planned_tests(version.resolved)
    sections = [
        _build_status_section(version),
        *iter_design_sections(version),
        *iter_measure_sections(version, tests),
        *iter_analysis_sections(version.resolved, tests),
        build_exclusion_section(version.resolved),
        build_sample_size_section(version.resolved),
    ]
    return Preregistration(f"Preregistration: {version.redacted.document['title']}", sections)


def _build_status_section(version: PreregisteredVersion) -> Section:
    published = version.published
    if published:
        status = f"{published.number}, published on {_format_time(published.published_at)}"
    else:
        status = "Not published. Publishing this document on this installation gives the hash below."
    definitions = [
        Definition("Study", version.resolved.base.slug),
        Definition("Version", status),
        Definition("Hash (SHA-256)", version.digest, is_code=True),
        Definition(
            "The hash covers", "Every setting and text of the study, and the version of each collection."
        ),
        Definition("Generated", f"{_format_time(timezone.now())}, by clusterstudy {SOFTWARE_VERSION}"),
    ]
    return Section("Status of data collection", _describe_data_collection(version), definitions)


def _describe_data_collection(version: PreregisteredVersion) -> list[str]:
    # An erased participant has no session, but has still begun.
    participants = Participant.objects.filter(study=version.study, kind=ParticipantKind.REAL)
    totals = participants.aggregate(count=Count("pk", distinct=True), started_at=Min("sessions__started_at"))
    if not totals["count"]:
        return [
            "No real participant had begun this study on this installation when this document was generated."
        ]
    sentence = (
        f"Data collection had already begun: {format_count(totals['count'], 'real participant')} had started."
    )
    if totals["started_at"]:
        sentence += f" The earliest stored session began on {_format_time(totals['started_at'])}."
    paragraphs = [sentence]
    first_participant = participants.filter(erased_at=None).order_by("version__number").first()
    if first_participant and first_participant.version != version.published:
        first_version = first_participant.version
        is_same_plan = load_study_document(first_version).base.analysis == version.resolved.base.analysis
        paragraphs.append(
            f"The report of all versions follows the analysis plan of version {first_version.number}, the "
            "earliest with a real participant. That plan "
            f"{'is the same as' if is_same_plan else 'differs from'} the one below."
        )
    return paragraphs


def _format_time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
