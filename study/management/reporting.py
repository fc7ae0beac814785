"""The base class of the commands that write a report."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.reports.rendering.base_report import BaseReport, require_empty_directory
from analysis.reports.rendering.blocks import ReportTable
from clusterstudy.common.errors import InputError
from study.management.base import StudyCommand, add_json_option, add_seed_option
from study.management.terminal import print_table


class ReportCommand(StudyCommand):
    printed_table_keys: list[str]

    def build_report(self, options: dict[str, Any]) -> BaseReport:
        raise NotImplementedError

    def write_extra_files(self, report: BaseReport, options: dict[str, Any]) -> list[Path]:
        """Write the files that a subclass's own options request, and return their paths."""
        return []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--report", type=Path, metavar="FILE", help="write the full report as one HTML file"
        )
        parser.add_argument(
            "--files",
            type=Path,
            metavar="DIRECTORY",
            help="write tables (CSV, LaTeX) and figures (SVG, PDF) to a new directory",
        )
        add_seed_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        html_path: Path | None = options["report"]
        output_directory: Path | None = options["files"]
        if html_path and html_path.suffix.lower() not in (".html", ".htm") and html_path.exists():
            raise InputError(
                f"--report {html_path} exists and is not a report. Use a name that ends in .html."
            )
        if output_directory:
            require_empty_directory(output_directory)
        report = self.build_report(options)
        if output_directory:
            report.write_files(output_directory)
        if html_path:
            html_path.parent.mkdir(parents=True, exist_ok=True)
            html_path.write_text(report.to_html(), encoding="utf-8")
        paths = [html_path, output_directory, *self.write_extra_files(report, options)]
        if options["json"]:
            self.print_json(report.to_json())
        else:
            self._print_report(report, [str(path) for path in paths if path])

    def _print_report(self, report: BaseReport, written_paths: list[str]) -> None:
        terminal = self.terminal
        paragraphs = [report.warning, report.summary, *report.findings, *report.notes]
        terminal.print(*filter(None, paragraphs), sep="\n\n")
        if written_paths:
            terminal.print(f"\nWrote {' and '.join(written_paths)}.")
            return
        for key in self.printed_table_keys:
            table = report.blocks.get(key)
            if isinstance(table, ReportTable):
                print_table(terminal, table)
        terminal.print("\nAdd --report FILE for the full report.")
