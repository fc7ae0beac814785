"""Prints a report table in the terminal."""

from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Column, Table

from analysis.reports.rendering.blocks import ReportTable, get_column_key

# Omitted so that a comparison table fits a terminal.
_OMITTED_COLUMN_KEYS = ("test", "effect_size", "equivalence_p", "chance_win_tie_loss")
_UNBOUNDED_WIDTH = 10_000


def print_table(terminal: Console, table: ReportTable) -> None:
    rows = [
        {column: cell for column, cell in row.items() if get_column_key(column) not in _OMITTED_COLUMN_KEYS}
        for row in table.iter_rows()
    ]
    formatted = replace(table, rows=rows, grouped_by="").format_for_display()
    columns = [
        Column(heading, justify="left" if is_text else "right", no_wrap=True)
        for heading, is_text in zip(formatted.headings, formatted.is_text_column, strict=True)
    ]
    grid = Table(*columns, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for row in formatted.rows_by_group[""]:
        grid.add_row(*row)
    terminal.print(f"\n{table.title}", style="bold")
    terminal.print(f"{formatted.note}\n" if formatted.note else "")
    # A long line may wrap, but no number may be truncated.
    grid.width = terminal.measure(grid, options=terminal.options.update_width(_UNBOUNDED_WIDTH)).maximum
    terminal.print(grid, crop=False)
