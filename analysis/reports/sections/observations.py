"""The listing of every observation."""

from collections.abc import Iterator
from functools import partial

from analysis.reports.observation_rows import OBSERVATION_COLUMNS, iter_observation_rows
from analysis.reports.rendering.blocks import (
    RawRows,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
)
from analysis.results import AnalysisResults

_COLUMNS = [ReportColumn(key, key.capitalize()) for key in OBSERVATION_COLUMNS]


def build_observations_section(analysis: AnalysisResults) -> ReportSection:
    table = ReportTable(
        "observations",
        "Each observation of each outcome",
        partial(_iter_display_rows, analysis),
        "The arm is that of the outcome's primary contrast or, without one, of its first. Settings is the "
        "earliest version with the same settings.",
        raw_rows=RawRows(OBSERVATION_COLUMNS, partial(iter_observation_rows, analysis)),
    )
    return ReportSection("Observations", [table])


def _iter_display_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for row in iter_observation_rows(analysis):
        yield {
            column: format_number_cell(value, "z.3f") if isinstance(value, float) else value
            for column, value in zip(_COLUMNS, row, strict=True)
        }
