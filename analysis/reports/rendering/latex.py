"""Rendering a table as LaTeX that is never wider than the page."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pylatexenc.latexencode import unicode_to_latex

from analysis.reports.rendering.blocks import FormattedTable, ReportTable

_MAX_UNWRAPPED_CELL_LENGTH = 40
_MAX_UNBROKEN_WORD_LENGTH = 20
_MAX_LINES_PER_PAGE = 36
_MAX_HEADING_LINE_LENGTH = 12
_CHARACTERS_PER_LINE = 64
"""A lower bound for the 345 pt line of the article class, in `_COMPACT_STYLE`."""
_WRAPPED_COLUMN_WIDTH = 0.45
"""As a fraction of the line width."""

_PACKAGES_COMMENT = r"% Needs \usepackage{booktabs,graphicx,longtable} and \usepackage[T1]{fontenc}."
_COMPACT_STYLE = r"\footnotesize\setlength{\tabcolsep}{3pt}"
_SHRINK_TO_LINE_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


class _BodyRow(NamedTuple):
    latex: str
    line_count: int
    is_group_header: bool = False


def render_latex_table(table: ReportTable) -> str:
    """Render a table that fits on one page as a float, scaled down if necessary, and others as a `longtable`.

    A `longtable` cannot be scaled, so a wide one has a single column, with a scaled `tabular` for each page.
    """
    formatted = table.format_for_display()
    rows = [row for group_rows in formatted.rows_by_group.values() for row in group_rows]
    cell_lengths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    column_spec = "".join("l" if is_text else "r" for is_text in formatted.is_text_column)
    caption = rf"\caption{{{_escape_latex(table.title)}}}\label{{tab:{table.name.replace('_', '-')}}}"
    header = [r"\toprule", " & ".join(map(_format_heading, formatted.headings)) + r" \\", r"\midrule"]
    body = list(_iter_body_rows(formatted))
    pages = _paginate_rows(body)

    def format_scaled_tabular(page: Sequence[_BodyRow]) -> str:
        start = rf"{_SHRINK_TO_LINE_WIDTH}{{\begin{{tabular}}{{{column_spec}}}"
        return "\n".join([start, *header, *(row.latex for row in page), r"\bottomrule\end{tabular}}"])

    note = _format_paragraph(formatted.note, 0.9)
    if len(pages) == 1:
        lines = [
            rf"\begin{{table}}[htbp]{caption}\medskip{_COMPACT_STYLE}\centering",
            rf"{format_scaled_tabular(body)}\par\smallskip{note}",
            r"\end{table}",
        ]
    elif _estimate_width(formatted.headings, cell_lengths) <= _CHARACTERS_PER_LINE:
        lines = [
            rf"\begingroup{_COMPACT_STYLE}\begin{{longtable}}{{{column_spec}}}{caption}\\",
            *header,
            r"\endfirsthead",
            *header,
            r"\endhead",
            *(row.latex for row in body),
            r"\bottomrule",
            rf"\multicolumn{{{len(column_spec)}}}{{l}}{{{note}}}\\",
            r"\end{longtable}\endgroup",
        ]
    else:
        lines = [
            rf"\begingroup{_COMPACT_STYLE}\begin{{longtable}}{{@{{}}c@{{}}}}{caption}\\*",
            *(rf"{format_scaled_tabular(page)}\\\addlinespace" for page in pages),
            rf"{note}\\",
            r"\end{longtable}\endgroup",
        ]
    return "\n".join([_PACKAGES_COMMENT, *lines, ""])


def _estimate_width(headings: Sequence[str], cell_lengths: Sequence[int]) -> float:
    """Estimate the width of a table in characters, with one between columns."""
    width = 0.0
    for heading, cell_length in zip(headings, cell_lengths, strict=True):
        widths: list[float] = [
            *map(len, _wrap_heading(heading)),
            min(cell_length, _MAX_UNWRAPPED_CELL_LENGTH),
        ]
        width += max(widths) + 1
    return width


def _iter_body_rows(formatted: FormattedTable) -> Iterator[_BodyRow]:
    for group_label, rows in formatted.rows_by_group.items():
        if group_label:
            is_long = len(group_label) > _CHARACTERS_PER_LINE
            text = _format_paragraph(group_label, 0.9) if is_long else _escape_latex(group_label)
            latex = rf"\addlinespace\multicolumn{{{len(formatted.headings)}}}{{l}}{{\itshape {text}}}\\*"
            yield _BodyRow(latex, _count_lines(group_label, 0.9) + 1, is_group_header=True)
        for cells in rows:
            # The braces prevent a leading [ or * from being read as an argument of the preceding line break.
            latex = "{}" + " & ".join(map(_format_cell, cells)) + r" \\"
            longest_cell = max(cells, key=len)
            is_wrapped = len(longest_cell) > _MAX_UNWRAPPED_CELL_LENGTH
            yield _BodyRow(latex, _count_lines(longest_cell, _WRAPPED_COLUMN_WIDTH) if is_wrapped else 1)


def _paginate_rows(rows: Sequence[_BodyRow]) -> list[list[_BodyRow]]:
    """Split `rows` into pages, repeating the header of a group that continues."""
    pages: list[list[_BodyRow]] = [[]]
    group_header: list[_BodyRow] = []
    is_group_start = False
    for row in rows:
        if row.is_group_header:
            group_header = [row]
            is_group_start = True
            continue
        new_rows = [*group_header, row] if is_group_start else [row]
        if pages[-1] and sum(other.line_count for other in [*pages[-1], *new_rows]) > _MAX_LINES_PER_PAGE:
            pages.append([*group_header, row])
        else:
            pages[-1] += new_rows
        is_group_start = False
    return pages


def _count_lines(text: str, width: float) -> int:
    return math.ceil(len(text) / (width * _CHARACTERS_PER_LINE))


def _wrap_heading(heading: str) -> list[str]:
    return textwrap.wrap(heading, _MAX_HEADING_LINE_LENGTH, break_long_words=False)


def _format_heading(heading: str) -> str:
    stacked_lines = r"\\{}".join(map(_escape_latex, _wrap_heading(heading)))
    return rf"\shortstack[r]{{{stacked_lines}}}"


def _format_cell(text: str) -> str:
    if len(text) > _MAX_UNWRAPPED_CELL_LENGTH:
        return _format_paragraph(text, _WRAPPED_COLUMN_WIDTH)
    return _escape_latex(text)


def _format_paragraph(text: str, width: float) -> str:
    return rf"\parbox[t]{{{width}\linewidth}}{{\raggedright\strut {_escape_breakable_text(text)}\strut}}"


def _escape_breakable_text(text: str) -> str:
    """Allow line breaks inside long words, such as URLs."""
    pieces = re.sub(rf"\S{{{_MAX_UNBROKEN_WORD_LENGTH}}}(?=\S)", "\\g<0>\0", text.replace("\0", " "))
    return r"\allowbreak{}".join(map(_escape_latex, pieces.split("\0")))


@lru_cache(maxsize=4096)
def _escape_latex(text: str) -> str:
    printable_text = "".join(character if character.isprintable() else " " for character in text)
    return str(unicode_to_latex(printable_text, unknown_char_policy="keep", unknown_char_warning=False))
