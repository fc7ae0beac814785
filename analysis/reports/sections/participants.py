"""Participant flow and descriptive statistics of searches (Kural, 1999, Tables 9-1 and 10-1)."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from analysis.dataset.records import SessionData
from analysis.reports.labels import StudyLabels
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    CellContent,
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
)
from analysis.reports.rendering.columns import compute_optional_mean
from analysis.reports.sections.attrition import build_attrition_table, run_attrition_tests
from analysis.results import AnalysisResults
from analysis.sample import Sample
from clusterstudy.common.constants import ParticipantKind, SessionStatus

_ATTRITION_LABELS: dict[str, str] = {
    SessionStatus.DECLINED: "Declined to take part",
    SessionStatus.SCREENED_OUT: "Screened out",
    SessionStatus.FAILED_CHECK: "Failed a check",
    SessionStatus.CANCELLED: "Cancelled a further search",
    SessionStatus.ACTIVE: "Left unfinished",
}
"""By session status, in the order of the table's rows."""

_STAGE = ReportColumn("stage", "Stage")
_PARTICIPANT_COUNT = ReportColumn("participants", "Participants")
_QUERY = ReportColumn("query", "Query")
_EXCLUSION_REASON = ReportColumn("left_out", "Left out")


def build_participants_section(analysis: AnalysisResults) -> ReportSection:
    sample = analysis.sample
    return ReportSection(
        "Participants and attrition",
        [
            _build_flow_table(sample),
            build_attrition_table(run_attrition_tests(sample, analysis.seed)),
            ReportTable("left_out", "Searches that were left out", list(_iter_search_exclusion_rows(sample))),
            ReportTable("overview", "The analysed searches", list(_iter_search_overview_rows(sample))),
            ReportTable("searches", "Each search", partial(_iter_search_rows, sample)),
        ],
    )


def _iter_search_exclusion_rows(sample: Sample) -> Iterator[ReportRow]:
    if not sample.exclusion_counts:
        return
    counts = {
        "Run": len(sample.exclusion_reasons),
        **{f"Left out: {reason}": count for reason, count in sample.exclusion_counts.items()},
        "Analysed": len(sample.searches),
    }
    for label, count in counts.items():
        yield {ReportColumn("searches", "Searches"): label, ReportColumn("count", "Count"): count}


def _group_sessions_by_attrition(
    sample: Sample, analysed_sessions: set[SessionData]
) -> dict[ReportCell, list[SessionData]]:
    """Group the sessions that are not analysed by reason, in the order of the table's rows."""
    included_sessions = set(sample.sessions)
    statuses = list(_ATTRITION_LABELS)
    sessions_by_stage: dict[tuple[int, str, str], list[SessionData]] = {}
    for session in sample.started_sessions:
        if session in analysed_sessions:
            continue
        step_id = ""
        if session.status != SessionStatus.COMPLETED:
            sort_order = statuses.index(session.status)
            label = _ATTRITION_LABELS[session.status]
            if session.status != SessionStatus.DECLINED:
                step_id = session.last_step
        elif session.exclusion_reason:
            sort_order = len(statuses)
            label = f"Completed, but excluded: {session.exclusion_reason}"
        elif session not in included_sessions:
            sort_order = len(statuses) + 1
            label = f"Completed, but over {sample.max_relevant_percent}% relevant"
        else:
            sort_order = len(statuses) + 2
            label = "Completed, with answers but no search to analyse"
        sessions_by_stage.setdefault((sort_order, label, step_id), []).append(session)
    labels = StudyLabels(sample.study)
    return {
        ReportCell(f"{label} at “{labels.get_step_title(step_id)}”", f"{label} at {step_id}")
        if step_id
        else ReportCell(label, label): sessions
        for (_, label, step_id), sessions in sorted(sessions_by_stage.items())
    }


def _build_flow_table(sample: Sample) -> ReportTable:
    analysed_sessions = set(sample.sessions)
    if sample.study.searches:
        searches = [*sample.searches, *(task.search for task in sample.tasks)]
        analysed_sessions &= {search.session for search in searches}
    note = (
        "The other rows add up to the first. A participant with several sessions counts once: as analysed if "
        "any session is, and otherwise in the first row that applies."
    )
    if unfinished_count := sum(session.status != SessionStatus.COMPLETED for session in analysed_sessions):
        note += f" Analysed sessions include {unfinished_count:,} left unfinished after a finished task."
    # An erased participant's version and condition are unknown, and previews are not counted.
    is_subset = sample.versions or sample.conditions or sample.kind == ParticipantKind.PREVIEW
    erased_count = 0 if is_subset else sample.study.erased_count
    if erased_count:
        note += " The number of erased sessions is unknown."
    rows = []
    if sample.study.has_session_table and (sample.started_sessions or erased_count):
        rows = list(_iter_flow_rows(sample, analysed_sessions, erased_count))
    return ReportTable("flow", "The flow of participants", rows, note)


def _iter_flow_rows(
    sample: Sample, analysed_sessions: set[SessionData], erased_count: int
) -> Iterator[ReportRow]:
    def build_row(stage: CellContent, participant_count: int, session_count: int | None) -> ReportRow:
        return {_STAGE: stage, _PARTICIPANT_COUNT: participant_count, columns.SESSION_COUNT: session_count}

    started_ids = {session.participant for session in sample.started_sessions}
    analysed_ids = {session.participant for session in analysed_sessions}
    yield build_row("Started", len(started_ids) + erased_count, len(sample.started_sessions))
    if erased_count:
        yield build_row("Withdrew or were erased", erased_count, None)
    uncounted_ids = started_ids - analysed_ids
    for stage, sessions in _group_sessions_by_attrition(sample, analysed_sessions).items():
        stage_ids = uncounted_ids & {session.participant for session in sessions}
        uncounted_ids -= stage_ids
        yield build_row(stage, len(stage_ids), len(sessions))
    yield build_row("Analysed", len(analysed_ids), len(analysed_sessions))


def _iter_search_overview_rows(sample: Sample) -> Iterator[ReportRow]:
    searches = sample.searches
    values_by_variable: dict[str, list[float]] = {
        "Words in the query": [len(search.query.split()) for search in searches if search.query],
        "Results": [len(search.results) for search in searches],
        "Clusters": [len(search.clusters) for search in searches],
        "Relevant results": [search.relevant_count for search in searches],
        "Precision of the whole list, %": [
            100 * search.relevant_count / len(search.results) for search in searches
        ],
    }
    for variable, values in values_by_variable.items():
        if values:
            yield {
                ReportColumn("figure", "Figure"): variable,
                columns.MEAN: format_number_cell(compute_optional_mean(values), ".1f"),
                columns.MEDIAN: format_number_cell(median(values), ".1f"),
                columns.MINIMUM: format_number_cell(min(values), ".1f"),
                columns.MAXIMUM: format_number_cell(max(values), ".1f"),
            }


def _iter_search_rows(sample: Sample) -> Iterator[ReportRow]:
    started_sessions = set(sample.started_sessions)
    for search, exclusion_reason in sample.exclusion_reasons.items():
        if search.final and search.session in started_sessions:
            yield {
                columns.SEARCH: search.id,
                columns.PARTICIPANT: search.session.participant,
                _QUERY: search.query,
                columns.RESULT_COUNT: len(search.results),
                columns.CLUSTER_COUNT: len(search.clusters),
                columns.RELEVANT: search.relevant_count,
                _EXCLUSION_REASON: exclusion_reason or "",
            }
