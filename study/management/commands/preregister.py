from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clusterstudy.common.errors import InputError
from study.db.schema import prepare_database
from study.definition.yaml_loader import YamlSource
from study.management.base import StudyCommand, make_integer_parser
from study.management.study_argument import load_study_argument
from study.services import preregistration


class Command(StudyCommand):
    help = "Write a study's preregistration: its design, measures, primary tests, exclusions and sample size."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="a study slug, or the path of a study document, such as study.yaml")
        parser.add_argument(
            "--output",
            type=Path,
            metavar="FILE",
            help="a new file that ends in .html or .md (default: print Markdown)",
        )
        parser.add_argument(
            "--study-version",
            type=make_integer_parser(1, 1_000_000),
            metavar="N",
            help="the published version (default: the current one)",
        )

    def handle(
        self, *args: Any, study: str, output: Path | None, study_version: int | None, **options: Any
    ) -> None:
        file_format = output.suffix.lower().removeprefix(".") if output else "md"
        if output and (file_format not in preregistration.FILE_FORMATS or output.exists()):
            raise InputError(f"--output must be a new file that ends in .html or .md, got {output}.")
        subject = load_study_argument(study, study_version)
        if isinstance(subject, YamlSource):
            prepare_database()
            text = preregistration.render_for_document(subject, file_format)
        else:
            text = preregistration.render_for_version(subject, None, file_format)
        if output is None:
            self.stdout.write(text)
            return
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
        self.stdout.write(f"Wrote {output}.")
