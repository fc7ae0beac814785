"""The layout of tables and figures, which every report shares."""

import io
import shutil
import subprocess
from functools import partial

import pytest
from matplotlib.image import imread

from analysis.reports.rendering.blocks import ReportFigure, ReportTable, format_number_cell
from analysis.reports.rendering.charts import draw_line_chart
from analysis.reports.rendering.drawing import render_figure
from analysis.reports.rendering.latex import render_latex_table

TABLE_WITH_EMPTY_COLUMNS = ReportTable(
    "name", "Title", [{"count": 0, "undefined": format_number_cell(None), "blank": ""}]
)


def test_empty_columns_are_not_displayed():
    assert TABLE_WITH_EMPTY_COLUMNS.format_for_display().headings == ["count"]


def test_empty_columns_stay_in_records():
    assert list(TABLE_WITH_EMPTY_COLUMNS.iter_records()) == [{"count": 0, "undefined": None, "blank": ""}]


@pytest.mark.slow
def test_watermark_covers_no_part_of_figure():
    draw = partial(draw_line_chart, curves={"list": {1: 1, 2: 3}}, x_label="x", y_label="y")

    plain, marked = (
        imread(io.BytesIO(render_figure(ReportFigure("name", "", draw, watermark), "png")))
        for watermark in ("", "simulated")
    )

    # The watermark is orange. The legend's line and text have more blue than red.
    strip = marked[: len(marked) - len(plain)]
    assert (strip[..., 0] > strip[..., 2]).any()
    assert not (strip[..., 2] > strip[..., 0]).any()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_fit_page(tmp_path):
    wide_row = {f"column {index}": 123_456 for index in range(15)}
    text_row = {"group": "Long label " * 20, "number": 1, "text": "https://example.org/" + "path" * 30}
    tables = [
        ReportTable("wide", "Title", [wide_row], "Note " * 50),
        ReportTable("wide_long", "Title", [wide_row] * 100, "Note " * 50),
        ReportTable("few_columns", "Title", [dict.fromkeys("abcd", "W" * 38)]),
        ReportTable("text", "Title", [text_row] * 30, grouped_by="group"),
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        "\n".join([preamble, *map(render_latex_table, tables), r"\end{document}"])
    )

    log = subprocess.check_output(
        ["pdflatex", "-draftmode", "-halt-on-error", "paper.tex"], cwd=tmp_path, text=True
    )

    assert "Overfull" not in log
    assert "too large" not in log
