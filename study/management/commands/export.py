import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clusterstudy.common.errors import InputError
from study.db.schema import prepare_database
from study.export.package import WORKBOOK_FILENAME
from study.export.scope import ExportScope
from study.management.base import StudyCommand
from study.services.exports import ARCHIVE_FILENAME, export_to_directory, open_export
from study.services.studies import find_study


class Command(StudyCommand):
    help = "Write a study's tables, their codebook, each version's document, and TREC qrels and run files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="study slug")
        parser.add_argument("target", type=Path, help="a directory, or a new file that ends in .zip or .xlsx")
        parser.add_argument("--previews", action="store_true", help="include researchers' previews")
        parser.add_argument("--simulated", action="store_true", help="export only simulated participants")
        parser.add_argument("--recruiter-ids", action="store_true", help="include the recruiters' ids")

    def handle(
        self, *args: Any, slug: str, target: Path, previews: bool, recruiter_ids: bool, **options: Any
    ) -> None:
        prepare_database()
        scope = ExportScope(find_study(slug), previews, recruiter_ids, options["simulated"])
        if not scope.simulated and not scope.study.participants.filter(kind=scope.kind).exists():
            self.stderr.write(f'"{slug}" has no real participants. Simulated ones need --simulated.')
        filename = {".zip": ARCHIVE_FILENAME, ".xlsx": WORKBOOK_FILENAME}.get(target.suffix.lower())
        if filename is None:
            self.stdout.write(f"Wrote {len(export_to_directory(scope, target))} files to {target}.")
            return
        if target.exists():
            raise InputError(f"{target} already exists. Choose another name.")
        if not target.parent.is_dir():
            raise InputError(f"Directory {target.parent} does not exist.")
        with (
            open_export(scope, None, filename, target.parent) as export_stream,
            target.open("xb") as output_stream,
        ):
            shutil.copyfileobj(export_stream, output_stream)
        self.stdout.write(f"Wrote {target}.")
