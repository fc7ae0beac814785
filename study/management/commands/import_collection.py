from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from clusterstudy.common.formatting import format_count
from search.reading import ImportReport
from study.collections.importer import ImportOptions, import_files
from study.collections.searcher import get_current_version
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_json_option, make_integer_parser
from study.management.options import add_collection_options, parse_text_settings
from study.management.progress import show_progress
from study.services.permissions import record_audit_entry

_MAX_LINES_PER_SECTION = 20


class Command(StudyCommand):
    help = "Import documents into a collection. Each import creates a new collection version."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")
        parser.add_argument(
            "files", nargs="+", metavar="FILE", help="a file in a supported format, or a directory"
        )
        add_collection_options(parser, "COLUMN")
        parser.add_argument("--sheet", default="", help="worksheet name, for a workbook")
        parser.add_argument(
            "--engine",
            choices=["embedded", "opensearch", "fixed"],
            help="search engine (default: fixed for result lists, otherwise embedded)",
        )
        parser.add_argument(
            "--shards",
            type=make_integer_parser(1, 1024),
            default=1,
            help="number of OpenSearch shards (default: 1)",
        )
        add_json_option(parser)

    def handle(self, *args: Any, name: str, files: list[str], **options: Any) -> None:
        import_options = ImportOptions(
            text=parse_text_settings(options),
            columns=dict(options["map"]),
            sheet=options["sheet"],
            engine=options["engine"],
            shards=options["shards"],
        )
        prepare_database()
        with show_progress("Importing") as progress:
            report = import_files(name, list(map(Path, files)), import_options, progress)
        record_audit_entry(
            get_current_version(name).collection,
            None,
            f"imported {format_count(report.documents, 'document')}",
        )
        if options["json"]:
            self.print_json({"collection": name, **asdict(report)})
        else:
            self._print_report(name, report)

    def _print_report(self, name: str, report: ImportReport) -> None:
        structured_files = [file for file in report.files if file.format != "plain text"]
        self._print_truncated(
            [
                f"{file.name}: {format_count(file.records, 'record')} ({file.format})"
                for file in structured_files
            ]
        )
        if text_file_count := len(report.files) - len(structured_files):
            self.stdout.write(format_count(text_file_count, "text file"))
        for verb, remarks in (("Skipped", report.skipped), ("Merged", report.merges)):
            self._print_truncated(
                [
                    f"{verb} {', '.join(filter(None, [remark.file, remark.place]))}: {remark.reason}."
                    for remark in remarks
                ]
            )
        self._print_truncated(report.notes)
        self.stdout.write(
            f'"{name}" has {format_count(report.documents, "document")}, '
            f"{report.with_abstract:,} with an abstract. "
            f"Merged: {len(report.merges):,}. Skipped: {len(report.skipped):,}."
        )

    def _print_truncated(self, lines: list[str]) -> None:
        for line in lines[:_MAX_LINES_PER_SECTION]:
            self.stdout.write(line)
        if len(lines) > _MAX_LINES_PER_SECTION:
            self.stdout.write(f"… and {len(lines) - _MAX_LINES_PER_SECTION:,} more. --json lists them all.")
