"""Live statistics of a study: attrition by step, quota slots by design cell, and sessions by status.

The number of queries does not depend on the number of sessions.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import median

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from clusterstudy.common.constants import SESSION_STATUSES, SessionStatus
from study.counterbalancing import DesignCell, list_design_cells
from study.models import Session, Study
from study.participation.quality_flags import SpeedingThresholds, build_speeding_filter
from study.participation.quotas import count_occupied_slots
from study.services.sessions import get_study_sessions
from study.versions.validation import ResolvedStudyDocument

SESSION_FILTERS = (*SESSION_STATUSES, "flagged", "excluded")


@dataclass
class StepStatistics:
    id: str
    title: str
    reached_count: int = 0
    active_count: int = 0
    abandoned_count: int = 0
    """Unfinished sessions at this step that have been inactive for longer than the time limit."""
    terminated_count: int = 0
    """Sessions that declined consent, were screened out or failed a check at this step."""
    durations_seconds: list[float] = field(default_factory=list)

    @property
    def median_seconds(self) -> float | None:
        return median(self.durations_seconds) if self.durations_seconds else None


def compute_step_statistics(study: Study, resolved_document: ResolvedStudyDocument) -> list[StepStatistics]:
    """Compute each step's attrition and durations, over the sessions of real participants."""
    document = resolved_document.base
    statistics = {step.id: StepStatistics(step.id, step.title) for step in document.iter_steps()}
    activity_cutoff = timezone.now() - timedelta(minutes=document.time_limit_minutes)
    rows = get_study_sessions(study).values_list("plan", "position", "status", "seen_at", "step_seconds")
    for step_ids, position, status, seen_at, seconds_by_step in rows:
        for step_id in step_ids[: position + 1]:
            if step_id not in statistics:  # The step exists only in an earlier version.
                statistics[step_id] = StepStatistics(step_id, step_id)
            statistics[step_id].reached_count += 1
        for step_id in seconds_by_step.keys() & set(step_ids[:position]):
            statistics[step_id].durations_seconds.append(seconds_by_step[step_id])

        current_step = statistics[step_ids[position]]
        if status == SessionStatus.ACTIVE and seen_at > activity_cutoff:
            current_step.active_count += 1
        elif status == SessionStatus.ACTIVE:
            current_step.abandoned_count += 1
        elif status != SessionStatus.COMPLETED:
            current_step.terminated_count += 1
    return list(statistics.values())


def count_quota_slots_by_cell(
    study: Study, resolved_document: ResolvedStudyDocument
) -> dict[str, dict[DesignCell, int]]:
    """Count the occupied quota slots of each design cell, grouped by condition."""
    occupied_slots = count_occupied_slots(study, resolved_document.base.time_limit_minutes)
    counts_by_condition: dict[str, dict[DesignCell, int]] = defaultdict(dict)
    for cell in [*list_design_cells(resolved_document.conditions), *occupied_slots]:
        counts_by_condition[cell.condition][cell] = occupied_slots[cell]
    return dict(counts_by_condition)


def count_sessions_by_status(study: Study) -> Counter[str]:
    rows = get_study_sessions(study).order_by().values_list("status").annotate(Count("pk"))
    return Counter(dict(rows))


def filter_sessions(
    sessions: QuerySet[Session], filter_name: str, speeding_thresholds: SpeedingThresholds
) -> QuerySet[Session]:
    """Apply one of `SESSION_FILTERS`. Any other `filter_name` selects all sessions."""
    if filter_name == "flagged":
        return sessions.filter(~Q(flags=[]) | build_speeding_filter(speeding_thresholds))
    if filter_name == "excluded":
        return sessions.exclude(excluded="")
    if filter_name in SESSION_STATUSES:
        return sessions.filter(status=filter_name)
    return sessions
