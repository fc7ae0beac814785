"""Writing tables as CSV and LaTeX files, and figures as SVG and PDF files."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from analysis.reports.rendering.blocks import ReportFigure, ReportTable
from analysis.reports.rendering.drawing import render_figure
from analysis.reports.rendering.latex import render_latex_table
from clusterstudy.common.csv_output import write_csv


def write_blocks(
    blocks: Iterable[ReportTable | ReportFigure], output_directory: Path, warning: str, watermark: str
) -> None:
    """Write two files per block. Tables are used apart from the report, so each repeats its `warning`."""
    for block in blocks:
        if isinstance(block, ReportFigure):
            for file_format in ("svg", "pdf"):
                (output_directory / f"{block.name}.{file_format}").write_bytes(
                    render_figure(block, file_format)
                )
        else:
            _write_table_csv(block, output_directory / f"{block.name}.csv", watermark)
            latex = render_latex_table(replace(block, note=f"{warning} {block.note}".strip()))
            (output_directory / f"{block.name}.tex").write_text(latex, encoding="utf-8")


def _write_table_csv(table: ReportTable, path: Path, watermark: str) -> None:
    rows: Iterable[Iterable[object]]
    if table.raw_rows:
        keys = list(table.raw_rows.keys)
        rows = table.raw_rows.iter_values()
    else:
        records = table.iter_records()
        first_record = next(records)
        keys = list(first_record)
        rows = (record.values() for record in chain([first_record], records))
    if watermark:
        keys.append("data")
        rows = ((*row, watermark) for row in rows)
    # Excel misreads non-ASCII characters in a file without a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        write_csv(stream, keys, rows)
