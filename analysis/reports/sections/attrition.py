"""Attrition by arm, with Fisher's exact test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from analysis.dataset.records import SessionData
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportTable,
    format_p_value,
    format_proportion,
)
from analysis.sample import Sample
from analysis.stats.fisher import fisher_exact
from clusterstudy.common.constants import SessionStatus
from search.documents import get_id_sort_key

_INELIGIBLE_STATUSES = (SessionStatus.DECLINED, SessionStatus.SCREENED_OUT)
_FACTOR = ReportColumn("factor", "Factor")
_GROUP_TITLES = {"condition": "Participants, by condition", "interface": "Tasks, by interface"}


class AttritionTest(NamedTuple):
    factor: str
    counts_by_arm: dict[str, tuple[int, int]]
    """The numbers finished and unfinished."""
    p: float


def run_attrition_tests(sample: Sample, seed: int) -> list[AttritionTest]:
    """Test each factor that has several arms."""
    sessions = [session for session in sample.started_sessions if session.status not in _INELIGIBLE_STATUSES]
    # Later sessions are voluntary, and not independent of the first.
    first_sessions: dict[str, SessionData] = {}
    for session in sessions:
        first_sessions.setdefault(session.participant, session)
    eligible_sessions = set(sessions)
    counts_by_factor = {
        "condition": _count_by_arm(
            (session.condition, session.status == SessionStatus.COMPLETED)
            for session in first_sessions.values()
        ),
        "interface": _count_by_arm(
            (task.interface, task.is_finished)
            for task in sample.study.tasks
            if task.search.session in eligible_sessions and not task.search.practice
        ),
    }
    return [
        AttritionTest(factor, counts, fisher_exact(list(counts.values()), seed).pvalue)
        for factor, counts in counts_by_factor.items()
        if len(counts) > 1
    ]


def build_attrition_table(tests: Iterable[AttritionTest]) -> ReportTable:
    return ReportTable(
        "attrition",
        "Attrition by arm",
        [row for test in tests for row in _iter_attrition_rows(test)],
        "p is Fisher's exact test over all arms of the factor, uncorrected. A participant counts by their "
        "first session, and each task counts as independent. Practice tasks, and participants who declined, "
        "were screened out or were erased, are omitted.",
        grouped_by=_FACTOR,
    )


def _count_by_arm(units: Iterable[tuple[str, bool]]) -> dict[str, tuple[int, int]]:
    """`units` has the arm of each participant or task, and whether it finished."""
    flags_by_arm: dict[str, list[bool]] = defaultdict(list)
    for arm, is_finished in units:
        flags_by_arm[arm].append(is_finished)
    return {
        arm: (flags_by_arm[arm].count(True), flags_by_arm[arm].count(False))
        for arm in sorted(filter(None, flags_by_arm), key=get_id_sort_key)
    }


def _iter_attrition_rows(test: AttritionTest) -> Iterator[ReportRow]:
    for arm, (finished_count, unfinished_count) in test.counts_by_arm.items():
        begun_count = finished_count + unfinished_count
        yield {
            _FACTOR: ReportCell(_GROUP_TITLES[test.factor], test.factor),
            ReportColumn("arm", "Arm"): arm,
            ReportColumn("begun", "Begun"): begun_count,
            ReportColumn("finished", "Finished"): finished_count,
            ReportColumn("attrition", "Attrition"): format_proportion(unfinished_count, begun_count),
            columns.P_VALUE: format_p_value(test.p),
        }
