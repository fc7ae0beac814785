"""The main results, topic by topic."""

from collections.abc import Iterator

import numpy as np

from analysis.inference.observations import Observations, combine_codes
from analysis.reports.labels import StudyLabels
from analysis.reports.main_tests import MainTest, iter_main_tests
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_difference,
    format_measure,
    format_number_cell,
    join_cells,
)
from analysis.results import AnalysisResults

_MAX_TOPICS = 100
"""Participants' own queries are topics too, so their number is unbounded."""


def build_topics_section(analysis: AnalysisResults) -> ReportSection:
    labels = StudyLabels(analysis.sample.study)
    tests = [test for test in iter_main_tests(analysis) if test.estimate.shared_topics]
    note = (
        "Unadjusted means over each topic's tasks, so their average need not equal the estimate in the "
        f"findings. {columns.describe_point_unit(test.unit for test in tests)}"
    )
    if any(test.estimate.shared_topics > _MAX_TOPICS for test in tests):
        note += f" Only the {_MAX_TOPICS} topics with the most participants are listed."
    rows = [row for test in tests for row in _iter_topic_rows(analysis, test, labels)]
    table = ReportTable(
        "topics", "The main results for each topic", rows, note, grouped_by=columns.COMPARISON
    )
    return ReportSection("Results by topic", [table])


def _count_participants_by_topic(sides: tuple[Observations, Observations]) -> dict[int, int]:
    """Return the number of participants by topic code, for the most frequent topics in code order."""
    topics = np.concatenate([side.factors["topic"].codes for side in sides])
    participants = np.concatenate([side.factors["participant"].codes for side in sides])
    _, first_indices = np.unique(combine_codes(topics, participants), return_index=True)
    counts = np.bincount(topics[first_indices])
    frequent_codes = np.argsort(-counts, kind="stable")[:_MAX_TOPICS]
    return {code: int(counts[code]) for code in sorted(frequent_codes.tolist()) if counts[code]}


def _iter_topic_rows(analysis: AnalysisResults, test: MainTest, labels: StudyLabels) -> Iterator[ReportRow]:
    sides = test.select_sides(analysis)
    format_mean = format_difference if test.has_signed_means else format_measure
    for code, participant_count in _count_participants_by_topic(sides).items():
        topic = sides[0].factors["topic"].labels[code]
        if not topic:
            continue
        values_a, values_b = (side.values[side.factors["topic"].codes == code] for side in sides)
        mean_a = float(values_a.mean()) if len(values_a) else None
        mean_b = float(values_b.mean()) if len(values_b) else None
        difference = None if mean_a is None or mean_b is None else mean_a - mean_b
        yield {
            columns.COMPARISON: f"{test.title}: {test.compared}",
            columns.TOPIC: ReportCell(labels.format_topic(topic), topic),
            columns.PARTICIPANT_COUNT: participant_count,
            ReportColumn("observations", "Observations of a, b"): join_cells(
                "{}, {}",
                observations_a=format_number_cell(len(values_a), ".0f"),
                observations_b=format_number_cell(len(values_b), ".0f"),
            ),
            columns.SIDE_A: format_mean(mean_a, test.unit),
            columns.SIDE_B: format_mean(mean_b, test.unit),
            columns.DIFFERENCE: format_difference(difference, test.unit),
        }
